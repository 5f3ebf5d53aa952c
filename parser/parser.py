"""The parser as a task: its actions and templates, and trees from a scorer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from dparse_nlp.components.annotation import Annotation
from dparse_nlp.components.component import Component, Figure, Lesson, Outcomes, Setup, Trial
from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, Sentence
from dparse_nlp.corpora.validation import require_tree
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


class Parser(Component):
    name = "parser"
    requires = frozenset({"tags"})
    provides = frozenset({"trees"})
    learns_from = ("heads", "deprels")
    Settings = ParserSettings
    Spec = ParserSpec

    spec: ParserSpec
    settings: ParserSettings

    def __init__(self, spec: ParserSpec, settings: ParserSettings) -> None:
        self.spec, self.settings = spec, settings
        self.actions, self.templates = Actions(spec.arcs), Templates(spec.templates, VOCABULARY)
        self.classes, self.explores = len(self.actions), settings.oracle == "dynamic"
        self._labels = np.array(self.actions.labels, object)
        self._marked = np.array([label != plain(label) for label in self.actions.labels])
        # Holding the sentence keeps its id from being reused.
        self._gold: dict[int, tuple[Sentence, Array]] = {}

    @classmethod
    def is_wanted(cls, sentences: Sequence[Sentence], setup: Setup) -> bool:
        if all(NO_HEAD in sentence.heads for sentence in sentences):
            raise DparseError(f"{sentences[0].place}: no sentence has a whole tree; fill in HEAD to train")
        return True

    @classmethod
    def templates_for(cls, settings: ParserSettings) -> list[Templates]:
        chosen = settings.templates
        return [Templates(TEMPLATE_SETS[chosen] if isinstance(chosen, str) else chosen, VOCABULARY)]

    @classmethod
    def for_corpus(cls, corpus: Batch, setup: Setup) -> Self:
        return cls.for_treebank(corpus.sentences, setup.settings)

    @classmethod
    def for_treebank(cls, sentences: Sequence[Sentence], settings: ParserSettings) -> Self:
        cls.is_wanted(sentences, Setup(settings))
        arcs = collect_actions(sentences, settings.projectivity, settings.min_lifts).arcs
        (templates,) = cls.templates_for(settings)
        return cls(ParserSpec(arcs, templates.texts, settings.projectivity), settings)

    @property
    def lessons(self) -> list[Lesson]:
        return [Lesson(self.name, [self], self.figures)]

    @property
    def folds(self) -> int:
        return self.settings.folds

    def figures(self, trial: Trial) -> list[Figure]:
        return trial.figures({"las": "LAS"})

    def outcomes(self, trial: Trial) -> Outcomes:
        arcs = []
        for gold, parsed in zip(trial.gold, trial.parsed(), strict=True):
            for word, confidence in enumerate(parsed.confidence or ()):
                if gold.heads[word] != NO_HEAD:
                    is_right = (
                        parsed.heads[word] == gold.heads[word] and parsed.deprels[word] == gold.deprels[word]
                    )
                    arcs.append((confidence, is_right))
        return {"arcs": arcs}

    def labels(self) -> dict[str, set[str]]:
        return {"relations": {plain(label) for _, label in self.spec.arcs} - {EMPTY}}

    @classmethod
    def labels_in(cls, sentences: Sequence[Sentence]) -> dict[str, list[str]]:
        return {
            "relations": [label for sentence in sentences for label in sentence.deprels if label != EMPTY]
        }

    def annotate(self, annotation: Annotation) -> None:
        if "trees" in annotation.options.keep:
            _keep_trees(annotation)
            return
        width = annotation.options.beam
        has_beam = width > 1 and annotation.can_score(BeamSearch.name)
        beam_scorer = annotation.scorer(BeamSearch.name) if has_beam else None
        trees = self.parse(annotation.batch, annotation.scorer(self.name), width, beam_scorer)
        annotation.by_word |= {"heads": trees.heads, "deprels": trees.deprels}
        if trees.confidence is not None:
            annotation.by_word["confidence"] = annotation.calibrate("arcs", trees.confidence)
        annotation.predicted.add("trees")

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


def _keep_trees(annotation: Annotation) -> None:
    supplied = annotation.supplied
    for sentence in supplied:
        if NO_HEAD in sentence.heads:
            raise DparseError(
                f"{sentence.place}: there is no whole tree to keep (CoNLL-2009 has it in PHEAD); "
                "fill it in, or leave out --keep trees"
            )
        require_tree(sentence)
    heads = [head for sentence in supplied for head in sentence.heads]
    deprels = [deprel for sentence in supplied for deprel in sentence.deprels]
    annotation.batch.set_trees(heads, deprels)
    annotation.by_word |= {"heads": heads, "deprels": deprels}
    # In CoNLL-2009 the kept trees, from the P-columns, are the answer and so replace the gold ones.
    if any(kept is not sentence for kept, sentence in zip(supplied, annotation.batch.sentences, strict=True)):
        annotation.predicted.add("trees")


class BeamSearch(Component):
    """A second classifier for the parser, over its actions and templates, under the loss of a beam search."""

    name = "beam"
    requires = frozenset({"trees"})
    Settings = BeamSettings
    explores = True

    settings: BeamSettings

    def __init__(self, setup: Setup) -> None:
        parser = setup.earlier[Parser.name]
        assert isinstance(parser, Parser)
        self.parser = parser
        self.settings = setup.settings
        self.classes = parser.classes
        self.templates = parser.templates

    @classmethod
    def is_wanted(cls, sentences: Sequence[Sentence], setup: Setup) -> bool:
        wanted: bool = setup.settings.width > 1
        if wanted and setup.adapter != "raw":
            raise DparseError("beam.width trains a classifier on the raw features; use it with --adapter raw")
        return wanted

    @classmethod
    def templates_for(cls, settings: BeamSettings) -> list[Templates]:
        return []

    @classmethod
    def for_corpus(cls, corpus: Batch, setup: Setup) -> Self:
        return cls(setup)

    def save(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {}, {}

    @classmethod
    def load(cls, stored: dict[str, Any], tensors: dict[str, Array], setup: Setup) -> Self:
        return cls(setup)

    @property
    def lessons(self) -> list[Lesson]:
        return [Lesson(self.name, [self], self._las, adaptable=False)]

    def _las(self, trial: Trial) -> list[Figure]:
        return trial.figures({"las": "LAS"}, beam=self.settings.width)

    def annotate(self, annotation: Annotation) -> None:
        """Nothing is left to do: the parser has used this classifier if a beam was asked for."""

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        trees = self.parser.gold_trees(batch)
        if scorer is None or not trees.slabs:
            return self.parser.decisions(batch, None, rng)
        return beam_decisions(trees, self.parser.actions, self.templates, scorer, self.settings, rng)
