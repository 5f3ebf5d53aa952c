"""A sentence as columns, one entry a word. Word IDs count from 1, and 0 is the root."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

EMPTY = "_"
NO_HEAD = -1

Layer = Literal["tags", "trees", "frames"]


class Argument(NamedTuple):
    head: int
    role: str


@dataclass(slots=True)
class Frame:
    """A predicate and its arguments. The sense is EMPTY where only the position is marked."""

    predicate: int
    sense: str = EMPTY
    arguments: list[Argument] = field(default_factory=list)


@dataclass(slots=True)
class Sentence:
    forms: list[str]
    lemmas: list[str]
    upos: list[str]
    xpos: list[str]
    heads: list[int]
    deprels: list[str]
    # In predicate order. None where predicates were never annotated; [] where there are none.
    frames: list[Frame] | None = None
    # The layers that a model wrote. "tags" includes lemmas.
    predicted: frozenset[Layer] = frozenset()
    # "FILE:LINE" of the first word, for messages.
    place: str = ""

    @classmethod
    def from_forms(cls, forms: list[str]) -> Sentence:
        n = len(forms)
        return cls(forms, [EMPTY] * n, [EMPTY] * n, [EMPTY] * n, [NO_HEAD] * n, [EMPTY] * n)

    def __len__(self) -> int:
        return len(self.forms)
