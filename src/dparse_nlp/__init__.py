"""Dependency parsing and semantic role labeling that adapt to your domain.

These names and `dparse_nlp.adapters` are the public interface. Other modules may change.
"""

from typing import TYPE_CHECKING

from dparse_nlp.errors import DparseError, DparseWarning

if TYPE_CHECKING:
    from dparse_nlp.api import Model, load, read, score, train, write
    from dparse_nlp.views import Argument, Frame, Sentence, Word

__all__ = [
    "Argument",
    "DparseError",
    "DparseWarning",
    "Frame",
    "Model",
    "Sentence",
    "Word",
    "load",
    "read",
    "score",
    "train",
    "write",
]


def __getattr__(name: str) -> object:
    # On first use, so that a command that needs no model starts without numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dparse_nlp import api, views

    return getattr(api if hasattr(api, name) else views, name)
