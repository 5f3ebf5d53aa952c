"""Parsing at scale: documents, streams, worker processes, a cluster and HTTP."""

# A batch is many objects and no cycles, so Python's default of 700 between collections wastes time. This is
# more than a batch holds, and objects that are freed count against it, so only growth starts a collection.
OBJECTS_PER_COLLECTION = 200_000
