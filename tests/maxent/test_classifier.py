import numpy as np
import pytest

from dparse_nlp.adapters.protocol import Adapter, AdapterSettings, Inputs
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.samples import Samples
from dparse_nlp.maxent.classifier import Classifier, aligned_rows
from dparse_nlp.maxent.dense_weights import DenseWeights

PLAIN = Adapter(AdapterSettings())


class DenseOnly(Adapter):
    def transform(self, task, samples, training=False):
        return Inputs(None, samples.features.astype(np.float32))


def classifier(classes, features=40, dtype=np.int8):
    """Feature i has row i."""
    weights = aligned_rows(features, classes, dtype)
    weights[:, :classes] = np.random.default_rng(0).integers(-127, 128, (features, classes))
    return Classifier(classes, FeatureIndex(np.arange(features)), weights, 0.25)


def dense_weights(classes, hidden):
    width, rng = hidden or classes, np.random.default_rng(0)
    shapes = [(width,), (4, 2, width), (2, 2, width), (3, width), *([(hidden, classes)] if hidden else [])]
    return DenseWeights(*(rng.standard_normal(shape, np.float32) for shape in shapes))


def samples(rows, templates):
    rng = np.random.default_rng(1)
    return Samples(rng.integers(-1, 50, (rows, templates)), rng.integers(-2, 5, (rows, 2)), None)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("classes", [1, 32, 33, 99])
@pytest.mark.parametrize(("rows", "templates"), [(0, 3), (1, 1), (2, 0), (7, 400)])
def test_sparse_scores_equal_numpy(dtype, classes, rows, templates):
    model, some = classifier(classes, dtype=dtype), samples(rows, templates)
    counts = (some.features[:, :, None] == np.arange(40)).sum(1)
    assert np.array_equal(model.scorer("task", PLAIN, None)(some), 0.25 * (counts @ model.weights))


def test_a_sum_of_large_weights_does_not_overflow():
    model = classifier(2)
    model.weights[0, :2] = 127, -127
    scores = model.scorer("task", PLAIN, None)(Samples(np.zeros((1, 1000), np.int64), None, None))
    assert scores[0, :2].tolist() == [31750, -31750]


@pytest.mark.parametrize("hidden", [0, 6])
@pytest.mark.parametrize("rows", [0, 30])
def test_dense_scores_equal_a_network_over_the_joined_states(hidden, rows):
    model, some = classifier(5), samples(rows, 3)
    model.dense = dense = dense_weights(5, hidden)
    states = np.random.default_rng(2).standard_normal((5, 4), np.float32)
    expected = dense.bias + some.features @ dense.features
    for (row, slot), word in np.ndenumerate(some.anchors):
        expected[row] += states[word] @ dense.slots[:, slot] if word >= 0 else dense.ends[word + 2, slot]
    expected = np.maximum(expected, 0) @ dense.output if hidden else expected
    found = model.scorer("task", DenseOnly(AdapterSettings()), states)(some)[:, :5]
    assert np.allclose(found, expected, atol=1e-4 * np.abs(expected).max(initial=0))


@pytest.mark.parametrize("words", [5, 600])
def test_dense_scores_are_the_same_in_every_call(words):
    rng = np.random.default_rng(3)
    dense = dense_weights(5, 0)
    states = rng.standard_normal((words, 4), np.float32)
    shares = np.concatenate([np.einsum("wi,ish->wsh", states, dense.slots), dense.ends])
    projection = dense.project(states)
    for _ in range(8):
        anchors = rng.integers(-2, words, (200, 2))
        expected = dense.bias + shares[anchors, [0, 1]].sum(1)
        assert np.allclose(dense.scores(projection, anchors, None), expected, atol=1e-3)


@pytest.mark.parametrize("anchors", [[[0, 7]], [[-8, 0]], [[0, 0, 0]]])
def test_anchors_beyond_the_states_are_refused(anchors):
    dense = dense_weights(5, 0)
    with pytest.raises(IndexError):
        dense.scores(dense.project(np.ones((5, 4), np.float32)), np.array(anchors), None)


@pytest.mark.parametrize(("features", "step"), [(0, 1), (40, 1), (40, 300), (3000, 70_000)])
@pytest.mark.parametrize("hidden", [None, 0, 6])
def test_loading_gives_the_same_scores(features, step, hidden):
    model, some, states = classifier(5, features), samples(9, 3), np.ones((5, 4), np.float32)
    model.weights.reshape(-1)[np.arange(model.weights.size) % step > 2] = 0
    model.dense = None if hidden is None else dense_weights(5, hidden)
    loaded = Classifier.load(model.tensors(), classes=5, anchors=2)
    assert np.array_equal(loaded.weights, model.weights)
    assert np.array_equal(
        loaded.scorer("task", PLAIN, states)(some), model.scorer("task", PLAIN, states)(some)
    )


@pytest.mark.parametrize("name", ["bias", "slots", "ends", "features", "output"])
def test_dense_weights_of_the_wrong_shape_are_refused(name):
    model = classifier(5)
    model.dense = dense_weights(5, 6)
    tensors = model.tensors()
    tensors[f"dense.{name}"] = tensors[f"dense.{name}"][..., :-1]
    with pytest.raises(ValueError, match=f"{name} has the shape"):
        Classifier.load(tensors, classes=5, anchors=2)
