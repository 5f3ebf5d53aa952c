"""Subtree swapping makes trees, and only of arcs that the corrections have."""

from dataclasses import replace
from pathlib import Path

import pytest

from dparse_nlp import corpora
from dparse_nlp.corpora.sentence import NO_HEAD
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.training.subtree_swapping import with_swapped_subtrees

TREES = read_gold(Path(corpora.__file__).parent / "sample" / "story-test.conllu")


def arcs(sentence):
    return {
        (form, upos, deprel, head and sentence.upos[head - 1], head <= word)
        for word, (form, upos, deprel, head) in enumerate(
            zip(sentence.forms, sentence.upos, sentence.deprels, sentence.heads, strict=True)
        )
    }


def reaches_the_root(heads, word):
    for _ in heads:
        word = word and heads[word - 1]
    return word == 0


@pytest.mark.parametrize("seed", range(3))
def test_variants_are_new_trees_of_known_arcs(seed):
    variants = with_swapped_subtrees(TREES, 2000, seed)
    known = set().union(*map(arcs, TREES))
    assert 2000 <= sum(map(len, variants)) < 2000 + len(variants[-1])
    for variant in variants:
        assert arcs(variant) <= known
        assert variant.heads.count(0) == 1
        assert all(reaches_the_root(variant.heads, word + 1) for word in range(len(variant)))
        assert variant.frames is None
    originals = [sentence.forms for sentence in TREES]
    assert sum(variant.forms not in originals for variant in variants) > len(variants) / 2


def test_a_partial_tree_has_no_variants():
    partial = [replace(own, heads=[NO_HEAD, *own.heads[1:]]) for own in TREES]
    assert with_swapped_subtrees(partial, 2000, 0) == []
