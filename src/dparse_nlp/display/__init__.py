"""Drawings of annotated sentences, for terminals, web pages and notebooks."""
