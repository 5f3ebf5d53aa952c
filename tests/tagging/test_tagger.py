from dataclasses import replace

import msgspec
import numpy as np
import pytest

from dparse_nlp.adapters.protocol import AdapterSettings, Run
from dparse_nlp.adapters.raw import RawAdapter
from dparse_nlp.components.component import Setup
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.features.words import TAG_COLUMNS, Batch
from dparse_nlp.tagging.tagger import Tagger, TaggerSettings, TaggerSpec, Tags
from dparse_nlp.training.trainer import Trainer

SETTINGS = TaggerSettings(min_count=1)


def sentence(text):
    forms, lemmas, upos, xpos = map(list, zip(*(word.split("/") for word in text.split()), strict=True))
    return replace(Sentence.from_forms(forms), lemmas=lemmas, upos=upos, xpos=xpos)


CORPUS = [
    sentence("Dogs/dog/NOUN/NNS walk/walk/VERB/VBP"),
    sentence("Go/go/VERB/VB"),
    sentence("The/the/DET/DT walk/walk/NOUN/NN ends/end/VERB/VBZ ././PUNCT/."),
    sentence("Cats/cat/NOUN/NNS saw/see/VERB/VBD birds/bird/NOUN/NNS"),
]


def without(names, sentences=CORPUS):
    return [replace(s, **{name: ["_"] * len(s) for name in names}) for s in sentences]


def gold(sentences):
    return Tags(*([value for s in sentences for value in getattr(s, name)] for name in Tags._fields))


def trained(sentences):
    corpus, adapter = Batch.of(sentences), RawAdapter(AdapterSettings())
    learner = Tagger.for_corpus(corpus, Setup(SETTINGS))
    classifier = Trainer([learner], corpus, adapter, Run()).train("tagger", 20)["tagger"]
    tagger = Tagger(msgspec.json.decode(msgspec.json.encode(learner.spec), type=TaggerSpec), SETTINGS)

    def tag(text):
        tagger.look_up(batch := Batch.of(without(Tags._fields, text)))
        return tagger.tag(batch, classifier.scorer("tagger", adapter, None)), batch

    return tagger, tag


@pytest.mark.parametrize(
    "missing", [(), ("xpos",), ("upos",), ("lemmas",), ("upos", "xpos"), Tags._fields], ids=str
)
def test_it_learns_by_heart_the_columns_that_the_treebank_has(missing):
    corpus = without(missing)
    tagger, tag = trained(corpus * 3)
    expected = gold(corpus)
    if "lemmas" in missing:
        expected = expected._replace(lemmas=[form.lower() for s in corpus for form in s.forms])
    assert tag(corpus)[0] == expected
    assert tagger.columns == [name for name in Tags._fields if name not in missing]


def test_batched_equals_one_by_one():
    _, tag = trained(CORPUS)
    text = [
        Sentence.from_forms(words.split())
        for words in ("Cats", "The saw ends Go walk .", "birds walk Dogs", "?")
    ]
    assert np.array_equal(tag(text)[1].table, Batch.join([tag([s])[1] for s in text]).table)
    assert tag([])[0] == ([], [], [])


def test_words_that_lack_a_tag_are_never_taught_a_blank():
    partial = [*CORPUS, *without(["xpos"]), *without(Tags._fields)]
    tagger, tag = trained(partial)
    assert tag(CORPUS)[0] == gold(CORPUS)
    decisions = tagger.decisions(Batch.of(without(Tags._fields)), None, np.random.default_rng(0))
    assert len(decisions.samples) == 0


def test_a_few_words_with_xpos_do_not_silence_the_rest():
    corpus = [*without(["xpos"]) * 3, sentence("Oh/oh/INTJ/UH")]
    assert trained(corpus)[1](CORPUS)[0].upos == gold(CORPUS).upos


def test_training_sees_a_word_of_one_sentence_as_unknown():
    corpus, new = Batch.of(CORPUS), Batch.of(CORPUS)
    Tagger.for_corpus(corpus, Setup(SETTINGS)).look_up(new)
    assert (corpus["known"] != 0).tolist() == [form == "walk" for s in CORPUS for form in s.forms]
    assert new["known"].all()


@pytest.mark.parametrize("missing", [(), ("xpos",), ("upos",)], ids=str)
def test_kept_tags_look_like_predicted_ones_and_get_lemmas(missing):
    tagger, tag = trained(without(missing) * 3)
    kept, (tags, predicted) = Batch.of(CORPUS), tag(CORPUS)
    assert tagger.adopt(kept, without(["lemmas"])) == tags.lemmas
    assert np.array_equal(kept.table[:, TAG_COLUMNS], predicted.table[:, TAG_COLUMNS])


def test_keeping_tags_that_are_not_there_is_refused():
    with pytest.raises(DparseError, match="there is no XPOS to keep"):
        Tagger.for_corpus(Batch.of(CORPUS), Setup(SETTINGS)).adopt(Batch.of(CORPUS), without(["xpos"]))
