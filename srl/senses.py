"""A predicate's whole roleset, chosen among those that training saw with its lemma."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np

from dparse_nlp.corpora.sentence import EMPTY
from dparse_nlp.features.choice import choose
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Decisions, Scorer
from dparse_nlp.features.templates import Templates
from dparse_nlp.features.words import Batch, hash_text, hash_texts
from dparse_nlp.srl.examples import SrlSettings, examples
from dparse_nlp.srl.templates import WORD_VOCABULARY, word_samples

# A guess, which calibration corrects.
_UNSEEN_PROBABILITY = 0.5


class Inventory(msgspec.Struct):
    """Thousands of rolesets share a few classes, since a lemma needs only to tell its own apart."""

    # The hash of a lemma, and the roleset that each class means for it.
    rolesets: dict[int, dict[int, str]]
    # What follows the lemma in the roleset of a predicate that was never seen.
    default_ending: str

    @classmethod
    def learn(cls, corpus: Batch) -> Inventory:
        """Each roleset is filed under the lemma that the tagger gave, and under the gold one."""
        _, _, predicates, frames = examples(corpus, 0, np.random.default_rng(0))
        senses = [frame.sense for frame in frames]
        gold = [lemma for sentence in corpus.sentences for lemma in sentence.lemmas]
        counts = Counter(zip(corpus["lemma"][predicates].tolist(), senses, strict=True))
        lemmatized = [
            (gold[p], sense) for p, sense in zip(predicates, senses, strict=True) if gold[p] != EMPTY
        ]
        counts.update((hash_text(lemma), sense) for lemma, sense in lemmatized)
        rolesets: dict[int, dict[int, str]] = {}
        classes: dict[tuple[str, int], int] = {}
        for (lemma, roleset), _ in counts.most_common():
            own = rolesets.setdefault(lemma, {})
            # A class is a sense number, so that what marks a light verb or an auxiliary is shared.
            ending = _ending(roleset)
            namesakes = sum(_ending(other) == ending for other in own.values())
            own[classes.setdefault((ending, namesakes), len(classes))] = roleset
        endings = Counter(_ending(roleset) for roleset in dict.fromkeys(senses))
        return cls(rolesets, endings.most_common(1)[0][0])


def _ending(roleset: str) -> str:
    stem, dot, number = roleset.rpartition(".")
    return dot + number if stem else ""


class Senses:
    name, explores = "senses", False

    def __init__(self, inventory: Inventory, templates: list[str], settings: SrlSettings) -> None:
        self.inventory, self.settings = inventory, settings
        self.templates = Templates(templates, WORD_VOCABULARY)
        self.classes = 1 + max(max(own) for own in inventory.rolesets.values())
        self._lemmas = FeatureIndex(np.array(list(inventory.rolesets)))
        # [lemmas + 1, classes]. The last row, for unseen lemmas, is empty.
        self._rolesets = np.full((len(inventory.rolesets) + 1, self.classes), "", object)
        for row, own in zip(self._rolesets, inventory.rolesets.values(), strict=False):
            row[list(own)] = list(own.values())
        self._legal = self._rolesets != ""

    def label(
        self, batch: Batch, links: Array, predicates: Array, lemmas: Sequence[str], scorer: Scorer
    ) -> tuple[list[str], Array]:
        """Each predicate's roleset, which is also written into the batch, and its probability."""
        rows = self._lemmas.lookup(batch["lemma"][predicates])
        legal = self._legal[rows]
        chosen, ambiguous = legal.argmax(1), legal.sum(1) > 1
        samples = word_samples(self.templates, batch, links, predicates[ambiguous])
        probability = np.where(rows < 0, _UNSEEN_PROBABILITY, 1.0)
        chosen[ambiguous], probability[ambiguous] = choose(scorer(samples), legal[ambiguous])
        senses = [
            roleset or "_".join(lemmas[word].lower().split()) + self.inventory.default_ending
            for word, roleset in zip(predicates.tolist(), self._rolesets[rows, chosen], strict=True)
        ]
        batch["sense"][predicates] = hash_texts(senses)
        return senses, probability

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        batch, links, predicates, frames = examples(batch, self.settings.gold_trees, rng)
        rows = self._lemmas.lookup(batch["lemma"][predicates])
        correct = self._rolesets[rows] == np.array([frame.sense for frame in frames], object)[:, None]
        useful = correct.any(1) & (self._legal[rows].sum(1) > 1)
        samples = word_samples(self.templates, batch, links, predicates[useful])
        return Decisions(samples, self._legal[rows[useful]], correct[useful])
