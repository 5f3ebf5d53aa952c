"""Feature templates, hashing, the feature index and Samples."""
