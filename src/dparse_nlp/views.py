"""Sentences as the Python API shows them: words and frames, over the columns that dparse works with."""

from __future__ import annotations

import io
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING

from dparse_nlp.corpora import layouts
from dparse_nlp.corpora import sentence as columns
from dparse_nlp.corpora.extents import extent
from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD
from dparse_nlp.corpora.tables import draft_table
from dparse_nlp.corpora.writer import render
from dparse_nlp.errors import DparseError

if TYPE_CHECKING:
    import conllu


@dataclass(frozen=True, slots=True, kw_only=True)
class Word:
    """What was not annotated is None. IDs count from 1, and the root's head is 0."""

    id: int
    form: str
    lemma: str | None
    upos: str | None
    xpos: str | None
    head: int | None
    deprel: str | None
    # Among the characters of the raw text that the word came from.
    start: int | None
    end: int | None
    # That its head and relation are both right.
    confidence: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Argument:
    role: str
    head: Word
    # The whole phrase, as the tree has it.
    words: tuple[Word, ...]
    text: str
    confidence: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Frame:
    predicate: Word
    sense: str | None
    arguments: tuple[Argument, ...]
    confidence: float | None


def _filled(cell: str) -> str | None:
    return None if cell == EMPTY else cell


class Sentence:
    """Made by a model, by `read`, or by `from_conllu`."""

    def __init__(self, _columns: columns.Sentence) -> None:
        self._columns = _columns

    @cached_property
    def words(self) -> tuple[Word, ...]:
        s = self._columns
        offsets = s.offsets()
        return tuple(
            Word(
                id=i + 1,
                form=form,
                lemma=_filled(s.lemmas[i]),
                upos=_filled(s.upos[i]),
                xpos=_filled(s.xpos[i]),
                head=None if s.heads[i] == NO_HEAD else s.heads[i],
                deprel=_filled(s.deprels[i]),
                start=offsets[i][0] if offsets else None,
                end=offsets[i][1] if offsets else None,
                confidence=s.confidence[i] if s.confidence else None,
            )
            for i, form in enumerate(s.forms)
        )

    @cached_property
    def frames(self) -> tuple[Frame, ...]:
        return tuple(map(self._frame, self._columns.frames or ()))

    @property
    def text(self) -> str:
        return self._text(self.words)

    def _frame(self, frame: columns.Frame) -> Frame:
        taken, arguments = {frame.predicate, *(head for head, _ in frame.arguments)}, []
        for (head, role), confidence in zip_longest(frame.arguments, frame.role_confidence):
            first, last = (head, head) if head == frame.predicate else extent(self._columns, head, taken)
            words, word = self.words[first - 1 : last], self.words[head - 1]
            arguments.append(
                Argument(role=role, head=word, words=words, text=self._text(words), confidence=confidence)
            )
        predicate, sense = self.words[frame.predicate - 1], _filled(frame.sense)
        return Frame(
            predicate=predicate, sense=sense, arguments=tuple(arguments), confidence=frame.confidence
        )

    def _text(self, words: tuple[Word, ...]) -> str:
        source, start, end = self._columns.source, words[0].start, words[-1].end
        typed = source if source and source.text else self._columns.setting
        if typed.start is not None and start is not None and end is not None:
            return typed.text[start - typed.start : end - typed.start]
        misc = self._columns.misc
        gaps = (
            "" if misc and "SpaceAfter=No" in misc[word.id - 1].split("|") else " " for word in words[:-1]
        )
        return "".join(word.form + gap for word, gap in zip(words, [*gaps, ""], strict=True))

    def to_conllu(self) -> conllu.TokenList:
        """Frames go in the predicate's MISC, as in our CoNLL-U files."""
        import conllu

        return conllu.parse(render(self._columns, layouts.CONLLU, 1))[0]

    @classmethod
    def from_conllu(cls, tokens: conllu.TokenList) -> Sentence:
        lines = io.StringIO(tokens.serialize(), newline="")
        for draft in draft_table(lines, "<TokenList>", None, can_wait=False):
            return cls(draft.finish())
        raise DparseError("<TokenList>: it has no words; give it some")

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<Sentence {self.text!r}>"

    def _repr_html_(self) -> str:
        from dparse_nlp.display.page import sentence_html

        return sentence_html(self._columns)
