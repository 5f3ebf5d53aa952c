"""Numbers the hashed features, with an open-addressing table that kernels can read."""

from __future__ import annotations

import numpy as np

from dparse_nlp.errors import DparseError
from dparse_nlp.features.kernels import Array, aligned_zeros, kernel
from dparse_nlp.features.simd import BUCKET, find_in_bucket, prefetch

# A slot is one int64, so that a probe is one cache miss: a feature's id above, its number below.
FEATURE_BITS = 37
NUMBER_BITS = 26
FEATURE_MASK = (1 << FEATURE_BITS) - 1
NUMBER_MASK = (1 << NUMBER_BITS) - 1
_LOOK_AHEAD = 48


@kernel
def home_of(slots: Array, feature: int) -> int:
    """The first slot of the feature's bucket, a cache line that is searched in one step."""
    return feature * BUCKET & (len(slots) - 1)


@kernel
def number_of(slots: Array, feature: int) -> int:
    """A feature's number, or -1. Whether it is known cannot be predicted, so that takes no branch."""
    start = home_of(slots, feature)
    wanted = (feature & FEATURE_MASK) << NUMBER_BITS
    place = find_in_bucket(slots, start, ~NUMBER_MASK, wanted)
    while slots[np.uint64(start + BUCKET - 1)] >= 0 and place == BUCKET:
        start = (start + BUCKET) & (len(slots) - 1)
        place = find_in_bucket(slots, start, ~NUMBER_MASK, wanted)
    # All bits are set, as in -1, if the bucket lacks it or it is itself the -1 of an unused cell.
    absent = -np.int64(place // BUCKET) | feature >> 63
    return slots[np.uint64(start + (place & BUCKET - 1))] & NUMBER_MASK | absent  # type: ignore[no-any-return]


@kernel
def _lookup(slots: Array, features: Array, numbers: Array) -> None:
    last = len(features) - 1
    for i in range(len(features)):
        prefetch(slots, home_of(slots, features[np.uint64(min(i + _LOOK_AHEAD, last))]))
        numbers[i] = number_of(slots, features[i])


@kernel
def _add(slots: Array, features: Array, size: int, known: Array, counts: Array) -> int:
    last = len(features) - 1
    for i in range(len(features)):
        prefetch(slots, home_of(slots, features[min(i + _LOOK_AHEAD, last)]))
        if features[i] < 0:
            continue
        feature = features[i] & FEATURE_MASK
        number = number_of(slots, feature)
        if number < 0:
            start = home_of(slots, feature)
            while slots[start + BUCKET - 1] >= 0:
                start = (start + BUCKET) & (len(slots) - 1)
            slots[start + find_in_bucket(slots, start, -1, -1)] = feature << NUMBER_BITS | size
            number = size
            known[number] = feature
            size += 1
        counts[number] += 1
    return size


def _empty_slots(count: int) -> Array:
    slots = aligned_zeros(max(count, BUCKET), np.int64)
    slots[:] = -1
    return slots


def flat(features: Array) -> Array:
    return np.require(features, np.int64, ["C", "W"]).reshape(-1)


class FeatureIndex:
    """Features numbered in the order first seen, each with how often it was added."""

    def __init__(self, features: Array | None = None) -> None:
        self._size = 0
        self._features = np.zeros(0, np.int64)
        self._counts = np.zeros(0, np.int64)
        self.slots = _empty_slots(0)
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
            self._grow(capacity=1 << needed.bit_length())
        self._size = _add(self.slots, flat(features), self._size, self._features, self._counts)

    def _grow(self, capacity: int) -> None:
        known = self.features
        counts = self.counts
        self._features = np.zeros(capacity, np.int64)
        self._counts = np.zeros(capacity, np.int64)
        self.slots = _empty_slots(2 * capacity)
        _add(self.slots, known, 0, self._features, self._counts)
        self._counts[: self._size] = counts

    def lookup(self, features: Array) -> Array:
        """Each feature's number, or -1, in an int32 array of the same shape."""
        numbers = np.empty(features.shape, np.int32)
        _lookup(self.slots, flat(features), numbers.reshape(-1))
        return numbers

    def frequent(self, min_count: int) -> FeatureIndex:
        """Those seen `min_count` times, most frequent first, which keeps the busy rows together in cache."""
        kept = np.flatnonzero(self.counts >= min_count)
        return FeatureIndex(self.features[kept[np.argsort(-self.counts[kept], kind="stable")]])
