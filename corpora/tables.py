"""Reads the CoNLL family: a word a row, and a blank line after each sentence."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat, zip_longest
from typing import NamedTuple

from dparse_nlp.corpora import layouts
from dparse_nlp.corpora.detection import BOM, MAX_TITLE_LINES, ROW_ID, declared_layout, detect_layout
from dparse_nlp.corpora.draft import Draft
from dparse_nlp.corpora.frames import NOT_ANNOTATED, decode_frames
from dparse_nlp.corpora.layouts import COLUMNS_COMMENT, Layout
from dparse_nlp.corpora.limits import MAX_LINE_CHARACTERS, MAX_WORDS, NUMERALS
from dparse_nlp.corpora.other_lines import multiwords_in, next_outline, setting_in
from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, NO_SETTING, Sentence, Setting, Source
from dparse_nlp.errors import DparseError, DparseWarning

MAX_LINES = 4 * MAX_WORDS
# How many sentences may wait for one that shows the layout, or that the file has frames.
LOOKAHEAD = 200
ROW_STARTS = tuple(f"\n{numeral}" for numeral in NUMERALS[1:])
HEADS = {EMPTY: NO_HEAD} | {numeral: head for head, numeral in enumerate(NUMERALS)}


@dataclass(slots=True)
class Block:
    """A sentence's lines cut into cells, before the cells have a meaning."""

    name: str
    numbers: Sequence[int]
    other_lines: list[tuple[int, str]]
    # The cells are in `columns` if the rows are regular, and otherwise in `rows`.
    columns: list[tuple[str, ...]]
    rows: list[list[str]]

    @property
    def width(self) -> int:
        return len(self.columns or self.rows[0])

    def locate(self, word: int) -> str:
        return f"{self.name}:{self.numbers[word]}"


class Uncut(NamedTuple):
    """A sentence's lines from its first row on, and what stood above them."""

    name: str
    start: int
    text: str
    comments: list[tuple[int, str]]
    declared: Layout | None
    outline: Setting

    @property
    def width(self) -> int:
        if self.text.startswith("1\t"):
            return self.text.partition("\n")[0].count("\t") + 1
        return self.cut().width

    def cut(self) -> Block:
        name, start, run = self.name, self.start, self.text.split("\n")
        if not self.declared and (columns := _cut_quickly(run)):
            return Block(name, range(start, start + len(run)), self.comments, columns, [])
        rows, numbers, others = _cut_carefully(run, start, name, self.declared)
        return Block(name, numbers, self.comments + others, [], rows)


def draft_table(lines: Iterable[str], name: str, format: str | None, *, can_wait: bool) -> Iterator[Draft]:
    lookahead = LOOKAHEAD if can_wait else 0
    return _settle_frames(_with_layouts(_uncut(lines, name), format, lookahead), lookahead)


def _settle_frames(sentences: Iterator[tuple[Uncut, Layout]], lookahead: int) -> Iterator[Draft]:
    """Once a file has a frame in MISC, its sentences without one count as having no predicates."""
    head = []
    in_misc = False
    for uncut, layout in sentences:
        head.append((uncut, layout))
        sentence = _sentence(uncut, layout)
        if sentence.frames is not None or len(head) > lookahead:
            in_misc = _has_frames_in_misc(sentence)
            break
    for uncut, layout in chain(head, sentences):
        in_misc = in_misc or ("Frame=" in uncut.text and _has_frames_in_misc(_sentence(uncut, layout)))
        yield Draft(range(uncut.text.count("\n") + 1), _sentence, (uncut, layout, in_misc))


def _has_frames_in_misc(sentence: Sentence) -> bool:
    source = sentence.source
    return bool(sentence.frames and source and not source.frame_columns and "UP:PRED" not in source.columns)


def _with_layouts(
    sentences: Iterable[Uncut], format: str | None, lookahead: int
) -> Iterator[tuple[Uncut, Layout]]:
    layout: Layout | None = None
    waiting: list[Uncut] = []
    for uncut in sentences:
        layout = _layout(uncut, layout, format)
        waiting.append(uncut)
        if layout or len(waiting) > lookahead:
            layout = layout or _default_layout(format)
            for ready in waiting:
                yield ready, layout
            waiting.clear()
    for ready in waiting:
        yield ready, _default_layout(format)


def _default_layout(format: str | None) -> Layout:
    return layouts.UP_OTHER if format == "up" else layouts.CONLLU


def _layout(uncut: Uncut, so_far: Layout | None, format: str | None) -> Layout | None:
    if uncut.declared:
        return uncut.declared
    if format == "conllup":
        raise DparseError(
            f"{uncut.name}:1: CoNLL-U Plus starts with '{COLUMNS_COMMENT} = ...'; add that line"
        )
    if format == "conllx":
        return layouts.CONLLX_SHORT if uncut.width == 8 else layouts.CONLLX
    if format in ("conllu", "conll09"):
        return layouts.BY_FORMAT[format]
    # Universal Propositions looks like CoNLL-U until its first predicate.
    if so_far and not (so_far == layouts.CONLLU and uncut.width > 10):
        return so_far
    block = uncut.cut()
    found = detect_layout(_typical_columns(block), block.locate(0))
    if found and found.format != "up" and format == "up":
        return layouts.UP_ENGLISH
    if so_far and not (found and found.format == "up"):
        return so_far
    return found


def _paragraphs(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[str]]]:
    """The runs of lines that are not blank, each with the number of its first."""
    run: list[str] = []
    number = 0
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise DparseError(f"{name}:{number}: a line of over {MAX_LINE_CHARACTERS:,} characters; split it")
        # A BOM starts any line where files were joined.
        line = line.lstrip(BOM).rstrip("\r\n")
        if line and not line.isspace():
            run.append(line)
            if len(run) > MAX_LINES:
                # A missing blank line is the likelier fault, and cutting the rows names it.
                _cut_carefully(run, number - MAX_LINES, name, None)
                raise _too_long(f"{name}:{number - MAX_LINES}")
        elif run:
            yield number - len(run), run
            run = []
    if run:
        yield number + 1 - len(run), run


def _too_long(place: str) -> DparseError:
    return DparseError(f"{place}: a sentence of over {MAX_WORDS:,} words or {MAX_LINES:,} lines; split it")


def _wrong_width(place: str, found: int, expected: int | str) -> DparseError:
    return DparseError(
        f"{place}: {found} columns found, {expected} expected; "
        "give each word one whole line, with a tab between cells and _ in the empty ones"
    )


def _uncut(lines: Iterable[str], name: str) -> Iterator[Uncut]:
    declared: Layout | None = None
    comments: list[tuple[int, str]] = []
    titles_left = MAX_TITLE_LINES
    first = 0
    outline = NO_SETTING
    for first, run in _paragraphs(lines, name):
        above = 0
        for line in run:
            if line.startswith(COLUMNS_COMMENT):
                declared = declared_layout(line, f"{name}:{first + above}")
            elif line[0] == "#":
                comments.append((0, line))
            elif titles_left and not declared and not _is_row(line):
                titles_left -= 1
                warnings.warn(f"{name}:{first + above}: skipped a line that is no row", DparseWarning, 2)
            else:
                break
            above += 1
        else:
            continue
        titles_left = 0
        outline = next_outline(outline, comments)
        yield Uncut(name, first + above, "\n".join(run[above:]), comments, declared, outline)
        comments = []
    if 0 < titles_left < MAX_TITLE_LINES:
        raise DparseError(f"{name}: it has no rows of cells; if it is prose, leave out --format")
    if comments:
        warnings.warn(f"{name}:{first}: skipped comments that no sentence follows", DparseWarning, 2)


def _is_row(line: str) -> bool:
    cells = line.split()
    return bool(ROW_ID.fullmatch(cells[0])) and ("\t" in line.strip() or len(cells) >= 8)


def _cut_quickly(run: list[str]) -> list[tuple[str, ...]]:
    """The columns, by one split, if the lines are all tidy word rows of one width."""
    text = "\t\n".join(["", *run, ""])
    if "\t\t" in text or (" " in text and (" \t" in text or "\t " in text)):
        return []
    cells = tuple(text.split("\t")[1:-1])
    width = len(cells) // len(run)
    if width < 8 or len(cells) % width or cells[::width] != ROW_STARTS[: len(run)] or len(run) > MAX_WORDS:
        return []
    return [NUMERALS[1 : len(run) + 1], *[cells[i::width] for i in range(1, width)]]


def _cut_carefully(
    run: list[str], start: int, name: str, declared: Layout | None
) -> tuple[list[list[str]], list[int], list[tuple[int, str]]]:
    """The word rows, their line numbers, and the other lines."""
    rows: list[list[str]] = []
    numbers, others = [], []
    tabbed = "\t" in run[0].rstrip()
    id_column = declared.columns.index("ID") if declared else 0
    for number, line in enumerate(run, start):
        cells = line.split("\t") if tabbed else [cell for cell in line.rstrip("\t").split(" ") if cell]
        word_id = cells[id_column].strip() if len(cells) > max(id_column, 1) else ""
        expected = len(rows) + 1
        if word_id == str(expected):
            if expected > MAX_WORDS:
                raise _too_long(f"{name}:{start}")
            if len(cells) < (len(declared.columns) if declared else 8):
                raise _wrong_width(
                    f"{name}:{number}", len(cells), len(declared.columns) if declared else "8 or more"
                )
            rows.append(cells)
            numbers.append(number)
        elif line[0] == "#":
            others.append((len(rows), line))
        elif not ROW_ID.fullmatch(word_id):
            raise DparseError(
                f"{name}:{number}: {line[:40]!r} is neither a row of cells nor a comment; "
                "mend it, or put # before it"
            )
        elif not word_id.isdecimal():
            others.append((len(rows), "\t".join(cells)))
        else:
            if word_id == "1":
                advice = "put a blank line between the sentences"
            elif not rows and word_id != "0":
                advice = "remove the blank line above if it cuts a sentence"
            else:
                advice = "number the words from 1 without gaps, and mend the heads to match"
            raise DparseError(f"{name}:{number}: ID {word_id} where {expected} should be; {advice}")
    if not rows:
        raise DparseError(f"{name}:{start}: a sentence without words; remove it")
    return rows, numbers, others


def _tidy(row: list[str]) -> list[str]:
    """The row without its trailing tabs, and with _ in its other empty cells."""
    width = len(row)
    while not row[width - 1].strip(" "):
        width -= 1
    return [cell.strip(" ") or cell or EMPTY for cell in row[:width]]


def _commonest_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _typical_columns(block: Block) -> list[tuple[str, ...]]:
    """Enough of the cells to tell the layout by, whatever is wrong with the odd row."""
    if block.columns:
        return block.columns
    width = _commonest_width(block.rows)
    columns = list(zip_longest(*(_tidy(row) for row in block.rows if len(row) == width), fillvalue=EMPTY))
    return columns + [(EMPTY,)] * (min(width, 10) - len(columns))


def _columns(block: Block, layout: Layout) -> list[tuple[str, ...]]:
    named = len(layout.columns)
    fixed = layout.format not in layouts.WITH_ROLE_COLUMNS
    if block.columns:
        if block.width < named or (fixed and block.width > named):
            raise _wrong_width(block.locate(0), block.width, named)
        return block.columns
    rows = list(map(_tidy, block.rows))
    width = named if fixed else max(named, *map(len, rows))
    if set(map(len, rows)) != {width}:
        # A row may end in empty cells, but it must have them.
        if any(len(row) > width for row in rows) or any(len(row) < width for row in block.rows):
            width = named if fixed else max(named, _commonest_width(rows))
            odd = next(i for i, row in enumerate(rows) if not len(row) <= width <= len(block.rows[i]))
            raise _wrong_width(block.locate(odd), len(rows[odd]), width)
        rows = [row + [EMPTY] * (width - len(row)) for row in rows]
    return list(zip(*rows, strict=True))


def _heads(column: Sequence[str], block: Block) -> list[int]:
    words = len(column)
    heads = list(map(HEADS.get, column, repeat(words + 1)))
    if max(heads) > words:
        for i, cell in enumerate(column):
            if heads[i] > words:
                raise DparseError(
                    f"{block.locate(i)}: HEAD is {cell!r}; it must be a number from 0 to {words}, or _"
                )
    return heads


def _sentence(uncut: Uncut, layout: Layout, frames_in_misc: bool = False) -> Sentence:
    block = uncut.cut()
    cells = _columns(block, layout)
    columns: dict[str, Sequence[str]] = dict(zip(layout.columns, cells, strict=False))
    source = Source(layout, columns, block.other_lines, cells[len(layout.columns) :])
    blank = (EMPTY,) * len(block.numbers)
    lemmas, xpos = columns.get("LEMMA", blank), columns.get("XPOS", blank)
    feats = columns.get("FEATS", blank)
    misc = columns.get("MISC", blank)
    if block.rows:
        source.multiwords = multiwords_in(block.other_lines, layout, len(blank))
    source.setting = setting_in(uncut.comments, uncut.outline, misc, source.multiwords)
    if layout == layouts.CONLL09:
        _heads(columns["PHEAD"], block)
        lemmas = columns["PLEMMA"] if lemmas == blank else lemmas
        xpos = columns["PPOS"] if xpos == blank else xpos
        feats = columns["PFEAT"] if feats == blank else feats
    sentence = Sentence(
        list(columns["FORM"]),
        list(lemmas),
        list(columns.get("UPOS", blank)),
        list(xpos),
        _heads(columns.get("HEAD", blank), block),
        list(columns.get("DEPREL", blank)),
        decode_frames(source, block.locate),
        place=block.locate(0),
        source=source,
        feats=feats,
        misc=misc,
        multiwords=source.multiwords,
        setting=source.setting,
    )
    if frames_in_misc and sentence.frames is None and (0, NOT_ANNOTATED) not in block.other_lines:
        sentence.frames = []
    return sentence
