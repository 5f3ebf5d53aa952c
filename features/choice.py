"""From scores to decisions."""

import math

import numpy as np

from dparse_nlp.features.kernels import Array, kernel

# A class this far below the best adds under a millionth to the normaliser, so its exp is skipped.
NEGLIGIBLE = -14.0
# Skipping smaller gradients leaves a few classes to update for each decision, and most weights zero.
SMALLEST_GRADIENT = 0.02


@kernel
def _choose(scores: Array, legal: Array, best: Array, probability: Array) -> None:
    for row in range(len(legal)):
        top, choice = np.float32(-np.inf), -1
        for option in range(legal.shape[1]):
            # Even if a score is not a number, the choice is legal: the moves check no bounds.
            if legal[row, option] and (scores[row, option] > top or choice < 0):
                top, choice = scores[row, option], option
        total = 0.0
        for option in range(legal.shape[1]):
            if legal[row, option] and scores[row, option] - top > NEGLIGIBLE:
                total += math.exp(scores[row, option] - top)
        best[row], probability[row] = choice, 1 / max(total, 1.0)


def choose(scores: Array, legal: Array) -> tuple[Array, Array]:
    """Each row's best legal class, and its probability among the legal ones."""
    best, probability = np.empty(len(legal), np.intp), np.empty(len(legal), np.float32)
    _choose(scores, legal, best, probability)
    return best, probability


def log_probabilities(scores: Array, legal: Array) -> Array:
    shifted = np.where(legal, scores[:, : legal.shape[1]], -np.inf)
    shifted -= shifted.max(1, keepdims=True)
    normalised: Array = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    return normalised
