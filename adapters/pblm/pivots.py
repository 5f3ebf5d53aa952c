"""Pivots: n-grams that are frequent in both domains, which the language model learns to predict."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

Ngram = tuple[str, ...]
Text = Sequence[Sequence[str]]

NONE = 0


def ngrams(words: Sequence[str], order: int) -> Iterator[tuple[int, Ngram]]:
    for length in range(1, order + 1):
        yield from enumerate(zip(*(words[shift:] for shift in range(length)), strict=False))


def mutual_information(with_pivot: Counter[str], overall: Counter[str]) -> float:
    """Between a pivot's presence and a label, from the label counts where it is present and everywhere."""
    total, information = overall.total(), 0.0
    for part in (with_pivot, overall - with_pivot):
        size = part.total()
        information += sum(
            n / total * math.log(n * total / (size * overall[label])) for label, n in part.items()
        )
    return information


def _shared(source: Text, target: Text, order: int, min_count: int) -> dict[Ngram, float]:
    """The n-grams that are frequent in both domains, each with its lower count."""
    in_source, in_target = (
        Counter(n for words in text for _, n in ngrams(words, order)) for text in (source, target)
    )
    return {ngram: n for ngram, n in (in_source & in_target).items() if n >= min_count}


def _best(rank: dict[Ngram, float], count: int) -> list[Ngram]:
    return sorted(rank, key=lambda ngram: (-rank[ngram], ngram))[:count]


def choose_pivots(
    source: Text, target: Text, labels: Iterable[Sequence[str]] | None, count: int, order: int, min_count: int
) -> list[Ngram]:
    """By frequency in the domain where each is rarer or, given a label for each source word, by
    mutual information with the label of its first word.
    """
    rank = _shared(source, target, order, min_count)
    if labels is not None:
        overall: Counter[str] = Counter()
        with_pivot: dict[Ngram, Counter[str]] = defaultdict(Counter)
        for words, word_labels in zip(source, labels, strict=True):
            overall.update(word_labels)
            for position, ngram in ngrams(words, order):
                if ngram in rank:
                    with_pivot[ngram][word_labels[position]] += 1
        rank = {ngram: mutual_information(with_pivot[ngram], overall) for ngram in rank}
    return _best(rank, count)


def choose_document_pivots(
    source: Text,
    target: Text,
    labeled: Iterable[tuple[Sequence[str], str]],
    count: int,
    order: int,
    min_count: int,
) -> dict[Ngram, str]:
    """By mutual information between a document's label and whether it has the n-gram, as in the paper.

    Each comes with its polarity: the label whose documents are likeliest to have it.
    """
    overall: Counter[str] = Counter()
    with_pivot: dict[Ngram, Counter[str]] = {n: Counter() for n in _shared(source, target, order, min_count)}
    for words, label in labeled:
        overall[label] += 1
        for ngram in {n for _, n in ngrams(words, order) if n in with_pivot}:
            with_pivot[ngram][label] += 1
    pivots = _best({ngram: mutual_information(seen, overall) for ngram, seen in with_pivot.items()}, count)
    return {n: max(sorted(overall), key=lambda label: with_pivot[n][label] / overall[label]) for n in pivots}


def numbered(classes: Mapping[Ngram, Hashable]) -> dict[Ngram, int]:
    """Each pivot's class as a number that is not NONE."""
    numbers: dict[Hashable, int] = {}
    return {pivot: numbers.setdefault(name, len(numbers) + 1) for pivot, name in classes.items()}


def pivot_targets(
    words: Sequence[str], numbers: dict[Ngram, int], order: int, horizon: int = 1
) -> tuple[list[int], list[int]]:
    """For each word, the nearest pivot that starts after it and the nearest that ends before it.

    The longest of those equally near wins. Where none is within `horizon` words, it is NONE.
    """
    following, preceding = [NONE] * len(words), [NONE] * len(words)
    for start, ngram in ngrams(words, order):  # Longer ones come later, and so win.
        if number := numbers.get(ngram):
            if start > 0:
                following[start - 1] = number
            if start + len(ngram) < len(words):
                preceding[start + len(ngram)] = number
    return _carried(following[::-1], horizon)[::-1], _carried(preceding, horizon)


def _carried(targets: list[int], horizon: int) -> list[int]:
    carried, last, distance = [], NONE, 0
    for target in targets:
        last, distance = (target, 1) if target != NONE else (last, distance + 1)
        carried.append(last if distance <= horizon else NONE)
    return carried
