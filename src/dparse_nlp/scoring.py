"""The scorers' public names."""

from dparse_nlp.evaluation.aligned_scoring import AlignedScores, score_aligned
from dparse_nlp.evaluation.scoring import Counts, Retrieval, Scores, score

__all__ = ["AlignedScores", "Counts", "Retrieval", "Scores", "score", "score_aligned"]
