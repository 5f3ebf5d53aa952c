"""A batch of sentences as one table, with a row for each word and a hash for each attribute."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

import numpy as np

from dparse_nlp.corpora.sentence import EMPTY, Sentence
from dparse_nlp.features.spelling import (
    SPELLING,
    Words,
    hash_text,
    hash_texts,
    write_spellings,
)
from dparse_nlp.kernels.jit import Array

ATTRIBUTES = (
    *SPELLING,
    *("position", "remaining"),  # How many words come before and after it.
    *("known", "usual"),  # The tags that training saw it with, and the most frequent one.
    *("lemma", "tag", "upos", "verbal", "rival"),  # The rival is the tagger's close second choice.
    *("deprel", "voice", "pattern", "childTags", "childRels", "childTagsND", "childRelsND"),
    *("sibTags", "sibRels", "sibRelsND", "coreRels", "sense"),
    # The word's whole bundle of morphological features, and the parts of it that syntax turns on.
    *("feats", "case", "agreement", "person", "verbForm"),
    "listed",  # The tags that its spelling allows, by the lemmas that training saw or a lexicon listed.
    "stem",  # Its first five letters, which stand for the lemma before there is one.
    "ending",  # What follows the longest known lemma that it may be a form of.
    "aliases",  # The parts of speech that the roleset lexicon lists its lemma with.
    "habit",  # The role that its lemma mostly had in training, if that is a modifier's.
)
COLUMN = {name: column for column, name in enumerate(ATTRIBUTES)}
POSITION = COLUMN["position"]
REMAINING = COLUMN["remaining"]

# Word numbers of the table's last two rows, which stand for the artificial root and for no word.
ROOT = -2
NO_WORD = -1

CACHED_TYPES = 1 << 15
_END_ROWS = hash_texts(["\troot", "\tnone"])[:, None]


def spellings(text: Iterable[Sequence[str]]) -> Array:
    """Returns the spelling attributes of the words of all the sentences, as [words, SPELLING]."""
    words = Words.of(list(chain.from_iterable(text)))
    table = np.empty((len(words.starts), len(SPELLING)), np.uint32)
    write_spellings(words, table)
    return table


def tag_attributes(upos: str, xpos: str) -> tuple[int, int, int]:
    """Returns the `tag`, `upos` and `verbal` attributes. Either tag stands in where the other is missing."""
    verbal = upos in ("VERB", "AUX") if upos != EMPTY else xpos[:1] in "Vv"
    fine = upos if xpos == EMPTY else xpos
    coarse = xpos[:2] if upos == EMPTY else upos
    return hash_text(fine), hash_text(coarse), verbal


TAG_COLUMNS = slice(COLUMN["tag"], COLUMN["verbal"] + 1)


def spans(starts: Array, lengths: Array) -> Array:
    """Returns the ranges `start:start + length`, one after another."""
    shifts = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    numbers: Array = np.arange(len(shifts)) + shifts
    return numbers


@dataclass(eq=False)
class DistinctForms:
    """The distinct forms of a batch."""

    forms: list[str]
    numbers: Array  # [words]


@dataclass
class Batch:
    """Sentences as the table that templates read. Only training reads the annotation of `sentences`."""

    sentences: Sequence[Sentence]
    starts: Array  # [sentences + 1], the number of each sentence's first word
    table: Array  # [words + 2, ATTRIBUTES]
    heads: Array  # [words], as IDs within the sentence
    domains: Array  # [sentences], 0 for the source and 1 for the target
    weights: Array  # [sentences]

    @classmethod
    def of(cls, sentences: Sequence[Sentence], domain: int = 0) -> Batch:
        forms = [sentence.forms for sentence in sentences]
        words = Words.of(list(chain.from_iterable(forms)))
        batch = cls.of_spans(*words, np.fromiter(map(len, forms), np.int64, len(forms)))
        batch.sentences = sentences
        batch.domains[:] = domain
        return batch

    @classmethod
    def of_spans(cls, text: str, starts: Array, ends: Array, lengths: Array) -> Batch:
        """Returns a batch of the words `text[start:end]`, in rows of these `lengths`, with no `sentences`."""
        firsts = np.zeros(len(lengths) + 1, np.int64)
        lengths.cumsum(out=firsts[1:])
        table = np.zeros((len(starts) + 2, len(ATTRIBUTES)), np.uint32)
        table[ROOT:] = _END_ROWS
        words = Words(text, np.ascontiguousarray(starts, np.int64), np.ascontiguousarray(ends, np.int64))
        write_spellings(words, table)
        numbers = np.arange(len(starts))
        table[:ROOT, POSITION] = numbers - firsts[:-1].repeat(lengths)
        table[:ROOT, REMAINING] = firsts[1:].repeat(lengths) - numbers - 1
        heads = np.zeros(len(starts), np.int32)
        return cls(
            [], firsts, table, heads, np.zeros(len(lengths), np.int8), np.ones(len(lengths), np.float32)
        )

    @classmethod
    def join(cls, parts: Sequence[Batch]) -> Batch:
        tables = [part.table[:ROOT] for part in parts]
        return cls(
            sentences=[sentence for part in parts for sentence in part.sentences],
            starts=np.cumsum(np.concatenate([[0], *(part.lengths for part in parts)])),
            table=np.concatenate([*tables, parts[0].table[ROOT:]]),
            heads=np.concatenate([part.heads for part in parts]),
            domains=np.concatenate([part.domains for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
        )

    @property
    def size(self) -> int:
        """The number of words."""
        return len(self.heads)

    @property
    def lengths(self) -> Array:
        lengths: Array = self.starts[1:] - self.starts[:-1]
        return lengths

    @property
    def forms(self) -> list[list[str]]:
        return [sentence.forms for sentence in self.sentences]

    @cached_property
    def words(self) -> list[str]:
        """The forms, one sentence after another."""
        return list(chain.from_iterable(self.forms))

    @cached_property
    def types(self) -> DistinctForms:
        number_of: defaultdict[str, int] = defaultdict(count().__next__)
        numbers = np.fromiter(map(number_of.__getitem__, self.words), np.intp, self.size)
        return DistinctForms(list(number_of), numbers)

    def __getitem__(self, attribute: str) -> Array:
        return self.table[:ROOT, COLUMN[attribute]]

    def __setitem__(self, attribute: str, values: Array | int) -> None:
        self.table[:ROOT, COLUMN[attribute]] = values

    def words_of(self, chosen: Array) -> Array:
        return spans(self.starts[chosen], self.starts[chosen + 1] - self.starts[chosen])

    def select(self, chosen: Array) -> Batch:
        """Returns a copy with only the sentences numbered in `chosen`."""
        words = self.words_of(chosen)
        return Batch(
            [self.sentences[i] for i in chosen],
            np.concatenate([[0], np.cumsum(self.starts[chosen + 1] - self.starts[chosen])]),
            self.table[np.append(words, [ROOT, NO_WORD])],
            self.heads[words],
            self.domains[chosen],
            self.weights[chosen],
        )

    def update(self, chosen: Array, part: Batch) -> None:
        """Copies back what was written in `part = self.select(chosen)`."""
        words = self.words_of(chosen)
        self.table[words] = part.table[:ROOT]
        self.heads[words] = part.heads

    def copy(self) -> Batch:
        return replace(self, table=self.table.copy(), heads=self.heads.copy())

    def set_tags(self, lemmas: Iterable[str], upos: Iterable[str], xpos: Iterable[str]) -> None:
        """Writes in lemmas and tags that did not come from our tagger."""
        self["lemma"] = hash_texts(lemmas)
        self["rival"] = 0
        self.table[:ROOT, TAG_COLUMNS] = np.array(list(map(tag_attributes, upos, xpos))).reshape(-1, 3)

    def set_trees(self, heads: Array | Sequence[int], deprels: Iterable[str]) -> None:
        self.heads[:] = heads
        self["deprel"] = hash_texts(deprels)
