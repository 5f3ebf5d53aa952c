"""Parsing at scale: documents, streams, worker processes, a cluster and HTTP."""

# A batch is many objects and no cycles, so Python's default of 700 between collections wastes time.
OBJECTS_PER_COLLECTION = 50_000
