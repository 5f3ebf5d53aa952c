"""The maxent's loss, and averaged AdaGrad on its sparse weights."""

import math
from dataclasses import replace

import numpy as np

from dparse_nlp.features.choice import NEGLIGIBLE, SMALLEST_GRADIENT
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.kernels import CACHE_LINE, Array, kernel
from dparse_nlp.features.samples import Decisions
from dparse_nlp.features.settings import Learning
from dparse_nlp.features.simd import prefetch
from dparse_nlp.maxent.classifier import Classifier, aligned_rows, sum_rows

_INT8_MAX = 127


@kernel
def _gradient(scores: Array, legal: Array, correct: Array, margin: float, gradient: Array) -> None:
    """Of -log P(any correct class), with respect to the scores."""
    top = top_correct = -np.inf
    for c in range(len(legal)):
        if correct[c]:
            top_correct = max(top_correct, scores[c])
        elif legal[c]:
            top = max(top, scores[c] + margin)
    top = max(top, top_correct)
    total = total_correct = 0.0
    for c in range(len(legal)):
        below = scores[c] - top + (0 if correct[c] else margin)
        gradient[c] = math.exp(below) if legal[c] and below > NEGLIGIBLE else 0
        total += gradient[c]
        if correct[c]:
            total_correct += math.exp(scores[c] - top_correct)
    for c in range(len(legal)):
        gradient[c] /= total
        if correct[c]:
            gradient[c] -= math.exp(scores[c] - top_correct) / total_correct


@kernel
def gradients(scores: Array, legal: Array, correct: Array, margin: float, out: Array) -> None:
    for row in range(len(scores)):
        _gradient(scores[row], legal[row], correct[row], margin, out[row])


@kernel
def _fetch_rows(weights: Array, numbers: Array, offsets: Array) -> int:
    """List where the known features' rows start, and ask for them ahead of their use."""
    count, width = 0, weights.shape[1]
    for i in range(len(numbers)):
        offsets[np.uint64(count)] = np.int64(numbers[i]) * width
        count += numbers[i] >= 0
    column = 0
    while column < width:
        for i in range(count):
            prefetch(weights, offsets[i] + column)
        column += CACHE_LINE // weights.itemsize
    return count


@kernel
def _learn(
    parameters: tuple[Array, Array, Array],
    numbers: Array,
    order: Array,
    answers: tuple[Array, Array, Array, bool],
    rates: tuple[float, float, float, float, float],
    scratch: tuple[Array, Array],
    dense_scores: Array,
    out: Array,
) -> None:
    weights, flat, history = parameters
    legal, correct, importance, given = answers
    learning_rate, damping, margin, scale, elapsed = rates
    offsets, scores = scratch
    width = legal.shape[1]
    count = _fetch_rows(weights, numbers[order[0]], offsets[0])
    for step in range(len(order)):
        row, active = order[step], offsets[step & 1]
        coming = _fetch_rows(weights, numbers[order[min(step + 1, len(order) - 1)]], offsets[~step & 1])
        if not given:
            sum_rows(weights, active, count, scale, scores)
            for c in range(width):
                scores[c] += dense_scores[row, c]
            _gradient(scores, legal[row], correct[row], margin, out[row])
        for c in range(width):
            if abs(out[row, c]) > SMALLEST_GRADIENT:
                gradient = np.float32(out[row, c] * importance[row])
                for i in range(count):
                    prefetch(history, 2 * (active[i] + c))
                for i in range(count):
                    at = active[i] + c
                    history[at, 0] += gradient * gradient
                    change = (
                        np.float32(learning_rate) * gradient / np.sqrt(history[at, 0] + np.float32(damping))
                    )
                    flat[at] -= change
                    history[at, 1] += change * np.float32(elapsed)
        count = coming


@kernel
def _average(flat: Array, history: Array, elapsed: float, prune: float, scale: float, out: Array) -> float:
    largest = 0.0
    for at in range(len(flat)):
        if flat[at] != 0:
            mean = flat[at] + history[at, 1] / elapsed
            largest = max(largest, abs(mean))
            if abs(mean) >= prune:
                out[at] = min(max(round(mean / scale), -_INT8_MAX), _INT8_MAX)
    return largest


class SparseLearner:
    def __init__(self, index: FeatureIndex, classes: int, settings: Learning) -> None:
        self.settings = settings
        self.current = Classifier(classes, index, aligned_rows(len(index), classes, np.float32))
        # For each weight: its squared gradients, and what the lazy average needs (Daumé 2006).
        self._history = np.zeros((self.current.weights.size, 2), np.float32)
        self._batches = 0

    def learn(
        self, features: Array | None, decisions: Decisions, dense_scores: Array, rng: np.random.Generator
    ) -> Array:
        """Update on each decision in turn. Returns the gradient of each one's loss by its scores."""
        settings, (samples, legal, correct, given) = self.settings, decisions
        numbers = self.current.index.lookup(samples.features[:, :0] if features is None else features)
        if not len(numbers):
            return np.zeros(legal.shape, np.float32)
        dropped = round(256 * settings.feature_dropout) if given is None else 0
        numbers |= -(rng.integers(256, size=numbers.shape, dtype=np.uint8) < dropped).view(np.int8)
        # Squaring the clock weights the average towards the end of training.
        rates = settings.learning_rate, settings.damping, settings.margin, 256 / max(256 - dropped, 1)
        scratch = (
            np.empty((2, numbers.shape[1] + 1), np.int64),
            np.empty(self.current.weights.shape[1], np.float32),
        )
        out = np.empty(legal.shape, np.float32) if given is None else given
        _learn(
            (self.current.weights, self.current.weights.reshape(-1), self._history),
            numbers,
            rng.permutation(len(numbers)),
            (legal, correct, samples.weight, given is not None),
            (*rates, float(self._batches**2)),
            scratch,
            dense_scores,
            out,
        )
        self._batches += 1
        return out

    def averaged(self) -> Classifier:
        """What `snapshot` stands for: nothing pruned or rounded."""
        weights = aligned_rows(len(self.current.index), self.current.classes, np.float32)
        weights[:] = self.current.weights + self._history[:, 1].reshape(weights.shape) / self._batches**2
        return replace(self.current, weights=weights)

    def snapshot(self) -> Classifier:
        """The averaged weights, pruned and rounded to int8."""
        classes, index, flat = self.current.classes, self.current.index, self.current.weights.reshape(-1)
        rounded, elapsed = np.zeros(flat.shape, np.int8), float(self._batches**2)
        scale = _average(flat, self._history, elapsed, np.inf, 1.0, rounded) / _INT8_MAX or 1.0
        _average(flat, self._history, elapsed, self.settings.prune, scale, rounded)
        rows = rounded.reshape(self.current.weights.shape)
        kept = np.flatnonzero(rows.view(np.int64).any(1))
        weights = aligned_rows(len(kept), classes, np.int8)
        weights[:] = rows[kept]
        return Classifier(classes, FeatureIndex(index.features[kept]), weights, scale)
