import re

import numpy as np
import pytest

from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.features.spelling import SPELLING, hash_text, normalize
from dparse_nlp.features.words import Batch, tag_attributes

SENTENCES = [
    Sentence.from_forms(text.split()) for text in ("The cat sat", "Go", "It rained in 1984", "Oh no")
]


def shape(form):
    classes = ("X" if own.isupper() else "x" if own.isalpha() else own for own in form)
    plain = "".join(classes).translate(str.maketrans("‘’“”123456789", "''\"\"000000000"))
    return re.sub(r"(.)\1\1+", r"\1\1", plain, flags=re.DOTALL)


def assert_same(left, right):
    assert left.sentences == right.sentences
    for name in ("starts", "table", "heads", "domains", "weights"):
        assert np.array_equal(getattr(left, name), getattr(right, name)), name


def test_what_stored_models_depend_on_is_fixed():
    assert hash_text("123456789") == 0xCBF43926
    assert normalize("“It’s 1984”") == '"it\'s 0000"'
    assert list(map(shape, ["McCoy-7", "1984", "Überall", "..."])) == ["XxXxx-0", "00", "Xxx", ".."]


def spelled_out(form):
    plain = normalize(form)
    prefixes = [plain[:length] for length in (1, 2, 3)]
    suffixes = [plain[-length:] for length in (1, 2, 3, 4, 5)]
    return list(map(hash_text, [plain, form, shape(form), shape(form)[:2], *prefixes, *suffixes]))


@pytest.mark.parametrize("irregular", ["", "İ", "Σ"])
def test_spellings_equal_the_hashes_of_their_strings(irregular):
    rng = np.random.default_rng(0)
    alphabet = [*"aaaAAz79.-’“éÉßẞǅЖж中\0\x7f\x80\u07ff\u0800\uffff\ud800𐐀😀", *irregular * 3]
    forms = ["".join(alphabet[i] for i in rng.integers(len(alphabet), size=n % 9)) for n in range(2000)]
    table = Batch.of([Sentence.from_forms(forms)]).table
    assert table[:-2, : len(SPELLING)].tolist() == list(map(spelled_out, forms))


def test_words_may_be_stretches_of_a_text():
    batch = Batch.of_spans("Oh no, ΟΔΟΣ!", np.array([0, 3, 7]), np.array([2, 5, 11]), np.array([2, 1]))
    expected = Batch.of([Sentence.from_forms(["Oh", "no"]), Sentence.from_forms(["ΟΔΟΣ"])])
    assert np.array_equal(batch.table, expected.table)


def test_each_word_has_its_spelling_and_place():
    batch = Batch.of(SENTENCES)
    assert batch["position"].tolist() == [0, 1, 2, 0, 0, 1, 2, 3, 0, 1]
    assert batch["remaining"].tolist() == [2, 1, 0, 0, 3, 2, 1, 0, 1, 0]
    expected = {
        "form": "the",
        "cased": "The",
        "shape": "Xxx",
        "capital": "Xx",
        "prefix2": "th",
        "suffix2": "he",
    }
    assert {name: batch[name][0] for name in expected} == {name: hash_text(t) for name, t in expected.items()}


@pytest.mark.parametrize(
    ("upos", "xpos", "tag", "coarse", "verbal"),
    [
        ("AUX", "MD", "MD", "AUX", True),
        ("ADJ", "VBN", "VBN", "ADJ", False),
        ("VERB", "_", "VERB", "VERB", True),
        ("_", "VBD", "VBD", "VB", True),
        ("_", "_", "_", "_", False),
    ],
)
def test_either_tag_stands_in_for_the_other(upos, xpos, tag, coarse, verbal):
    assert tag_attributes(upos, xpos) == (hash_text(tag), hash_text(coarse), verbal)


@pytest.mark.parametrize("chosen", [[2, 0], [1], [3, 3], []])
def test_select_equals_a_batch_of_those_sentences(chosen):
    assert_same(
        Batch.of(SENTENCES, 1).select(np.array(chosen, int)), Batch.of([SENTENCES[i] for i in chosen], 1)
    )


def test_join_keeps_each_parts_domains():
    expected = Batch.of(SENTENCES)
    expected.domains[1:] = 1
    assert_same(Batch.join([Batch.of(SENTENCES[:1]), Batch.of([]), Batch.of(SENTENCES[1:], 1)]), expected)


def test_a_part_changes_its_batch_only_by_update():
    batch, chosen = Batch.of(SENTENCES), np.array([3, 1])
    part = batch.select(chosen)
    part.set_trees([2, 0, 0], "abc")
    batch.copy().set_trees([1] * batch.size, "z" * batch.size)
    assert_same(batch, Batch.of(SENTENCES))
    batch.update(chosen, part)
    assert_same(batch.select(chosen), part)
    assert_same(batch.select(np.array([0, 2])), Batch.of(SENTENCES[::2]))
