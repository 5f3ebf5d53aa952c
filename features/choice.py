"""From scores to decisions."""

import math

import numpy as np

from dparse_nlp.features.kernels import Array, kernel

# A class this far below the best adds under a millionth to the normaliser, so its exp is skipped.
NEGLIGIBLE = -14.0
# Skipping smaller gradients leaves a few classes to update for each decision, and most weights zero.
SMALLEST_GRADIENT = 0.02


@kernel
def _choose(scores: Array, legal: Array, listed: Array, best: Array, probability: Array) -> None:
    for row in range(len(legal)):
        # Listing the legal classes, and then the few that count, takes no branch that could be mispredicted.
        count = 0
        for option in range(legal.shape[1]):
            listed[np.uint32(count)] = option
            count += legal[row, option]
        # Even if a score is not a number, the choice is legal: the moves check no bounds.
        own = scores[row]
        choice = listed[0] if count else -1
        top = own[choice]
        for i in range(count):
            better = own[listed[i]] > top
            top = own[listed[i]] if better else top
            choice = listed[i] if better else choice
        near = 0
        for i in range(count):
            listed[np.uint32(near)] = option = listed[i]
            near += own[option] - top > np.float32(NEGLIGIBLE)
        total = 0.0
        for i in range(near):
            total += math.exp(own[listed[i]] - top)
        best[row] = choice
        probability[row] = 1 / max(total, 1.0)


def choose(scores: Array, legal: Array) -> tuple[Array, Array]:
    """Each row's best legal class, and its probability among the legal ones."""
    best = np.empty(len(legal), np.intp)
    probability = np.empty(len(legal), np.float32)
    _choose(scores, legal, np.empty(legal.shape[1] + 1, np.uint32), best, probability)
    return best, probability


def log_probabilities(scores: Array, legal: Array) -> Array:
    shifted = np.where(legal, scores[:, : legal.shape[1]], -np.inf)
    shifted -= shifted.max(1, keepdims=True)
    normalised: Array = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    return normalised
