"""A whole training run: checks, the training pipeline, pseudo-labels and calibration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from dparse_nlp.adapters.devices import choose_device
from dparse_nlp.adapters.protocol import Adapter, Run
from dparse_nlp.adapters.registry import adapter_class
from dparse_nlp.corpora.io.bracket_reader import require_words
from dparse_nlp.corpora.layers import TREES
from dparse_nlp.corpora.propbank import with_roles_respelled
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.stale_ids import warn_of_stale_ids
from dparse_nlp.errors import DparseError
from dparse_nlp.pipeline.calibration import Calibration
from dparse_nlp.pipeline.config import Config
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.registry import COMPONENTS
from dparse_nlp.training import pseudo_labels
from dparse_nlp.training.data import Data
from dparse_nlp.training.distill.checks import NEEDS_TEACHER, is_distilled
from dparse_nlp.training.evaluator import ModelEvaluator
from dparse_nlp.training.pipeline import TrainingPipeline, wanted_components
from dparse_nlp.training.stages import NO_STAGES, Stages


class Trained(NamedTuple):
    """The result of a training run."""

    model: Model
    # The raw model, from the treebank alone. None if `model` is that.
    baseline: Model | None
    # The model's parses and scores on the dev set, if there is one.
    evaluator: ModelEvaluator | None


def train(
    config: Config,
    data: Data,
    run: Run,
    stages: Stages = NO_STAGES,
    *,
    teacher: Model | None = None,
    device: str = "auto",
) -> Trained:
    """Trains a model. With a teacher or self-training, the pipeline runs again with the labelled text."""
    core = config.core
    check(config, data, taught=teacher is not None)
    if teacher:
        pseudo_labels.check_teacher(teacher, data.train, config, labels_text=data.has_text)
    warn_of_stale_ids([*data.train, *data.dev])
    run = replace(run, seed=core.seed)
    if teacher and is_distilled(config):
        # The student has the teacher's labels, and so its spelling of roles.
        spelled = partial(pseudo_labels.spelled_for, teacher)
        data = replace(data, train=spelled(data.train), dev=spelled(data.dev))
    gold_dev = data.dev
    without_trees = sum(map(pseudo_labels.lacks_tree, data.train))
    if teacher and without_trees:
        run.log(f"the teacher gives trees to {without_trees:,} sentences that have none")
        data = replace(data, train=pseudo_labels.with_trees(teacher, data.train, run))
    if teacher and any(map(pseudo_labels.lacks_tree, data.dev)):
        run.log("the dev file has no trees, so the log's scores of syntax are agreement with the teacher")
        data = replace(data, dev=pseudo_labels.with_trees(teacher, data.dev, run))
    device = "cpu" if core.adapter == "raw" else choose_device(device)
    if teacher and is_distilled(config):
        from dparse_nlp.training.distill.distiller import distill

        model = distill(config, data, teacher, run, stages, device)
        return Trained(model, None, calibrate(model, gold_dev) if data.dev else None)

    pipeline = TrainingPipeline(config, data, [], run, stages, device)
    baseline = pipeline.train_raw()
    model = baseline
    data = data.split_by(baseline)
    pipeline.data = data

    def pipeline_with_labels(labeler: Model, share: float) -> TrainingPipeline:
        layers = pseudo_labels.LayerSet.of_treebank(data.train, core.teaching.roles)
        labelled = pseudo_labels.label(labeler, data.unlabeled, layers, run, share=share, stages=stages)
        if without_trees:
            short = pseudo_labels.has_short_roles(baseline)
            labelled = [with_roles_respelled(sentence, short=short) for sentence in labelled]
        run.log(f"adding {len(labelled):,} model-labelled sentences")
        used = replace(data, train=[]) if labelled and not core.teaching.treebank else data
        return TrainingPipeline(config, used, labelled, run, stages, device)

    if teacher and data.unlabeled:
        pipeline = pipeline_with_labels(teacher, core.teaching.teacher_share)
        model = pipeline.train_raw()
    # NumPy's BLAS threads would spin while PyTorch's work, and the other way round.
    with threadpool_limits(1, "blas"):
        model = pipeline.adapt(model)
        if core.teaching.self_train:
            pipeline = pipeline_with_labels(model, core.teaching.self_share)
            model = pipeline.adapt(pipeline.train_raw())
    is_baseline = model is baseline
    if not (model.providing("frames") or core.no_srl):
        run.log("the treebank has no predicates, so the model is a parser alone")
    model = replace(model, config=config, provenance={"data": data.files})
    if teacher:
        model.provenance["teacher"] = teacher.provenance
    evaluator = calibrate(model, gold_dev) if data.dev else None
    return Trained(model, None if is_baseline else baseline, evaluator)


def calibrate(model: Model, dev: Sequence[Sentence]) -> ModelEvaluator:
    """Fits the model's confidences to the dev set, and records its scores there."""
    evaluator = ModelEvaluator(replace(model, calibration=Calibration()), dev)
    model.calibration = evaluator.calibration()
    model.provenance["dev_scores"] = {metric.key: round(metric.value, 2) for metric in evaluator.summary()}
    return evaluator


def check(config: Config, data: Data, *, taught: bool) -> None:
    """Refuses now the settings that would otherwise fail only in a late stage."""
    core = config.core
    if is_distilled(config) and not taught:
        raise DparseError(NEEDS_TEACHER)
    require_words([*data.train, *data.dev])
    has_trees = any(map(TREES.is_in, data.train))
    if not (taught or has_trees):
        raise DparseError(
            f"{data.train[0].place}: the training data has no dependency trees; take them from a model "
            "with --teacher en-large, or teach a ready model these roles with `dparse adapt --corrected`"
        )
    has_labelled_text = (taught and data.has_text) or core.teaching.self_train
    needs_text = {
        f"--adapter {core.adapter}": adapter_class(core.adapter).needs_unlabeled,
        "--self-train": core.teaching.self_train,
        "--teacher": taught and not any(map(pseudo_labels.lacks_tree, data.train)),
    }
    for flag, needed in needs_text.items():
        if needed and not data.has_text:
            raise DparseError(f"{flag} learns from text of the target domain; name it with --unlabeled FILE")
    if taught and core.teaching.self_train:
        raise DparseError("--self-train and --teacher both label the same text; choose one")
    if not core.teaching.treebank and (core.adapter != "raw" or not has_labelled_text):
        raise DparseError("teaching.treebank=false needs --adapter raw, and --teacher or --self-train")
    if core.adapter == "daume" and not has_labelled_text:
        raise DparseError("--adapter daume needs labeled text of the target domain; add --teacher MODEL")
    if has_trees:
        wanted_components(config, data.train)
    for kind in COMPONENTS:
        kind.templates_for(config.section(kind.name))
    name = core.adapter
    adapter = adapter_class(name)(config.adapter)
    if adapter.settings.dense_only and type(adapter).encode is Adapter.encode:
        raise DparseError(f"{name}.dense_only needs an adapter that gives words states; leave it out")
    tasks = [task for kind in COMPONENTS for task in kind.task_names or [kind.name]]
    for task in adapter.named_tasks():
        if task not in tasks:
            raise DparseError(f"{name}.tasks: there is no task {task!r}; choose from {', '.join(tasks)}")
    adapter.check()
