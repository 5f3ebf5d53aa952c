"""The role of each candidate, or none. Verbal and other predicates have a classifier each."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from dparse_nlp.corpora.sentence import Frame
from dparse_nlp.features.batching import cut
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Decisions, Scorer
from dparse_nlp.features.templates import Templates
from dparse_nlp.features.words import Batch, hash_texts
from dparse_nlp.srl.constraints import assign_roles, core_bits
from dparse_nlp.srl.examples import SrlSettings, examples
from dparse_nlp.srl.pruning import candidates
from dparse_nlp.srl.templates import PAIR_VOCABULARY, pair_samples

# The roles that one word has for one predicate. It is one class, also when it holds several.
Cell = tuple[str, ...]

# Bounds the memory that long sentences take, and keeps the features in cache.
_PAIRS_AT_ONCE = 8192


def _cells(frame: Frame) -> dict[int, Cell]:
    cells: dict[int, Cell] = {}
    for argument in frame.arguments:
        cells[argument.head] = (*cells.get(argument.head, ()), argument.role)
    return cells


def collect_cells(frames: Iterable[Frame]) -> list[Cell]:
    """No role, then the cells by frequency."""
    return [(), *(cell for cell, _ in Counter(c for f in frames for c in _cells(f).values()).most_common())]


class Roles:
    explores = False

    def __init__(self, verbal: bool, cells: list[Cell], templates: list[str], settings: SrlSettings) -> None:
        self.verbal, self.cells, self.settings = verbal, cells, settings
        self.name, self.classes = "verb_roles" if verbal else "other_roles", len(cells)
        self.templates = Templates(templates, PAIR_VOCABULARY)
        self._number, self._core = {cell: i for i, cell in enumerate(cells)}, core_bits(cells)

    def label(
        self, batch: Batch, links: Array, predicates: Array, scorer: Scorer
    ) -> Iterator[tuple[list[int], list[int], list[Cell], Array]]:
        """Arguments of its kind of predicate, in columns: predicate's word number, ID, roles, probability."""
        ours = predicates[batch["verbal"][predicates] == self.verbal]
        lengths = batch["position"].astype(np.int64) + batch["remaining"] + 1
        for some in cut(ours, lengths, _PAIRS_AT_ONCE):
            pairs = candidates(batch, links, some, self.settings.pruning_order)
            scores = scorer(pair_samples(self.templates, batch, links, pairs))
            chosen, probability = assign_roles(scores, pairs[:, 0], self._core)
            found = np.flatnonzero(chosen)
            heads, cells = (
                batch["position"][pairs[found, 1]] + 1,
                [self.cells[c] for c in chosen[found].tolist()],
            )
            yield pairs[found, 0].tolist(), heads.tolist(), cells, probability[found]

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        batch, links, predicates, frames = examples(batch, self.settings.gold_trees, rng)
        batch["sense"][predicates] = hash_texts(frame.sense for frame in frames)
        ours = batch["verbal"][predicates] == self.verbal
        pairs = candidates(batch, links, predicates[ours], self.settings.pruning_order)
        answers = np.zeros((len(frames), batch.lengths.max() + 1), np.intp)
        for row in np.flatnonzero(ours):
            for head, cell in _cells(frames[row]).items():
                answers[row, head] = self._number.get(cell, 0)
        gold = answers[np.searchsorted(predicates, pairs[:, 0]), batch["position"][pairs[:, 1]] + 1]
        return Decisions.single(pair_samples(self.templates, batch, links, pairs), gold, self.classes)
