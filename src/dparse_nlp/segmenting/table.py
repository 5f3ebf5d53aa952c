"""Several texts as one table with a row for each piece. Gap `i` is the one after piece `i`.

Nothing that is worked out for a piece may depend on another text of the table.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise
from operator import itemgetter

import numpy as np

from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.words import Batch
from dparse_nlp.segmenting.pieces import DIGITS, EMOJI, LOWER, UNIT, PieceCache

# No white space lies past U+3000, and a greater code point is clipped to the one after it.
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])
_FORMS = itemgetter(0)
_RECORDS = itemgetter(1)


def _with_spaces_around(text: str, spans: Sequence[tuple[int, int]]) -> str:
    if not spans:
        return text
    edges = [0, *chain.from_iterable(spans), len(text)]
    return " ".join(text[start:end] for start, end in pairwise(edges))


class PieceTable:
    """No text may be blank. `whole` has, for each text, the spans that must be one token."""

    def __init__(
        self, texts: Sequence[str], cache: PieceCache, whole: Sequence[Sequence[tuple[int, int]]] = ()
    ) -> None:
        self.texts = texts
        # All offsets count in this.
        self.text = " ".join(texts)
        self.text_offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])
        rows = []
        records = []
        for text, spans in zip(texts, whole or [()] * len(texts), strict=True):
            chunks = list(map(cache.__getitem__, _with_spaces_around(text, spans).split()))
            rows.append(Sentence.from_forms(list(chain.from_iterable(map(_FORMS, chunks)))))
            records.append(b"".join(map(_RECORDS, chunks)))
        # A "sentence" of this batch is a text, and a "word" is a piece.
        self.batch = Batch.of(rows)
        self.size = self.batch.size
        self.numbers = np.arange(self.size)
        lengths, kinds, ends_word = np.frombuffer(b"".join(records), np.int32).reshape(-1, 3).T
        self.lengths: Array = lengths.astype(np.int64)
        self.kinds: Array = kinds.astype(np.int64)
        self.rules_end_word: Array = ends_word.astype(bool)

        codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), np.uint32)
        visible = np.flatnonzero(~np.take(_IS_SPACE, codes, mode="clip"))
        # How many characters other than white space there are, up to each piece's end.
        self.visible_ends: Array = np.cumsum(self.lengths)
        self.starts: Array = visible[self.visible_ends - self.lengths]
        self.ends: Array = self.starts + self.lengths
        self.is_spaced: Array = np.append(self.starts[1:] > self.ends[:-1], True)

        # How many pieces of its own text come before and after each.
        self.before: Array = self.batch["position"].astype(np.int64)
        self.after: Array = self.batch["remaining"].astype(np.int64)
        self.is_last: Array = self.after == 0
        self.forms: Array = self.batch["form"].astype(np.int64)
        self.is_word: Array = (self.kinds >= LOWER) & (self.kinds != EMOJI)
        self.is_letters: Array = (self.kinds >= LOWER) & (self.kinds <= UNIT)
        self.is_digits: Array = self.kinds == DIGITS

        # The gaps inside a span that is kept whole, and the last pieces of those spans.
        self.is_inside_kept = np.zeros(self.size, bool)
        self.ends_kept = np.zeros(self.size, bool)
        self.borders_kept = np.zeros(self.size, bool)
        for offset, spans in zip(self.text_offsets.tolist(), whole, strict=False):
            for start, end in spans:
                first, past = np.searchsorted(self.starts, [offset + start, offset + end])
                self.is_inside_kept[first : past - 1] = True
                self.ends_kept[past - 1] = True
                self.borders_kept[[first - 1, past - 1]] = True

    def at(self, values: Array, distance: int, outside: int = 0) -> Array:
        """Each piece's neighbour's value, or `outside` where its text has no such piece."""
        shifted = np.full(self.size, outside, values.dtype)
        if distance > 0:
            np.copyto(shifted[:-distance], values[distance:], where=self.after[:-distance] >= distance)
        else:
            np.copyto(shifted[-distance:], values[:distance], where=self.before[-distance:] >= -distance)
        return shifted

    def is_one_of(self, marks: str) -> Array:
        """Whether each piece is one of these marks, or a run of it. Curly quotes count as straight ones."""
        found = np.zeros(self.size, bool)
        found[self._marks] = (self._mark_kinds[:, None] == [ord(mark) for mark in marks]).any(1)
        return found

    @cached_property
    def _marks(self) -> Array:
        return np.flatnonzero(self.kinds < LOWER)

    @cached_property
    def _mark_kinds(self) -> Array:
        return self.kinds[self._marks]

    def latest(self, chosen: Array) -> Array:
        """The nearest chosen piece at or before each, or else the first of its text."""
        return np.maximum.accumulate(np.where(chosen | (self.before == 0), self.numbers, 0))

    def earliest(self, chosen: Array) -> Array:
        """The nearest chosen piece at or after each, or else the last of its text."""
        backwards = np.where(chosen | self.is_last, self.numbers, self.size)[::-1]
        return np.minimum.accumulate(backwards)[::-1]

    def gaps_before(self, offsets: Sequence[int] | Array) -> Array:
        """The gap before the piece that starts at each offset."""
        return np.searchsorted(self.starts, np.asarray(offsets, np.int64)) - 1

    @cached_property
    def chunk_firsts(self) -> Array:
        return self.latest(self.at(self.is_spaced, -1))

    @cached_property
    def chunk_lasts(self) -> Array:
        return self.earliest(self.is_spaced)

    def chunk_hashes(self, attribute: str) -> Array:
        """For each piece, a hash of this attribute over its whole chunk."""
        place = self.numbers - self.chunk_firsts
        totals = np.append(0, np.cumsum(self.batch[attribute] * (2 * place + 1)))
        hashes: Array = totals[self.chunk_lasts + 1] - totals[self.chunk_firsts]
        return hashes

    @cached_property
    def is_in_quotes(self) -> Array:
        """Whether an odd number of double quotes lie at or before each piece in its text."""
        counts = np.append(0, np.cumsum(self.is_one_of('"«»„')))
        odd: Array = (counts[1:] - counts[self.numbers - self.before]) % 2
        return odd
