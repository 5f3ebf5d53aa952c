"""Distilling a compact encoder from a teacher."""

import io
import os
import subprocess
import sys
import tracemalloc
from collections import Counter
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dparse_nlp.adapters import Run
from dparse_nlp.adapters.compact.settings import CompactSettings
from dparse_nlp.corpora.io.writer import write
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError, DparseWarning
from dparse_nlp.maxent.dense_weights import DenseWeights
from dparse_nlp.pipeline.container import content_hash
from dparse_nlp.pipeline.model_file import load, pack, save
from dparse_nlp.training.data import Data
from dparse_nlp.training.distill import distiller, plan, progress, states, text
from dparse_nlp.training.distill.imitation import STATE_LOSS_WEIGHT, ImitatingAdapter
from dparse_nlp.training.distill.optimizers import RowRmsProp, orthogonalized
from dparse_nlp.training.distill.shards import Shard, TeacherShards
from dparse_nlp.training.distill.student import new_weights
from dparse_nlp.training.distill.targets import AffineMap, TargetSpace
from dparse_nlp.training.distill.text import ShuffledText
from dparse_nlp.training.stages import NO_STAGES, Stages
from dparse_nlp.training.train import train

from ..adapters.simulated_gpu import simulated_gpu

# A part of the treebank lacks some of the teacher's labels.
pytestmark = pytest.mark.filterwarnings("ignore:the teacher's .* differ")


@pytest.fixture(scope="module", autouse=True)
def small_shards():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "SHARD_WORDS", 250)
        patch.setattr(plan, "SHARD_WORDS", 250)
        patch.setattr(distiller, "_SHARDS_PER_PART", 2)
        yield


@pytest.fixture(scope="module")
def little(data):
    return Data(data.train[:25], data.dev[:8], data.unlabeled[:35])


@pytest.fixture(scope="module")
def distilled(little, quick_config, small_settings, encoder_model):
    def run(settings=None, data=little, run=None, stages=NO_STAGES, teacher=encoder_model, device="cpu"):
        own = {"compact.epochs": 1, "compact.batch_words": 100} | (settings or {})
        config = quick_config(small_settings("compact") | own)
        return train(config, data, run or Run(), stages, teacher=teacher, device=device).model

    return run


@pytest.fixture(scope="module")
def student(distilled):
    return distilled()


def random_dense(rng, width, anchors):
    shapes = {"bias": [5], "slots": [width, anchors, 5], "ends": [2, anchors, 5], "output": [5, 3]}
    return DenseWeights(**{name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()})


def scores(dense, states, anchors):
    return dense.scores(dense.project(states), anchors, None)


def test_a_map_that_is_folded_into_a_classifier_keeps_its_scores():
    rng = np.random.default_rng(0)
    first, second = (
        AffineMap(rng.standard_normal(shape, np.float32), rng.standard_normal(shape[1], np.float32))
        for shape in [(4, 6), (6, 7)]
    )
    dense = random_dense(rng, 7, anchors=3)
    states = rng.standard_normal((9, 4), np.float32)
    anchors = rng.integers(-2, 9, (50, 3))
    expected = scores(dense, second(first(states)), anchors)
    assert scores(first.then(second).folded_into(dense), states, anchors) == pytest.approx(expected, abs=1e-2)


def test_the_targets_hold_all_that_the_classifiers_read_and_nothing_else():
    rng = np.random.default_rng(0)
    states = rng.standard_normal((500, 20), np.float32) @ rng.standard_normal((20, 20), np.float32) + 3
    parts = [random_dense(rng, 20, anchors) for anchors in (1, 2)]
    space = TargetSpace.of(states, parts)
    targets = space.from_states(states)
    assert targets.shape == (500, 15)  # Three anchors, of five hidden units each.
    assert np.square(targets).mean() == pytest.approx(1, abs=1e-3)
    anchors = rng.integers(500, size=(50, 2))
    restored = space.to_states(targets)
    assert scores(parts[1], restored, anchors) == pytest.approx(scores(parts[1], states, anchors), abs=0.03)


def test_shards_hold_each_word_once_and_mix_the_sources():
    shuffled = ShuffledText(io.BytesIO())
    sources = [[[f"{source}{i}", "é\n"] for i in range(300)] for source in "ab"]
    sources[1].append([f"long{i}" for i in range(450)])
    sizes = [shuffled.add(map(Sentence.from_forms, own))["words"] for own in sources]
    shards = [shuffled.read(numbers) for numbers in shuffled.shards()]
    assert sizes == [600, 1050]
    found = [word for shard in shards for words in shard for word in words]
    assert sorted(found) == sorted(word for own in sources for words in own for word in words)
    assert max(len(words) for shard in shards for words in shard) == 200
    assert {words[0][0] for words in shards[0]} >= {"a", "b"}


def test_memory_does_not_hold_the_text(tmp_path):
    with (tmp_path / "scratch").open("w+b") as file:
        shuffled = ShuffledText(file)
        tracemalloc.start()
        size = shuffled.add(Sentence.from_forms([f"{i}-{j}" for j in range(30)]) for i in range(2000))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 2 * size["words"]


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_keeps_the_singular_vectors_and_evens_their_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    in_their_basis = left.T @ orthogonalized(matrix) @ right.T
    assert in_their_basis.diagonal().numpy() == pytest.approx(1, abs=0.35)
    assert (in_their_basis - in_their_basis.diagonal().diag()).abs().max() < 1e-3


def test_only_the_used_rows_move_and_each_by_the_rate():
    table = torch.zeros(3, 2)
    RowRmsProp(table).step(torch.tensor([2, 0]), torch.tensor([[5.0, -5.0], [1e-4, 1e-4]]), rate=0.1)
    assert table.numpy() == pytest.approx(np.array([[-0.1, -0.1], [0, 0], [-0.1, 0.1]]), abs=1e-5)


def test_of_too_many_pieces_the_frequent_ones_get_rows(encoder_model, quick_config, small_settings):
    settings = quick_config(small_settings("compact") | {"compact.pieces": 2}).adapter
    weights = new_weights(
        settings, *encoder_model.adapter.piece_embeddings(), [["z", "y", "z", "x", "y", "z"]]
    )
    x, y, z = weights.piece_rows[27:30]
    assert (z, y, x) == (0, 1, 2)
    assert weights.architecture.pieces == 3


def test_threads_that_share_a_batch_find_the_gradients_of_one(distilled, monkeypatch):
    class FirstStepDone(Exception):
        pass

    def stop(learner, *batch):
        raise FirstStepDone(learner._parts, original(learner, *batch))

    def first_step(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        with pytest.raises(FirstStepDone) as stopped:
            distilled()
        return stopped.value.args

    original = states.StateLearner._loss_and_gradients
    monkeypatch.setattr(states.StateLearner, "_loss_and_gradients", stop)
    monkeypatch.setattr(states, "_LEAST_PART_WORDS", 30)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    (one, alone), (three, shared) = first_step(1), first_step(8)
    assert (one, three) == (1, 3)
    for own, other in zip(alone, shared, strict=True):
        assert torch.allclose(own, other, atol=1e-3 * own.abs().max())


def test_imitation_adds_the_gradient_of_the_states_error(student):
    rng = np.random.default_rng(0)
    sentences = [["a", "b"], ["c"], ["d", "e", "f"]]
    shard = Shard(sentences, rng.integers(-127, 127, (6, 5)).astype(np.int8), np.full(5, 0.01, np.float32))
    readout = AffineMap(rng.standard_normal((32, 5), np.float32), rng.standard_normal(5, np.float32))
    encoder = student.adapter.for_adapting()
    adapter = ImitatingAdapter(encoder, readout, [shard], tunes_readout=True)
    parameters = adapter.parameters("parser")
    batch = [sentences[2], ["in", "no", "shard"], sentences[0]]
    adapter.encode(batch, training=True).sum().backward()

    states = encoder.encode(batch, training=True)
    *_, weight, bias = parameters
    errors = states[[0, 1, 2, 6, 7]] @ weight + bias - torch.tensor(shard.targets(np.array([2, 0])))
    loss = states.sum() + STATE_LOSS_WEIGHT * errors.square().mean(1).sum() / adapter.settings.batch_words
    for parameter, expected in zip(parameters, torch.autograd.grad(loss, parameters), strict=True):
        own = parameter.grad
        assert (own - expected).norm() <= 0.02 * expected.norm()


def test_the_states_alone_teach_it_what_the_teachers_classifiers_read(distilled, encoder_model, little):
    log = []
    only_states = {"compact.labelled_words": 0, "compact.epochs": 0, "compact.passes": 10}
    model = distilled(only_states | {"compact.vector_rate": 0.02}, run=Run(log=log.append))
    unexplained = [float(line.split(": ")[1].partition("%")[0]) for line in log if "unexplained" in line]
    assert len(unexplained) == 10
    assert unexplained[-1] < 0.4 * unexplained[0]

    sentences = [sentence.forms for sentence in little.unlabeled]
    own, teachers = (
        np.tensordot(one.adapter.encode(sentences), dense.slots, 1).sum(1) + dense.bias
        for one in (model, encoder_model)
        for dense in [one.classifiers["parser"].dense]
    )
    assert np.square(own - teachers).mean() < 0.6 * teachers.var(0).mean()


class KilledError(Exception):
    pass


def killed_in(title, steps):
    def track(all_steps, own_title):
        for done, step in enumerate(all_steps):
            if title in own_title and done == steps:
                raise KilledError
            yield step

    return track


def test_a_run_that_is_killed_in_each_stage_ends_with_the_same_model(
    distilled, student, tmp_path, monkeypatch
):
    settings = {"compact.checkpoint_minutes": 0}
    stages = Stages(tmp_path, resume=True)
    log = []
    for title in ("the teacher reads", "the teacher's states", "labels, part 1", "learning the treebank"):
        with pytest.raises(KilledError):
            distilled(settings, run=Run(log=log.append, track=killed_in(title, 2)), stages=stages)
    monkeypatch.setattr(TeacherShards, "_write", lambda *_, **__: pytest.fail("the teacher reads again"))
    resumed = distilled(settings, run=Run(log=log.append), stages=stages)
    assert content_hash({}, pack(resumed)[1]) == content_hash({}, pack(student)[1])
    for expected in (
        "resumed with 2 of",
        "resumed in pass 1",
        "part 1/2: resumed at",
        "treebank: resumed at",
    ):
        assert any(expected in line for line in log), expected

    # Another student shares the teacher's work.
    wider = distilled({"compact.width": 64, "seed": 2, "compact.labelled_words": 0}, stages=stages)
    assert wider.adapter.encode([["word"]]).shape == (1, 64)


@pytest.mark.parametrize(
    ("text_words", "shard_count", "expected"),
    [
        (500, 6, ([0, 1], [2, 3, 4], [5])),
        (500, 4, ([0, 1], [2, 3, 0], [1])),
        (0, 4, ([0, 1, 2, 3], [0, 1, 2], [3])),
        (500, 1, ([0], [0], [0])),
    ],
)
def test_each_stage_reads_new_text_while_there_is_some(text_words, shard_count, expected):
    settings = CompactSettings(text_words=text_words, labelled_words=501, rehearsed_words=250)
    assert plan.words_needed(settings) == (1500 if text_words else 0)
    assert plan.ShardPlan.of(settings, shard_count) == expected


def test_rehearsed_words_are_seen_once_among_the_treebanks_epochs(distilled, little, monkeypatch):
    seen = Counter()
    encode = ImitatingAdapter.encode

    def counting(self, sentences, training=False):
        seen.update(tuple(words) for words in sentences if training)
        return encode(self, sentences, training)

    monkeypatch.setattr(ImitatingAdapter, "encode", counting)
    distilled({"compact.labelled_words": 0, "compact.rehearsed_words": 10**6, "compact.epochs": 2})
    gold, unlabeled = (Counter(tuple(own.forms) for own in part) for part in (little.train, little.unlabeled))
    # The teacher labels the treebank's words too.
    assert seen == gold + gold + gold + unlabeled


def test_a_frozen_encoder_teaches_too(distilled, little, quick_config, small_settings):
    teacher = train(quick_config(small_settings("encoder") | {"no_srl": True}), little, Run()).model
    with pytest.raises(DparseError, match=r"frames .* the teacher does not predict.*--no-srl"):
        distilled(teacher=teacher)
    model = distilled({"no_srl": True}, teacher=teacher)
    assert model.provenance["dev_scores"]["las"] > 0.8 * teacher.provenance["dev_scores"]["las"]


def test_the_treebank_decides_the_labels_and_layers(distilled, little):
    def renamed(sentence):
        deprels = ["article" if deprel == "det" else deprel for deprel in sentence.deprels]
        return replace(sentence, deprels=deprels, frames=None, source=None)

    data = Data(list(map(renamed, little.train)), [], little.unlabeled)
    with pytest.warns(DparseWarning, match="the teacher's are dropped"):
        model = distilled({"compact.labelled_words": 0}, data)
    assert not model.providing("frames")
    assert "article" in model.labels()["relations"]

    kept = distilled({"compact.labelled_words": 0, "teaching.roles": True}, data)
    assert any(sentence.frames for sentence in kept.pipe(little.dev))


def test_on_a_gpu_no_step_on_the_states_waits_and_the_model_parses_without_one(
    distilled, little, tmp_path, monkeypatch
):
    # Clipping asks PyTorch's C++ for the real device, and the simulation would count a copy to it.
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *_: None)
    waits = {}

    def track(steps, title):
        for step in steps:
            before = gpu.waits, gpu.operations
            yield step
            waits[title] = gpu.waits - before[0], gpu.operations - before[1]

    with simulated_gpu() as gpu:
        settings = {"compact.passes": 1, "compact.labelled_words": 1}
        model = distilled(settings, replace(little, dev=[]), Run(track=track), device="cuda")
        save(model, tmp_path / "model")
        on_gpu = list(model.pipe(little.dev))
    assert waits["learning the teacher's states"][0] == 1  # For a shard's mean loss.
    assert all(operations for title, (_, operations) in waits.items() if title != "splitting the text")
    assert list(load(tmp_path / "model").pipe(little.dev)) == on_gpu


def test_the_command_streams_the_text_and_its_model_parses_without_torch(
    dparse, encoder_model, little, small_settings, sample, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Data, "_read_text", lambda *_: pytest.fail("the text is read into memory"))
    save(encoder_model, "teacher")
    write(little.train, "train.conllu")
    (tmp_path / "text.txt").write_text("The otter slept. It woke.\n")
    (tmp_path / "empty.txt").write_text("\n")
    command = ["train", "--teacher", "teacher", "--train", "train.conllu", "--unlabeled", "text.txt"]
    command += [f"--set={key}={value}" for key, value in small_settings("compact").items()]
    assert "empty.txt: there are no sentences" in dparse(*command, "--unlabeled", "empty.txt").stderr
    assert "unlabeled: text.txt, 2 sentences, 7 words" in dparse(*command).stderr
    assert not (tmp_path / "model.dparse.stages").exists()

    code = "import sys, dparse_nlp; dparse_nlp.load('model.dparse')('It slept.'); print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert "dparse_nlp.adapters.compact.layers" in result.stdout, result.stderr
    assert {"torch", "onnxruntime"}.isdisjoint(result.stdout.split())


def test_it_says_what_it_needs(distilled, model, little):
    with pytest.raises(
        DparseError, match=r"--teacher: `en-large` for English.*--adapter encoder.*--unlabeled"
    ):
        distilled(teacher=None)
    with pytest.raises(DparseError, match="whose adapter is encoder, not raw"):
        distilled(teacher=model)
    with pytest.raises(DparseError, match="name it with --unlabeled"):
        distilled(data=replace(little, unlabeled=[]))
    with pytest.raises(DparseError, match=r"8 hidden units; leave out compact\.hidden"):
        distilled({"compact.hidden": 9})
    with pytest.raises(DparseError, match=r"compact\.width.*multiple of 32"):
        distilled({"compact.width": 100})
    with pytest.warns(DparseWarning, match=r"parser\.margin has no effect"), pytest.raises(KilledError):
        distilled({"parser.margin": 1}, run=Run(track=killed_in("the teacher reads", 0)))


def test_a_run_that_diverges_stops_at_once(distilled):
    with pytest.raises(DparseError, match=r"diverged; lower compact\.matrix_rate"):
        distilled({"compact.matrix_rate": 100, "compact.weight_decay": 10**6, "compact.labelled_words": 0})


def test_the_log_tells_the_time_left(monkeypatch):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=count(0, 40).__next__))
    log = []
    assert list(progress.with_time_left(Run(log=log.append)).track(range(6), "work")) == list(range(6))
    assert log == ["work: 33% done, about 0:02:40 left", "work: 67% done, about 0:01:20 left"]
