"""The models in the wheel. Their accuracy on real text is for bin/benchmark_english.py."""

import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

import dparse_nlp
from dparse_nlp.pipeline.model_file import load, ready_models
from dparse_nlp.pipeline.model_file import model_path as path_of

TEXT = "The bank didn't turn down our application. On Monday she gave the keys to her brother."


@pytest.fixture(scope="module", params=["en", "en-large", "en-fast"])
def ready(request):
    return dparse_nlp.load(request.param)


def test_there_are_three_that_fit_into_the_wheel_and_en_is_the_default():
    assert ready_models() == ["en", "en-fast", "en-large"]
    zipped = [zlib.compress(Path(path_of(name)).read_bytes(), level=1) for name in ready_models()]
    assert sum(map(len, zipped)) < 95e6
    assert path_of() == path_of("en")


@pytest.mark.parametrize(
    ("name", "adapter", "teacher"),
    [("en", "compact", "en-large"), ("en-large", "encoder", None), ("en-fast", "raw", "en-large")],
)
def test_the_large_one_teaches_the_others(name, adapter, teacher):
    model = load(name)
    assert (model.config.core.adapter, model.provenance.get("default_teacher")) == (adapter, teacher)


def test_a_file_of_the_same_name_wins(model_path, tmp_path, monkeypatch, dparse):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "en-fast").mkdir()
    shutil.copy(model_path, "en")
    assert "adapter: raw" in dparse("info", "en").stdout
    assert path_of("en-fast").endswith("en-fast.dparse")
    assert path_of().endswith("en.dparse")


def test_it_still_parses_well(ready, sample):
    gold = list(dparse_nlp.read(sample / "news-dev.conllu"))
    scores = dparse_nlp.score(gold, ready(gold))
    assert scores["las_without_subtypes"] > 88
    assert scores["upos_accuracy"] > 96
    assert scores["sem_f1"] > 80


def test_it_gives_every_layer(ready):
    first, second = ready(TEXT)
    assert [token.form for token in first.multiword_tokens] == ["didn't"]
    assert first.frames[1].sense == "turn_down.05"
    (frame,) = second.frames
    assert (frame.predicate.lemma, frame.predicate.feats["Tense"]) == ("give", "Past")
    assert [(argument.role, argument.text) for argument in frame.arguments] == [
        ("ARGM-TMP", "On Monday"),
        ("ARG0", "she"),
        ("ARG1", "the keys"),
        ("ARG2", "to her brother"),
    ]
    assert frame.arguments[3].meaning == "entity given to"


def test_a_common_verb_beats_a_rare_one_that_the_lexicon_lists(ready):
    parsed = ready("The birds were singing. He was swinging the bat.")
    assert [sentence.words[index].lemma for sentence, index in zip(parsed, (3, 2), strict=True)] == [
        "sing",
        "swing",
    ]


@pytest.mark.parametrize("options", [{"beam": 4}, {"keep": ["tags"]}, {"keep": ["tags", "trees"]}], ids=str)
def test_it_takes_the_options_of_any_model(ready, options):
    parsed = ready(TEXT)
    again = ready(parsed, **options)
    assert dparse_nlp.score(parsed, again)["las"] == 100


def test_a_parse_does_not_depend_on_its_neighbours(ready, sample):
    sentences = [[word.form for word in s.words] for s in dparse_nlp.read(sample / "story-unlabeled.txt")]
    together = ready(sentences)[:40]
    alone = [parsed for words in sentences[:40] for parsed in ready([words])]
    assert [s.to_conllu().serialize() for s in alone] == [s.to_conllu().serialize() for s in together]


def test_the_default_parses_without_torch_transformers_or_onnx_runtime():
    code = "import sys, dparse_nlp; dparse_nlp.load()('It rained.'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "dparse_nlp.adapters.compact.runtime" in modules.split()
    assert not {"torch", "transformers", "onnxruntime"} & set(modules.split())
