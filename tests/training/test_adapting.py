import io
import logging
from dataclasses import replace
from pathlib import Path

import pytest

import dparse_nlp
from dparse_nlp import DparseError, DparseWarning
from dparse_nlp.adapters import Run
from dparse_nlp.comparison.report import EvalSet, segmentation_tests
from dparse_nlp.corpora.io.writer import write
from dparse_nlp.corpora.layers import LEMMAS, TREES, UPOS
from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, Argument, Frame, Sentence, TextPosition
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.pipeline.model_file import load, save
from dparse_nlp.scoring import score, score_aligned
from dparse_nlp.training import before_and_after
from dparse_nlp.training.adapting import adapt
from dparse_nlp.training.completing import completed
from dparse_nlp.training.data import Data
from dparse_nlp.training.pseudo_labels import LayerSet
from dparse_nlp.training.train import train

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture(scope="module")
def stories(sample):
    return read_gold(sample / "story-test.conllu")


def scores(model, gold):
    return score(gold, model.pipe(gold))


def only(sentence, **columns):
    return replace(Sentence.from_forms(sentence.forms), **columns)


def corrected(model, sentences):
    """A dev file spares the cross-validation."""
    return adapt(model, Data(list(sentences), dev=list(sentences[:1])), Run()).model


def test_corrections_are_learned_and_little_is_forgotten(model, data, stories):
    before = list(model.pipe(data.dev))
    adapted, ([report], _) = adapt(model, Data(stories[:30]), Run())
    assert scores(adapted, stories[:30]).las > 96
    assert scores(adapted, stories[30:]).las > scores(model, stories[30:]).las
    assert scores(adapted, data.dev).macro_f1 > scores(model, data.dev).macro_f1 - 3
    assert list(model.pipe(data.dev)) == before
    assert report.eval_set is EvalSet.CORRECTIONS
    assert report.tests["LAS"].a == pytest.approx(scores(model, stories[:30]).las)
    assert report.tests["LAS"].b < 96


def test_tags_alone_teach_the_tagger_alone(model, stories):
    adapted = corrected(model, [only(sentence, xpos=sentence.xpos) for sentence in stories])
    assert scores(adapted, stories).xpos_accuracy > 99
    for task in ("parser", "predicates", "verb_roles"):
        assert (adapted.classifiers[task].weights == model.classifiers[task].weights).all()


def test_layers_that_the_model_lacks_are_named_and_neither_learned_nor_scored(data, stories, quick_config):
    bare = [replace(sentence, xpos=[EMPTY] * len(sentence), frames=None) for sentence in data.train[:40]]
    model = train(quick_config(), Data(bare), Run()).model
    assert LayerSet.of_model(model) == ({LEMMAS, UPOS, TREES}, False)
    with pytest.warns(DparseWarning, match="the model has no XPOS tags or frames"):
        adapted, ([report], _) = adapt(model, Data(stories[:10], dev=stories[10:]), Run())
    assert LayerSet.of_model(adapted) == LayerSet.of_model(model)
    assert not adapted.labels().get("xpos")
    assert report.tests.keys() - {"word F1", "sentence F1"} == {"Lemmas", "UPOS", "UAS", "LAS"}


def test_the_report_scores_the_words_and_sentences_that_were_learned(model):
    def joined(noun):
        text = f"We saw the {noun}&co today."
        sentence = Sentence.from_forms(["We", "saw", "the", noun, "&co", "today", "."])
        misc = [EMPTY, EMPTY, EMPTY, "SpaceAfter=No", EMPTY, "SpaceAfter=No", EMPTY]
        return replace(sentence, misc=misc, position=TextPosition(text))

    sentences = list(map(joined, "fox hen owl cat dog ant bee elk ram yak".split()))
    tests = adapt(model, Data(sentences[:7], dev=sentences[7:]), Run()).verdict.reports[0].tests
    assert list(tests) == ["word F1", "sentence F1"]
    assert tests["sentence F1"].b == 100
    assert tests["word F1"].a < tests["word F1"].b


@pytest.mark.filterwarnings("error")
def test_the_report_does_not_run_sentences_without_stops_together(model):
    text = "we saw the fox"
    queries = [replace(Sentence.from_forms(text.split()), position=TextPosition(text))] * 300
    report = before_and_after.report(EvalSet.DEV, model, [(model, queries)])
    assert report.tests["sentence F1"].a == 100


def test_the_report_scores_segmentation_as_the_aligned_scorer_does(model, stories):
    split = before_and_after._split_text(model, stories)
    tests = segmentation_tests(stories, split, stories)
    expected = score_aligned(stories, split).measures
    assert tests["word F1"].a == pytest.approx(expected["words"].f1)
    assert tests["sentence F1"].a == pytest.approx(expected["sentences"].f1)
    assert (tests["word F1"].b, tests["sentence F1"].b) == (100, 100)


def test_too_few_corrections_to_cross_validate_leave_the_teacher_to_judge(model, data, stories):
    report = adapt(
        model, Data(stories[:2], unlabeled=data.unlabeled[:50]), Run(), teacher=model
    ).verdict.reports[0]
    assert (report.eval_set, report.sentences) == (EvalSet.TEACHER, 5)
    assert "LAS" in report.tests


def test_frames_that_the_model_fills_in_bring_no_spans_from_its_tree(model, data):
    parsed = next(s for s in model.pipe(data.train) if len(s.frames) > 1 and s.frames[1].spans)
    (whole,) = completed(model, [only(parsed, frames=[Frame(parsed.frames[0].predicate)])])
    assert any(frame.arguments for frame in whole.frames)
    assert not any(frame.spans for frame in whole.frames)


def test_one_head_is_enough(model, stories):
    gold, parsed = next(
        (g, p) for g, p in zip(stories, model.pipe(stories), strict=True) if g.heads != p.heads
    )
    word = next(i for i, head in enumerate(gold.heads) if head != parsed.heads[i])
    heads = [head if i == word else NO_HEAD for i, head in enumerate(gold.heads)]
    (after,) = corrected(model, [only(gold, heads=heads)]).pipe([gold])
    assert after.heads[word] == gold.heads[word]


def test_one_frame_does_not_unteach_the_others_and_may_bring_a_new_role(model, data):
    parsed = next(s for s in model.pipe(data.train) if len(s.frames) > 1 and s.frames[0].arguments)
    first = parsed.frames[0]
    given = Frame(first.predicate, first.sense, [Argument(first.arguments[0].head, "ARGM-NEW")])
    lines = []
    adapted = adapt(model, Data([only(parsed, frames=[given])]), Run(log=lines.append)).model
    (after,) = adapted.pipe([only(parsed)])
    assert "new roles: ARGM-NEW" in lines
    assert after.frames[0].arguments == given.arguments
    assert [frame.predicate for frame in after.frames] == [frame.predicate for frame in parsed.frames]


def test_a_teacher_brings_the_model_closer_to_itself(model, data):
    student = load(FORMAT_1 / "raw.dparse")
    _, verdict = adapt(student, Data([], unlabeled=data.unlabeled), Run(), teacher=model)
    assert "not accuracy" in verdict.lines()[0]
    assert verdict.reports[0].tests["LAS"].difference > 5
    assert "agrees more with the teacher" in verdict.conclusion


def test_without_a_teacher_it_says_so_and_suggests_pick(model, data):
    lines = []
    adapted, verdict = adapt(model, Data([], unlabeled=data.unlabeled), Run(log=lines.append))
    assert list(adapted.pipe(data.dev)) == list(model.pipe(data.dev))
    assert any("no better model" in line and "dparse pick" in line for line in lines)
    assert "nothing to tell by" in verdict.conclusion


@pytest.mark.parametrize("adapter", ["raw", "daume", "dbn", "pblm", "encoder"])
def test_a_model_of_format_1_is_adapted_saved_and_adapted_again(
    adapter, stories, request, monkeypatch, tmp_path
):
    if adapter == "encoder":
        monkeypatch.chdir(request.getfixturevalue("tiny_encoder").parent)
    model = load(FORMAT_1 / f"{adapter}.dparse")
    for part in (stories[:5], stories[5:10]):
        save(corrected(model, part), tmp_path / "model")
        model = load(tmp_path / "model")
        assert scores(model, part).las > 90
    assert model.config.core.adapter == adapter
    assert len(model.provenance["adapted"]) == 2
    assert scores(model, stories[:10]).sem_f1 > 80


def test_a_model_without_sparse_features_learns_in_its_dense_part(
    data, stories, quick_config, small_settings
):
    config = quick_config(small_settings("dbn") | {"dbn.latent_only": True, "no_srl": True})
    model = train(config, data, Run()).model
    assert scores(corrected(model, stories), stories).uas > scores(model, stories).uas + 2


def test_a_teacher_of_another_scheme_is_refused(model, data, quick_config):
    other = [replace(s, deprels=[label.upper() for label in s.deprels], frames=None) for s in data.dev]
    teacher = train(quick_config(), Data(other), Run()).model
    with pytest.raises(DparseError, match="does not know most of the teacher's relations"):
        adapt(model, Data([], unlabeled=data.unlabeled), Run(), teacher)


@pytest.fixture
def unlabeled_files(model_path):
    """Adapts, and returns the names and word counts that the model records for the unlabeled data."""

    def unlabeled_files(unlabeled):
        adapted = dparse_nlp.adapt(model_path, unlabeled=unlabeled, teacher=model_path)
        return [(file["name"], file["words"]) for file in adapted._model.provenance["adapted"][0]["data"]]

    return unlabeled_files


def test_the_type_says_whether_a_value_is_a_path_or_a_text(unlabeled_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes").write_text("It rained all day.")
    assert unlabeled_files("notes") == [("notes", 5)]
    assert unlabeled_files([Path("notes"), "It rained.", "Thanks"]) == [("notes", 5), ("<memory>", 4)]
    assert unlabeled_files(io.StringIO("notes")) == [("<memory>", 1)]
    for missing in ("my notes", "Visit example.com"):
        with pytest.raises(DparseError, match=r"there is no file.*io\.StringIO"):
            unlabeled_files(missing)
    for doubtful in (["my notes"], ["Visit example.com"], ["a.txt", "b.txt"], ["It rained.", "notes"]):
        with pytest.raises(DparseError, match=r"could be a path or a text.*pathlib\.Path.*io\.StringIO"):
            unlabeled_files(doubtful)


@pytest.fixture
def documents(tmp_path):
    folder = tmp_path / "documents"
    folder.mkdir()
    (folder / "a.csv").write_text('id,text\n17,"The fox ran, and hid."\n')
    (folder / "b.jsonl").write_text('{"id": 18, "text": "It rained."}\n')
    (folder / "c.txt").write_text("A title\nThe hen slept.\n")
    return folder


def test_unlabeled_text_may_be_a_folder_of_tables_and_texts(model, documents):
    texts = [
        " ".join(sentence.forms) for sentence in Data.for_adapting(model, unlabeled=[documents]).unlabeled
    ]
    assert texts == ["The fox ran , and hid .", "It rained .", "A title", "The hen slept ."]


def test_pick_reads_a_folder_and_no_command_overwrites_a_file_in_it(dparse, model_path, sample, documents):
    picked = dparse("pick", "-m", model_path, documents).stdout
    assert "# text = The fox ran, and hid.\n" in picked
    assert "# text = It rained.\n" in picked
    for command in (
        ["pick", "-m", model_path],
        ["adapt", "-m", model_path, "--unlabeled"],
        ["train", "--train", sample / "news-dev.conllu", "--unlabeled"],
    ):
        assert "would replace the input" in dparse(*command, documents, "-o", documents / "a.csv").stderr


def test_python_adapts_from_sentences_and_texts_in_memory(model_path, sample, caplog):
    gold = list(dparse_nlp.read(sample / "story-test.conllu"))[:10]
    with caplog.at_level(logging.INFO, "dparse_nlp"):
        adapted = dparse_nlp.adapt(model_path, unlabeled=["The fox ran home."], corrected=gold, dev=gold)
    assert dparse_nlp.score(gold, adapted(gold))["las"] > 95
    assert "Scores on the dev file" in caplog.text


def test_the_command_reports_and_guards_its_inputs(dparse, model_path, stories, tmp_path):
    write([only(sentence, xpos=sentence.xpos) for sentence in stories], tmp_path / "tags", format="conllu")
    result = dparse("adapt", "-m", model_path, "--corrected", tmp_path / "tags", "-o", tmp_path / "new")
    heading, header, *segmentation, row, conclusion = result.stdout.splitlines()
    assert [line.split()[0] for line in segmentation] == ["word", "sentence"]
    assert "held out" in heading
    assert header.split() == ["before", "after", "difference", "p"]
    assert row.startswith("XPOS")
    _, before, after, _, p = row.split()
    assert float(after) >= float(before)
    assert conclusion.startswith("The model got better on XPOS." if float(p) < 0.05 else "The evidence is")
    refused = dparse("adapt", "-m", model_path, "--corrected", tmp_path / "tags", "-o", model_path)
    assert "would replace the input" in refused.stderr
    assert "nothing to learn from" in dparse("adapt", "-m", model_path, "-o", tmp_path / "new").stderr


def test_pick_writes_unsure_readable_and_different_sentences(dparse, model, model_path, sample, tmp_path):
    text = sample / "story-unlabeled.txt"
    assert dparse("pick", "-m", model_path, text, text, "-n", 10, "-o", tmp_path / "picked").exit_code == 0
    picked = list(read(tmp_path / "picked"))
    assert len({sentence.position.text for sentence in picked}) == 10
    assert all(6 <= len(sentence) <= 35 and EMPTY not in sentence.deprels for sentence in picked)

    def confidence(sentences):
        confidences = [value for parsed in model.pipe(sentences) for value in parsed.confidence]
        return sum(confidences) / len(confidences)

    assert confidence(picked) < confidence(read(text)) - 0.05
    few = dparse("pick", "-m", model_path, "-", input="It rained. It rained.")
    assert few.stdout.count("# sent_id") == 1
    assert "only 1 different" in few.stderr
