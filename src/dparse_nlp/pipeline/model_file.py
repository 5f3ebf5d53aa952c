"""Saves and loads models. A file holds only numbers and JSON, so loading runs none of it."""

import os
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from dparse_nlp.adapters.registry import adapter_class
from dparse_nlp.corpora.files import StrPath
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.features.words import Batch
from dparse_nlp.maxent.classifier import Classifier
from dparse_nlp.parser.parser import BeamTask, Parser, ParserSpec
from dparse_nlp.pipeline.calibration import Calibration
from dparse_nlp.pipeline.config import Config
from dparse_nlp.pipeline.container import Tensors, prefixed, read_container, section, write_container
from dparse_nlp.pipeline.model import Model
from dparse_nlp.srl.labeler import Labeler, LabelerSpec
from dparse_nlp.tagging.tagger import Tagger, TaggerSpec

BUNDLED = Path(__file__).parents[1] / "models" / "english.dparse"


def pack(model: Model) -> tuple[dict[str, Any], Tensors]:
    parts = {"tagger": model.tagger, "parser": model.parser, "srl": model.labeler}
    metadata = {
        "config": model.config._replace(adapter=model.adapter.settings).as_dict(),
        "provenance": model.provenance,
        "calibration": msgspec.to_builtins(model.calibration),
        "adapted": sorted(model.adapted),
        **{name: msgspec.to_builtins(part.spec, str_keys=True) for name, part in parts.items() if part},
    }
    tensors = prefixed(model.adapter.tensors(), "adapter.")
    for name, classifier in model.classifiers.items():
        tensors |= prefixed(classifier.tensors(), f"{name}.")
    return metadata, tensors


def unpack(metadata: dict[str, Any], tensors: Tensors, device: str = "cpu") -> Model:
    core, settings = config = Config.from_dict(metadata["config"])
    model = Model(config, Tagger(msgspec.convert(metadata["tagger"], TaggerSpec), core.tagger))
    model.provenance, model.adapted = metadata["provenance"], frozenset(metadata["adapted"])
    model.calibration = msgspec.convert(metadata.get("calibration", {}), Calibration)
    if "parser" in metadata:
        model.parser = Parser(msgspec.convert(metadata["parser"], ParserSpec), core.parser)
    if "srl" in metadata:
        model.labeler = Labeler(msgspec.convert(metadata["srl"], LabelerSpec, str_keys=True), core.srl)
    beam = (
        [BeamTask(model.parser, core.beam)] if model.parser and section(tensors, f"{BeamTask.name}.") else []
    )
    for task in (*model.tasks, *beam):
        stored, anchors = section(tensors, f"{task.name}."), task.templates.vocabulary.anchors
        model.classifiers[task.name] = Classifier.load(stored, task.classes, anchors)
    model.adapter = adapter_class(core.adapter)(settings, device)
    model.adapter.load(section(tensors, "adapter."))
    return model


def _score_one_decision_of_each(model: Model) -> None:
    batch = Batch.of([Sentence.from_forms(["word"])])
    states: Any = model.adapter.encode(batch.forms)
    for task in (task for task in model.tasks if task.name in model.adapted):
        vocabulary = task.templates.vocabulary
        nodes, facts = (np.zeros((1, len(names)), np.int32) for names in (vocabulary.nodes, vocabulary.facts))
        scorer = model.classifiers[task.name].scorer(task.name, model.adapter, states)
        scorer(task.templates.extract(batch, nodes, facts))


def save(model: Model, path: StrPath) -> None:
    write_container(path, *pack(model))


def load(path: StrPath | None = None, *, try_out: bool = True) -> Model:
    """To `try_out` an adapter shows that it fits its classifiers, but needs any encoder that it names."""
    path = BUNDLED if path is None else path
    metadata, tensors = read_container(path)
    try:
        if "sentiment" in metadata:
            raise DparseError("this is a sentiment model, not a parser model; give it to `dparse sentiment`")
        if "parser" not in metadata or "corpus.table" in tensors:
            raise DparseError("this is a stage of training, and no model; finish it with --resume")
        model = unpack(metadata, tensors)
        if try_out and model.adapted:
            _score_one_decision_of_each(model)
        return model
    except DparseError as error:
        raise DparseError(f"{os.fspath(path)}: {error}") from None
    except (ValueError, LookupError, TypeError, OverflowError, msgspec.ValidationError) as error:
        raise DparseError(
            f"{os.fspath(path)}: the model's parts do not fit ({error!r}); train it again"
        ) from None
