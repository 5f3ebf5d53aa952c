"""A whole training run: checks, the pipeline once or twice over, and calibration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.adapters.registry import adapter_class
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.evaluation.scoring import score
from dparse_nlp.features.templates import Templates
from dparse_nlp.parser.parser import Parser
from dparse_nlp.pipeline.calibration import Calibration
from dparse_nlp.pipeline.config import Config
from dparse_nlp.pipeline.model import Model
from dparse_nlp.srl.labeler import templates_of
from dparse_nlp.srl.templates import PAIR_VOCABULARY, WORD_VOCABULARY
from dparse_nlp.training import teaching
from dparse_nlp.training.data import Data, checksum
from dparse_nlp.training.pipeline import Pipeline
from dparse_nlp.training.stages import NO_STAGES, Stages, fingerprint


class Trained(NamedTuple):
    model: Model
    # The raw model, from the treebank alone. None if `model` is that.
    baseline: Model | None


def train(
    config: Config,
    data: Data,
    run: Run,
    stages: Stages = NO_STAGES,
    *,
    teacher: Model | None = None,
    device: str = "auto",
) -> Trained:
    core = config.core
    check(config, data, taught=teacher is not None)
    if teacher:
        teaching.require_same_scheme(teacher, data.train)
    run, device = replace(run, seed=core.seed), "cpu" if core.adapter == "raw" else choose_device(device)
    if core.no_srl:
        data = replace(data, train=[replace(sentence, frames=None) for sentence in data.train])

    def pipeline(labelled: Sequence[Sentence]) -> Pipeline:
        if labelled:
            run.log(f"adding {len(labelled):,} model-labelled sentences")
        used = replace(data, train=[]) if labelled and not core.teaching.treebank else data
        return Pipeline(config, used, teaching.in_layers_of(data.train, labelled), run, stages, device)

    def labelled_by(labeler: Model, identity: object, share: float) -> list[Sentence]:
        key = fingerprint(identity, checksum(data.unlabeled), share)
        return stages.sentences("labels", key, partial(teaching.label, labeler, data.unlabeled, share, run))

    current = pipeline([])
    baseline = model = current.train_raw()
    if teacher:
        identity = teacher.config.as_dict(), teacher.provenance
        current = pipeline(labelled_by(teacher, identity, core.teaching.teacher_share))
        model = current.train_raw()
    # NumPy's BLAS threads would spin while PyTorch's work, and the other way round.
    with threadpool_limits(1, "blas"):
        model = current.adapt(model)
        if core.teaching.self_train:
            current = pipeline(labelled_by(model, current.key, core.teaching.self_share))
            model = current.adapt(current.train_raw())
    changed = model is not baseline
    model = replace(current.train_beam(model), config=config, provenance={"data": data.files})
    if teacher:
        model.provenance["teacher"] = teacher.provenance
    if data.dev:
        parsed = list(model.pipe(data.dev, current.options))
        model.calibration = Calibration.fit(data.dev, parsed)
        scores = score(data.dev, parsed)
        keys = ("las", "sem_f1", "macro_f1") if model.labeler and scores.has_semantics else ("las",)
        model.provenance["dev_scores"] = {key: round(getattr(scores, key), 2) for key in keys}
    return Trained(model, baseline if changed else None)


def check(config: Config, data: Data, *, taught: bool) -> None:
    """Find now the mistakes that would otherwise show only in a late stage."""
    core = config.core
    needs = {
        f"--adapter {core.adapter}": adapter_class(core.adapter).needs_unlabeled,
        "--self-train": core.teaching.self_train,
        "--teacher": taught,
    }
    for flag, needed in needs.items():
        if needed and not data.unlabeled:
            raise DparseError(f"{flag} learns from text of the target domain; name it with --unlabeled FILE")
    if taught and core.teaching.self_train:
        raise DparseError("--self-train and --teacher both label the same text; choose one")
    if not core.teaching.treebank and (core.adapter != "raw" or not (taught or core.teaching.self_train)):
        raise DparseError("teaching.treebank=false needs --adapter raw, and --teacher or --self-train")
    if core.adapter == "daume" and not (taught or core.teaching.self_train):
        raise DparseError("--adapter daume needs labeled text of the target domain; add --teacher MODEL")
    if core.beam.width > 1 and core.adapter != "raw":
        raise DparseError("beam.width trains a classifier on the raw features; use it with --adapter raw")
    Parser.for_treebank(data.train, core.parser)
    for name, texts in templates_of(core.srl).items():
        Templates(texts, PAIR_VOCABULARY if name == "roles" else WORD_VOCABULARY)
    adapter_class(core.adapter)(config.adapter).check()


def choose_device(wanted: str) -> str:
    import torch

    if wanted == "cuda" and not torch.cuda.is_available():
        raise DparseError(
            "--device cuda: PyTorch finds no CUDA device; install its CUDA build, or use --device cpu"
        )
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"
