"""Semantic role labeling: predicates, senses and roles."""
