from collections import Counter

import numpy as np
import pytest

from dparse_nlp.features.index import FEATURE_BITS, FEATURE_MASK, FeatureIndex

POOLS = {
    "random": np.random.default_rng(0).integers(1 << FEATURE_BITS, size=300),
    # All of these start at the table's last slot, so their probes wrap round.
    "colliding": FEATURE_MASK - (np.arange(300) << 20),
    "small": np.arange(300),
}


@pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
def test_the_index_equals_a_dict_as_it_grows(pool):
    rng, index, counts, pool = np.random.default_rng(1), FeatureIndex(), Counter(), np.append(pool, [-1] * 30)
    for rows in (0, 1, 1, 5, 0, 40, 3, 200):
        features = rng.choice(pool, (rows, 3))
        index.add(features)
        counts.update(features[features >= 0].tolist())
        numbers = {feature: number for number, feature in enumerate(counts)}
        assert index.lookup(pool).tolist() == [numbers.get(feature, -1) for feature in pool.tolist()]
        assert list(zip(index.features, index.counts, strict=True)) == list(counts.items())
        assert len(index) == len(counts)


def test_an_unused_cell_is_not_the_largest_feature():
    assert FeatureIndex(np.array([FEATURE_MASK])).lookup(np.array([-1, FEATURE_MASK])).tolist() == [-1, 0]


def test_lookup_keeps_the_shape_of_any_array():
    index, features = FeatureIndex(np.arange(6)), np.arange(6, dtype=np.uint32).reshape(2, 3)
    features.flags.writeable = False
    for view in (features, features.T, features[:, ::2], features[:0], features[:, :0]):
        assert np.array_equal(index.lookup(view), view)


def test_frequent_features_come_first():
    index = FeatureIndex(np.array([5, 7, 9, 9, 7, 9, 3, 3]))
    assert index.frequent(2).features.tolist() == [9, 7, 3]
    assert index.frequent(4).lookup(np.array([9])).tolist() == [-1]
