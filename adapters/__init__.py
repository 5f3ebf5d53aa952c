"""Adapters turn Samples into what a classifier sees."""
