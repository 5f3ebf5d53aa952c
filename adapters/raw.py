from dparse_nlp.adapters.protocol import Adapter


class RawAdapter(Adapter):
    """The sparse features as they are: the fastest, and the baseline for the others."""

    def adapts(self, task: str) -> bool:
        return False
