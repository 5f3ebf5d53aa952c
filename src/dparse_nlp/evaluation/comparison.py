"""Whether one system beats another on the same gold data, and where they differ."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError, DparseWarning
from dparse_nlp.evaluation.scoring import (
    Counts,
    Retrieval,
    Scores,
    aligned,
    count,
    scored_frames,
    scored_words,
)

MEASURES = ("las", "uas", "sem_f1", "macro_f1")
RESAMPLES = 10_000
# With fewer sentences the resamples vary too little, so intervals come out too narrow.
FEW_SENTENCES = 30

# A sentence's arcs or arguments, each with the name of the group that it counts under.
_Items = set[tuple[str, Hashable]]


@dataclass(frozen=True, slots=True)
class Difference:
    """One measure of A and B, and B minus A in points with its 95% interval and two-sided p."""

    a: float
    b: float
    difference: float
    interval: tuple[float, float]
    p: float


@dataclass(frozen=True, slots=True)
class Change:
    """The F1 of A and B on one group, which has `gold` members in the gold data."""

    gold: int
    a: float
    b: float
    difference: float


@dataclass(frozen=True, slots=True)
class Comparison:
    sentences: int
    resamples: int
    has_semantics: bool
    measures: dict[str, Difference]
    relations: dict[str, Change]
    roles: dict[str, Change]
    # "known" and "unknown". None where the known words were not given.
    words: dict[str, Change] | None

    def as_dict(self) -> dict[str, Any]:
        figures = asdict(self)
        return {**figures.pop("measures"), **figures}


def compare(
    gold: Iterable[Sentence],
    a: Iterable[Sentence],
    b: Iterable[Sentence],
    *,
    punctuation: bool = True,
    known_words: Container[str] | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Comparison:
    """Test B against A, and break the change down by relation, by role and by known words."""
    gold = list(gold)
    if not gold:
        raise DparseError("the gold data has no sentences; give at least one to compare on")
    systems = [list(aligned(gold, system)) for system in (a, b)]
    if len(gold) < FEW_SENTENCES:
        message = f"a bootstrap over fewer than {FEW_SENTENCES} sentences overstates its certainty"
        warnings.warn(f"{message}; compare on a larger file", DparseWarning, stacklevel=2)
    a_counts, b_counts = ([count(*pair, punctuation=punctuation) for pair in pairs] for pairs in systems)
    has_semantics = Scores.total(a_counts).has_semantics
    return Comparison(
        sentences=len(gold),
        resamples=resamples,
        has_semantics=has_semantics,
        measures=bootstrap(a_counts, b_counts, resamples=resamples, seed=seed),
        relations=_breakdown(systems, partial(_by_relation, punctuation)),
        roles=_breakdown(systems, _by_role) if has_semantics else {},
        words=None
        if known_words is None
        else _breakdown(systems, partial(_by_word, punctuation, known_words)),
    )


def parsing_figures(totals: list[int]) -> dict[str, float]:
    scores = Scores(Counts(*totals))
    return {name: getattr(scores, name) for name in MEASURES}


def bootstrap(
    a: ArrayLike,
    b: ArrayLike,
    figures: Callable[[list[int]], dict[str, float]] = parsing_figures,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> dict[str, Difference]:
    """A paired percentile bootstrap: each resample draws the same sentences for both systems.

    `a` and `b` have a row of counts for each sentence, and `figures` scores a sum of such rows.
    """
    table = np.array([a, b], dtype=np.float64)  # (system, sentence, count)
    rng = np.random.default_rng(seed)

    def measures(weights: np.ndarray) -> np.ndarray:
        return np.array(
            [[*figures(totals).values()] for totals in (weights @ table).astype(np.int64).tolist()]
        )

    n, names = table.shape[1], figures(table[0].sum(0).astype(np.int64).tolist())
    a_figures, b_figures = measures(np.ones(n)).tolist()
    drawn = np.array([measures(np.bincount(rng.integers(n, size=n), minlength=n)) for _ in range(resamples)])
    differences = drawn[:, 1] - drawn[:, 0]  # (resample, measure)
    low, high = np.percentile(differences, [2.5, 97.5], axis=0).tolist()
    # A tie falls in both tails, so identical systems get p = 1. The added one keeps p above 0.
    tail = np.minimum((differences <= 0).sum(axis=0), (differences >= 0).sum(axis=0))
    p = np.minimum(2 * (tail + 1) / (resamples + 1), 1).tolist()
    return {
        name: Difference(a_figures[m], b_figures[m], b_figures[m] - a_figures[m], (low[m], high[m]), p[m])
        for m, name in enumerate(names)
    }


def _breakdown(
    systems: list[list[tuple[Sentence, Sentence]]], items: Callable[[Sentence, Sentence], _Items]
) -> dict[str, Change]:
    """Each group's change, the commonest group first. `items` takes the gold sentence and the one to list."""
    expected = [items(gold, gold) for gold, _ in systems[0]]
    in_gold = _group_sizes(expected)
    f1s = []
    for pairs in systems:
        found = [items(*pair) for pair in pairs]
        right = _group_sizes(map(set.intersection, expected, found))
        f1s.append({g: Retrieval.of(right[g], n, in_gold[g]).f1 for g, n in _group_sizes(found).items()})
    changes = {}
    for group in sorted(set(in_gold).union(*f1s), key=lambda group: (-in_gold[group], group)):
        a, b = (f1.get(group, 0.0) for f1 in f1s)
        changes[group] = Change(in_gold[group], a, b, b - a)
    return changes


def _group_sizes(sentences: Iterable[_Items]) -> Counter[str]:
    return Counter(group for items in sentences for group, _ in items)


def _by_relation(punctuation: bool, gold: Sentence, sentence: Sentence) -> _Items:
    return {(sentence.deprels[i], (i, sentence.heads[i])) for i in scored_words(gold, punctuation)}


def _by_word(punctuation: bool, known_words: Container[str], gold: Sentence, sentence: Sentence) -> _Items:
    return {
        ("known" if gold.forms[i] in known_words else "unknown", (i, sentence.heads[i], sentence.deprels[i]))
        for i in scored_words(gold, punctuation)
    }


def _by_role(gold: Sentence, sentence: Sentence) -> _Items:
    frames = () if gold.frames is None else scored_frames(sentence).values()
    return {(role, (frame.predicate, head)) for frame in frames for head, role in frame.arguments}
