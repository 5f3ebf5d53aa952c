"""Tunes a trained model's encoder and dense weights on a domain, beside a rehearsal of general text."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from dparse_nlp.adapters.protocol import Adapter, Run
from dparse_nlp.adapters.state_cache import FrozenAdapter, unfrozen
from dparse_nlp.corpora.sentence import NO_HEAD
from dparse_nlp.features.words import Batch
from dparse_nlp.pipeline.model import Model
from dparse_nlp.training.fine_tuning import has_labels, seen_by
from dparse_nlp.training.oracle_batches import Rehearser
from dparse_nlp.training.subtree_swapping import with_swapped_subtrees
from dparse_nlp.training.trainer import Trainer, WarmStart


class Repeats(NamedTuple):
    """How often some sentences are read: until they make up `words`, but within these bounds."""

    words: int
    fewest: int
    most: int

    def words_of(self, part: Batch, share: float) -> int:
        return int(np.clip(share * self.words, self.fewest * part.size, self.most * part.size))


CORRECTION_REPEATS = Repeats(26_000, fewest=8, most=60)
TEXT_REPEATS = Repeats(120_000, fewest=1, most=5)
# This share of the corrections' repeats are variants of them, with subtrees swapped.
SWAPPED_SHARE = 0.5
# For each word of the text's repeats, so many are rehearsed. The adapter has the ratio for corrections.
REHEARSED_PER_TEXT = 0.5
# Repeating the general text helps less than more of it does, so a short one is only repeated up to these.
LEAST_REHEARSED_PER_CORRECTED = 0.75
LEAST_REHEARSED_PER_TEXT = 0.25
# The weight of a rehearsed decision, where one that is to be learned has 1.
REHEARSAL_WEIGHT = 3.0
# A domain far from the model's pulls harder, so it weighs less. These are shares of wrong heads, and what
# the weight is divided by at each.
WRONG_HEADS = (0.22, 0.35, 0.6)
DIVISORS = (1.0, 2.0, 3.0)
# A task that only rehearses need just keep up with the encoder. At the full rate it would wander off.
REHEARSING_RATE = 1e-4
MARGIN = 4.0


def words_to_rehearse(adapter: Adapter, corrections: Batch, text: Batch, share: float) -> int:
    """Returns how much general text `tune_encoder` can use. A trial, scored on the domain, uses less."""
    per_corrected = adapter.rehearsed_per_corrected if share == 1 else LEAST_REHEARSED_PER_CORRECTED
    corrected_words = CORRECTION_REPEATS.words_of(corrections, share)
    return round(per_corrected * corrected_words + REHEARSED_PER_TEXT * TEXT_REPEATS.words_of(text, share))


def tune_encoder(
    before: Model,
    model: Model,
    corrections: Batch,
    text: Batch,
    rehearsal: Batch,
    run: Run,
    share: float = 1.0,
) -> Model:
    """Returns a model with a new encoder, frozen again. Its sparse weights stay.

    `model` is `before` with all the new labels. A `share` below 1 is for a trial on that share of the
    corrections, which is that much shorter.
    """
    tasks = [task for task in model.tasks if task.name in model.adapted]
    unlabelled = [task for task in tasks if not (has_labels(task, corrections) or has_labels(task, text))]
    if unlabelled == tasks:
        return model

    original = unfrozen(model.adapter)
    corrected_words = CORRECTION_REPEATS.words_of(corrections, share)
    text_words = TEXT_REPEATS.words_of(text, share)
    least_rehearsed = LEAST_REHEARSED_PER_CORRECTED * corrected_words + LEAST_REHEARSED_PER_TEXT * text_words
    rehearsed = _repeated(rehearsal, max(rehearsal.size, least_rehearsed))
    rehearsed.weights[:] = REHEARSAL_WEIGHT
    variants = with_swapped_subtrees(corrections.sentences, SWAPPED_SHARE * corrected_words, run.seed)
    # Each variant is parsed once, so a cache would only take memory.
    swapped = seen_by(replace(before, adapter=unfrozen(before.adapter)), variants, Run())
    corrected = _repeated(corrections, max(corrected_words - swapped.size, corrections.size))
    domain = Batch.join([corrected, swapped, _repeated(text, text_words)])
    domain.weights /= np.interp(_wrong_heads(Batch.join([corrections, text])), WRONG_HEADS, DIVISORS)
    corpus = Batch.join([domain, rehearsed])

    adapter = original.for_adapting()
    rehearser = Rehearser(
        model.classifiers, model.adapter, {task.name: task.classes for task in before.tasks}
    )
    start = WarmStart(
        model.classifiers,
        rehearsed=len(rehearsed.sentences),
        overrides={"margin": MARGIN},
        rehearser=rehearser,
        dense_rates={task.name: REHEARSING_RATE for task in unlabelled},
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(run.seed)
        trained = Trainer(tasks, corpus, adapter, run, start).train("tuning the encoder", epochs=1)
    adapter.finish()
    adapter.settings = original.settings
    return replace(model, adapter=FrozenAdapter(adapter), classifiers=model.classifiers | trained)


def _wrong_heads(part: Batch) -> float:
    """Returns the share of the given heads that the model did not find."""
    given = np.array([head for sentence in part.sentences for head in sentence.heads])
    is_given = given != NO_HEAD
    return float((part.heads != given)[is_given].sum() / max(is_given.sum(), 1))


def _repeated(part: Batch, words: float) -> Batch:
    """Returns the sentences over and over, as many as have about so many words."""
    count = len(part.sentences)
    return part.select(np.resize(np.arange(count), round(count * words / max(part.size, 1))))
