"""What dparse raises when the fault is in its input rather than in itself."""


class DparseError(Exception):
    """A mistake that the user can mend. It reads `FILE:LINE: cause, and what to do`."""


class DparseWarning(UserWarning):
    """Input that was used, though perhaps not as its author meant."""
