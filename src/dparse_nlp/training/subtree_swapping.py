"""Subtree swapping: more trees from a few, after Dehouck and Gómez-Rodríguez (2020)."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, Sentence

_SWAPS = 2
_WORD_COLUMNS = ("forms", "lemmas", "upos", "xpos", "feats", "deprels")


class _Subtree(NamedTuple):
    """The words `start:end` of a sentence, which all descend from the word `top`. These count from 0."""

    sentence: Sentence
    top: int
    start: int
    end: int

    @property
    def kind(self) -> tuple[str, str, str, bool]:
        """What two subtrees must share for one to stand in for the other."""
        sentence, top = self.sentence, self.top
        head = sentence.heads[top] - 1
        return sentence.deprels[top], sentence.upos[top], sentence.upos[head], head < top


def with_swapped_subtrees(sentences: Sequence[Sentence], words: float, seed: int) -> list[Sentence]:
    """Returns about so many words of variants, in which like subtrees have changed places.

    Only whole trees have variants, so there may be none. They have no frames.
    """
    trees = [own for own in sentences if len(own) and NO_HEAD not in own.heads and EMPTY not in own.deprels]
    by_kind = defaultdict(list)
    for sentence in trees:
        for subtree in _subtrees(sentence):
            by_kind[subtree.kind].append(subtree)
    rng = random.Random(seed)
    variants = []
    for sentence in cycle(trees):
        if words <= 0:
            break
        variant = _joined(sentence.heads, [(sentence, 0, len(sentence))])
        for _ in range(_SWAPS):
            if replaceable := [own for own in _subtrees(variant) if own.kind in by_kind]:
                old = rng.choice(replaceable)
                variant = _replaced(old, rng.choice(by_kind[old.kind]))
        variants.append(variant)
        words -= len(variant)
    return variants


def _subtrees(sentence: Sentence) -> list[_Subtree]:
    """Finds the subtrees that have no gap, but for the whole tree."""
    below: list[list[int]] = [[] for _ in sentence.heads]
    for word in range(len(sentence)):
        ancestor = word
        while ancestor >= 0:
            below[ancestor].append(word)
            ancestor = sentence.heads[ancestor] - 1
    return [
        _Subtree(sentence, top, own[0], own[-1] + 1)
        for top, own in enumerate(below)
        if sentence.heads[top] and own[-1] + 1 - own[0] == len(own)
    ]


def _replaced(old: _Subtree, new: _Subtree) -> Sentence:
    """Returns the old subtree's sentence with the new one in its place."""
    sentence = old.sentence
    growth = (new.end - new.start) - (old.end - old.start)
    outer = [head + growth if head > old.end else head for head in sentence.heads]
    inner = [head - new.start + old.start for head in new.sentence.heads[new.start : new.end]]
    inner[new.top - new.start] = outer[old.top]
    heads = [*outer[: old.start], *inner, *outer[old.end :]]
    parts = [(sentence, 0, old.start), (new.sentence, new.start, new.end), (sentence, old.end, len(sentence))]
    return _joined(heads, parts)


def _joined(heads: list[int], parts: Sequence[tuple[Sentence, int, int]]) -> Sentence:
    """Makes a sentence of the words `start:end` of each part."""
    columns: dict[str, Any] = {
        name: [cell for sentence, start, end in parts for cell in getattr(sentence, name)[start:end]]
        for name in _WORD_COLUMNS
    }
    return Sentence(heads=heads, **columns)
