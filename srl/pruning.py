"""Argument candidates: Zhao and Kit's (2008) rule, to order k (He et al. 2018).

From the predicate and each of its ancestors, the root included, keep the words at most k levels down.
"""

from collections.abc import Iterable

import numpy as np

from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.features.words import POSITION, REMAINING, ROOT, Batch
from dparse_nlp.srl.syntax import PARENT, analyse


@kernel
def _prune(links: Array, table: Array, predicates: Array, order: int, above: Array, pairs: Array) -> int:
    count = 0
    for predicate in predicates:
        word = predicate
        while word != ROOT:
            above[word], word = predicate, links[word, PARENT]
        above[ROOT] = predicate
        for candidate in range(
            predicate - table[predicate, POSITION], predicate + table[predicate, REMAINING] + 1
        ):
            word, steps = candidate, 0
            while above[word] != predicate and steps < order:
                word, steps = links[word, PARENT], steps + 1
            if above[word] == predicate:
                pairs[count, 0], pairs[count, 1] = predicate, candidate
                count += 1
    return count


def candidates(batch: Batch, links: Array, predicates: Array, order: int) -> Array:
    """[pairs, 2]: predicate and candidate, as word numbers in that order."""
    lengths = batch["position"][predicates] + batch["remaining"][predicates] + 1
    pairs, above = np.empty((lengths.sum(), 2), np.int32), np.full(len(links), -1, np.int64)
    return pairs[: _prune(links, batch.table, predicates.astype(np.int64), order, above, pairs)]


def coverage(sentences: Iterable[Sentence], order: int) -> float:
    """The share of arguments, from 0 to 1, that pruning keeps in the sentences' own trees."""
    annotated = [s for s in sentences if s.frames and NO_HEAD not in s.heads]
    batch = Batch.of(annotated)
    batch.heads[:] = [head for sentence in annotated for head in sentence.heads]
    arguments = [
        (start + frame.predicate - 1, start + argument.head - 1)
        for start, sentence in zip(batch.starts.tolist(), annotated, strict=False)
        for frame in sentence.frames or ()
        for argument in frame.arguments
    ]
    predicates = np.unique([predicate for predicate, _ in arguments]).astype(np.int64)
    kept = set(map(tuple, candidates(batch, analyse(batch), predicates, order).tolist()))
    return sum(pair in kept for pair in arguments) / len(arguments) if arguments else 1.0
