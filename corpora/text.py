"""Reads raw text: lines become sentences, each knowing where in the file it stood."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

from dparse_nlp.corpora.detection import BOM
from dparse_nlp.corpora.layouts import TEXT
from dparse_nlp.corpora.limits import MAX_RAW_CHARACTERS, MAX_RAW_WORDS
from dparse_nlp.corpora.segmenter import sentence_starts
from dparse_nlp.corpora.sentence import Sentence, Source
from dparse_nlp.corpora.tokenizer import split_words
from dparse_nlp.errors import DparseWarning


def read_text(
    lines: Iterable[str], name: str, *, line_per_sentence: bool = False, paragraph_per_line: bool = False
) -> Iterator[Sentence]:
    offset, number = 0, 1
    for stretch in _stretches(lines, line_per_sentence, line_per_sentence or paragraph_per_line):
        if text := stretch.strip():
            indent = stretch.index(text[0])
            place = f"{name}:{number + _line_ends(stretch[:indent]) if indent else number}"
            sentence = _sentence(*split_words(text), text, offset + indent, place)
            if len(sentence.forms) <= MAX_RAW_WORDS:
                yield sentence
            else:
                yield from _parts(sentence)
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
        if line[-1] in "\r\n" and (end_at_line or line.isspace()):
            yield pending
            pending = ""
        elif len(pending) > MAX_RAW_CHARACTERS:
            # A long line comes in pieces, and the next may continue this one's last word.
            unfinished = 0 if pending[-1].isspace() else len(pending.rsplit(None, 1)[-1])
            cut = len(pending) - (unfinished if unfinished < MAX_RAW_CHARACTERS else 0)
            yield pending[:cut]
            pending = pending[cut:]
        # Whether this line's end is a sentence's shows only with the next line.
        searched = max(0, len(pending) - len(line))
    yield pending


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
