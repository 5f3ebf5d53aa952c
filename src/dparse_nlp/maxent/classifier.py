"""One multinomial maxent over a sparse and a dense part, as every task uses it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from dparse_nlp.adapters.protocol import Adapter
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.samples import Samples, Scorer
from dparse_nlp.kernels.jit import Array, aligned_zeros, kernel
from dparse_nlp.kernels.simd import LANES, STRIP, sum_strip
from dparse_nlp.maxent.dense_weights import DenseWeights

_LOW_BITS = 32
# So many are unpacked at a time, which keeps their places in cache.
_WEIGHTS_AT_ONCE = 1 << 14


def aligned_rows(rows: int, classes: int, dtype: type[np.generic]) -> Array:
    """Returns zero weights, padded to whole registers and starting on a cache line."""
    width = -(-classes // LANES) * LANES
    return aligned_zeros(rows * width, dtype).reshape(rows, width)


@kernel
def sum_rows(weights: Array, numbers: Array, coming: Array, scale: float, scores: Array) -> None:
    """Scores one decision, and prefetches the rows of the `coming` one, since memory is the bottleneck."""
    for column in range(0, weights.shape[1], STRIP):
        sum_strip(weights, numbers, coming, column, scale, scores)


@kernel
def _score(weights: Array, numbers: Array, scale: float, scores: Array) -> None:
    last = len(numbers) - 1
    for row in range(len(numbers)):
        sum_rows(weights, numbers[row], numbers[min(row + 1, last)], scale, scores[row])


def _scatter(gaps: Array, values: Array, out: Array) -> None:
    if gaps.shape != values.shape:
        raise ValueError("a classifier's weights and their places differ in number")
    last_place = 0
    for start in range(0, len(gaps), _WEIGHTS_AT_ONCE):
        places = gaps[start : start + _WEIGHTS_AT_ONCE].astype(np.int64)
        places[0] += last_place
        out[places.cumsum(out=places)] = values[start : start + _WEIGHTS_AT_ONCE]
        last_place = places[-1]


@dataclass
class Classifier:
    """A trained maxent: a row of sparse weights for each feature, and perhaps a dense part."""

    classes: int
    index: FeatureIndex
    weights: Array  # [features, padded classes]: int8, or float32 while it learns
    scale: float = 1.0
    dense: DenseWeights | None = None

    @classmethod
    def blank(cls, classes: int) -> Classifier:
        return cls(classes, FeatureIndex(), aligned_rows(0, classes, np.int8))

    @classmethod
    def of_rows(cls, classes: int, features: Array, rows: Array, scale: float) -> Classifier:
        """Makes one from padded int8 rows, leaving out those without any weight."""
        kept = np.flatnonzero(rows.view(np.int64).any(1))
        weights = aligned_rows(len(kept), classes, np.int8)
        weights[:] = rows[kept]
        return cls(classes, FeatureIndex(features[kept]), weights, scale)

    def widened(self, classes: int) -> Classifier:
        """Returns a copy with further classes after its own, which have no weights."""
        if classes == self.classes:
            return self
        weights = aligned_rows(len(self.weights), classes, np.int8)
        weights[:, : self.classes] = self.weights[:, : self.classes]
        return replace(
            self, classes=classes, weights=weights, dense=self.dense and self.dense.widened(classes)
        )

    def scorer(self, task: str, adapter: Adapter, states: Array | None) -> Scorer:
        """Returns a function that scores the Samples of one batch, whose words have these `states`."""
        projected = self.dense.project(states) if self.dense else None

        def score(samples: Samples) -> Array:
            sparse, dense = adapter.transform(task, samples)
            scores = np.empty((len(samples), self.weights.shape[1]), np.float32)
            if sparse is None or not (sparse.size and len(self.weights)):
                scores[:] = 0
            else:
                _score(self.weights, self.index.lookup(sparse), self.scale, scores)
            if self.dense:
                dense = None if dense is None else np.asarray(dense)
                scores[:, : self.classes] += self.dense.scores(projected, samples.anchors, dense)
            return scores

        return score

    def tensors(self) -> dict[str, Array]:
        """Returns the arrays to store: the weights that are not zero, each with its gap from the last."""
        places = np.flatnonzero(self.weights)
        gaps = np.diff(places, prepend=0)
        dense = self.dense.tensors() if self.dense else {}
        return {
            # A feature's id has 37 bits, so two parts take five bytes where one number takes eight.
            "features.low": self.index.features.astype(np.uint32),
            "features.high": (self.index.features >> _LOW_BITS).astype(np.uint8),
            "gaps": gaps.astype(np.min_scalar_type(gaps.max(initial=0))),
            "weights": self.weights.reshape(-1)[places],
            "scale": np.array([self.scale], np.float64),
            **{f"dense.{name}": array for name, array in dense.items()},
        }

    @classmethod
    def load(cls, tensors: dict[str, Array], classes: int, anchors: int) -> Classifier:
        if "features" in tensors:  # Format 1.
            features = tensors["features"]
        else:
            features = tensors["features.high"].astype(np.int64)
            features <<= _LOW_BITS
            features |= tensors["features.low"]
        weights = aligned_rows(len(features), classes, np.int8)
        _scatter(tensors["gaps"], tensors["weights"], weights.reshape(-1))
        parts = {
            name.removeprefix("dense."): array for name, array in tensors.items() if name.startswith("dense.")
        }
        dense = DenseWeights.load(parts, classes, anchors) if parts else None
        return cls(classes, FeatureIndex(features), weights, float(tensors["scale"][0]), dense)
