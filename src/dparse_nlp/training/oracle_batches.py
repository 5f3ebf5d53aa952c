"""Training examples along the gold path, for a dense part that learns alone.

They do not depend on the model, so other processes can prepare them while a GPU learns.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, cast

import numpy as np
import torch
from scipy.special import softmax
from torch.utils.data import DataLoader, Dataset

from dparse_nlp.adapters.protocol import Adapter, Dense
from dparse_nlp.features.samples import Decisions
from dparse_nlp.features.task import Task
from dparse_nlp.features.words import Batch
from dparse_nlp.kernels.jit import Array
from dparse_nlp.maxent.classifier import Classifier
from dparse_nlp.maxent.dense import DenseHead, on_device

_ILLEGAL, _WRONG, _CORRECT = range(3)
# About this many keep one GPU busy.
_MOST_WORKERS = 6
# The weight of a rehearsed word's change of state, where a decision has 1.
_DRIFT_WEIGHT = 50.0
# Fewer states have no variance to speak of.
_FEWEST_COMPARED = 10


class OracleBatch(NamedTuple):
    """One task's decisions in one batch, without their sparse features."""

    anchors: Array  # [rows, slots]
    marks: Array  # int8 [rows, classes]: _ILLEGAL, _WRONG or _CORRECT
    weights: Array  # [rows]
    head_starts: Array | None  # [rows, classes]
    # The rows that are rehearsed, and the probabilities that those keep: [such rows, classes].
    rehearsed: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, decisions: Decisions) -> OracleBatch:
        marks = decisions.legal.astype(np.int8)
        marks[decisions.correct] = _CORRECT
        anchors = np.ascontiguousarray(decisions.samples.anchors)
        return cls(anchors, marks, decisions.samples.weight, decisions.head_starts)

    def loss(self, head: DenseHead, states: Dense | None, margin: float) -> torch.Tensor:
        """The sum of -log P(any correct class), where the wrong classes have a head start of `margin`.

        A rehearsed row has the cross-entropy with its probabilities instead.
        """
        scores = head(states, self.anchors, None)
        if self.head_starts is not None:
            scores = scores + on_device(self.head_starts, scores.device)
        marks = on_device(self.marks, scores.device)
        legal = (scores + margin * (marks == _WRONG)).masked_fill(marks == _ILLEGAL, -torch.inf)
        correct = scores.masked_fill(marks != _CORRECT, -torch.inf)
        losses: torch.Tensor = legal.logsumexp(1) - correct.logsumexp(1)
        if self.rehearsed is not None:
            rows, probabilities = (on_device(part, scores.device) for part in self.rehearsed)
            own = scores[rows]
            totals = own.masked_fill(marks[rows] == _ILLEGAL, -torch.inf).logsumexp(1)
            losses = losses.index_put((rows,), totals - (probabilities * own).sum(1))
        return (losses * on_device(self.weights, scores.device)).sum()


class OldStates(NamedTuple):
    """The states that a batch's rehearsed words had before tuning."""

    words: Array  # Their numbers in the batch.
    states: Array  # [words of the batch, width], with zeros for the others

    def loss(self, states: Dense | None) -> torch.Tensor:
        """The squared change of each state as a share of the states' variance, summed.

        It says far more about a word than its few decisions do, so less text has to be rehearsed.
        """
        assert isinstance(states, torch.Tensor)
        old = self.states[self.words]
        new = states.index_select(0, on_device(self.words, states.device))
        change = (new - on_device(old, states.device)).square().sum()
        return _DRIFT_WEIGHT / float(old.var(0).sum()) * change


class Step(NamedTuple):
    """What one batch teaches."""

    by_task: list[OracleBatch]
    old_states: OldStates | None = None


class Rehearser(NamedTuple):
    """A model as it was before tuning. Its sparse scores count, and rehearsed decisions keep its odds.

    So a rehearsal changes nothing until the model drifts, while the model's own best answers would.
    """

    classifiers: Mapping[str, Classifier]
    adapter: Adapter
    # By task: how many of the classes it had before it was given new labels.
    old_classes: Mapping[str, int]

    def states(self, batch: Batch, is_rehearsed: Array) -> Array:
        """Returns the old states of the rehearsed sentences' words, and zeros for the others."""
        own = np.asarray(self.adapter.encode(list(compress(batch.forms, is_rehearsed))))
        states = np.zeros((batch.size, own.shape[1]), np.float32)
        states[is_rehearsed.repeat(batch.lengths)] = own
        return states

    def examples(self, task: Task, decisions: Decisions, is_rehearsed: Array, states: Array) -> OracleBatch:
        """Returns a batch's examples. `is_rehearsed` is by sentence."""
        classifier = self.classifiers[task.name]
        samples = decisions.samples
        sparse = replace(classifier, dense=None).scorer(task.name, self.adapter, None)(samples)
        sparse = sparse[:, : task.classes]
        rows = np.flatnonzero(is_rehearsed[samples.sentence])
        head_starts = sparse.copy()
        if decisions.head_starts is not None:
            head_starts += decisions.head_starts
            head_starts[rows] = sparse[rows]

        dense = classifier.dense
        assert dense
        scores = sparse[rows] + dense.scores(dense.project(states), samples.anchors[rows], None)
        # A class that is new, or that would beat the model's own answer, was not open to it then.
        of_answer = np.where(decisions.correct[rows], scores, -np.inf).max(1, keepdims=True)
        was_open = decisions.legal[rows] & (scores <= of_answer)
        was_open[:, self.old_classes[task.name] :] = False
        probabilities = softmax(np.where(was_open | decisions.correct[rows], scores, -np.inf), axis=1)
        return OracleBatch.of(decisions)._replace(head_starts=head_starts, rehearsed=(rows, probabilities))


def _with_gold_class(decisions: Decisions) -> Decisions:
    """Drops the decisions that have no correct class."""
    return decisions if decisions.correct.any(1).all() else Decisions.join([decisions])


def oracle_batches(
    tasks: Sequence[Task],
    corpus: Batch,
    batches: Sequence[Array],
    seed: int,
    in_workers: bool,
    rehearser: Rehearser | None = None,
    first_rehearsed: int = 0,
) -> Iterator[Step]:
    """Yields, for each batch of sentence numbers, its examples."""

    def examples_of(chosen: Array) -> Step:
        # Seeded by the batch, so that neither the number of workers nor resuming changes the result.
        rng = np.random.default_rng([seed, zlib.crc32(chosen.tobytes())])
        batch = corpus.select(chosen)
        by_task = {task: _with_gold_class(task.decisions(batch, None, rng)) for task in tasks}
        if rehearser is None:
            return Step(list(map(OracleBatch.of, by_task.values())))
        is_rehearsed = chosen >= first_rehearsed
        states = rehearser.states(batch, is_rehearsed)
        examples = [rehearser.examples(task, own, is_rehearsed, states) for task, own in by_task.items()]
        words = np.flatnonzero(is_rehearsed.repeat(batch.lengths))
        return Step(examples, OldStates(words, states) if len(words) >= _FEWEST_COMPARED else None)

    # Only forked workers get the corpus without a copy.
    can_fork = in_workers and "fork" in multiprocessing.get_all_start_methods()
    workers = min(_MOST_WORKERS, (os.cpu_count() or 1) - 1) if can_fork else 0
    loader = DataLoader(
        cast(Dataset[Array], batches),
        batch_size=None,
        collate_fn=examples_of,  # type: ignore[arg-type]  # Without a batch size it gets single items.
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        worker_init_fn=lambda _: gc.freeze(),  # A collection would touch, and so copy, every sentence.
        generator=torch.Generator(),  # Or it would draw from the one that dropout uses.
    )
    return iter(loader)
