"""Turns the decisions about a table's gaps into the words and sentences of its passages."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from dparse_nlp.corpora.limits import MAX_RAW_WORDS
from dparse_nlp.corpora.passages import Passage
from dparse_nlp.corpora.sentence import EMPTY, Multiword, Sentence
from dparse_nlp.corpora.spacing import NO_SPACE
from dparse_nlp.corpora.text import Cut, sentences_of, warn_of_endless_sentence
from dparse_nlp.features.kernels import Array
from dparse_nlp.segmenting.table import PieceTable

_MISC = np.array([NO_SPACE, EMPTY], object)

# By the number of a multiword token: its words.
Expansions = Mapping[int, Sequence[str]]


class Tokens:
    """The tokens of a table, which end at the pieces `lasts`."""

    def __init__(self, table: PieceTable, lasts: Array) -> None:
        self.table = table
        self.lasts = lasts
        firsts = np.append(0, lasts[:-1] + 1)
        self._starts: list[int] = table.starts[firsts].tolist()
        self._ends: list[int] = table.ends[lasts].tolist()
        self.forms: list[str] = list(map(table.text.__getitem__, map(slice, self._starts, self._ends)))
        self._misc: list[str] = _MISC[table.is_spaced[lasts].view(np.int8)].tolist()

        # The tokens that hold other white space than single spaces, which a form may not.
        self._respelled = []
        holds_space = table.is_spaced.copy()
        holds_space[lasts] = False
        for token in np.unique(np.searchsorted(lasts, np.flatnonzero(holds_space))).tolist():
            form = " ".join(self.forms[token].split())
            if form != self.forms[token]:
                self.forms[token] = form
                self._respelled.append(token)

    def sentences(
        self, passages: Sequence[Passage], ends_sentence: Array, expansions: Expansions
    ) -> list[list[Sentence]]:
        """Of each passage."""
        special = sorted({*expansions, *self._respelled})
        pasts = np.flatnonzero(ends_sentence[self.lasts]) + 1
        owners = np.searchsorted(self.table.batch.starts, self.lasts[pasts - 1], side="right") - 1
        text_offsets = self.table.text_offsets.tolist()
        cuts: list[list[Cut]] = [[] for _ in passages]
        for (first, past), owner in zip(pairwise([0, *pasts.tolist()]), owners.tolist(), strict=True):
            offset = text_offsets[owner]
            cut = self._cut(first, past, offset, special, expansions)
            if len(cut.forms) <= MAX_RAW_WORDS:
                cuts[owner].append(cut)
                continue
            warn_of_endless_sentence(passages[owner], cut.start)
            for part in pairwise(_short_enough(first, past, expansions)):
                cuts[owner].append(self._cut(*part, offset, special, expansions))
        return list(map(sentences_of, passages, cuts))

    def _cut(self, first: int, past: int, offset: int, special: list[int], expansions: Expansions) -> Cut:
        """The sentence of these tokens, in a passage that starts at `offset`."""
        start = self._starts[first] - offset
        end = self._ends[past - 1] - offset
        forms = self.forms[first:past]
        misc = self._misc[first:past]
        own = special[bisect_left(special, first) : bisect_left(special, past)]
        if not own:
            return Cut(start, end, forms, misc)
        multiwords = []
        added = 0
        for token in filter(expansions.__contains__, own):
            words = expansions[token]
            index = token - first + added
            multiwords.append(Multiword(index + 1, index + len(words), forms[index], misc[index]))
            forms[index : index + 1] = words
            misc[index : index + 1] = [EMPTY] * len(words)
            added += len(words) - 1
        is_as_typed = len(multiwords) == len(own)
        offsets = None if is_as_typed else list(self._offsets(first, past, offset, expansions))
        return Cut(start, end, forms, misc, tuple(multiwords), offsets)

    def _offsets(
        self, first: int, past: int, offset: int, expansions: Expansions
    ) -> Iterator[tuple[int, int]]:
        for token in range(first, past):
            start = self._starts[token] - offset
            words = expansions.get(token, ())
            if "".join(words) == self.forms[token]:
                yield from pairwise(accumulate(map(len, words), initial=start))
            else:
                yield from [(start, self._ends[token] - offset)] * max(len(words), 1)


def _short_enough(first: int, past: int, expansions: Expansions) -> Iterator[int]:
    """The first token of each part of an endless sentence, and `past`."""
    yield first
    words = 0
    for token in range(first, past):
        own = len(expansions.get(token, ())) or 1
        if words + own > MAX_RAW_WORDS:
            yield token
            words = 0
        words += own
    yield past
