"""Which words are predicates."""

import numpy as np

from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Decisions, Scorer
from dparse_nlp.features.templates import Templates
from dparse_nlp.features.words import Batch
from dparse_nlp.srl.examples import SrlSettings, examples, is_annotated
from dparse_nlp.srl.templates import WORD_VOCABULARY, word_samples


class Predicates:
    name, classes, explores = "predicates", 2, False

    def __init__(self, templates: list[str], settings: SrlSettings) -> None:
        self.templates, self.settings = Templates(templates, WORD_VOCABULARY), settings

    def find(self, batch: Batch, links: Array, words: Array, scorer: Scorer) -> Array:
        """Those of `words` that are predicates."""
        scores = scorer(word_samples(self.templates, batch, links, words))
        found: Array = words[scores[:, 1] > scores[:, 0]]
        return found

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        batch, links, predicates, _ = examples(batch, self.settings.gold_trees, rng)
        words = batch.words_of(np.flatnonzero(list(map(is_annotated, batch.sentences))))
        samples = word_samples(self.templates, batch, links, words)
        return Decisions.single(samples, np.isin(words, predicates), self.classes)
