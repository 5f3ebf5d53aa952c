"""The stages of distilling: the teacher's states, its labels, and then the treebank."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import cast

import torch
from msgspec import structs
from threadpoolctl import threadpool_limits

from dparse_nlp.adapters.compact.adapter import CompactAdapter
from dparse_nlp.adapters.compact.settings import CompactSettings
from dparse_nlp.adapters.encoder.frozen import FrozenEncoder
from dparse_nlp.adapters.encoder.settings import EncoderSettings
from dparse_nlp.adapters.encoder.tuned import TunedEncoder
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.components.component import Metric, TaskGroup
from dparse_nlp.features.task import Task
from dparse_nlp.features.words import Batch
from dparse_nlp.kernels.jit import Array
from dparse_nlp.pipeline.config import Config
from dparse_nlp.pipeline.container import Tensors, prefixed, section
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import pack, unpack
from dparse_nlp.srl.examples import has_frames
from dparse_nlp.training.data import Data, checksum
from dparse_nlp.training.distill.checks import check_distilling
from dparse_nlp.training.distill.imitation import ImitatingAdapter
from dparse_nlp.training.distill.plan import ShardPlan, words_needed
from dparse_nlp.training.distill.progress import timed, with_time_left
from dparse_nlp.training.distill.shards import TeacherShards
from dparse_nlp.training.distill.sources import resource_sentences, teacher_shards
from dparse_nlp.training.distill.states import StateLearner
from dparse_nlp.training.distill.student import new_weights
from dparse_nlp.training.distill.targets import AffineMap
from dparse_nlp.training.evaluator import ModelEvaluator
from dparse_nlp.training.fine_tuning import extended, seen_by
from dparse_nlp.training.pipeline import with_sparse_weight
from dparse_nlp.training.pseudo_labels import LayerSet
from dparse_nlp.training.stages import Stages, code_version, fingerprint
from dparse_nlp.training.trainer import Classifiers, Trainer, WarmStart, format_metrics

# The labels are learned so many shards at a time, which is what memory holds of them.
_SHARDS_PER_PART = 5
# The pieces are counted in so many shards.
_COUNTED_SHARDS = 40
_LABELS_TITLE = "learning the teacher's labels"
# The settings that a stage does not depend on, so that a run that changes one can reuse it.
_NOT_OF_LABELS = ("checkpoint_minutes", "epochs", "labelled_words", "rehearsed_words", "sparse_weight")
_NOT_OF_STATES = (*_NOT_OF_LABELS, "dropout", "learning_rate", "tuning_rate", "tune_table", "dense_only")


def distill(config: Config, data: Data, teacher: Model, run: Run, stages: Stages, device: str) -> Model:
    """Returns a model with the teacher's components behind a new compact encoder. It is not calibrated."""
    check_distilling(teacher, config, data)
    run = with_time_left(run)
    core = config.core
    if core.no_srl or not (core.teaching.roles or has_frames(data.train)):
        teacher = _without_roles(teacher)
    most_words = words_needed(cast(CompactSettings, config.adapter))
    share = core.teaching.teacher_share
    with teacher_shards(teacher, data, run, stages, device, share, most_words) as (shards, files):
        model = Distiller(config, data, shards, run, device).train()
    return replace(model, provenance={"data": [*data.files, *files], "teacher": teacher.provenance})


def _without_roles(model: Model) -> Model:
    model = replace(model, components=[own for own in model.components if "frames" not in own.provides])
    classifiers = {task.name: model.classifiers[task.name] for task in model.tasks}
    return replace(model, classifiers=classifiers, adapted=model.adapted.intersection(classifiers))


class Distiller:
    """Trains a student in stages, each of which is stored."""

    def __init__(self, config: Config, data: Data, shards: TeacherShards, run: Run, device: str) -> None:
        self.data = data
        self.teacher = teacher = shards.teacher
        self.shards = shards
        self.run = run
        self.stages = shards.stages
        self.device = device
        self.settings = structs.replace(
            cast(CompactSettings, config.adapter), hidden=teacher.adapter.settings.hidden
        )
        own = {name: getattr(config.core, name) for name in ("adapter", "seed", "no_srl", "teaching")}
        self.config = Config(structs.replace(teacher.config.core, **own), self.settings)
        self.plan = ShardPlan.of(self.settings, len(shards))
        # A hash of all that went into the stages so far.
        self._key = fingerprint(shards.key(self.plan.states), code_version(Distiller), run.seed, device)

    def train(self) -> Model:
        labelled = self.plan.labels
        rehearsed = self.plan.rehearsed or ([0] if self._needs_rehearsal() else [])
        self.shards.prepare({*labelled, *rehearsed}, self.run)
        # NumPy's BLAS threads would spin while PyTorch's work, and the other way round.
        with threadpool_limits(1, "blas"):
            model, readout = self._with_states()
            self._log_scores("after the teacher's states", model)
            starts = range(0, len(labelled), _SHARDS_PER_PART)
            for part, start in enumerate(timed(starts, len(starts), _LABELS_TITLE, self.run.log), 1):
                chosen = labelled[start : start + _SHARDS_PER_PART]
                title = f"{_LABELS_TITLE}, part {part}/{len(starts)}"
                work = partial(self._learn_labels, model, readout, chosen, title)
                model = self._model_stage(f"adapted-text-{part}", self.shards.key(chosen), work)
            if labelled:
                self._log_scores("after the teacher's labels", model)
            if self.settings.epochs:
                resources = [file["sha256"] for file in self.data.files if "words" not in file]
                gold = checksum(self.data.train), checksum(self.data.dev), resources, self.settings.epochs
                inputs = gold, self.shards.key(rehearsed), self.settings.rehearsed_words
                work = partial(self._learn_treebank, model, readout, rehearsed)
                model = self._model_stage("adapted-treebank", inputs, work)
        model.adapter.finish()
        return with_sparse_weight(replace(model, config=self.config), self.settings.sparse_weight)

    def _begin_stage(self, inputs: object, ignored: Sequence[str]) -> None:
        """Moves the key on, by the stage's inputs and all the settings but those that do not bear on it."""
        settings = {key: value for key, value in structs.asdict(self.settings).items() if key not in ignored}
        self._key = fingerprint(self._key, inputs, settings)
        self.run = replace(self.run, checkpoints=self.stages.checkpoints(self._key))
        torch.manual_seed(self.run.seed)

    def _model_stage(self, name: str, inputs: object, work: Callable[[], Model]) -> Model:
        self._begin_stage(inputs, _NOT_OF_LABELS)
        model = self.stages.run(
            name, self._key, work, pack, partial(unpack, device=self.device), self.run.log
        )
        model.adapter.settings = self.settings
        return model

    def _with_states(self) -> tuple[Model, AffineMap]:
        """Returns a student behind the teacher's classifiers, and the map from its states to the targets."""
        self._begin_stage("states", _NOT_OF_STATES)
        tensors = self.stages.run(
            "pretraining",
            self._key,
            self._learn_states,
            lambda own: ({}, own),
            lambda _, own: own,
            self.run.log,
        )
        adapter = CompactAdapter(self.settings, self.device)
        adapter.load(section(tensors, "adapter."))
        readout = AffineMap(**section(tensors, "readout."))
        classifiers = self.shards.classifiers_behind(readout)
        return Model(
            self.config, self.teacher.components, classifiers, adapter, self.teacher.adapted
        ), readout

    def _learn_states(self) -> Tensors:
        counted = map(self.shards.sentences, self.plan.states[:_COUNTED_SHARDS])
        start = new_weights(self.settings, *self._piece_embeddings(), chain.from_iterable(counted))
        learner = StateLearner(start, self.shards, self.settings, self.device)
        weights, readout = learner.train(len(self.plan.states), self.run)
        return prefixed(weights.tensors(), "adapter.") | prefixed(readout._asdict(), "readout.")

    def _piece_embeddings(self) -> tuple[bytes, Array]:
        """Returns the student's tokenizer, and the embeddings that its table starts from."""
        if not self.settings.pieces_from:
            return cast(TunedEncoder | FrozenEncoder, self.teacher.adapter).piece_embeddings()
        encoder = TunedEncoder(EncoderSettings(name=self.settings.pieces_from, depth=1))
        encoder.pretrain([], [], Run())
        return encoder.piece_embeddings()

    def _learn_labels(self, model: Model, readout: AffineMap, chosen: Sequence[int], title: str) -> Model:
        corpus = seen_by(model, list(self.shards.labels(chosen)), self.run)
        corpus.domains[:] = 1
        imitating = self._imitating(model, readout, chosen)
        trainer = Trainer(adaptable_tasks(model), corpus, imitating, self.run, WarmStart(model.classifiers))
        return replace(model, classifiers=model.classifiers | trainer.train(title, epochs=1))

    def _imitating(self, model: Model, readout: AffineMap, chosen: Sequence[int]) -> ImitatingAdapter:
        return ImitatingAdapter(model.adapter, readout, [self.shards.states(shard) for shard in chosen])

    def _needs_rehearsal(self) -> bool:
        """Whether the treebank lacks one of the student's layers, which tuning on it alone would spoil."""
        own = self.shards.layers
        gold = LayerSet.of_treebank(self.data.train, adds_roles=False)
        return bool(own.layers - gold.layers) or own.has_spans > gold.has_spans

    def _learn_treebank(self, model: Model, readout: AffineMap, rehearsed: Sequence[int]) -> Model:
        gold = self.data.train
        corpus = seen_by(model, gold, self.run)
        model = extended_but_segmenter(model, corpus)
        model.adapted = frozenset(task.name for task in adaptable_tasks(model))
        text = list(self.shards.labels(rehearsed))
        if not self.settings.rehearsed_words:
            # Enough to keep the other layers. More would outweigh the treebank's conventions.
            text = text[: len(gold) * self.settings.epochs]
        if seen_once := [*resource_sentences(model, self.data), *text]:
            corpus = Batch.join([corpus, seen_by(model, seen_once, self.run)])
            corpus.domains[len(gold) :] = 1

        def evaluate(classifiers: Classifiers) -> list[Metric]:
            return self._scores(replace(model, classifiers=model.classifiers | classifiers))

        imitating = self._imitating(model, readout, rehearsed)
        start = WarmStart(model.classifiers, rehearsed=len(seen_once))
        trainer = Trainer(adaptable_tasks(model), corpus, imitating, self.run, start)
        trained = trainer.train(
            "learning the treebank", self.settings.epochs, evaluate if self.data.dev else None
        )
        return replace(model, classifiers=model.classifiers | trained)

    def _scores(self, model: Model) -> list[Metric]:
        return ModelEvaluator(model, self.data.dev).summary()

    def _log_scores(self, title: str, model: Model) -> None:
        if self.data.dev:
            self.run.log(f"{title}: dev {format_metrics(self._scores(model))}")


def adaptable_groups(model: Model) -> list[TaskGroup]:
    """Returns the task groups that decide about words, which are those that read an adapter's states."""
    return [group for component in model.components for group in component.task_groups if group.adaptable]


def adaptable_tasks(model: Model) -> list[Task]:
    return [task for group in adaptable_groups(model) for task in group.tasks]


def extended_but_segmenter(model: Model, corpus: Batch) -> Model:
    """Returns the model with the corpus's new labels. Its segmenter, which does not learn, stays."""
    segmenters = [own for own in model.components if "words" in own.provides]
    others = [own for own in model.components if own not in segmenters]
    wider = extended(replace(model, components=others), corpus)
    components = [*segmenters, *wider.components]
    return replace(model, components=components, classifiers=model.classifiers | wider.classifiers)
