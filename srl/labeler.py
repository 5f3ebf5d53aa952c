"""The semantic pipeline: predicates, then senses, then roles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import msgspec
import numpy as np

from dparse_nlp.corpora.sentence import Argument, Frame
from dparse_nlp.features.samples import Scorer, Task
from dparse_nlp.features.words import Batch
from dparse_nlp.pipeline.calibration import UNCALIBRATED, Calibration
from dparse_nlp.srl.examples import SrlSettings, is_annotated
from dparse_nlp.srl.predicates import Predicates
from dparse_nlp.srl.roles import Cell, Roles, collect_cells
from dparse_nlp.srl.senses import Inventory, Senses
from dparse_nlp.srl.syntax import analyse
from dparse_nlp.srl.templates import TEMPLATE_SETS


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


class Labeler:
    def __init__(self, spec: LabelerSpec, settings: SrlSettings) -> None:
        self.spec = spec
        self.predicates = Predicates(spec.templates["predicates"], settings)
        self.senses = Senses(spec.inventory, spec.templates["senses"], settings)
        self.roles = [
            Roles(verbal, spec.cells, spec.templates["roles"], settings) for verbal in (True, False)
        ]
        self.tasks: list[Task] = [self.predicates, self.senses, *self.roles]

    @classmethod
    def for_corpus(cls, corpus: Batch, settings: SrlSettings) -> Labeler | None:
        """None if the corpus, which must be tagged, has no predicates."""
        frames = [frame for s in corpus.sentences if is_annotated(s) for frame in s.frames or ()]
        if not frames:
            return None
        return cls(
            LabelerSpec(Inventory.learn(corpus), collect_cells(frames), templates_of(settings)), settings
        )

    def label(
        self,
        batch: Batch,
        lemmas: Sequence[str],
        given: Sequence[Sequence[int] | None],
        scorers: Callable[[str], Scorer],
        calibrate: Calibration = UNCALIBRATED,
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
