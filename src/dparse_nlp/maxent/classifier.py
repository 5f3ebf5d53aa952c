"""One multinomial maxent over a sparse and a dense part, as every task uses it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from dparse_nlp.adapters.protocol import Adapter
from dparse_nlp.features.index import FeatureIndex, flat, home_of, number_of
from dparse_nlp.features.kernels import CACHE_LINE, Array, aligned_zeros, kernel
from dparse_nlp.features.samples import Samples, Scorer
from dparse_nlp.features.simd import LANES, prefetch, sum_lanes
from dparse_nlp.maxent.dense_weights import DenseWeights

_LOW_BITS = 32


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
    width = weights.shape[1]
    last = len(features) - 1
    second_line = CACHE_LINE // weights.itemsize if width * weights.itemsize > CACHE_LINE else 0
    count = 0
    for row in range(-1, len(features)):
        # The two rows of `offsets` take turns: one is summed while the other is listed.
        listed = offsets[~row & 1]
        coming = 0
        if row < last:
            own = features[row + 1]
            later = features[min(row + 2, last)]
            for i in range(len(own)):
                prefetch(slots, home_of(slots, later[i]))
                number = number_of(slots, own[i])
                start = max(number, 0) * width
                # An unknown feature's entry is overwritten by the next, which takes no branch.
                listed[np.uint64(coming)] = start
                coming += number >= 0
                prefetch(weights, start)
                prefetch(weights, start + second_line)
        if row >= 0:
            sum_rows(weights, offsets[row & 1], count, scale, scores[row])
        count = coming


@dataclass
class Classifier:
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
        """From int8 rows of whole registers, of which those without any weight are left out."""
        kept = np.flatnonzero(rows.view(np.int64).any(1))
        weights = aligned_rows(len(kept), classes, np.int8)
        weights[:] = rows[kept]
        return cls(classes, FeatureIndex(features[kept]), weights, scale)

    def pruned(self, threshold: float) -> Classifier:
        """Without the sparse weights that are smaller."""
        rows = self.weights * (np.abs(self.weights) >= math.ceil(threshold / self.scale))
        return replace(self.of_rows(self.classes, self.index.features, rows, self.scale), dense=self.dense)

    def widened(self, classes: int) -> Classifier:
        """With further classes after its own, which have no weights."""
        if classes == self.classes:
            return self
        weights = aligned_rows(len(self.weights), classes, np.int8)
        weights[:, : self.classes] = self.weights[:, : self.classes]
        return replace(
            self, classes=classes, weights=weights, dense=self.dense and self.dense.widened(classes)
        )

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
            features = tensors["features.high"].astype(np.int64) << _LOW_BITS | tensors["features.low"]
        weights = aligned_rows(len(features), classes, np.int8)
        weights.reshape(-1)[np.cumsum(tensors["gaps"], dtype=np.int64)] = tensors["weights"]
        parts = {
            name.removeprefix("dense."): array for name, array in tensors.items() if name.startswith("dense.")
        }
        dense = DenseWeights.load(parts, classes, anchors) if parts else None
        return cls(classes, FeatureIndex(features), weights, float(tensors["scale"][0]), dense)
