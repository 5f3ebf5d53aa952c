"""The released name of `dparse_nlp.evaluation.scoring`."""

from dparse_nlp.evaluation.scoring import Counts, Retrieval, Scores, score

__all__ = ["Counts", "Retrieval", "Scores", "score"]
