import random

import msgspec
import pytest

from dparse_nlp.tagging.lemmatizer import Lemmatizer

WORDS = [
    tuple(word.split("/"))
    for word in """
        cats/NNS/cat dogs/NNS/dog hats/NNS/hat Cars/NNS/car cities/NNS/city ponies/NNS/pony mice/NNS/mouse
        walked/VBD/walk jumped/VBD/jump saw/VBD/see saw/VBD/see saw/VBD/saw saw/NN/saw
        Paris/NNP/Paris Anna/NNP/Anna I/PRP/I He/PRP/he We/PRP/we
    """.split()
]


@pytest.mark.parametrize(
    ("form", "tag", "lemma"),
    [
        ("birds", "NNS", "bird"),
        ("Berries", "NNS", "berry"),
        ("Mice", "NNS", "mouse"),
        ("kicked", "VBD", "kick"),
        ("saw", "VBD", "see"),
        ("saw", "NN", "saw"),
        ("Athens", "NNP", "Athens"),
        ("I", "PRP", "I"),
        ("They", "PRP", "they"),
        ("Birds", "unseen", "birds"),
        ("s", "NNS", "s"),
    ],
)
def test_endings_exceptions_and_case(form, tag, lemma):
    assert Lemmatizer.learn(WORDS).lemma(form, tag) == lemma


def test_regular_words_are_not_listed():
    assert set(Lemmatizer.learn(WORDS).exceptions.values()) == {"mouse", "see", "I"}


@pytest.mark.parametrize("seed", range(10))
def test_any_training_word_gets_its_lemma_back_and_no_lemma_is_empty(seed):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices("abABİß", k=rng.randint(1, 4)))

    forms = [word() for _ in range(300)]
    lemmas = {
        (form, rng.choice("NV")): rng.choice([form, form.lower(), form[:-1] or form, word()])
        for form in forms
    }
    learned = Lemmatizer.learn((*key, lemma) for key, lemma in lemmas.items())
    lemmatizer = msgspec.json.decode(msgspec.json.encode(learned), type=Lemmatizer)
    assert {key: lemmatizer.lemma(*key) for key in lemmas} == lemmas
    assert all(lemmatizer.lemma(word(), tag) for tag in "NV" * 50)
