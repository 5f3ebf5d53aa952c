"""What dparse raises when the fault is in its input rather than in itself."""

import difflib
from collections.abc import Iterable


class DparseError(Exception):
    """A mistake that the user can mend. It reads `FILE:LINE: cause, and what to do`."""


class DparseWarning(UserWarning):
    """Input that was used, though perhaps not as its author meant."""


def nearest(word: str, known: Iterable[str]) -> str:
    """What a message should suggest in place of an unknown word."""
    return difflib.get_close_matches(word, known, 1, 0)[0]
