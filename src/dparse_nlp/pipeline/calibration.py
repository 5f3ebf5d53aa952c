"""Turns a classifier's probabilities into how often such answers were right on dev."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
import numpy as np

from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.features.kernels import Array

Kind = Literal["arcs", "senses", "roles"]

_MAX_BINS, _ANSWERS_IN_A_BIN = 20, 50


def _log_odds(probabilities: Array) -> Array:
    clipped = np.clip(probabilities.astype(np.float64), 1e-7, 1 - 1e-7)
    return np.log(clipped / (1 - clipped))


class Curve(msgspec.Struct):
    """Isotonic regression over bins of like size, interpolated in log-odds."""

    log_odds: list[float]
    accuracy: list[float]

    def __post_init__(self) -> None:
        if not 0 < len(self.log_odds) == len(self.accuracy):
            raise ValueError("a calibration curve has uneven columns")

    @classmethod
    def fit(cls, outcomes: Sequence[tuple[float, bool]]) -> Curve:
        from scipy.optimize import isotonic_regression

        probabilities, right = np.array(outcomes).T
        log_odds, count = _log_odds(probabilities), min(_MAX_BINS, 1 + len(right) // _ANSWERS_IN_A_BIN)
        # Equal probabilities share a bin.
        edges = np.unique(np.quantile(log_odds, np.arange(count) / count))
        _, bins, sizes = np.unique(np.digitize(log_odds, edges), return_inverse=True, return_counts=True)
        accuracy = (np.bincount(bins, right) + 0.5) / (sizes + 1)  # No bin proves certainty.
        return cls(
            (np.bincount(bins, log_odds) / sizes).tolist(),
            isotonic_regression(accuracy, weights=sizes).x.tolist(),
        )


class Calibration(msgspec.Struct, frozen=True):
    """A kind that dev did not have keeps the classifier's own probabilities."""

    curves: dict[Kind, Curve] = {}

    @classmethod
    def fit(cls, gold: Iterable[Sentence], system: Iterable[Sentence]) -> Calibration:
        return cls({kind: Curve.fit(found) for kind, found in outcomes(gold, system).items() if found})

    def __call__(self, kind: Kind, probabilities: Array) -> list[float]:
        if curve := self.curves.get(kind):
            probabilities = np.interp(_log_odds(probabilities), curve.log_odds, curve.accuracy)
        confidence: list[float] = probabilities.tolist()
        return confidence


UNCALIBRATED = Calibration()


def outcomes(gold: Iterable[Sentence], system: Iterable[Sentence]) -> dict[Kind, list[tuple[float, bool]]]:
    """Each answer's confidence, and whether it was right. A sense is right if its whole roleset is."""
    found: dict[Kind, list[tuple[float, bool]]] = {"arcs": [], "senses": [], "roles": []}
    for expected, answer in zip(gold, system, strict=True):
        arcs = zip(
            answer.confidence or (),
            answer.heads,
            answer.deprels,
            expected.heads,
            expected.deprels,
            strict=False,
        )
        found["arcs"] += [(p, (h, d) == (head, deprel)) for p, h, d, head, deprel in arcs if head != NO_HEAD]
        frames = {frame.predicate: frame for frame in expected.frames or ()}
        for frame in answer.frames or ():
            if frame.confidence is not None and (right := frames.get(frame.predicate)):
                found["senses"].append((frame.confidence, frame.sense == right.sense))
                roles = zip(frame.role_confidence, frame.arguments, strict=True)
                found["roles"] += [(p, argument in right.arguments) for p, argument in roles]
    return found
