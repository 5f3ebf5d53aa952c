"""The released name of `dparse_nlp.evaluation.comparison`."""

from dparse_nlp.evaluation.comparison import Change, Comparison, Difference, compare

__all__ = ["Change", "Comparison", "Difference", "compare"]
