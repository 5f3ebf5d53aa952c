"""What a drawing shows, whatever it is drawn on. Words are numbered from 1, and 0 is the root."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeVar

from dparse_nlp.corpora.extents import extent
from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, Frame, Sentence

# "wrong" is the sentence's alone, and "gold" is the gold sentence's alone.
Verdict = Literal["plain", "wrong", "gold"]
Key = TypeVar("Key", int, tuple[int, int])

# Control characters, line ends, marks that reorder the text around them, and a file name's stray bytes.
UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Label(NamedTuple):
    text: str
    verdict: Verdict


class Arc(NamedTuple):
    word: int
    head: int
    level: int  # 1 is nearest the words. Arcs that overlap never share a level.
    labels: list[Label]


class Span(NamedTuple):
    """A predicate or an argument, with the words that go with it."""

    first: int
    last: int
    head: int
    is_predicate: bool
    labels: list[Label]


class Diagram(NamedTuple):
    forms: list[str]
    tags: list[list[Label]]
    arcs: list[Arc]
    frames: list[list[Span]]

    @classmethod
    def of(cls, sentence: Sentence, gold: Sentence | None = None) -> "Diagram":
        """What `gold` leaves unannotated counts as right."""
        gold = gold or sentence
        forms = list(map(visible, sentence.forms))
        return cls(forms, _tags(sentence, gold), _arcs(sentence, gold), list(_frames(sentence, gold)))

    @property
    def levels(self) -> int:
        return max((arc.level for arc in self.arcs), default=0)


def visible(text: str) -> str:
    return UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def verdict(labels: list[Label]) -> Verdict:
    """Of the arc or span that bears these labels. It is in the right place if both sides label it."""
    verdicts = {label.verdict for label in labels}
    return verdicts.pop() if len(verdicts) == 1 else "plain"


def _compare(found: list[tuple[Key, str]], expected: list[tuple[Key, str]]) -> dict[Key, list[Label]]:
    ours, theirs = set(found), set(expected)
    labels: dict[Key, list[Label]] = {}
    for pair in dict.fromkeys(found + expected):
        side: Verdict = "gold" if pair not in ours else "plain" if pair in theirs else "wrong"
        labels.setdefault(pair[0], []).append(Label(visible(pair[1]), side))
    return labels


def _tags(sentence: Sentence, gold: Sentence) -> list[list[Label]]:
    # A parsed CoNLL-2009 file passes the gold tags through; its own are in the P-columns.
    own = sentence if "tags" in sentence.predicted else sentence.supplied()
    columns = [(own.upos, gold.upos), (own.xpos, gold.xpos), (sentence.xpos, gold.xpos)]
    tags, gold_tags = next((pair for pair in columns if set(pair[0]) - {EMPTY}), columns[-1])
    found = [(i, tag) for i, tag in enumerate(tags) if tag != EMPTY]
    expected = [(i, tag if gold is sentence or gold_tags[i] == EMPTY else gold_tags[i]) for i, tag in found]
    labels = _compare(found, expected)
    return [labels.get(i, []) for i in range(len(sentence))]


def _arcs(sentence: Sentence, gold: Sentence) -> list[Arc]:
    found, expected = (
        [((i + 1, head), side.deprels[i]) for i, head in enumerate(side.heads) if head != NO_HEAD]
        for side in (sentence, gold)
    )
    expected += [(ends, deprel) for ends, deprel in found if gold.heads[ends[0] - 1] == NO_HEAD]
    labels = _compare(found, expected)
    heights = [0] * (len(sentence) + 1)  # Of the highest arc so far over the gap after each word.
    arcs, stems = [], []
    for word, head in sorted(labels, key=lambda ends: abs(ends[0] - ends[1])):
        if head in (0, word):
            stems.append((word, head))
            continue
        left, right = sorted((word, head))
        level = max(heights[left:right]) + 1
        heights[left:right] = [level] * (right - left)
        arcs.append(Arc(word, head, level, labels[word, head]))
    # A root, or a word that heads itself, hangs from above all else.
    return arcs + [Arc(word, head, max(heights) + 1, labels[word, head]) for word, head in stems]


def _frames(sentence: Sentence, gold: Sentence) -> Iterator[list[Span]]:
    found = {frame.predicate: _roles(frame) for frame in sentence.frames or ()}
    expected = found if gold.frames is None else {frame.predicate: _roles(frame) for frame in gold.frames}
    for predicate in sorted(found | expected):
        labels = _compare(found.get(predicate, []), expected.get(predicate, []))
        spans = []
        for word in sorted(labels):
            # The tree that could give a missed argument its other words is not the one drawn.
            alone = word == predicate or verdict(labels[word]) == "gold"
            first, last = (word, word) if alone else extent(sentence, word, set(labels))
            spans.append(Span(first, last, word, word == predicate, labels[word]))
        yield spans


def _roles(frame: Frame) -> list[tuple[int, str]]:
    return [(frame.predicate, frame.sense), *frame.arguments]
