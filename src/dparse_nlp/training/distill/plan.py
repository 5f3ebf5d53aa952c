"""Which shards of the text each stage of distilling reads."""

from __future__ import annotations

import math
from typing import NamedTuple

from dparse_nlp.adapters.compact.settings import CompactSettings
from dparse_nlp.training.distill.text import SHARD_WORDS


def _shards(words: int) -> int:
    return math.ceil(words / SHARD_WORDS)


def words_needed(settings: CompactSettings) -> int:
    """Returns how many words give each stage shards of its own, or 0 if the first takes all the text."""
    if not settings.text_words:
        return 0
    by_stage = settings.text_words, settings.labelled_words, settings.rehearsed_words
    return SHARD_WORDS * sum(map(_shards, by_stage))


class ShardPlan(NamedTuple):
    """The shards' numbers, by stage.

    A student errs more, and so learns more, on sentences that it has not read. Each stage therefore goes on
    where the one before stopped, and starts again at the text's end.
    """

    states: list[int]
    labels: list[int]
    rehearsed: list[int]

    @classmethod
    def of(cls, settings: CompactSettings, shard_count: int) -> ShardPlan:
        states = _shards(settings.text_words) or shard_count
        by_stage = []
        start = 0
        for wanted in (states, _shards(settings.labelled_words), _shards(settings.rehearsed_words)):
            end = start + min(wanted, shard_count)
            by_stage.append([number % shard_count for number in range(start, end)])
            start = end
        return cls(*by_stage)
