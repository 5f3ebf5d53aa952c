"""One multinomial maxent over a sparse and a dense part, as every task uses it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dparse_nlp.adapters.protocol import Adapter
from dparse_nlp.features.index import FeatureIndex, flat, home_of, number_of
from dparse_nlp.features.kernels import CACHE_LINE, Array, aligned_zeros, kernel
from dparse_nlp.features.samples import Samples, Scorer
from dparse_nlp.features.simd import LANES, prefetch, sum_lanes


def aligned_rows(rows: int, classes: int, dtype: type[np.generic]) -> Array:
    """Zero weights, padded to whole registers and starting on a cache line."""
    width = -(-classes // LANES) * LANES
    return aligned_zeros(rows * width, dtype).reshape(rows, width)


@kernel
def sum_rows(weights: Array, offsets: Array, count: int, scale: float, scores: Array) -> None:
    for column in range(0, weights.shape[1], LANES):
        sum_lanes(weights, offsets, count, column, scores)
    for column in range(len(scores)):
        scores[column] *= np.float32(scale)


@kernel
def _score(
    weights: Array, slots: Array, features: Array, scale: float, offsets: Array, scores: Array
) -> None:
    """Memory is the bottleneck. So while one decision is summed, the next one's rows are on their way, and
    the index entries of the one after that.
    """
    width, last, count = weights.shape[1], len(features) - 1, 0
    further = CACHE_LINE // weights.itemsize if width * weights.itemsize > CACHE_LINE else 0
    for row in range(-1, len(features)):
        coming, listed = 0, offsets[~row & 1]
        if row < last:
            own, later = features[row + 1], features[min(row + 2, last)]
            for i in range(len(own)):
                prefetch(slots, home_of(slots, later[i]))
                number = number_of(slots, own[i])
                listed[np.uint64(coming)] = start = max(number, 0) * width
                coming += number >= 0
                prefetch(weights, start)
                prefetch(weights, start + further)
        if row >= 0:
            sum_rows(weights, offsets[row & 1], count, scale, scores[row])
        count = coming


@dataclass
class DenseWeights:
    """hidden = states[anchors] @ slots + dense @ features + bias; scores = relu(hidden) @ output.

    Without a hidden layer there is no `output`, and `hidden` is the scores.
    """

    bias: Array  # [hidden]
    slots: Array | None = None  # [state width, anchors, hidden]
    ends: Array | None = None  # [2, anchors, hidden]: stand-ins for the root and for no word
    features: Array | None = None  # [dense width, hidden]
    output: Array | None = None  # [hidden, classes]

    def project(self, states: Array | None) -> Array | None:
        """Each word's share of `hidden` in each slot, so that a decision costs a few additions."""
        if self.slots is None or self.ends is None or states is None:
            return None
        projected = np.empty((len(states) + 2, *self.ends.shape[1:]), np.float32)
        flat = projected.reshape(len(projected), -1)
        np.matmul(states, self.slots.reshape(len(self.slots), -1), out=flat[:-2])
        projected[-2:] = self.ends
        return projected

    def scores(self, projected: Array | None, anchors: Array, dense: Array | None) -> Array:
        hidden = np.tile(self.bias, (len(anchors), 1))
        if projected is not None:
            for slot in range(anchors.shape[1]):
                hidden += projected[anchors[:, slot], slot]
        if self.features is not None and dense is not None:
            hidden += dense @ self.features
        return hidden if self.output is None else np.maximum(hidden, 0, out=hidden) @ self.output


@dataclass
class Classifier:
    classes: int
    index: FeatureIndex
    weights: Array  # [features, padded classes]: int8, or float32 while it learns
    scale: float = 1.0
    dense: DenseWeights | None = None

    def scorer(self, task: str, adapter: Adapter, states: Array | None) -> Scorer:
        """Scores the Samples of one batch, whose words have these `states`."""
        projected = self.dense.project(states) if self.dense else None

        def score(samples: Samples) -> Array:
            sparse, dense = adapter.transform(task, samples)
            scores = np.empty((len(samples), self.weights.shape[1]), np.float32)
            if sparse is None or not sparse.size:
                scores[:] = 0
            else:
                offsets = np.empty((2, sparse.shape[1] + 1), np.int64)
                features = flat(sparse).reshape(sparse.shape)
                _score(self.weights, self.index.slots, features, self.scale, offsets, scores)
            if self.dense:
                dense = None if dense is None else np.asarray(dense)
                scores[:, : self.classes] += self.dense.scores(projected, samples.anchors, dense)
            return scores

        return score

    def tensors(self) -> dict[str, Array]:
        """Only the weights that are not zero, each with its distance from the one before."""
        places = np.flatnonzero(self.weights)
        gaps = np.diff(places, prepend=0)
        dense = vars(self.dense) if self.dense else {}
        return {
            "features": self.index.features,
            "gaps": gaps.astype(np.min_scalar_type(gaps.max(initial=0))),
            "weights": self.weights.reshape(-1)[places],
            "scale": np.array([self.scale], np.float64),
            **{f"dense.{name}": array for name, array in dense.items() if array is not None},
        }

    @classmethod
    def load(cls, tensors: dict[str, Array], classes: int, anchors: int) -> Classifier:
        weights = aligned_rows(len(tensors["features"]), classes, np.int8)
        weights.reshape(-1)[np.cumsum(tensors["gaps"], dtype=np.int64)] = tensors["weights"]
        parts = {name[6:]: array for name, array in tensors.items() if name.startswith("dense.")}
        dense = DenseWeights(**parts) if parts else None
        if dense:
            hidden = classes if dense.output is None else len(dense.output)
            expected = {"bias": (hidden,), "ends": (2, anchors, hidden), "output": (hidden, classes)}
            for name, array in parts.items():
                inner = (anchors, hidden) if name == "slots" else (hidden,)
                if array.dtype != np.float32 or array.shape != expected.get(name, (len(array), *inner)):
                    raise ValueError(f"a classifier's {name} has the shape {array.shape}")
        return cls(classes, FeatureIndex(tensors["features"]), weights, float(tensors["scale"][0]), dense)
