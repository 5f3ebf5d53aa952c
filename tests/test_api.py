import itertools
import json
import multiprocessing
import pickle
import shutil
from multiprocessing.reduction import ForkingPickler

import conllu
import pytest

import dparse_nlp
from dparse_nlp import DparseError, DparseWarning, Sentence

TEXT = "It rained.  The council approved the new plan on Monday."
COPULA = """# text = The plan, which failed, is a joke.
1	The	the	DET	_	_	2	det	_	_
2	plan	plan	NOUN	_	_	9	nsubj	_	SpaceAfter=No
3	,	,	PUNCT	_	_	5	punct	_	_
4	which	which	PRON	_	_	5	nsubj	_	_
5	failed	fail	VERB	_	_	2	acl:relcl	_	Frame=fail.01|Args=ARG1:2,R-ARG1:4|SpaceAfter=No
6	,	,	PUNCT	_	_	5	punct	_	_
7	is	be	AUX	_	_	9	cop	_	Frame=be.01|Args=ARG1:2,ARG2:9
8	a	a	DET	_	_	9	det	_	_
9	joke	joke	NOUN	_	_	0	root	_	SpaceAfter=No
10	.	.	PUNCT	_	_	9	punct	_	_

"""


@pytest.fixture(scope="module")
def nlp(model_path):
    return dparse_nlp.load(model_path)


def test_every_public_name_exists():
    assert all(getattr(dparse_nlp, name).__name__ == name for name in dparse_nlp.__all__)
    assert dparse_nlp.Sentence.__module__ == "dparse_nlp.views"


def test_text_gives_sentences_with_offsets_frames_and_confidence(nlp):
    first, second = nlp(TEXT)
    assert [TEXT[word.start : word.end] for word in first.words] == ["It", "rained", "."]
    assert second.text == "The council approved the new plan on Monday."
    frame = next(frame for frame in second.frames if frame.predicate.form == "approved")
    assert (frame.sense, frame.predicate.lemma, frame.predicate.head) == ("approve.01", "approve", 0)
    agent = frame.arguments[0]
    assert (agent.role, agent.head.form, agent.text) == ("ARG0", "council", "The council")
    assert all(0 < item.confidence < 1 for item in (frame, agent, *second.words))
    assert "approve.01" in second._repr_html_()


def test_an_argument_leaves_out_its_predicate_and_the_other_arguments():
    sentence = Sentence.from_conllu(conllu.parse(COPULA)[0])
    assert [[argument.text for argument in frame.arguments] for frame in sentence.frames] == [
        ["The plan", "which"],
        ["The plan, which failed", "a joke"],
    ]
    assert sentence.to_conllu().serialize() == COPULA


def test_lists_of_words_are_not_split_again(nlp):
    (sentence,) = nlp([["New York", "didn't", "win", "."]])
    assert [(word.form, word.start) for word in sentence.words][:2] == [("New York", None), ("didn't", None)]
    assert Sentence.from_conllu(sentence.to_conllu()).words[2].head == sentence.words[2].head


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (["Otters", "juggle"], {}, r"model\(\[words\]\)"),
        ([[]], {}, "from 1 to 5,000 words"),
        ([["a"] * 5001], {}, "from 1 to 5,000 words"),
        ([["a", 1]], {}, "each a string"),
        ("Hi", {"predicates": "gold"}, "auto, given or predict"),
        (None, {}, "None is no text"),
        ([["Hi"], float("nan")], {}, "item 1: nan is no text"),
        ("caf\udce9", {}, "a byte that was not decoded"),
        ("Hi", {"predicate_tags": ["V"]}, "the model has no tag V;"),
        ("Hi", {"beam": 0}, "beam is from 1"),
    ],
)
def test_bad_input_is_named(nlp, given, options, message):
    with pytest.raises(DparseError, match=message):
        nlp(given, **options)


def test_pipe_streams(nlp):
    endless = nlp.pipe(itertools.cycle([TEXT, ["Hello"]]), srl=False)
    assert [len(sentence) for sentence in itertools.islice(endless, 4)] == [3, 9, 1, 3]


def test_train_read_write_and_score_agree_with_the_commands(dparse, quick_flags, sample, tmp_path):
    treebank, dev = sample / "news-train.conllu", sample / "news-dev.conllu"
    settings = dict(pair.split("=") for pair in quick_flags[1::2]) | {"parser": {"oracle": "static"}}
    model = dparse_nlp.train(treebank, dev=dev, settings=settings)
    model.save(tmp_path / "api")
    dparse(
        "train",
        "--train",
        treebank,
        "--dev",
        dev,
        "-o",
        tmp_path / "cli",
        *quick_flags,
        "--set",
        "parser.oracle=static",
    )
    assert (tmp_path / "api").read_bytes() == (tmp_path / "cli").read_bytes()
    parsed = model(dparse_nlp.read(dev))
    dparse_nlp.write(parsed, tmp_path / "out")
    assert (tmp_path / "out").read_text(encoding="utf-8") == dparse(
        "parse", "-m", tmp_path / "cli", dev
    ).stdout
    printed = json.loads(dparse("score", dev, tmp_path / "out", "--json").stdout)
    assert (
        dparse_nlp.score(dev, parsed) == dparse_nlp.score(dparse_nlp.read(dev), tmp_path / "out") == printed
    )


def test_a_pool_maps_a_model_over_texts(nlp, model):
    texts = [TEXT, "Otters juggle pebbles.", ""]
    expected = [[sentence.to_dict() for sentence in nlp(text)] for text in texts]
    with multiprocessing.Pool(2) as pool:
        for mapped in (nlp, dparse_nlp.Model(model)):
            assert [[sentence.to_dict() for sentence in own] for own in pool.map(mapped, texts)] == expected


def test_a_pickle_outlives_the_file_and_only_a_pool_goes_by_the_path(model_path, tmp_path):
    nlp = dparse_nlp.load(shutil.copy(model_path, tmp_path / "model"))
    stored = pickle.dumps(nlp)
    assert len(ForkingPickler.dumps(nlp)) < 1000
    (tmp_path / "model").write_text("something else")
    for pickled in (stored, ForkingPickler.dumps(nlp)):
        assert pickle.loads(pickled)(TEXT)[1].to_dict() == nlp(TEXT)[1].to_dict()


@pytest.mark.parametrize("inputs", [{"a": "It rained."}.items(), {"a": TEXT}, [["a", "b", TEXT]] * 2])
def test_pipe_warns_once_of_texts_taken_for_words(nlp, inputs):
    with pytest.warns(DparseWarning, match="use model.documents") as caught:
        list(nlp.pipe(inputs))
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_words_with_spaces_and_a_model_without_roles_are_no_cause_to_warn(nlp, model):
    assert len(nlp([["Visit", "New York"], ["a", "Salt Lake City", "trip"]])) == 2
    assert dparse_nlp.Model(model.through(model["parser"]))(TEXT)[1].frames == ()


def test_roles_that_cannot_be_had_are_reported(nlp, model):
    with pytest.warns(DparseWarning, match="the input marks none"):
        nlp(TEXT, predicates="given")
    with pytest.warns(DparseWarning, match="this model has none"):
        dparse_nlp.Model(model.through(model["parser"]))(TEXT, srl=True)


def test_predicate_tags_and_whole_strings(nlp):
    text = "The plan is good, and the council approved it."

    def tags(**options):
        return {frame.predicate.upos for frame in nlp(text, **options)[0].frames}

    assert tags() >= tags(predicate_tags="VERB,AUX") == {"VERB", "AUX"}
    assert tags(predicate_tags=["AUX"]) == {"AUX"}
    assert nlp(text, keep_whole=["The plan"], keep_patterns=["is go+d"])[0].words[1].form == "is good"


def test_raw_text_is_scored_by_alignment(nlp, sample, tmp_path):
    dev = sample / "news-dev.conllu"
    parsed = nlp(" ".join(sentence.text for sentence in dparse_nlp.read(dev)))
    assert 50 < dparse_nlp.score(dev, parsed, align=True)["words_f1"] <= 100
    dparse_nlp.write(dparse_nlp.read(sample / "story-unlabeled.txt"), tmp_path / "bare")
    with pytest.raises(DparseError, match="no trees, tags or predicates"):
        dparse_nlp.score(tmp_path / "bare", tmp_path / "bare")


@pytest.mark.filterwarnings("ignore:the teacher's")
def test_train_and_adapt_take_what_is_in_memory(nlp, model_path, quick_flags, sample, caplog):
    treebank = list(dparse_nlp.read(sample / "news-train.conllu"))
    settings = dict(pair.split("=") for pair in quick_flags[1::2])
    text = [TEXT, ["Otters", "juggle"], *nlp.documents("Farmers sold the cows.")]
    small = dparse_nlp.train(
        treebank[:20], dev=treebank[20:25], unlabeled=text, teacher=model_path, settings=settings
    )
    corrected = treebank[40:60]
    with caplog.at_level("INFO", "dparse_nlp"):
        adapted = dparse_nlp.adapt(small, corrected=corrected, dev=sample / "news-dev.conllu")
    before, after = (dparse_nlp.score(corrected, model(corrected))["las"] for model in (small, adapted))
    assert after > before + 10
    assert "LAS" in caplog.text
