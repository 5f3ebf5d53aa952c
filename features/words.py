"""A batch of sentences as one table, with a row for each word and a hash for each attribute."""

from __future__ import annotations

import re
import zlib
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

import numpy as np

from dparse_nlp.corpora.sentence import EMPTY, Sentence
from dparse_nlp.features.kernels import Array

SPELLING = (
    *("form", "cased", "shape", "capital", "prefix1", "prefix2", "prefix3"),
    *("suffix1", "suffix2", "suffix3", "suffix4", "suffix5"),
)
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

CACHED_TYPES = 1 << 16
_PLAIN = str.maketrans("‘’“”123456789", "''\"\"000000000")
_LONG_RUN = re.compile(r"(.)\1\1+")


@lru_cache(CACHED_TYPES)
def hash_text(text: str) -> int:
    """The 32-bit value of an attribute. Stored models depend on it, and on `normalize` and `shape`."""
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


def hash_texts(texts: Iterable[str]) -> Array:
    return np.fromiter(map(hash_text, texts), np.uint32)


def normalize(form: str) -> str:
    """Lower case, straight quotes, and 0 for every digit."""
    return form.lower().translate(_PLAIN)


class _ShapeOfCharacter(dict[int, str]):
    """A table for `str.translate`, which fills as characters turn up."""

    def __missing__(self, code: int) -> str:
        character = chr(code).translate(_PLAIN)
        self[code] = "X" if character.isupper() else "x" if character.isalpha() else character
        return self[code]


_SHAPES = _ShapeOfCharacter()


def shape(form: str) -> str:
    """`McCoy-7` gives `XxXxx-0`."""
    return _LONG_RUN.sub(r"\1\1", form.translate(_SHAPES))


def _packed_hashes(*texts: str) -> bytes:
    return array("I", [zlib.crc32(text.encode("utf-8", "surrogatepass")) for text in texts]).tobytes()


# Most new words begin, end and are shaped as others before them, so these parts have caches of their own.
@lru_cache(CACHED_TYPES)
def _shape_attributes(classes: str) -> bytes:
    outline = shape(classes)
    return _packed_hashes(outline, outline[:2])


@lru_cache(CACHED_TYPES)
def _prefix_attributes(start: str) -> bytes:
    return _packed_hashes(start[:1], start[:2], start)


@lru_cache(CACHED_TYPES)
def _short_suffix_attributes(end: str) -> bytes:
    return _packed_hashes(end[-1:], end[-2:], end)


@lru_cache(CACHED_TYPES)
def _spelling(form: str) -> bytes:
    """The form's SPELLING attributes, packed."""
    plain = normalize(form)
    return (
        _packed_hashes(plain, form)
        + _shape_attributes(form.translate(_SHAPES))
        + _prefix_attributes(plain[:3])
        + _short_suffix_attributes(plain[-3:])
        + _packed_hashes(plain[-4:], plain[-5:])
    )


def spellings(text: Iterable[Sequence[str]]) -> Array:
    """[words, SPELLING], for the words of all the sentences."""
    packed = b"".join(map(_spelling, chain.from_iterable(text)))
    return np.frombuffer(packed, np.uint32).reshape(-1, len(SPELLING))


def tag_attributes(upos: str, xpos: str) -> tuple[int, int, int]:
    """The `tag`, `upos` and `verbal` attributes. Either tag stands in where the other is missing."""
    verbal = upos in ("VERB", "AUX") if upos != EMPTY else xpos[:1] in "Vv"
    fine = upos if xpos == EMPTY else xpos
    coarse = xpos[:2] if upos == EMPTY else upos
    return hash_text(fine), hash_text(coarse), verbal


TAG_COLUMNS = slice(COLUMN["tag"], COLUMN["verbal"] + 1)


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges `start:start + length`, one after another."""
    ends = np.cumsum(lengths)
    numbers: Array = np.arange(lengths.sum()) + np.repeat(starts - (ends - lengths), lengths)
    return numbers


@dataclass
class Batch:
    """What the models see. Only training reads the annotation of `sentences`, as its answers."""

    sentences: Sequence[Sentence]
    starts: Array  # [sentences + 1], the number of each sentence's first word
    table: Array  # [words + 2, ATTRIBUTES]
    heads: Array  # [words], as IDs within the sentence
    domains: Array  # [sentences], 0 for the source and 1 for the target
    weights: Array  # [sentences]

    @classmethod
    def of(cls, sentences: Sequence[Sentence], domain: int = 0) -> Batch:
        lengths = np.fromiter(map(len, sentences), np.int64)
        starts = np.concatenate([[0], np.cumsum(lengths)])
        table = np.zeros((starts[-1] + 2, len(ATTRIBUTES)), np.uint32)
        table[ROOT] = hash_text("\troot")
        table[NO_WORD] = hash_text("\tnone")
        table[:ROOT, : len(SPELLING)] = spellings(sentence.forms for sentence in sentences)
        positions = spans(np.zeros_like(lengths), lengths)
        table[:ROOT, POSITION] = positions
        table[:ROOT, REMAINING] = np.repeat(lengths, lengths) - positions - 1
        heads = np.zeros(starts[-1], np.int32)
        domains = np.full(len(sentences), domain, np.int8)
        return cls(sentences, starts, table, heads, domains, np.ones(len(sentences), np.float32))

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
        return np.diff(self.starts)

    @property
    def forms(self) -> list[list[str]]:
        return [sentence.forms for sentence in self.sentences]

    def __getitem__(self, attribute: str) -> Array:
        return self.table[:ROOT, COLUMN[attribute]]

    def __setitem__(self, attribute: str, values: Array | int) -> None:
        self.table[:ROOT, COLUMN[attribute]] = values

    def words_of(self, chosen: Array) -> Array:
        return spans(self.starts[chosen], self.starts[chosen + 1] - self.starts[chosen])

    def select(self, chosen: Array) -> Batch:
        """A copy with only the sentences numbered in `chosen`."""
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
        """Take over what was written in `part = self.select(chosen)`."""
        words = self.words_of(chosen)
        self.table[words] = part.table[:ROOT]
        self.heads[words] = part.heads

    def copy(self) -> Batch:
        return replace(self, table=self.table.copy(), heads=self.heads.copy())

    def set_tags(self, lemmas: Iterable[str], upos: Iterable[str], xpos: Iterable[str]) -> None:
        """Trust tags that did not come from our tagger."""
        self["lemma"] = hash_texts(lemmas)
        self["rival"] = 0
        self.table[:ROOT, TAG_COLUMNS] = np.array(list(map(tag_attributes, upos, xpos))).reshape(-1, 3)

    def set_trees(self, heads: Array | Sequence[int], deprels: Iterable[str]) -> None:
        self.heads[:] = heads
        self["deprel"] = hash_texts(deprels)
