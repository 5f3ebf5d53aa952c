"""Reviews as words, and the five splits of the labeled ones."""

import re
import warnings
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dparse_nlp.corpora.reviews import Reviews
from dparse_nlp.errors import DparseError, DparseWarning
from dparse_nlp.features.words import normalize
from dparse_nlp.sentiment.settings import FOLDS, SentimentSettings

_WORD = re.compile(r"\w+")
_NO_WORDS = [""]


class Labeled(NamedTuple):
    text: list[list[str]]
    labels: list[str]


class ReviewData(NamedTuple):
    """The labeled source domain, and unlabeled reviews by their domain."""

    labeled: Reviews
    target: Sequence[Reviews] = ()
    source: Sequence[Reviews] = ()
    other: Sequence[Reviews] = ()


def words_of(table: Reviews, settings: SentimentSettings) -> list[list[str]]:
    """Each review's words, without punctuation. A sequence model reads only the end of a long review."""
    start = 0 if settings.reads_bags else -settings.max_words
    text = [_WORD.findall(normalize(review))[start:] or _NO_WORDS for review in table.texts()]
    if empty := text.count(_NO_WORDS):
        place = table.place(text.index(_NO_WORDS))
        message = f"{place}: reviews with no words ({empty:,} in the file); check that their text is there"
        warnings.warn(message, DparseWarning, stacklevel=2)
    return text


def words_in(tables: Sequence[Reviews], settings: SentimentSettings) -> list[list[str]]:
    return [words for table in tables for words in words_of(table, settings)]


def split(table: Reviews, settings: SentimentSettings) -> tuple[Labeled, Labeled]:
    """Training and dev. Dev has a fifth of each label's reviews, the same for every system and seed."""
    text = words_of(table, settings)
    labels = table.labels()
    counts = Counter(labels)
    if len(counts) == 1:
        raise DparseError(f"{table.place(0)}: every label is {labels[0]!r}; add reviews with another")
    # A hash shuffles alike in every version of NumPy, and puts a review's duplicates next to it.
    hashes = [zlib.crc32("".join(_WORD.findall(review)).encode()) for review in table.texts()]
    shuffled = sorted(range(len(text)), key=hashes.__getitem__)
    dev: set[int] = set()
    for label, count in counts.items():
        if count < FOLDS:
            raise DparseError(
                f"{table.place(labels.index(label))}: a label needs {FOLDS} reviews, and {label!r:.40} has "
                f"{count}; mend the label, or add reviews"
            )
        rows = [row for row in shuffled if labels[row] == label]
        start = (settings.fold - 1) * count // FOLDS
        end = settings.fold * count // FOLDS
        dev.update(rows[start:end])

    def part(rows: list[int]) -> Labeled:
        return Labeled([text[row] for row in rows], [labels[row] for row in rows])

    training = [row for row in range(len(text)) if row not in dev]
    return part(training), part(sorted(dev))
