"""A model as a list of components, with its settings and its file."""
