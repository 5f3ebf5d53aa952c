"""Dependency parsing and semantic role labeling that adapt to your domain."""
