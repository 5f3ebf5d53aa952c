"""Reads the files of `train --lexicon`: on each line a form, its lemma and a tag."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dparse_nlp.corpora.files import StrPath, input_name, read_lines
from dparse_nlp.corpora.sentence import EMPTY
from dparse_nlp.errors import DparseError

_HEADINGS = ({"form", "word", "wordform"}, {"lemma"})


class Listing(NamedTuple):
    """One line of a lexicon. The tag is a UPOS or an XPOS, or EMPTY for any."""

    form: str
    lemma: str
    tag: str = EMPTY


def read_lexicon(paths: Sequence[StrPath], encoding: str = "utf-8") -> list[Listing]:
    return list(dict.fromkeys(listing for path in paths for listing in _read(path, encoding)))


def _read(path: StrPath, encoding: str) -> Iterator[Listing]:
    name = input_name(path)
    stripped = (line.lstrip("\ufeff").rstrip() for line in read_lines(path, encoding))
    lines = {number: line for number, line in enumerate(stripped, 1) if line and not _is_comment(line)}
    if not lines:
        raise DparseError(f"{name}: the lexicon is empty; give a form, its lemma and a tag on each line")
    first = min(lines)
    # Spreadsheets save commas or semicolons, and people type spaces.
    separator = next((mark for mark in ",;" if mark in lines[first] and "\t" not in lines[first]), " ")
    for number, line in lines.items():
        cells = _cells(line, separator)
        if not any(cells):
            continue
        if number == first and _is_heading(cells):
            continue
        if len(cells) not in (2, 3) or not all(cells):
            raise DparseError(
                f"{name}:{number}: a line of a lexicon needs a form, its lemma and at most one tag, "
                f"but this one has {len(list(filter(None, cells)))} cell(s); put a tab between them"
            )
        yield Listing(*cells)


def _is_comment(line: str) -> bool:
    """`#` followed by a tab is a word."""
    return line.startswith("#") and "\t" not in line


def _is_heading(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and all(
        cell.lower() in names for cell, names in zip(cells, _HEADINGS, strict=False)
    )


def _cells(line: str, separator: str) -> list[str]:
    if "\t" in line:
        cells = [_unquoted(cell.strip()) for cell in line.split("\t")]
    elif separator == " ":
        cells = line.split()
    else:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 2 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell
