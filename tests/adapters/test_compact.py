"""The compact encoder: its kernels against its PyTorch network, and its stored form."""

import string

import msgspec
import numpy as np
import pytest
import tokenizers
import torch

from dparse_nlp.adapters.compact.adapter import CompactAdapter
from dparse_nlp.adapters.compact.network import CompactNetwork
from dparse_nlp.adapters.compact.settings import CompactSettings
from dparse_nlp.adapters.compact.weights import HASHED_ROWS, REACH, Architecture, CompactWeights
from dparse_nlp.adapters.compact.word_rows import RowFinder
from dparse_nlp.adapters.encoder.weights import as_tensor

PIECES = ["[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase, *(f"##{c}" for c in string.ascii_lowercase)]
TOKENIZER = tokenizers.BertWordPieceTokenizer({piece: i for i, piece in enumerate(PIECES)}).to_str().encode()


def random_weights(width=64, inner_width=96, blocks=3, attention_every=2):
    sizes = Architecture(width, inner_width, blocks, attention_every, len(PIECES), len(PIECES))
    rng = np.random.default_rng(0)
    arrays = {
        name: rng.standard_normal(shape, np.float32) * (1 if "offset" in name else 0.15)
        for name, (_, shape) in sizes.layout(quantized=False).items()
    }
    return CompactWeights(sizes, TOKENIZER, np.arange(len(PIECES), dtype=np.int32), arrays)


def adapter_of(weights, **settings):
    adapter = CompactAdapter(CompactSettings(**settings))
    adapter.load(weights.tensors())
    return adapter


def random_sentences(lengths):
    rng = np.random.default_rng(1)
    letters = list(string.ascii_letters)
    return [["".join(rng.choice(letters, rng.integers(1, 7))) for _ in range(length)] for length in lengths]


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr("dparse_nlp.adapters.compact.network.has_bfloat16", lambda device: False)


@pytest.fixture(scope="module")
def finished():
    return adapter_of(random_weights().quantized())


@pytest.mark.parametrize("sizes", [(32, 32, 1, 1), (64, 96, 3, 2), (96, 32, 2, 3)])
def test_the_kernels_compute_what_the_network_does(sizes):
    weights = random_weights(*sizes).quantized()
    sentences = random_sentences([1, 2, 5, 31, 32, 33, 3, 2 * REACH + 40, 7])
    expected = CompactNetwork.of(weights).word_states(RowFinder(weights)(sentences))
    assert expected.std(0).min() > 0.1
    assert adapter_of(weights).encode(sentences) == pytest.approx(expected, abs=3e-3)


def test_rounding_changes_the_states_little():
    adapter = adapter_of(random_weights())
    sentences = random_sentences([9, 20])
    exact = adapter.encode(sentences)
    size = sum(array.nbytes for array in adapter.tensors().values())
    adapter.finish()
    assert 0 < (adapter.encode(sentences) - exact).std() < 0.04
    assert sum(array.nbytes for array in adapter.tensors().values()) < 0.3 * size


@pytest.mark.parametrize("threads", [1, 3])
def test_a_state_is_the_same_in_any_batch_bit_for_bit(finished, threads, monkeypatch):
    monkeypatch.setattr("dparse_nlp.kernels.threads.thread_limit", lambda: threads)
    sentences = random_sentences(np.random.default_rng(2).integers(0, 50, 100))
    alone = np.concatenate([finished.encode([words]) for words in sentences])
    assert np.array_equal(finished.encode(sentences), alone)


def test_a_state_depends_on_the_words_within_reach_and_on_no_others():
    adapter = adapter_of(random_weights(32, 32, 1, 1).quantized())
    (words,) = random_sentences([REACH + 10])
    has_changed = (adapter.encode([words]) != adapter.encode([["other", *words[1:]]])).any(1)
    # The convolution reads two words further than attention did.
    assert np.flatnonzero(has_changed).max() == REACH + 2


def test_any_word_gets_a_state(finished):
    words = ["\u200b", "\ud800", "[SEP]", "x" * 10_000, "日本語", " "]
    states = finished.encode([[], words, []])
    assert states.shape == (len(words), 64)
    assert np.square(states).mean(1) == pytest.approx(1, abs=1e-3)
    assert finished.encode([]).shape == finished.encode([[]]).shape == (0, 64)


def test_a_word_is_its_suffix_its_shape_and_the_mean_of_its_first_pieces():
    rows, shares, _ = RowFinder(random_weights())([["ab", "abcdef", "Ab", "xdef"]])
    assert shares[:2].tolist() == [[1, 1, 0.5, 0.5, 0, 0], [1, 1, 0.25, 0.25, 0.25, 0.25]]
    assert [PIECES[row - HASHED_ROWS] for row in rows[1, 2:]] == ["a", "##b", "##c", "##d"]
    assert (rows[0, :4] == rows[2, :4]).tolist() == [True, False, True, True]
    assert rows[1, 0] == rows[3, 0]


@pytest.mark.parametrize("tune_table", [False, True])
def test_a_finished_encoder_can_be_tuned_further(tune_table):
    stored = random_weights().quantized()
    adapter = adapter_of(stored, tune_table=tune_table)
    sentences = random_sentences([4, 6])
    before = adapter.encode(sentences)
    optimizer = torch.optim.SGD(adapter.parameters("parser"), 0.01)
    adapter.load(adapter.tensors())  # As a trainer does, whose optimizer holds the parameters.
    adapter.encode(sentences, training=True)[:, 0].mean().backward()
    optimizer.step()
    adapter.finish()
    assert adapter.encode(sentences)[:, 0].mean() < before[:, 0].mean() - 0.05
    assert np.array_equal(adapter.tensors()["table.weight"], stored.arrays["table.weight"]) != tune_table


def faults_of(array):
    yield array[:-1]
    if array.dtype != np.uint8:
        yield array.astype(np.float64)
    if array.dtype == np.float32:
        yield np.full_like(array, np.nan)


@pytest.mark.parametrize("is_quantized", [False, True])
def test_every_tensor_is_validated(is_quantized):
    weights = random_weights(32, 32, 1, 1)
    tensors = (weights.quantized() if is_quantized else weights).tensors()
    for name, array in tensors.items():
        broken = [tensors | {name: fault} for fault in faults_of(array)]
        for own in [*broken, {key: value for key, value in tensors.items() if key != name}]:
            with pytest.raises((ValueError, KeyError)):
                CompactAdapter(CompactSettings()).load(own)


@pytest.mark.parametrize("row", [-1, len(PIECES)])
def test_a_row_outside_the_table_is_refused(finished, row):
    tensors = finished.tensors() | {"piece_rows": np.full(len(PIECES), row, np.int32)}
    with pytest.raises(ValueError, match="outside the table"):
        CompactAdapter(CompactSettings()).load(tensors)


def test_a_width_that_the_kernels_cannot_take_is_refused():
    weights = random_weights(width=48)
    assert b"48" in msgspec.json.encode(weights.architecture)
    with pytest.raises(ValueError, match="multiple of 32"):
        adapter_of(weights)


def test_a_tokenizer_with_more_pieces_than_the_table_reads_no_other_rows(finished):
    larger = tokenizers.BertWordPieceTokenizer({"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "far": 10**6})
    weights = CompactWeights.from_tensors(
        finished.tensors() | {"tokenizer": as_tensor(larger.to_str().encode())}
    )
    assert RowFinder(weights)([["far"]]).rows.max() < HASHED_ROWS


def test_adapting_keeps_changes_of_less_than_a_level():
    stored = random_weights().quantized()
    name = "blocks.0.expansion"
    adapter = adapter_of(stored).for_adapting()
    adapter.parameters("parser")
    weight = adapter._network.get_parameter(f"{name}.weight")
    level = torch.tensor(stored.arrays[f"{name}.scale"])[:, None]
    with torch.no_grad():
        weight[weight.abs() < 100 * level] += (0.2 * level).expand_as(weight)[weight.abs() < 100 * level]
    adapter.finish()
    changes = adapter.tensors()[f"{name}.weight"].astype(int) - stored.arrays[f"{name}.weight"]
    assert changes.mean() == pytest.approx(0.2, abs=0.04)
    assert np.array_equal(adapter.tensors()["table.weight"], stored.arrays["table.weight"])
