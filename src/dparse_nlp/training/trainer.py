"""The one trainer: some tasks learn side by side from the same batches of sentences."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, overload

import msgspec
import numpy as np

from dparse_nlp.adapters.epochs import EpochResult, Epochs, Progress, TrainState
from dparse_nlp.adapters.protocol import Adapter, Dense, Run
from dparse_nlp.components.component import Metric
from dparse_nlp.corpora.batching import shuffled_batches
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.samples import Decisions
from dparse_nlp.features.task import Task
from dparse_nlp.features.words import Batch
from dparse_nlp.kernels.jit import Array
from dparse_nlp.maxent.classifier import Classifier
from dparse_nlp.maxent.sparse import SparseLearner, gradients
from dparse_nlp.settings import ClassifierSettings
from dparse_nlp.training.checkpoint import Snapshot, TrainerCheckpoint

if TYPE_CHECKING:
    from dparse_nlp.maxent.dense import DenseHead, DenseOptimizer
    from dparse_nlp.training.oracle_batches import Rehearser, Step

Classifiers = dict[str, Classifier]
# Scores classifiers on dev. The sum of the metrics is maximised.
Evaluation = Callable[[Classifiers], list[Metric]]

_COUNTING_WORDS = 4000


@dataclass(frozen=True)
class WarmStart:
    """The trained classifiers that training starts from, and how far they may change."""

    classifiers: Mapping[str, Classifier] = field(default_factory=dict)
    # Settings that override each task's `ClassifierSettings`.
    overrides: Mapping[str, object] = field(default_factory=dict)
    # How firmly the weights of frequent features hold their values. See `SparseLearner.start_from`.
    inertia: float = 0.0
    # False leaves the adapter and the dense parts as they are, so that only sparse weights learn.
    tunes_dense: bool = True
    # So many sentences at the corpus's end are a rehearsal: each is seen in one epoch, and adds no feature.
    rehearsed: int = 0
    # For dense parts that learn alone: the model before, which guides the rehearsal. With one, a batch mixes
    # sentences of all lengths, since the corpus repeats its few.
    rehearser: Rehearser | None = None
    # By task: a learning rate for its dense part, in place of the adapter's.
    dense_rates: Mapping[str, float] = field(default_factory=dict)


COLD_START = WarmStart()


def format_metrics(metrics: Sequence[Metric]) -> str:
    """Formats the scores for the log."""
    return ", ".join(f"{metric.title} {metric.value:.2f}" for metric in metrics) or "has no such layer"


class Trainer:
    """Trains the classifiers of some tasks, and the adapter before them, on one corpus."""

    def __init__(
        self, tasks: Sequence[Task], corpus: Batch, adapter: Adapter, run: Run, start: WarmStart = COLD_START
    ) -> None:
        self.tasks = tasks
        self.corpus = corpus
        self.adapter = adapter
        self.run = run
        self.start = start
        self.rng = np.random.default_rng(run.seed)
        self._own_sentences = len(corpus.sentences) - start.rehearsed
        self.train_state: TrainState[Snapshot] = TrainState()
        self.sparse: dict[str, SparseLearner] = {}
        self.heads: dict[str, DenseHead] = {}
        states = adapter.encode(corpus.forms[:1])
        for task in tasks:
            self._prepare(task, state_width=0 if states is None else states.shape[1])
        tuned = [adapter.parameters(task.name) for task in tasks] if start.tunes_dense else []
        self.tuned = [parameter for own in tuned for parameter in own]
        self.optimizer = self._dense_optimizer() if self.heads else None

    def _settings(self, task: Task) -> ClassifierSettings:
        return msgspec.structs.replace(task.settings, **self.start.overrides)

    def _prepare(self, task: Task, state_width: int) -> None:
        """Allocates and initializes the task's weights."""
        start = self.start.classifiers.get(task.name)
        dense_width = 0
        tunes_dense = self.start.tunes_dense
        if not self.adapter.settings.dense_only:
            seen, dense_width = self._count_features(task)
            self.sparse[task.name] = self._sparse_learner(task, self._settings(task), seen, start)
            tunes_dense |= not len(seen)  # Nothing else could learn.
        if (state_width or dense_width) and tunes_dense:
            from dparse_nlp.maxent.dense import DenseHead

            anchors = task.templates.schema.anchors
            head = DenseHead(state_width, anchors, dense_width, task.classes, self.adapter.settings)
            if start and start.dense:
                head.start_from(start.dense)
            self.heads[task.name] = head.to(self.adapter.device)

    def _count_features(self, task: Task) -> tuple[FeatureIndex, int]:
        """Counts the sparse features on the gold path. Also returns the width of the dense ones."""
        seen = FeatureIndex()
        dense_width = 0
        for chosen in shuffled_batches(self.corpus.lengths[: self._own_sentences], _COUNTING_WORDS, self.rng):
            samples = task.decisions(self.corpus.select(chosen), None, self.rng).samples
            sparse, dense = self.adapter.transform(task.name, samples, training=True)
            dense_width = 0 if dense is None else dense.shape[1]
            if sparse is None:
                break
            seen.add(sparse)
        return seen, dense_width

    def _sparse_learner(
        self, task: Task, settings: ClassifierSettings, seen: FeatureIndex, start: Classifier | None
    ) -> SparseLearner:
        frequent = seen.frequent(settings.min_count)
        if start is None:
            return SparseLearner(frequent, task.classes, settings)
        index = FeatureIndex(np.concatenate([start.index.features, frequent.features]))
        learner = SparseLearner(index, task.classes, settings)
        learner.start_from(start, self.start.inertia)
        return learner

    def _dense_optimizer(self) -> DenseOptimizer:
        from dparse_nlp.maxent.dense import DenseOptimizer

        parameters = [parameter for head in self.heads.values() for parameter in head.parameters()]
        own_rates = self.adapter.learning_rates() if self.tuned else {}
        for task, rate in self.start.dense_rates.items():
            own_rates |= dict.fromkeys(self.heads[task].parameters(), rate)
        return DenseOptimizer(parameters + self.tuned, self.adapter.settings, own_rates)

    def train(self, title: str, epochs: int, evaluate: Evaluation | None = None) -> Classifiers:
        """Trains, and returns the best epoch's classifiers, or without `evaluate` the last one's."""
        checkpoint = self._checkpoint(title)
        state = self.train_state
        if checkpoint and checkpoint.restore(self.tasks):
            self.run.log(f"{title}: resumed at step {state.step} of epoch {state.epoch}")
        examples = self._oracle_batches(epochs) if self.adapter.settings.dense_only else None

        def learn(chosen: Array, progress: Progress) -> None:
            if checkpoint:
                checkpoint.save_if_due()
            batch = self.corpus.select(chosen)
            if examples is None:
                self._learn(batch, progress.done)
            else:
                self._learn_dense_alone(batch, next(examples), progress.done)

        best = Epochs(title, epochs, self.run).train(
            lambda: self._batches(self.train_state.epoch, epochs),
            learn,
            (lambda: self._evaluate_epoch(evaluate)) if evaluate else None,
            self.train_state,
        )
        if self.tuned:
            # Also after the last epoch, so that later stages see what a stored model holds.
            self.adapter.load(best.adapter if best else self.adapter.tensors())
        return best.classifiers if best else self._snapshot()

    def _checkpoint(self, title: str) -> TrainerCheckpoint | None:
        """Returns the checkpoint of a trainer with a dense part. The others finish too soon to need one."""
        store = self.run.checkpoints
        if not (self.optimizer and store.are_kept):
            return None
        minutes = self.adapter.settings.checkpoint_minutes
        return TrainerCheckpoint(
            store, title, minutes, self.train_state, self.rng, self.sparse, self.optimizer
        )

    def _batches(self, epoch: int, epochs: int) -> list[Array]:
        """Shuffles an epoch's batches with a generator of its own, so that resuming keeps the order."""
        order = np.random.default_rng([self.run.seed, epoch])
        rehearsed = np.arange(self._own_sentences + epoch - 1, len(self.corpus.sentences), epochs)
        numbers = np.append(np.arange(self._own_sentences), rehearsed)
        words = self.adapter.settings.batch_words
        batches = shuffled_batches(self.corpus.lengths[numbers], words, order, not self.start.rehearser)
        return [numbers[batch] for batch in batches]

    def _evaluate_epoch(self, evaluate: Evaluation) -> EpochResult[Snapshot]:
        classifiers = self._snapshot()
        metrics = evaluate(classifiers)

        def keep() -> Snapshot:
            return Snapshot(classifiers, copy.deepcopy(self.adapter.tensors()) if self.tuned else {})

        return EpochResult(sum(metric.value for metric in metrics), f"dev {format_metrics(metrics)}", keep)

    def _learn(self, batch: Batch, done: float) -> None:
        """Takes one step for the sparse and the dense parts together."""
        states = self.adapter.encode(batch.forms, training=bool(self.heads) and self.start.tunes_dense)
        numpy_states = _to_numpy(states)
        dense_scores = []
        dense_gradients = []
        for task in self.tasks:
            learner = self.sparse[task.name]
            head = self.heads.get(task.name)
            if head:
                learner.current.dense = head.view()
            scorer = learner.current.scorer(task.name, self.adapter, numpy_states) if task.explores else None
            decisions = task.decisions(batch, scorer, self.rng)
            if not len(decisions.samples):
                continue
            sparse, dense = self.adapter.transform(task.name, decisions.samples, training=True)
            if head is None:
                fixed = _fixed_dense_scores(learner.current, decisions, numpy_states, _to_numpy(dense))
                learner.learn(sparse, decisions, fixed, self.rng)
                continue
            scores = head(states, decisions.samples.anchors, dense)
            dense_scores.append(scores)
            dense_gradients.append(self._update_sparse(task, decisions, sparse, _to_numpy(scores)))
        if self.optimizer and dense_scores:
            self.optimizer.step(dense_scores, dense_gradients, done)

    def _update_sparse(self, task: Task, decisions: Decisions, sparse: Array | None, scores: Array) -> Array:
        """Updates the sparse weights, given the dense part's scores. Returns the gradient for those."""
        settings = self.adapter.settings
        if sparse is not None and settings.raw_dropout:
            is_dropped = self.rng.random((len(sparse), 1)) < settings.raw_dropout
            sparse = np.where(is_dropped, -1, sparse)
        gradient = self.sparse[task.name].learn(sparse, decisions, scores, self.rng)
        if settings.dense_loss:
            alone = np.empty_like(gradient)
            gradients(scores, decisions.legal, decisions.correct, task.settings.margin, alone)
            gradient += settings.dense_loss * alone
        weighted: Array = gradient * (decisions.samples.weight[:, None] / settings.batch_words)
        return weighted

    def _oracle_batches(self, epochs: int) -> Iterator[Step]:
        from dparse_nlp.training.oracle_batches import oracle_batches

        coming = [
            chosen
            for epoch in range(self.train_state.epoch, epochs + 1)
            for chosen in self._batches(epoch, epochs)
        ]
        rehearser = self.start.rehearser
        in_workers = self.adapter.device != "cpu" and not rehearser
        remaining = coming[self.train_state.step :]
        return oracle_batches(
            self.tasks, self.corpus, remaining, self.run.seed, in_workers, rehearser, self._own_sentences
        )

    def _learn_dense_alone(self, batch: Batch, step: Step, done: float) -> None:
        """Takes one step for the dense parts alone, without waiting for the adapter's device."""
        assert self.optimizer
        states = self.adapter.encode(batch.forms, training=self.start.tunes_dense)
        losses = [
            own.loss(self.heads[task.name], states, self._settings(task).margin)
            for task, own in zip(self.tasks, step.by_task, strict=True)
            if len(own.anchors)
        ]
        if step.old_states:
            losses.append(step.old_states.loss(states))
        self.optimizer.descend(losses, 1 / self.adapter.settings.batch_words, done)

    def _snapshot(self) -> Classifiers:
        return {task.name: self._classifier(task) for task in self.tasks}

    def _classifier(self, task: Task) -> Classifier:
        if task.name in self.sparse:
            classifier = self.sparse[task.name].snapshot()
        elif task.name in self.start.classifiers:
            classifier = self.start.classifiers[task.name].widened(task.classes)
        else:
            classifier = Classifier.blank(task.classes)
        if task.name in self.heads:
            return replace(classifier, dense=self.heads[task.name].view().rounded())
        return classifier


def _fixed_dense_scores(
    classifier: Classifier, decisions: Decisions, states: Array | None, dense: Array | None
) -> Array:
    if classifier.dense is None:
        return np.zeros(decisions.legal.shape, np.float32)
    return classifier.dense.scores(classifier.dense.project(states), decisions.samples.anchors, dense)


@overload
def _to_numpy(values: None) -> None: ...
@overload
def _to_numpy(values: Dense) -> Array: ...
def _to_numpy(values: Dense | None) -> Array | None:
    """Converts a tensor to a NumPy array, without importing PyTorch for what is one already."""
    if values is None or isinstance(values, np.ndarray):
        return values
    return np.ascontiguousarray(values.detach().cpu().numpy())
