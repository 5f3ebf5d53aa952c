"""JSON Lines: a sentence a line, holding all that CoNLL-U holds, and character offsets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Annotated, Literal

import msgspec

from dparse_nlp.corpora.detection import BOM, ROW_ID
from dparse_nlp.corpora.frames import heads_of_spans
from dparse_nlp.corpora.layouts import JSONL
from dparse_nlp.corpora.limits import MAX_LINE_CHARACTERS, MAX_PREDICATES, MAX_WORDS
from dparse_nlp.corpora.other_lines import multiwords_in, next_outline, setting_in
from dparse_nlp.corpora.sentence import (
    EMPTY,
    NO_HEAD,
    NO_SETTING,
    Argument,
    Frame,
    Sentence,
    Setting,
    Source,
    Span,
)
from dparse_nlp.errors import DparseError

Cell = Annotated[str, msgspec.Meta(pattern=r"\A[^\t\r\n]+\Z")]
Line = Annotated[str, msgspec.Meta(pattern=r"\A[^\r\n]+\Z")]
Count = Annotated[int, msgspec.Meta(ge=0)]
Confidence = Annotated[float, msgspec.Meta(ge=0, le=1)] | msgspec.UnsetType
OPTIONAL_CELLS = ("lemma", "upos", "xpos", "feats", "deprel", "deps", "misc")


class Record(msgspec.Struct, forbid_unknown_fields=True):
    """An unknown key is refused, since writing the sentence back would lose it."""


class WordRecord(Record, kw_only=True):
    id: Count | None = None
    form: Cell
    lemma: Cell | None = None
    upos: Cell | None = None
    xpos: Cell | None = None
    feats: Cell | None = None
    head: Count | None = None
    deprel: Cell | None = None
    deps: Cell | None = None
    misc: Cell | None = None
    start: Count | msgspec.UnsetType = msgspec.UNSET
    end: Count | msgspec.UnsetType = msgspec.UNSET
    confidence: Confidence = msgspec.UNSET


class ArgumentRecord(Record):
    head: int
    role: Cell
    confidence: Confidence = msgspec.UNSET


class SpanRecord(Record):
    first: int
    last: int
    role: Cell


class FrameRecord(Record):
    predicate: int
    sense: Cell | None = None
    arguments: tuple[ArgumentRecord, ...] = ()
    confidence: Confidence = msgspec.UNSET
    predicate_confidence: Confidence = msgspec.UNSET
    spans: list[SpanRecord] | msgspec.UnsetType = msgspec.UNSET
    meaning: str | msgspec.UnsetType = msgspec.UNSET
    role_meanings: dict[str, str] | msgspec.UnsetType = msgspec.UNSET


class SentenceRecord(Record, kw_only=True, omit_defaults=True):
    text: str = ""
    words: Annotated[list[WordRecord], msgspec.Meta(min_length=1, max_length=MAX_WORDS)]
    frames: Annotated[list[FrameRecord], msgspec.Meta(max_length=MAX_PREDICATES)] | None = None
    other_lines: tuple[tuple[Count, Line], ...] = ()
    document: str | None = None
    paragraph: Count = 0
    opens: Literal["document", "paragraph"] | None = None
    spaces_before: str = ""
    spaces_after: str = " "


def render_jsonl(
    sentence: Sentence, columns: Mapping[str, Sequence[str]], other_lines: Sequence[tuple[int, str]]
) -> str:
    words = [WordRecord(id=i, form=form) for i, form in enumerate(sentence.forms, 1)]
    for key in OPTIONAL_CELLS:
        for word, cell in zip(words, columns.get(key.upper(), ()), strict=False):
            if cell != EMPTY:
                setattr(word, key, cell)
    for word, head in zip(words, sentence.heads, strict=True):
        word.head = None if head == NO_HEAD else head
    for word, span in zip(words, sentence.offsets() or (), strict=False):
        word.start, word.end = span
    for word, confidence in zip(words, sentence.confidence or (), strict=False):
        word.confidence = _rounded(confidence)
    record = SentenceRecord(words=words, other_lines=tuple(other_lines))
    setting = sentence.setting
    if not sentence.source or setting != sentence.source.setting:
        record.text = setting.text
        record.document = setting.document
        record.paragraph = setting.paragraph
        record.opens = setting.opens
        record.spaces_before = setting.spaces_before
        record.spaces_after = setting.spaces_after
    if sentence.frames is not None:
        record.frames = [
            FrameRecord(
                frame.predicate,
                None if frame.sense == EMPTY else frame.sense,
                tuple(
                    ArgumentRecord(head, role, _rounded(confidence))
                    for (head, role), confidence in zip_longest(frame.arguments, frame.role_confidence)
                ),
                _rounded(frame.confidence),
                _rounded(frame.predicate_confidence),
                [SpanRecord(*span) for span in frame.spans] or msgspec.UNSET,
                frame.meaning or msgspec.UNSET,
                dict(frame.role_meanings) or msgspec.UNSET,
            )
            for frame in sentence.frames
        ]
    return msgspec.json.encode(record).decode() + "\n"


def _rounded(confidence: float | None) -> Confidence:
    return msgspec.UNSET if confidence is None else round(confidence, 4)


def _confidences(records: Sequence[WordRecord | ArgumentRecord]) -> list[float]:
    """All of them, or none."""
    values = [record.confidence for record in records if record.confidence is not msgspec.UNSET]
    return values if len(values) == len(records) else []


def read_jsonl(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    decoder = msgspec.json.Decoder(SentenceRecord)
    outline = NO_SETTING
    for number, line in enumerate(lines, 1):
        place = f"{name}:{number}"
        if len(line) > MAX_LINE_CHARACTERS:
            raise DparseError(f"{place}: a line of over {MAX_LINE_CHARACTERS:,} characters; split it")
        if line := line.lstrip(BOM).strip():
            try:
                record = decoder.decode(line)
                outline = next_outline(outline, record.other_lines)
                yield _sentence(record, outline, place)
            except msgspec.DecodeError as error:
                raise DparseError(
                    f'{place}: {error}; each line is an object such as {{"words": [{{"form": "Hi"}}]}}'
                ) from None


def _sentence(record: SentenceRecord, outline: Setting, place: str) -> Sentence:
    words = record.words
    if fault := _fault(record):
        raise DparseError(f"{place}: {fault}")
    cells = {key.upper(): [getattr(word, key) or EMPTY for word in words] for key in OPTIONAL_CELLS}
    source = Source(JSONL, dict(cells), sorted(record.other_lines, key=lambda other: other[0]))
    source.multiwords = multiwords_in(source.other_lines, JSONL, len(words))
    source.setting = setting_in(source.other_lines, outline, cells["MISC"], source.multiwords)
    sentence = Sentence(
        [word.form for word in words],
        cells["LEMMA"],
        cells["UPOS"],
        cells["XPOS"],
        [NO_HEAD if word.head is None else word.head for word in words],
        cells["DEPREL"],
        place=place,
        source=source,
        confidence=_confidences(words) or None,
        feats=cells["FEATS"],
        misc=cells["MISC"],
        multiwords=source.multiwords,
        setting=_setting(record, source),
    )
    if record.frames is not None:
        sentence.frames = [
            Frame(
                frame.predicate,
                frame.sense or EMPTY,
                [Argument(a.head, a.role) for a in frame.arguments],
                None if frame.confidence is msgspec.UNSET else frame.confidence,
                _confidences(frame.arguments),
                sorted(Span(span.first, span.last, span.role) for span in frame.spans or ()),
                None if frame.predicate_confidence is msgspec.UNSET else frame.predicate_confidence,
                frame.meaning or None,
                frame.role_meanings or {},
            )
            for frame in sorted(record.frames, key=lambda frame: frame.predicate)
        ]
        for frame in sentence.frames:
            frame.arguments = frame.arguments or heads_of_spans(frame.spans, sentence.heads)
    return sentence


def _setting(record: SentenceRecord, source: Source) -> Setting:
    """What the record's keys say, and where they are silent, what its comments say."""
    in_comments = source.setting
    start = None
    offsets = None
    if record.text:
        offsets = [
            (w.start, w.end) for w in record.words if isinstance(w.start, int) and isinstance(w.end, int)
        ]
        starts_with_multiword = source.multiwords and source.multiwords[0].first == 1
        first_form = source.multiwords[0].form if starts_with_multiword else record.words[0].form
        indent = len(record.text) - len(record.text.lstrip())
        if not record.text.startswith(first_form, indent):
            indent = max(0, record.text.find(first_form))
        start = max(0, (record.words[0].start or 0) - indent)
        end = start + len(record.text)
        if len(offsets) < len(record.words) or not all(start <= a <= b <= end for a, b in offsets):
            offsets = None
    return Setting(
        text=record.text or in_comments.text,
        start=start,
        offsets=offsets,
        spaces_before=record.spaces_before or in_comments.spaces_before,
        spaces_after=in_comments.spaces_after if record.spaces_after == " " else record.spaces_after,
        document=in_comments.document if record.document is None else record.document,
        paragraph=record.paragraph or in_comments.paragraph,
        opens=record.opens or in_comments.opens,
    )


def _fault(record: SentenceRecord) -> str | None:
    """What the types alone cannot catch."""
    words, frames = record.words, record.frames or []
    predicates = {frame.predicate for frame in frames}
    ids = {word.head for word in words if word.head} | {a.head for frame in frames for a in frame.arguments}
    if any(word.id not in (None, i) for i, word in enumerate(words, 1)):
        return "the words' ids are out of order; number them from 1 without gaps"
    if not all(1 <= word <= len(words) for word in ids | predicates):
        return f"a head or a predicate is no word of this sentence; use ids from 1 to {len(words)}"
    if not all(1 <= span.first <= span.last <= len(words) for frame in frames for span in frame.spans or ()):
        return f"a span is no run of this sentence's words; use ids from 1 to {len(words)}, the lower first"
    if len(predicates) < len(frames):
        return "two frames have one predicate; merge them"
    for above, line in record.other_lines:
        row_id = line.partition("\t")[0]
        if above > len(words) or not (
            line[0] == "#" or (ROW_ID.fullmatch(row_id) and not row_id.isdecimal())
        ):
            return f"{line[:40]!r} is no comment, multiword token or empty node of this sentence; remove it"
    return None
