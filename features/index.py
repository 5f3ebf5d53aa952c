"""Numbers the hashed features, with an open-addressing table that kernels can read."""

from __future__ import annotations

import numpy as np

from dparse_nlp.errors import DparseError
from dparse_nlp.features.kernels import Array, kernel, prefetch

# A slot is one int64, so that a probe is one cache miss: a feature's id above, its number below.
FEATURE_BITS, NUMBER_BITS = 37, 26
FEATURE_MASK, NUMBER_MASK = (1 << FEATURE_BITS) - 1, (1 << NUMBER_BITS) - 1
_LOOK_AHEAD = 24


@kernel
def _probe(slots: Array, feature: int) -> int:
    """The slot that holds `feature`, or the free one where it belongs."""
    mask = len(slots) - 1
    slot = feature & mask
    while slots[slot] >= 0 and slots[slot] >> NUMBER_BITS != feature:
        slot = (slot + 1) & mask
    return slot


@kernel
def _lookup(slots: Array, features: Array, numbers: Array) -> None:
    last = len(features) - 1
    for i in range(len(features)):
        prefetch(slots, features[min(i + _LOOK_AHEAD, last)] & (len(slots) - 1))
        entry = slots[_probe(slots, features[i] & FEATURE_MASK)]
        numbers[i] = -1 if (entry | features[i]) < 0 else entry & NUMBER_MASK


@kernel
def _add(slots: Array, features: Array, size: int, known: Array, counts: Array) -> int:
    last = len(features) - 1
    for i in range(len(features)):
        prefetch(slots, features[min(i + _LOOK_AHEAD, last)] & (len(slots) - 1))
        if features[i] >= 0:
            feature = features[i] & FEATURE_MASK
            slot = _probe(slots, feature)
            if slots[slot] < 0:
                slots[slot], known[size] = feature << NUMBER_BITS | size, feature
                size += 1
            counts[slots[slot] & NUMBER_MASK] += 1
    return size


def _flat(features: Array) -> Array:
    return np.require(features, np.int64, ["C", "W"]).reshape(-1)


class FeatureIndex:
    """Features numbered in the order first seen, each with how often it was added."""

    def __init__(self, features: Array | None = None) -> None:
        self._size = 0
        self._features, self._counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._slots = np.full(1, -1, np.int64)
        if features is not None:
            self.add(features)

    def __len__(self) -> int:
        return self._size

    @property
    def features(self) -> Array:
        return self._features[: self._size]

    @property
    def counts(self) -> Array:
        return self._counts[: self._size]

    def add(self, features: Array) -> None:
        needed = self._size + features.size
        if needed > NUMBER_MASK:
            raise DparseError(
                f"more than {NUMBER_MASK:,} distinct features; use less data or fewer templates"
            )
        if needed > len(self._features):
            known, counts, capacity = self.features, self.counts, 1 << needed.bit_length()
            self._features, self._counts = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
            self._slots = np.full(2 * capacity, -1, np.int64)
            _add(self._slots, known, 0, self._features, self._counts)
            self._counts[: self._size] = counts
        self._size = _add(self._slots, _flat(features), self._size, self._features, self._counts)

    def lookup(self, features: Array) -> Array:
        """Each feature's number, or -1, in an int32 array of the same shape."""
        numbers = np.empty(features.shape, np.int32)
        _lookup(self._slots, _flat(features), numbers.reshape(-1))
        return numbers

    def frequent(self, min_count: int) -> FeatureIndex:
        """Those seen `min_count` times, most frequent first, which keeps the busy rows together in cache."""
        kept = np.flatnonzero(self.counts >= min_count)
        return FeatureIndex(self.features[kept[np.argsort(-self.counts[kept], kind="stable")]])
