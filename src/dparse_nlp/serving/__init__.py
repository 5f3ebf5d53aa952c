"""Parsing at scale: streams, worker processes, a cluster and HTTP."""
