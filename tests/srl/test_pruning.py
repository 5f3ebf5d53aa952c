from dataclasses import replace

import numpy as np
import pytest

from dparse_nlp.corpora.sentence import Argument, Frame, Sentence
from dparse_nlp.srl.pruning import candidates, coverage
from dparse_nlp.srl.syntax import analyse


@pytest.mark.parametrize("order", [1, 2, 3, 30])
def test_candidates_equal_a_walk_down_from_each_ancestor(forest, order):
    expected = []
    for predicate in forest.words:
        kept = set(forest.chain(predicate))
        for _ in range(order):
            kept |= {word for word in forest.sentence_of[predicate] if forest.parent[word] in kept}
        expected += [[predicate, word] for word in sorted(kept) if word >= 0]
    assert candidates(forest.batch, analyse(forest.batch), np.array(forest.words), order).tolist() == expected


def test_no_predicates_have_no_candidates(forest):
    assert candidates(forest.batch, analyse(forest.batch), np.arange(0), 2).shape == (0, 2)


def test_coverage_counts_the_arguments_in_whole_trees():
    frames = [Frame(1, "a.01", [Argument(head, "A0") for head in (1, 2, 3, 4)])]
    chain = replace(Sentence.from_forms(list("abcd")), heads=[0, 1, 2, 3], frames=frames)
    ignored = [replace(chain, heads=[0, 1, 1, -1]), replace(chain, frames=None)]
    assert [coverage([*ignored, chain, chain], order) for order in (1, 2, 3)] == [0.5, 0.75, 1]
    assert coverage(ignored, 1) == 1
