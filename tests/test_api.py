import itertools
import json

import conllu
import pytest

import dparse_nlp
from dparse_nlp import DparseError, Sentence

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
