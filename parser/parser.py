"""The parser as a task: its actions and templates, and trees from a scorer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.features.choice import choose
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Decisions, Scorer
from dparse_nlp.features.settings import Count, Folds, Learning, Probability
from dparse_nlp.features.templates import Templates
from dparse_nlp.features.words import Batch
from dparse_nlp.parser.decoder import decode
from dparse_nlp.parser.moves import Actions
from dparse_nlp.parser.projectivity import Scheme, deprojectivize, plain
from dparse_nlp.parser.templates import TEMPLATE_SETS, VOCABULARY
from dparse_nlp.parser.trainer import collect_actions, gold_slab, oracle_decisions


class ParserSettings(Learning, frozen=True):
    epochs: Count = 8
    min_count: Count = 5
    templates: Literal["default", "zhao-kit", "zhang-nivre"] | list[str] = "default"
    oracle: Literal["static", "dynamic"] = "dynamic"
    exploration: Probability = 0.9
    projectivity: Scheme = "head"
    min_lifts: Count = 10
    folds: Folds = 4


class ParserSpec(msgspec.Struct):
    """What a model file holds of a parser, besides its classifier."""

    arcs: list[tuple[int, str]]
    templates: list[str]
    projectivity: Scheme


class Trees(NamedTuple):
    """For each word of the batch."""

    heads: list[int]
    deprels: list[str]
    confidence: Array


class Parser:
    name = "parser"

    def __init__(self, spec: ParserSpec, settings: ParserSettings) -> None:
        self.spec, self.settings = spec, settings
        self.actions, self.templates = Actions(spec.arcs), Templates(spec.templates, VOCABULARY)
        self.classes, self.explores = len(self.actions), settings.oracle == "dynamic"
        self._labels = np.array(self.actions.labels, object)
        self._marked = np.array([label != plain(label) for label in self.actions.labels])
        # Holding the sentence keeps its id from being reused.
        self._gold: dict[int, tuple[Sentence, Array]] = {}

    @classmethod
    def for_treebank(cls, sentences: Sequence[Sentence], settings: ParserSettings) -> Parser:
        if all(NO_HEAD in sentence.heads for sentence in sentences):
            raise DparseError(f"{sentences[0].place}: no sentence has a whole tree; fill in HEAD to train")
        arcs = collect_actions(sentences, settings.projectivity, settings.min_lifts).arcs
        chosen = settings.templates
        templates = TEMPLATE_SETS[chosen] if isinstance(chosen, str) else chosen
        return cls(ParserSpec(arcs, templates, settings.projectivity), settings)

    def parse(self, batch: Batch, scorer: Scorer) -> Trees:
        """Give each sentence one tree, and write it into the batch."""
        every = np.arange(len(batch.sentences))
        found = decode(
            batch, every, self.actions, self.templates, lambda s: choose(scorer(s.samples), s.legal)
        )
        heads, labels = found.heads.tolist(), self._labels[found.actions].tolist()
        for after in np.unique(
            np.searchsorted(batch.starts, np.flatnonzero(self._marked[found.actions]), "right")
        ):
            words = slice(batch.starts[after - 1], batch.starts[after])
            heads[words], labels[words] = deprojectivize(heads[words], labels[words], self.spec.projectivity)
        batch.set_trees(heads, labels)
        return Trees(heads, labels, found.confidence)

    def _gold_slab(self, sentence: Sentence) -> Array | None:
        if NO_HEAD in sentence.heads:
            return None
        if id(sentence) not in self._gold:
            self._gold[id(sentence)] = sentence, gold_slab(sentence, self.actions, self.spec.projectivity)
        slab = self._gold[id(sentence)][1]
        return slab if slab.min() >= 0 else None

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        slabs = [self._gold_slab(sentence) for sentence in batch.sentences]
        usable = np.flatnonzero([slab is not None for slab in slabs])
        if not len(usable):
            nothing = self.templates.extract(batch, np.zeros((0, len(VOCABULARY.nodes)), np.int32))
            return Decisions.single(nothing, usable, self.classes)
        gold = np.concatenate([slab for slab in slabs if slab is not None])
        exploration = self.settings.exploration
        return oracle_decisions(batch, usable, gold, self.actions, self.templates, scorer, exploration, rng)
