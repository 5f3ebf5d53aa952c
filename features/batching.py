"""Cuts a corpus into batches."""

import numpy as np

from dparse_nlp.features.kernels import Array

_BATCHES_IN_A_POOL = 8


def cut(order: Array, lengths: Array, words: int) -> list[Array]:
    """Split `order` into runs of about `words` words."""
    batch_of = (np.cumsum(lengths[order]) - lengths[order]) // words
    return np.split(order, np.flatnonzero(np.diff(batch_of)) + 1) if len(order) else []


def shuffled_batches(
    lengths: Array, words: int, rng: np.random.Generator, by_length: bool = True
) -> list[Array]:
    """Sentence numbers in random batches. Sentences of like length go together, to finish together."""
    pools = cut(rng.permutation(len(lengths)), lengths, words * (_BATCHES_IN_A_POOL if by_length else 1))
    batches = [
        b for pool in pools for b in cut(pool[np.argsort(lengths[pool], kind="stable")], lengths, words)
    ]
    return [batches[i] for i in rng.permutation(len(batches))]


def folds_of(sentences: int, folds: int) -> Array:
    """Each sentence's fold. Neighbours share their rare words, so they mostly share a fold."""
    return np.arange(sentences) // max(1, min(50, sentences // (4 * folds))) % folds
