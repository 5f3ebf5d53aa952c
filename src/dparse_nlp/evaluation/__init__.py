"""Scores, comparisons, and what a file holds."""
