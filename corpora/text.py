"""Reads raw text: lines become sentences, each knowing where in the file it stood."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import chain

from dparse_nlp.corpora.detection import BOM
from dparse_nlp.corpora.layouts import TEXT
from dparse_nlp.corpora.limits import MAX_RAW_CHARACTERS, MAX_RAW_WORDS
from dparse_nlp.corpora.sentence import EMPTY, Sentence, Source
from dparse_nlp.corpora.tokenizer import sentence_starts, split_words
from dparse_nlp.errors import DparseWarning

NO_SPACE = "SpaceAfter=No"


def read_text(
    lines: Iterable[str], name: str, *, line_per_sentence: bool = False, paragraph_per_line: bool = False
) -> Iterator[Sentence]:
    offset, number = 0, 1
    for text in _sentence_texts(lines, line_per_sentence, line_per_sentence or paragraph_per_line):
        stripped = text.lstrip()
        if stripped:
            indent = len(text) - len(stripped)
            place = f"{name}:{number + _line_ends(text[:indent]) if indent else number}"
            yield from _sentences(stripped.rstrip(), offset + indent, place)
        offset += len(text)
        number += _line_ends(text)


def _line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _sentence_texts(lines: Iterable[str], whole_lines: bool, end_at_line: bool) -> Iterator[str]:
    """Every character of the input, in stretches that each hold one sentence or none."""
    pending: list[str] = []
    size = 0
    for line in lines:
        if line[0] == BOM:
            line = " " + line[1:]
        ends = line[-1] in "\r\n" and (end_at_line or line.isspace())
        if ends and whole_lines and not pending:
            yield line
            continue
        pending.append(line)
        size += len(line)
        # Only a line that may hold a boundary, or confirm the last line's, is worth joining and searching.
        if ends or size > MAX_RAW_CHARACTERS or (not end_at_line and may_end("".join(pending[-2:]))):
            *complete, rest = _cut("".join(pending), whole_lines)
            yield from complete
            if ends or len(rest) > MAX_RAW_CHARACTERS:
                last_chunk = "" if rest[-1].isspace() else rest.rsplit(None, 1)[-1]
                kept = last_chunk if len(last_chunk) < MAX_RAW_CHARACTERS else ""
                yield rest[: len(rest) - len(kept)]
                rest = kept
            pending, size = [rest] if rest else [], len(rest)
    yield from _cut("".join(pending), whole_lines)


def may_end(text: str) -> bool:
    return True


def _cut(text: str, whole: bool) -> list[str]:
    starts = [] if whole else sentence_starts(text)
    return [text[start:end] for start, end in zip([0, *starts], [*starts, len(text)], strict=True)]


class _Spacings(dict[int, tuple[str, ...]]):
    """The MISC cells of a chunk, by the number of its words."""

    def __missing__(self, words: int) -> tuple[str, ...]:
        return (NO_SPACE,) * (words - 1) + (EMPTY,)


_spacings = _Spacings()
_spacings.update({words: _spacings[words] for words in range(1, 16)})


def _sentences(text: str, start: int, place: str) -> list[Sentence]:
    """One sentence, or several if it is overlong."""
    chunks = split_words(text.split())
    forms = list(chain.from_iterable(chunks))
    misc = list(chain.from_iterable(map(_spacings.__getitem__, map(len, chunks))))
    if len(forms) <= MAX_RAW_WORDS:
        return [_sentence(forms, misc, text, start, place)]
    warnings.warn(f"{place}: no sentence end within {MAX_RAW_WORDS:,} words; split there", DparseWarning, 2)
    spans = _sentence(forms, misc, text, 0, place).offsets() or []
    parts = []
    for first in range(0, len(forms), MAX_RAW_WORDS):
        part = slice(first, first + MAX_RAW_WORDS)
        left, right = spans[first][0], spans[part][-1][1]
        parts.append(_sentence(forms[part], misc[part], text[left:right], start + left, place))
    return parts


def _sentence(forms: list[str], misc: list[str], text: str, start: int, place: str) -> Sentence:
    sentence = Sentence.from_forms(forms)
    sentence.place = place
    sentence.source = Source(TEXT, {"MISC": misc}, text=text, start=start)
    return sentence
