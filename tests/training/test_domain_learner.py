"""Tuning an encoder on corrections, a teacher that learns them first, and rounds that add up."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from msgspec import structs

from dparse_nlp.adapters import Run
from dparse_nlp.corpora.io.writer import write
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.maxent.dense import DenseHead
from dparse_nlp.pipeline.container import content_hash
from dparse_nlp.pipeline.model_file import load, pack, save
from dparse_nlp.scoring import score
from dparse_nlp.training import domain_learner, encoder_tuning, pseudo_labels
from dparse_nlp.training.active_learning import pick
from dparse_nlp.training.adapting import adapt
from dparse_nlp.training.data import Data
from dparse_nlp.training.earlier_corrections import CorrectionFile, checksum, earlier_corrections
from dparse_nlp.training.encoder_tuning import Repeats
from dparse_nlp.training.fine_tuning import seen_by
from dparse_nlp.training.oracle_batches import Rehearser, oracle_batches

FORMAT_3 = Path(__file__).parents[1] / "fixtures" / "format-3"


@pytest.fixture(scope="module")
def stories(sample):
    return read_gold(sample / "story-test.conllu")


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(encoder_tuning, "CORRECTION_REPEATS", Repeats(2000, 4, 60))
    monkeypatch.setattr(encoder_tuning, "TEXT_REPEATS", Repeats(1000, 1, 2))


def words_of(sentences):
    return [Sentence.from_forms(sentence.forms) for sentence in sentences]


def renamed(sentences):
    """Gives the sentences a relation that no model has."""
    return [replace(s, deprels=["the" if own == "det" else own for own in s.deprels]) for s in sentences]


@pytest.mark.parametrize("name", ["compact", "tuned-encoder"])
def test_the_encoder_learns_in_a_copy_that_is_stored_like_the_first(name, stories, tmp_path):
    model = load(FORMAT_3 / f"{name}.dparse")
    first = content_hash(*pack(model))
    data = Data(renamed(stories[:6]), dev=stories[:1], rehearsal=words_of(stories[20:40]))
    adapted = adapt(model, data, Run()).model
    assert content_hash(*pack(model)) == first
    assert score(data.train, adapted.pipe(data.train)).las > 90
    words = [stories[0].forms]
    assert not np.allclose(adapted.adapter.encode(words), model.adapter.encode(words), atol=0.01)

    save(adapted, tmp_path / "model")
    stored = load(tmp_path / "model")
    assert stored.adapter.settings == model.adapter.settings
    assert list(stored.pipe(stories[:10])) == list(adapted.pipe(stories[:10]))
    assert content_hash(*pack(adapt(model, data, Run()).model)) == content_hash(*pack(adapted))


def test_without_general_text_the_encoder_stays(stories, monkeypatch):
    monkeypatch.setattr("dparse_nlp.training.rehearsal._KNOWN_SHARE", 2)
    model = load(FORMAT_3 / "compact.dparse")
    lines = []
    adapted = adapt(model, Data(stories[:2]), Run(log=lines.append)).model
    assert adapted.adapter is model.adapter
    assert any("no encoder is tuned" in line for line in lines)


def test_a_rehearsed_decision_teaches_nothing_until_the_model_drifts(stories):
    model = load(FORMAT_3 / "compact.dparse")
    corpus = seen_by(model, [*stories[10:12], *model.through(model["tagger"]).pipe(stories[:2])], Run())
    task = next(task for task in model.tasks if task.name == "tagger")
    dense = model.classifiers["tagger"].dense
    settings = structs.replace(model.adapter.settings, dropout=0.0, hidden=len(dense.bias))
    head = DenseHead(len(dense.slots), dense.slots.shape[1], 0, task.classes, settings)
    head.start_from(dense)
    rehearser = Rehearser(model.classifiers, model.adapter, {"tagger": task.classes})
    (step,) = oracle_batches([task], corpus, [np.arange(4)], 0, False, rehearser, first_rehearsed=2)

    def gradient_sizes(drift):
        states = torch.tensor(model.adapter.encode(corpus.forms) + drift, requires_grad=True)
        (step.by_task[0].loss(head, states, margin=2.0) + step.old_states.loss(states)).backward()
        return [part.abs().max() for part in states.grad.tensor_split([corpus.starts[2]])]

    corrected, rehearsed = gradient_sizes(0)
    assert rehearsed < 1e-3 * corrected
    assert gradient_sizes(0.5)[1] > 100 * rehearsed


@pytest.mark.parametrize("student", ["compact", "raw"])
def test_the_teacher_learns_the_corrections_first_but_never_those_that_are_scored(
    student, model, stories, monkeypatch
):
    gold = renamed(stories[:8])
    calls = []
    learn, label = domain_learner._Learner.learn, pseudo_labels.label

    def record_learning(learner, skipped, labelled, run):
        calls.append((skipped, labelled))
        return learn(learner, skipped, labelled, run)

    def check_teacher(teacher, *arguments):
        assert "the" in teacher.labels()["relations"]
        return label(teacher, *arguments)

    monkeypatch.setattr(domain_learner._Learner, "learn", record_learning)
    monkeypatch.setattr(pseudo_labels, "label", check_teacher)
    data = Data(gold, unlabeled=words_of(stories[:30]), rehearsal=words_of(stories[30:40]))
    adapt(load(FORMAT_3 / f"{student}.dparse"), data, Run(), teacher=model)

    halves = [set(map(checksum, half)) for half in (gold[:4], gold[4:])]
    assert [skipped for skipped, _ in calls] == [own for own in (set(), *halves) for _ in range(2)]
    for _, labelled in calls[1::2]:
        assert any("the" in sentence.deprels for sentence in labelled)
        assert set(map(checksum, labelled)).isdisjoint(map(checksum, gold))


@pytest.fixture
def next_round(tmp_path):
    def run(model, name, sentences, layers=()):
        write(sentences, tmp_path / name, format="conllu")
        lines = []
        data = Data.for_adapting(model, [tmp_path / name])
        return *adapt(model, data, Run(log=lines.append), layers=layers), "\n".join(lines)

    return run


def test_a_later_round_learns_the_earlier_files_again_and_scores_only_what_is_new(model, stories, next_round):
    first, _, _ = next_round(model, "1.conllu", stories[:5])
    second, verdict, log = next_round(first, "2.conllu", stories[3:12])
    assert "3 earlier corrections are learned again" in log
    assert "learning from 12 corrected sentences" in log
    assert verdict.reports[0].sentences == 7
    found = earlier_corrections(second.provenance, [], print)
    assert [sentence.forms for sentence in found] == [sentence.forms for sentence in stories[:12]]


def test_the_later_version_of_a_sentence_counts_and_one_never_learned_does_not(
    model, stories, next_round, tmp_path
):
    first, _, _ = next_round(model, "1.conllu", stories[:2])
    second, _, _ = next_round(first, "2.conllu", renamed(stories[:1]))
    write(stories[:9], tmp_path / "1.conllu")
    found = earlier_corrections(second.provenance, [], print)
    assert [own.deprels for own in found] == [renamed(stories[:1])[0].deprels, stories[1].deprels]
    assert "the" in found[0].deprels


def test_the_named_layers_of_a_picked_file_are_remembered(model, stories, next_round, tmp_path):
    write(pick(model, words_of(stories), 2), tmp_path / "picked.conllu")
    text = (tmp_path / "picked.conllu").read_text().replace("# proposed", "# checked = yes\n# proposed")
    (tmp_path / "picked.conllu").write_text(text)
    data = Data.for_adapting(model, [tmp_path / "picked.conllu"])
    first = adapt(model, data, Run(), layers={"upos"}).model
    found = earlier_corrections(first.provenance, [], print)
    assert len(found) == 2
    assert all("_" not in own.upos and set(own.deprels) == {"_"} for own in found)


@pytest.mark.parametrize("content", [None, b"\xff\x00 no treebank", b""])
def test_earlier_corrections_that_are_gone_are_named(content, model, stories, next_round, tmp_path):
    first, _, _ = next_round(model, "1.conllu", stories[:2])
    (tmp_path / "1.conllu").unlink()
    if content is not None:
        (tmp_path / "1.conllu").write_bytes(content)
    _, _, log = next_round(first, "2.conllu", stories[2:4])
    assert "2 earlier corrections are not in the files that the model remembers" in log
    assert "learning from 2 corrected sentences" in log


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_model_cannot_name_a_pipe_or_a_share(sample, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    treebank = sample.resolve() / "story-test.conllu"
    assert CorrectionFile(str(treebank), None, "utf-8").sentences()
    for path in (str(tmp_path / "pipe"), f"/{treebank}"):
        assert CorrectionFile(path, None, "utf-8").sentences() == []
