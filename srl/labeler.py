"""The semantic pipeline: predicates, then senses, then roles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Self

import msgspec
import numpy as np

from dparse_nlp.components.annotation import Annotation, Calibrate, uncalibrated
from dparse_nlp.components.component import Component, Figure, Lesson, Outcomes, Setup, Trial
from dparse_nlp.corpora.sentence import Argument, Frame, Sentence
from dparse_nlp.features.samples import Scorer
from dparse_nlp.features.templates import Templates
from dparse_nlp.features.words import Batch
from dparse_nlp.srl.examples import SrlSettings, is_annotated
from dparse_nlp.srl.predicates import Predicates
from dparse_nlp.srl.roles import Cell, Roles, collect_cells
from dparse_nlp.srl.senses import Inventory, Senses
from dparse_nlp.srl.syntax import analyse
from dparse_nlp.srl.templates import PAIR_VOCABULARY, TEMPLATE_SETS, WORD_VOCABULARY


class LabelerSpec(msgspec.Struct):
    """What a model file holds of the semantic tasks, besides their classifiers."""

    inventory: Inventory
    cells: list[Cell]
    templates: dict[str, list[str]]


def templates_of(settings: SrlSettings) -> dict[str, list[str]]:
    choices = {
        "predicates": settings.predicate_templates,
        "senses": settings.sense_templates,
        "roles": settings.role_templates,
    }
    return {name: TEMPLATE_SETS[c][name] if isinstance(c, str) else c for name, c in choices.items()}


def _annotated_frames(sentences: Sequence[Sentence]) -> list[Frame]:
    return [frame for sentence in sentences if is_annotated(sentence) for frame in sentence.frames or ()]


def _given_predicates(sentence: Sentence, mode: str) -> list[int] | None:
    if mode == "predict" or (mode == "auto" and sentence.frames is None):
        return None
    return [frame.predicate for frame in sentence.frames or ()]


class Labeler(Component):
    name = "srl"
    requires = frozenset({"tags", "trees"})
    provides = frozenset({"frames"})
    learns_from = ("frames",)
    task_names = ("predicates", "senses", "verb_roles", "other_roles", "spans")
    Settings = SrlSettings
    Spec = LabelerSpec

    spec: LabelerSpec
    settings: SrlSettings

    def __init__(self, spec: LabelerSpec, settings: SrlSettings) -> None:
        self.spec = spec
        self.settings = settings
        self.predicates = Predicates(spec.templates["predicates"], settings)
        self.senses = Senses(spec.inventory, spec.templates["senses"], settings)
        self.roles = [
            Roles(verbal, spec.cells, spec.templates["roles"], settings) for verbal in (True, False)
        ]

    @classmethod
    def is_wanted(cls, sentences: Sequence[Sentence], setup: Setup) -> bool:
        return not setup.no_srl and bool(_annotated_frames(sentences))

    @classmethod
    def templates_for(cls, settings: SrlSettings) -> list[Templates]:
        return [
            Templates(texts, PAIR_VOCABULARY if name == "roles" else WORD_VOCABULARY)
            for name, texts in templates_of(settings).items()
        ]

    @classmethod
    def for_corpus(cls, corpus: Batch, setup: Setup) -> Self:
        cells = collect_cells(_annotated_frames(corpus.sentences))
        return cls(LabelerSpec(Inventory.learn(corpus), cells, templates_of(setup.settings)), setup.settings)

    @property
    def lessons(self) -> list[Lesson]:
        return [
            Lesson("roles", [self.senses, *self.roles], self._role_figures),
            Lesson("predicates", [self.predicates], self._predicate_figures),
        ]

    def _role_figures(self, trial: Trial) -> list[Figure]:
        if not _annotated_frames(trial.gold):
            return []
        return trial.figures({"sem_f1": "Sem F1"}, predicates="given")

    def _predicate_figures(self, trial: Trial) -> list[Figure]:
        if not _annotated_frames(trial.gold):
            return []
        return trial.figures({"predicate_f1": "predicate F1"}, predicates="predict")

    def figures(self, trial: Trial) -> list[Figure]:
        if not _annotated_frames(trial.gold):
            return []
        return trial.figures({"sem_f1": "Sem F1", "macro_f1": "Macro F1"})

    def outcomes(self, trial: Trial) -> Outcomes:
        """A sense is right if its whole roleset is."""
        found: Outcomes = {"senses": [], "roles": []}
        for gold, parsed in zip(trial.gold, trial.parsed(), strict=True):
            gold_frames = {frame.predicate: frame for frame in gold.frames or ()}
            for frame in parsed.frames or ():
                if frame.confidence is not None and (right := gold_frames.get(frame.predicate)):
                    found["senses"].append((frame.confidence, frame.sense == right.sense))
                    for confidence, argument in zip(frame.role_confidence, frame.arguments, strict=True):
                        found["roles"].append((confidence, argument in right.arguments))
        return found

    def labels(self) -> dict[str, set[str]]:
        return {"roles": {role for cell in self.spec.cells for role in cell}}

    @classmethod
    def labels_in(cls, sentences: Sequence[Sentence]) -> dict[str, list[str]]:
        frames = _annotated_frames(sentences)
        return {"roles": [argument.role for frame in frames for argument in frame.arguments]}

    def annotate(self, annotation: Annotation) -> None:
        if not annotation.options.srl:
            return
        batch = annotation.batch
        given = [_given_predicates(sentence, annotation.options.predicates) for sentence in batch.sentences]
        lemmas = annotation.notes["lemmas"]
        frames = self.label(batch, lemmas, given, annotation.scorer, annotation.calibrate)
        annotation.by_sentence["frames"] = frames
        annotation.predicted.add("frames")

    def label(
        self,
        batch: Batch,
        lemmas: Sequence[str],
        given: Sequence[Sequence[int] | None],
        scorers: Callable[[str], Scorer],
        calibrate: Calibrate = uncalibrated,
    ) -> list[list[Frame]]:
        """Frames for a parsed batch. `given` has each sentence's predicate IDs, or None to find them."""
        links, starts = analyse(batch), batch.starts.tolist()
        marked = [
            start + word - 1
            for (start, end), ids in zip(pairwise(starts), given, strict=True)
            for word in ids or ()
            if 0 < word <= end - start
        ]
        predicates = np.unique(np.array(marked, np.int64))
        unmarked = batch.words_of(np.flatnonzero([ids is None for ids in given]))
        if len(unmarked):
            found = self.predicates.find(batch, links, unmarked, scorers(self.predicates.name))
            predicates = np.union1d(predicates, found)
        senses, probability = self.senses.label(batch, links, predicates, lemmas, scorers(self.senses.name))
        columns = (batch["position"][predicates] + 1).tolist(), senses, calibrate("senses", probability)
        frames = [
            Frame(word, sense, [], confidence, []) for word, sense, confidence in zip(*columns, strict=True)
        ]
        frame_at = dict(zip(predicates.tolist(), frames, strict=True))
        for task in self.roles:
            for owners, heads, cells, probability in task.label(batch, links, predicates, scorers(task.name)):
                for owner, head, cell, sure in zip(
                    owners, heads, cells, calibrate("roles", probability), strict=True
                ):
                    for role in cell:
                        frame_at[owner].arguments.append(Argument(head, role))
                        frame_at[owner].role_confidence.append(sure)
        firsts = np.searchsorted(predicates, starts).tolist()
        return [frames[first:end] for first, end in pairwise(firsts)]
