"""Predicates and arguments to and from cells, in each of the ways that files spell them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from urllib.parse import unquote

from dparse_nlp.corpora.layouts import CONLL09, UP_ENGLISH, UP_OTHER, Layout
from dparse_nlp.corpora.limits import IDS, MAX_PREDICATES
from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, Argument, Frame, Source, Span
from dparse_nlp.errors import DparseError

# Blank cells cannot tell "has no predicates" from "was never annotated", so a comment marks the latter.
NOT_ANNOTATED = "# propbank = no-up"

MARK = "Y"
BLANKS = frozenset({EMPTY, "-"})
MISC_KEYS = ("Frame=", "Args=", "ArgSpans=")
ESCAPES = str.maketrans({"%": "%25", "|": "%7C", ",": "%2C", "=": "%3D"})

# The FILE:LINE of a word, from its index.
Locate = Callable[[int], str]


def decode_frames(source: Source, locate: Locate) -> list[Frame] | None:
    frames: list[Frame] | None = None
    if source.frame_columns:
        frames = _from_role_columns(source, locate)
    elif "UP:PRED" in source.columns:
        frames = _from_predicate_rows(source, locate)
    elif "Frame=" in "".join(source.columns.get("MISC", ())):
        frames = _from_misc(source.columns["MISC"], locate) or None
    if frames:
        if len(frames) > MAX_PREDICATES:
            raise DparseError(f"{locate(0)}: more than {MAX_PREDICATES:,} predicates; split the sentence")
        for frame in frames:
            if frame.spans and not frame.arguments and "HEAD" in source.columns:
                heads = [int(cell) if cell.isdecimal() else NO_HEAD for cell in source.columns["HEAD"]]
                frame.arguments = heads_of_spans(frame.spans, heads)
        return frames
    return None if (0, NOT_ANNOTATED) in source.other_lines else frames


def heads_of_spans(spans: Sequence[Span], heads: Sequence[int]) -> list[Argument]:
    """The words of each span whose own head lies outside it."""
    return [
        Argument(word, span.role)
        for span in spans
        for word, head in enumerate(heads[span.first - 1 : span.last], span.first)
        if head != NO_HEAD and not span.first <= head <= span.last
    ]


def _filled(column: Sequence[str]) -> list[int]:
    return [i for i, cell in enumerate(column) if cell not in BLANKS]


def _from_role_columns(source: Source, locate: Locate) -> list[Frame]:
    columns = list(source.frame_columns)
    marks = () if source.layout == UP_ENGLISH else columns.pop(0)
    senses = columns.pop(0) if columns else [EMPTY] * len(marks)
    marked, predicates = _filled(marks), _filled(senses)
    for i in marked:
        if marks[i] != MARK:
            raise DparseError(
                f"{locate(i)}: {marks[i]!r} where {source.layout.title} has Y or _; "
                "mend the row, or keep each layout in a file of its own"
            )
    # The official scorer goes by the sense alone; a blind file has only the marks.
    if marked != predicates and (not columns or len(columns) != len(predicates)):
        predicates = sorted({*marked, *predicates})
    if columns and (len(columns) < len(predicates) or any(map(_filled, columns[len(predicates) :]))):
        raise DparseError(
            f"{locate(0)}: {len(predicates)} predicate(s) but {len(columns)} role column(s); "
            "give each predicate one column"
        )
    # The English layout has no column for the mark, so a blind file has it in place of the sense.
    no_sense = (EMPTY, "-", MARK) if source.layout == UP_ENGLISH else BLANKS
    no_role = (EMPTY, "-", "") if source.layout == CONLL09 else (EMPTY, "-", "", "V")
    frames = [Frame(i + 1, EMPTY if senses[i] in no_sense else senses[i]) for i in predicates]
    for frame, column in zip(frames, columns, strict=False):
        frame.arguments = [
            Argument(head, role)
            for head, cell in enumerate(column, 1)
            if cell != EMPTY
            for role in cell.split("|")
            if role not in no_role
        ]
    return frames


def _from_predicate_rows(source: Source, locate: Locate) -> list[Frame]:
    senses = source.columns["UP:PRED"]
    lists = source.columns.get("UP:ARGHEADS", [EMPTY] * len(senses))
    spans = source.columns.get("UP:ARGSPANS", [EMPTY] * len(senses))
    return [
        Frame(
            i + 1,
            EMPTY if senses[i] == MARK else senses[i],
            _arguments(lists[i], "|", len(senses), locate(i)),
            spans=_spans(spans[i], "|", len(senses), locate(i)),
        )
        for i in _filled(senses)
    ]


def _from_misc(misc: Sequence[str], locate: Locate) -> list[Frame]:
    frames = []
    for i, cell in enumerate(misc):
        if "Frame=" in cell:
            values = dict(item.split("=", 1) for item in cell.split("|") if item.startswith(MISC_KEYS))
            if "Frame" in values:
                arguments = _arguments(values.get("Args", EMPTY), ",", len(misc), locate(i))
                spans = _spans(values.get("ArgSpans", EMPTY), ",", len(misc), locate(i))
                frames.append(Frame(i + 1, unquote(values["Frame"]) or EMPTY, arguments, spans=spans))
    return frames


def _arguments(cell: str, separator: str, words: int, place: str) -> list[Argument]:
    arguments = []
    for item in () if cell == EMPTY else cell.split(separator):
        role, _, head = item.rpartition(":")
        if not (role and head.isdecimal() and len(head) < 10 and 1 <= int(head) <= words):
            raise DparseError(f"{place}: bad argument {item!r}; write ROLE:ID, with an ID from 1 to {words}")
        arguments.append(Argument(int(head), unquote(role)))
    return arguments


def _spans(cell: str, separator: str, words: int, place: str) -> list[Span]:
    if cell == EMPTY:
        return []
    spans = list(map(_read_span, cell.split(separator)))
    for item, span in zip(cell.split(separator), spans, strict=True):
        if not (span.role and 1 <= span.first <= span.last <= words):
            raise DparseError(
                f"{place}: bad span {item!r}; write ROLE:FIRST-LAST, with IDs from 1 to {words}"
            )
    # The predicate's own span is no argument.
    return sorted(span for span in spans if span.role != "V")


@lru_cache(maxsize=1 << 14)
def _read_span(item: str) -> Span:
    role, _, ends = item.rpartition(":")
    first, _, last = ends.partition("-")
    return Span(IDS.get(first, 0), IDS.get(last or first, 0), unquote(role))


def role_columns(frames: list[Frame] | None, words: int, layout: Layout) -> list[Sequence[str]]:
    """The columns that follow the named ones in CoNLL-2009 and Universal Propositions 1.0."""
    if frames is None and layout != UP_OTHER:
        return []
    marks, senses = [EMPTY] * words, [EMPTY] * words
    columns: list[Sequence[str]] = [senses] if layout == UP_ENGLISH else [marks, senses]
    for frame in frames or ():
        marks[frame.predicate - 1] = MARK
        senses[frame.predicate - 1] = MARK if layout == UP_ENGLISH and frame.sense == EMPTY else frame.sense
        roles = [EMPTY] * words
        for head, role in frame.arguments:
            roles[head - 1] = role if roles[head - 1] == EMPTY else f"{roles[head - 1]}|{role}"
        if layout == UP_ENGLISH and roles[frame.predicate - 1] == EMPTY:
            roles[frame.predicate - 1] = "V"
        columns.append(roles)
    return columns


def predicate_rows(frames: list[Frame] | None, words: int) -> dict[str, Sequence[str]]:
    """The columns of Universal Propositions 2.0."""
    senses, lists = [EMPTY] * words, [EMPTY] * words
    spans = [EMPTY] * words
    for frame in frames or ():
        senses[frame.predicate - 1] = MARK if frame.sense == EMPTY else frame.sense
        lists[frame.predicate - 1] = "|".join(map(_spell, frame.arguments)) or EMPTY
        spans[frame.predicate - 1] = "|".join(map(_spell_span, frame.spans)) or EMPTY
    return {"UP:PRED": senses, "UP:ARGHEADS": lists, "UP:ARGSPANS": spans}


def misc_with(frames: list[Frame] | None, misc: Sequence[str]) -> Sequence[str]:
    """MISC with these frames in place of those it had."""
    if "Frame=" in "".join(misc):
        misc = ["|".join(i for i in cell.split("|") if not i.startswith(MISC_KEYS)) or EMPTY for cell in misc]
    if not frames:
        return misc
    cells = list(misc)
    for frame in frames:
        cell = f"Frame={_escape(frame.sense)}"
        if frame.arguments:
            cell += f"|Args={','.join(map(_spell, frame.arguments))}"
        if frame.spans:
            cell += f"|ArgSpans={','.join(map(_spell_span, frame.spans))}"
        before = cells[frame.predicate - 1]
        cells[frame.predicate - 1] = cell if before == EMPTY else f"{before}|{cell}"
    return cells


@lru_cache(maxsize=1 << 14)
def _spell(argument: Argument) -> str:
    return f"{_escape(argument.role)}:{argument.head}"


@lru_cache(maxsize=1 << 14)
def _spell_span(span: Span) -> str:
    return f"{_escape(span.role)}:{span.first}-{span.last}"


@lru_cache(maxsize=1 << 14)
def _escape(label: str) -> str:
    return label.translate(ESCAPES)
