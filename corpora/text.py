"""Reads raw text: lines become sentences, each knowing where in the file it stood."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

from dparse_nlp.corpora.detection import BOM
from dparse_nlp.corpora.draft import Draft
from dparse_nlp.corpora.layouts import TEXT
from dparse_nlp.corpora.limits import MAX_RAW_CHARACTERS, MAX_RAW_WORDS
from dparse_nlp.corpora.segmenter import STOPS, sentence_starts
from dparse_nlp.corpora.sentence import Sentence, Source
from dparse_nlp.corpora.tokenizer import split_words
from dparse_nlp.errors import DparseWarning

CHARACTERS_PER_WORD = 5


def read_text(
    lines: Iterable[str], name: str, *, line_per_sentence: bool = False, paragraph_per_line: bool = False
) -> Iterator[Sentence]:
    return map(Draft.finish, draft_text(lines, name, line_per_sentence, paragraph_per_line))


def draft_text(
    lines: Iterable[str], name: str, line_per_sentence: bool, paragraph_per_line: bool
) -> Iterator[Draft]:
    offset, number = 0, 1
    for stretch in _stretches(lines, line_per_sentence, line_per_sentence or paragraph_per_line):
        if text := stretch.strip():
            indent = stretch.index(text[0])
            place = f"{name}:{number + _line_ends(stretch[:indent]) if indent else number}"
            draft = Draft(
                range(len(text) // CHARACTERS_PER_WORD + 1), _tokenized, (text, offset + indent, place)
            )
            if len(text) <= MAX_RAW_WORDS or len(split_words(text)[0]) <= MAX_RAW_WORDS:
                yield draft
            else:
                yield from map(Draft.of, _parts(draft.finish()))
        offset += len(stretch)
        number += _line_ends(stretch)


def _line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _stretches(lines: Iterable[str], whole_lines: bool, end_at_line: bool) -> Iterator[str]:
    """Every character of the input, in stretches that each hold one sentence or none."""
    pending = ""
    searched = 0
    for line in lines:
        line = line.replace(BOM, " ")
        pending += line
        if not whole_lines:
            start = 0
            for end in sentence_starts(pending, searched):
                yield pending[start:end]
                start = end
            pending = pending[start:]
        if line[-1] in "\r\n" and (end_at_line or line.isspace() or _is_finished(pending)):
            yield pending
            pending = ""
        elif len(pending) > MAX_RAW_CHARACTERS:
            # A long line comes in pieces, and the next may continue this one's last word.
            unfinished = 0 if pending[-1].isspace() else len(pending.rsplit(None, 1)[-1])
            cut = len(pending) - (unfinished if unfinished < MAX_RAW_CHARACTERS else 0)
            yield pending[:cut]
            pending = pending[cut:]
        # Whether this line's end is a sentence's may show only with the next line.
        searched = max(0, len(pending) - len(line))
    yield pending


def _is_finished(text: str) -> bool:
    """Whether not even a lowercase word or a number would continue it. A pipe may be waiting to hear."""
    ending = text.rstrip()
    return ending[-1] in STOPS and all(sentence_starts(text + word, len(ending) - 1) for word in "a1")


def _tokenized(text: str, start: int, place: str) -> Sentence:
    return _sentence(*split_words(text), text, start, place)


def _sentence(forms: list[str], misc: Sequence[str], text: str, start: int, place: str) -> Sentence:
    sentence = Sentence.from_forms(forms)
    sentence.place = place
    sentence.source = Source(TEXT, {"MISC": misc}, (), (), text, start)
    return sentence


def _parts(sentence: Sentence) -> Iterator[Sentence]:
    source, spans, place = sentence.source, sentence.offsets(), sentence.place
    assert source is not None
    assert spans is not None
    warnings.warn(f"{place}: no sentence end within {MAX_RAW_WORDS:,} words; split there", DparseWarning, 2)
    for first in range(0, len(sentence), MAX_RAW_WORDS):
        part = slice(first, first + MAX_RAW_WORDS)
        start, end = spans[first][0], spans[part][-1][1]
        text = source.text[start - source.start : end - source.start]
        yield _sentence(sentence.forms[part], source.columns["MISC"][part], text, start, place)
