"""The one training loop: some tasks learn side by side from the same batches of sentences."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dparse_nlp.adapters.protocol import Adapter, Run
from dparse_nlp.components.component import Figure
from dparse_nlp.features.batching import shuffled_batches
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.samples import Task
from dparse_nlp.features.words import Batch
from dparse_nlp.maxent.classifier import Classifier
from dparse_nlp.maxent.sparse import SparseLearner, gradients

if TYPE_CHECKING:
    from dparse_nlp.maxent.dense import DenseHead

Classifiers = dict[str, Classifier]
# Scores classifiers on dev. The mean of the figures is maximised.
Evaluation = Callable[[Classifiers], list[Figure]]

_COUNTING_WORDS = 4000


class Trainer:
    def __init__(self, tasks: Sequence[Task], corpus: Batch, adapter: Adapter, run: Run) -> None:
        self.tasks, self.corpus, self.adapter, self.run = tasks, corpus, adapter, run
        self.rng = np.random.default_rng(run.seed)
        self.sparse: dict[str, SparseLearner] = {}
        self.heads: dict[str, DenseHead] = {}
        states = adapter.encode(corpus.forms[:1])
        for task in tasks:
            self._prepare(task, 0 if states is None else states.shape[1])
        if self.heads:
            from dparse_nlp.maxent.dense import DenseOptimizer

            parameters = [p for head in self.heads.values() for p in head.parameters()]
            parameters += [p for task in tasks for p in adapter.parameters(task.name)]
            self.optimizer = DenseOptimizer(parameters, adapter.settings, adapter.learning_rates())

    def _batches(self, words: int) -> Iterator[Batch]:
        return map(self.corpus.select, shuffled_batches(self.corpus.lengths, words, self.rng))

    def _prepare(self, task: Task, state_width: int) -> None:
        """Count the task's features on the gold path, and size its weights."""
        seen, dense_width = FeatureIndex(), 0
        for batch in self._batches(_COUNTING_WORDS):
            samples = task.decisions(batch, None, self.rng).samples
            sparse, dense = self.adapter.transform(task.name, samples, training=True)
            dense_width = 0 if dense is None else dense.shape[1]
            if sparse is None:
                break
            seen.add(sparse)
        self.sparse[task.name] = SparseLearner(
            seen.frequent(task.settings.min_count), task.classes, task.settings
        )
        if state_width or dense_width:
            from dparse_nlp.maxent.dense import DenseHead

            anchors = task.templates.vocabulary.anchors
            head = DenseHead(state_width, anchors, dense_width, task.classes, self.adapter.settings)
            self.heads[task.name] = head.to(self.adapter.device)

    def _learn(self, batch: Batch, done: float) -> None:
        states = self.adapter.encode(batch.forms, training=True)
        dense_scores, dense_gradients = [], []
        for task in self.tasks:
            learner, head, plain_states = self.sparse[task.name], self.heads.get(task.name), None
            if head:
                from dparse_nlp.maxent.dense import as_array

                learner.current.dense = head.view()
                plain_states = None if states is None else as_array(states)
            scorer = learner.current.scorer(task.name, self.adapter, plain_states) if task.explores else None
            decisions = samples, legal, correct, _ = task.decisions(batch, scorer, self.rng)
            if not len(samples):
                continue
            sparse, dense = self.adapter.transform(task.name, samples, training=True)
            if not head:
                learner.learn(sparse, decisions, np.zeros(legal.shape, np.float32), self.rng)
                continue
            if sparse is not None and (share := self.adapter.settings.raw_dropout):
                sparse = np.where(self.rng.random((len(sparse), 1)) < share, -1, sparse)
            dense_scores.append(head(states, samples.anchors, dense))
            scores = np.ascontiguousarray(as_array(dense_scores[-1]))
            gradient = learner.learn(sparse, decisions, scores, self.rng)
            if self.adapter.settings.dense_loss:
                alone = np.empty_like(gradient)
                gradients(scores, legal, correct, task.settings.margin, alone)
                gradient += self.adapter.settings.dense_loss * alone
            dense_gradients.append(gradient * (samples.weight[:, None] / self.adapter.settings.batch_words))
        if dense_scores:
            self.optimizer.step(dense_scores, dense_gradients, done)

    def _snapshot(self) -> Classifiers:
        dense = {name: copy.deepcopy(head.view()) for name, head in self.heads.items()}
        return {
            name: replace(learner.snapshot(), dense=dense.get(name)) for name, learner in self.sparse.items()
        }

    def train(self, title: str, epochs: int, evaluate: Evaluation | None = None) -> Classifiers:
        """Returns the best epoch's classifiers, or without `evaluate` the last one's."""
        tuned = any(self.adapter.parameters(task.name) for task in self.tasks)
        best_score, best_epoch, best, best_adapter = -np.inf, 0, None, None
        for epoch in range(1, epochs + 1):
            started, heading = time.monotonic(), f"{title}, epoch {epoch}/{epochs}"
            batches = shuffled_batches(self.corpus.lengths, self.adapter.settings.batch_words, self.rng)
            for step, chosen in enumerate(self.run.track(batches, heading)):
                self._learn(self.corpus.select(chosen), (epoch - 1 + step / len(batches)) / epochs)
            if evaluate:
                classifiers = self._snapshot()
                figures = evaluate(classifiers)
                score = sum(figure.value for figure in figures)
                report = ", ".join(f"{figure.title} {figure.value:.2f}" for figure in figures)
                self.run.log(f"{heading}: dev {report} ({time.monotonic() - started:.0f} s)")
                if score >= best_score:
                    best_score, best_epoch, best = score, epoch, classifiers
                    best_adapter = copy.deepcopy(self.adapter.tensors()) if tuned else None
        if best and best_epoch < epochs:
            self.run.log(f"{title}: keeping epoch {best_epoch}")
        if tuned:
            # Also after the last epoch, so that later stages see what a stored model holds.
            self.adapter.load(best_adapter or self.adapter.tensors())
            self.adapter.finish()
        return best or self._snapshot()
