"""The parser as a task: its actions and templates, and trees from a scorer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.features.choice import choose, log_probabilities
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Decisions, Scorer
from dparse_nlp.features.templates import Templates
from dparse_nlp.features.words import Batch, hash_texts
from dparse_nlp.parser.beam import Beam
from dparse_nlp.parser.decoder import Choice, Step, decode, read_arcs
from dparse_nlp.parser.moves import LABEL_HASH, Actions
from dparse_nlp.parser.projectivity import Scheme, deprojectivize, plain
from dparse_nlp.parser.settings import BeamSettings, ParserSettings
from dparse_nlp.parser.templates import TEMPLATE_SETS, VOCABULARY
from dparse_nlp.parser.trainer import GoldTrees, beam_decisions, collect_actions, gold_slab, oracle_decisions


class ParserSpec(msgspec.Struct):
    """What a model file holds of a parser, besides its classifier."""

    arcs: list[tuple[int, str]]
    templates: list[str]
    projectivity: Scheme


class Trees(NamedTuple):
    """For each word of the batch."""

    heads: list[int]
    deprels: list[str]
    confidence: Array | None  # The probability of the action that built the arc, in greedy search.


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

    def parse(self, batch: Batch, scorer: Scorer, width: int = 1, beam_scorer: Scorer | None = None) -> Trees:
        """Give each sentence one tree, and write it into the batch.

        A beam adds up log-probabilities, and the scores of a classifier trained for it if there is one.
        """
        every = np.arange(len(batch.sentences))
        beam = Beam(len(every), width)

        def policy(step: Step) -> Choice:
            scores = scorer(step.samples)
            if width == 1:
                return Choice(step.live, *choose(scores, step.legal))
            scores = log_probabilities(scores, step.legal)
            if beam_scorer:
                scores += beam_scorer(step.samples)[:, : self.classes]
            return beam.advance(step, scores)

        states, confidence = decode(batch, every, self.actions, self.templates, policy, width)
        found, actions = read_arcs(states, beam.winners())
        heads, labels = found.tolist(), self._labels[actions].tolist()
        batch.heads[:], batch["deprel"] = found, self.actions.table[actions, LABEL_HASH].view(np.uint32)
        for after in np.unique(np.searchsorted(batch.starts, np.flatnonzero(self._marked[actions]), "right")):
            words = slice(batch.starts[after - 1], batch.starts[after])
            heads[words], labels[words] = deprojectivize(heads[words], labels[words], self.spec.projectivity)
            batch.heads[words], batch["deprel"][words] = heads[words], hash_texts(labels[words])
        return Trees(heads, labels, confidence if width == 1 else None)

    def _gold_slab(self, sentence: Sentence) -> Array | None:
        if NO_HEAD in sentence.heads:
            return None
        if id(sentence) not in self._gold:
            self._gold[id(sentence)] = sentence, gold_slab(sentence, self.actions, self.spec.projectivity)
        slab = self._gold[id(sentence)][1]
        return slab if slab.min() >= 0 else None

    def gold_trees(self, batch: Batch) -> GoldTrees:
        slabs = [self._gold_slab(sentence) for sentence in batch.sentences]
        usable = np.flatnonzero([slab is not None for slab in slabs])
        return GoldTrees(batch, usable, [slab for slab in slabs if slab is not None])

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        trees = self.gold_trees(batch)
        if not trees.slabs:
            nothing = self.templates.extract(batch, np.zeros((0, len(VOCABULARY.nodes)), np.int32))
            return Decisions.single(nothing, trees.chosen, self.classes)
        return oracle_decisions(trees, self.actions, self.templates, scorer, self.settings.exploration, rng)


class BeamTask:
    """The parser's actions and templates, under the loss of a beam search."""

    name, explores = "beam", True

    def __init__(self, parser: Parser, settings: BeamSettings) -> None:
        self.parser, self.settings = parser, settings
        self.classes, self.templates = parser.classes, parser.templates

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        trees = self.parser.gold_trees(batch)
        if scorer is None or not trees.slabs:
            return self.parser.decisions(batch, None, rng)
        return beam_decisions(trees, self.parser.actions, self.templates, scorer, self.settings, rng)
