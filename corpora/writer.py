"""The one way out: a sentence's annotation, laid over the rows that it was read from."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from dparse_nlp.corpora import layouts
from dparse_nlp.corpora.files import StrPath, write_text
from dparse_nlp.corpora.frames import (
    NOT_ANNOTATED,
    decode_frames,
    misc_with,
    predicate_rows,
    role_columns,
)
from dparse_nlp.corpora.layouts import COLUMNS_COMMENT, Layout
from dparse_nlp.corpora.limits import MAX_WORDS, NUMERALS
from dparse_nlp.corpora.other_lines import (
    OtherLine,
    is_empty_node,
    row_columns,
    with_multiwords,
    with_setting,
)
from dparse_nlp.corpora.sentence import EMPTY, Sentence, Setting, Source
from dparse_nlp.corpora.spacing import with_spacing
from dparse_nlp.errors import DparseError, DparseWarning

# NO_HEAD is -1, and so indexes the last.
HEAD_CELLS = (*NUMERALS, EMPTY)
NO_SOURCE = Source(layouts.TEXT, {})
WITHOUT_COMMENTS = ("conll09", "conllx")

Columns = dict[str, Sequence[str]]


class Piece(NamedTuple):
    """A stretch of an output. Any process can render one."""

    text: str
    words: int
    layout: Layout
    # What the layout could not hold, each with the place of the first sentence that had it.
    lost: dict[str, str]


def write(sentences: Iterable[Sentence], path: StrPath, *, format: str | None = None) -> None:
    """Write a whole file, or stream to stdout for "-". Warns of whatever the format cannot hold."""
    write_pieces(_piece_each(sentences, format), path)


def _piece_each(sentences: Iterable[Sentence], format: str | None) -> Iterator[Piece]:
    layout = None
    for number, sentence in enumerate(sentences, 1):
        layout = layout or output_layout(sentence, format)
        yield render_piece([sentence], layout, number)


def render_piece(sentences: Sequence[Sentence], layout: Layout, first_number: int) -> Piece:
    lost: dict[str, str] = {}
    for sentence in sentences:
        for what in losses(sentence, layout):
            lost.setdefault(what, sentence.place or "output")
    texts = [render(sentence, layout, number) for number, sentence in enumerate(sentences, first_number)]
    return Piece("".join(texts), sum(map(len, sentences)), layout, lost)


def write_pieces(pieces: Iterable[Piece], path: StrPath) -> None:
    """One write for each piece, and one warning for each kind of loss."""
    write_text(_warn_of_losses(pieces), path)


def _warn_of_losses(pieces: Iterable[Piece]) -> Iterator[str]:
    reported: set[str] = set()
    for piece in pieces:
        news = [what for what in piece.lost if what not in reported]
        reported.update(news)
        for place, lost in groupby(news, piece.lost.get):
            message = f"{place}: {piece.layout.title} cannot hold {', '.join(lost)}; left out"
            warnings.warn(message, DparseWarning, 2)
        yield piece.text


def output_layout(first: Sentence, format: str | None = None) -> Layout:
    """The layout of a whole output, from its first sentence: that sentence's own unless `format` differs."""
    layout = (first.source or NO_SOURCE).layout
    if format not in (None, *layouts.OUTPUT_FORMATS):
        raise DparseError(f"cannot write {format!r}; choose from {', '.join(layouts.OUTPUT_FORMATS)}")
    if format and format != layout.format:
        return layouts.BY_FORMAT[format]
    if layout.format == "conllup":
        needed = ["LEMMA", "UPOS", "XPOS"] if "tags" in first.predicted else []
        needed += ["FEATS"] if "feats" in first.predicted else []
        needed += ["HEAD", "DEPREL"] if "trees" in first.predicted else []
        if "frames" in first.predicted and ("UP:PRED" in layout.columns or "MISC" not in layout.columns):
            needed += ["UP:PRED", "UP:ARGHEADS"]
            if "spans" in first.predicted or any(frame.spans for frame in first.frames or ()):
                needed.append("UP:ARGSPANS")
        return layout._replace(columns=tuple(dict.fromkeys([*layout.columns, *needed])))
    return layouts.CONLLU if layout == layouts.TEXT else layout


def render(sentence: Sentence, layout: Layout, number: int) -> str:
    """The text of an output's `number`th sentence, counting from 1. The first carries any header."""
    source, words = sentence.source or NO_SOURCE, len(sentence.forms)
    if not 0 < words <= MAX_WORDS:
        raise DparseError(f"sentence {number}: {words:,} words; a sentence has from 1 to {MAX_WORDS:,}")
    blank = (EMPTY,) * words
    if source.text:
        sentence = replace(sentence, misc=source.columns["MISC"], setting=Setting(source.text, source.start))
    if sentence.setting != source.setting and layout != layouts.JSONL:
        sentence = with_spacing(sentence)
    columns = _overlay(sentence, source, layout, blank)
    others = _other_lines(sentence, source, layout, number)
    if source.layout == layout and _frames_as_read(sentence, source):
        extra = list(source.frame_columns)
    else:
        extra = _put_frames(sentence, source, layout, columns, others)
    if layout == layouts.JSONL:
        from dparse_nlp.corpora.jsonl import render_jsonl  # Only this format pays for importing msgspec.

        width = len(layout.columns)
        others = (
            [
                (above, line if line[0] == "#" else _fit_row(line, source.layout, layout, width))
                for above, line in others
            ]
            if source.layout.format == "conllup"
            else others
        )
        return render_jsonl(sentence, columns, others)
    if layout == layouts.UP_ENGLISH:
        extra += [("",) * words] * (2 - len(extra))  # As published: never narrower than twelve.
    cells = [columns.get(name, blank) for name in layout.columns] + extra
    lines = list(map("\t".join, zip(*cells, strict=True)))
    body = "".join(lines)
    if body.count("\t") != words * (len(cells) - 1) or "\n" in body or "\r" in body:
        raise DparseError(f"{sentence.place or number}: a word or label holds a tab or a line end; remove it")
    # Only Universal Propositions has such rows in another width than the words'.
    refit = source.layout != layout or bool(sentence.predicted) or layout.format != "up"
    for above, line in reversed(others):
        if line[0] != "#" and refit:
            line = _fit_row(line, source.layout, layout, len(cells))
        lines.insert(above, line)
    if number == 1 and layout.format == "conllup":
        lines.insert(0, f"{COLUMNS_COMMENT} = {' '.join(layout.columns)}")
    return "\n".join(lines) + "\n\n"


def _overlay(sentence: Sentence, source: Source, layout: Layout, blank: Sequence[str]) -> Columns:
    columns = source.columns | {
        "ID": NUMERALS[1 : len(blank) + 1],
        "FORM": sentence.forms,
        "LEMMA": sentence.lemmas,
        "UPOS": sentence.upos,
        "XPOS": sentence.xpos,
        "FEATS": sentence.feats,
        "MISC": sentence.misc,
        "HEAD": list(map(HEAD_CELLS.__getitem__, sentence.heads)),
        "DEPREL": sentence.deprels,
    }
    if "trees" in sentence.predicted:
        columns["DEPS"] = columns["PHEAD"] = columns["PDEPREL"] = blank
    if layout == layouts.CONLL09:
        if "trees" in sentence.predicted:
            columns["PHEAD"], columns["PDEPREL"] = columns["HEAD"], columns["DEPREL"]
        if not _filled(sentence.xpos):
            columns["XPOS"] = sentence.upos
        for gold, automatic, layer in (
            ("LEMMA", "PLEMMA", "tags"),
            ("XPOS", "PPOS", "tags"),
            ("FEATS", "PFEAT", "feats"),
        ):
            if layer in sentence.predicted:
                columns[automatic] = columns[gold]
            if automatic in columns and tuple(columns[automatic]) == tuple(columns[gold]):
                columns[gold] = source.columns.get(gold, blank)
    return columns


def _filled(column: Sequence[str]) -> bool:
    return column.count(EMPTY) < len(column)


def _other_lines(sentence: Sentence, source: Source, layout: Layout, number: int) -> list[OtherLine]:
    """The comments, multiword tokens and empty nodes, the rows among them in the layout's named columns."""
    if layout.format in WITHOUT_COMMENTS and source.layout.format != layout.format:
        return []
    lines = list(source.other_lines)
    if "trees" in sentence.predicted:
        # Empty nodes are valid only in the enhanced graph, which a new tree replaces.
        lines = [(above, line) for above, line in lines if not is_empty_node(line, source.layout)]
    if tuple(sentence.multiwords) != source.multiwords:
        lines = with_multiwords(lines, sentence.multiwords, source.layout)
    if layout.format in WITHOUT_COMMENTS or layout == layouts.JSONL:
        return lines
    had_no_comments = source.layout.format in ("text", *WITHOUT_COMMENTS) and not source.other_lines
    if had_no_comments or sentence.setting != source.setting:
        return with_setting(lines, sentence, source.setting, number)
    return lines


def _frames_as_read(sentence: Sentence, source: Source) -> bool:
    return "frames" not in sentence.predicted and sentence.frames == decode_frames(source, str)


def _put_frames(
    sentence: Sentence, source: Source, layout: Layout, columns: Columns, others: list[tuple[int, str]]
) -> list[Sequence[str]]:
    """Spells the frames in `columns` and `others`, and returns any further columns that they need."""
    frames, words = sentence.frames, len(sentence.forms)
    in_rows = "UP:PRED" in layout.columns
    in_misc = not in_rows and layout.format in ("conllu", "conllup")
    columns["MISC"] = misc_with(frames if in_misc else None, columns.get("MISC") or (EMPTY,) * words)
    if in_rows:
        columns.update(predicate_rows(frames, words))
    would_seem_annotated = in_rows or layout == layouts.UP_OTHER or (in_misc and source.layout.format == "up")
    if frames is None and would_seem_annotated and (0, NOT_ANNOTATED) not in others:
        others.insert(0, (0, NOT_ANNOTATED))
    return role_columns(frames, words, layout) if layout.format in layouts.WITH_ROLE_COLUMNS else []


def _fit_row(line: str, source: Layout, layout: Layout, width: int) -> str:
    """A multiword token or an empty node, in the columns of the words around it."""
    cells = dict(zip(row_columns(source), line.split("\t"), strict=False))
    return "\t".join(
        [cells.get(name) or EMPTY for name in layout.columns] + [EMPTY] * (width - len(layout.columns))
    )


def losses(sentence: Sentence, layout: Layout) -> list[str]:
    """What this sentence has that the layout has no place for."""
    source = sentence.source or NO_SOURCE
    lost = []
    if sentence.frames and layout.format == "conllx":
        lost.append("predicates and roles")
    elif sentence.frames and not _holds_spans(layout) and any(frame.spans for frame in sentence.frames):
        lost.append("UP:ARGSPANS" if "UP:ARGSPANS" in source.columns else "argument spans")
    if "trees" in sentence.predicted:
        for _, line in source.other_lines:
            if is_empty_node(line, source.layout):
                lost.append("empty nodes beside a new tree")
                break
    if source.layout == layout or (source.layout == layouts.TEXT and "MISC" in layout.columns):
        return lost
    columns = source.columns | {
        "UPOS": sentence.upos if _filled(sentence.xpos) else (),
        "MISC": misc_with(None, sentence.misc),
    }
    kept = (*layout.columns, "UP:PRED", "UP:ARGHEADS", "UP:ARGSPANS")
    lost += [name for name, cells in columns.items() if name not in kept and _filled(cells)]
    if layout.format in WITHOUT_COMMENTS:
        if any(line[0] == "#" for _, line in source.other_lines):
            lost.append("comments")
        if sentence.multiwords or any(line[0] != "#" for _, line in source.other_lines):
            lost.append("multiword tokens and empty nodes")
    return lost


def _holds_spans(layout: Layout) -> bool:
    if "UP:PRED" in layout.columns:
        return "UP:ARGSPANS" in layout.columns
    return layout.format in ("conllu", "conllup", "jsonl")
