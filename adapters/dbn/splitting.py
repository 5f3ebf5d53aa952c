"""Which features the DBN sees, and how they are split into groups (the paper's section 3.3.1)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Samples

COMMON, SOURCE_ONLY, TARGET_ONLY = range(3)


class Census(NamedTuple):
    """The features of both domains, the source's first, each in the order that it was first seen."""

    features: Array
    counts: Array
    kinds: Array
    samples: int
    lexical: Array  # As `Samples.lexical`.

    @classmethod
    def take(cls, stream: Iterable[Samples], min_count: int, limit: int, target_share: float = 0) -> "Census":
        """Keeps the `limit` most frequent of those seen `min_count` times, but for the target's share."""
        source, target, samples = FeatureIndex(), FeatureIndex(), 0
        lexical = np.zeros(1, bool)
        for batch in stream:
            in_target = batch.domain == 1
            source.add(batch.features[~in_target])
            target.add(batch.features[in_target])
            samples += len(batch)
            lexical = lexical if batch.lexical is None else batch.lexical
        shared = target.lookup(source.features)
        new = source.lookup(target.features) < 0
        features = np.concatenate([source.features, target.features[new]])
        counts = np.concatenate([source.counts + np.append(target.counts, 0)[shared], target.counts[new]])
        kinds = np.concatenate([np.where(shared >= 0, COMMON, SOURCE_ONLY), np.full(new.sum(), TARGET_ONLY)])
        frequent = np.flatnonzero(counts >= min(min_count, counts.max(initial=0)))
        ranked = frequent[np.argsort(-counts[frequent], kind="stable")]
        own = kinds[ranked] == TARGET_ONLY
        reserved = own & (np.cumsum(own) <= target_share * limit)
        kept = np.sort(np.concatenate([ranked[reserved], ranked[~reserved]])[:limit])
        return cls(features[kept], counts[kept], kinds[kept], samples, lexical)


def split(census: Census, groups: int, strategy: str) -> Array:
    """Each feature's group."""
    size = len(census.features)
    group_of = np.empty(size, np.int64)
    if strategy == "round-robin":
        # Dealt out by frequency, so that every group has a like share of the features that are on.
        group_of[np.argsort(-census.counts, kind="stable")] = np.arange(size) % groups
        return group_of
    # s1 cuts the features into runs. s2 does that to the common, source and target ones apart.
    for kind in (COMMON, SOURCE_ONLY, TARGET_ONLY) if strategy == "s2" else (None,):
        members = np.arange(size) if kind is None else np.flatnonzero(census.kinds == kind)
        group_of[members] = np.arange(len(members)) * groups // max(len(members), 1)
    return group_of
