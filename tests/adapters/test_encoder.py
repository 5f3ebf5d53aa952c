import shutil
import sys

import numpy as np
import pytest

from dparse_nlp import DparseError
from dparse_nlp.adapters import Run
from dparse_nlp.adapters.encoder.adapter import EncoderAdapter, EncoderSettings
from dparse_nlp.adapters.encoder.transformer import Transformer, windows


def transformer(folder, layers=(1, 2), window=256, pieces_per_word=8):
    return Transformer(str(folder), "", layers, window, pieces_per_word, "cpu")


def adapter(folder, **settings):
    return EncoderAdapter(EncoderSettings(name=str(folder), layers=(2,), **settings))


@pytest.mark.parametrize("size", [4, 5, 16])
def test_windows_answer_for_each_piece_once_and_with_context(size):
    for pieces in range(60):
        found = list(windows(pieces, size))
        assert [p for w in found for p in range(w.first, w.last)] == list(range(pieces))
        for w in found:
            assert w.end - w.start <= size
            assert w.start <= max(0, w.first - size // 4)
            assert w.end >= min(pieces, w.last + size // 4)


def test_a_word_is_the_mean_of_its_first_pieces_over_the_layers(tiny_encoder):
    import torch
    import transformers

    ids = transformers.AutoTokenizer.from_pretrained(tiny_encoder)("ott a", return_tensors="pt")["input_ids"]
    with torch.no_grad():
        hidden = transformers.AutoModel.from_pretrained(tiny_encoder)(
            ids, output_hidden_states=True
        ).hidden_states
    pieces = (hidden[0] + hidden[1])[0].numpy() / 2
    found = transformer(tiny_encoder, layers=(0, 1), pieces_per_word=3)([["otters", "a"]])[0]
    np.testing.assert_allclose(found, [pieces[1:4].mean(0), pieces[4]], atol=1e-5)


def test_long_sentences_and_invisible_words_get_a_vector_a_word(tiny_encoder):
    words = ["\u200b", "\u00ad", "[SEP]", "x" * 500, *["pebbles"] * 300]
    (vectors,) = transformer(tiny_encoder)([words])
    assert vectors.shape == (len(words), 16)
    assert np.isfinite(vectors).all()


def test_the_treebank_is_encoded_once(tiny_encoder, data, monkeypatch):
    encoder = adapter(tiny_encoder)
    encoder.pretrain(data.train, [], Run())
    monkeypatch.setattr(Transformer, "_run", lambda *_: pytest.fail("encoded again"))
    assert len(encoder.encode([s.forms for s in data.train], training=True)) == sum(map(len, data.train))


def test_an_encoder_that_has_changed_is_refused(tiny_encoder, data, tmp_path):
    from safetensors.numpy import load_file, save_file

    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    first, second = adapter(folder), adapter(folder)
    first.pretrain(data.dev, [], Run())
    assert first.settings.name == str(folder.resolve())
    second.load(first.tensors())
    save_file(
        {name: -array for name, array in load_file(tiny_encoder / "model.safetensors").items()},
        folder / "model.safetensors",
    )
    with pytest.raises(DparseError, match="has changed since training"):
        second.encode([["otters"]])


def test_an_encoder_from_the_hub_is_recorded_with_its_commit(tiny_encoder, data, tmp_path, monkeypatch):
    from huggingface_hub import constants

    commit, cached = "ab" * 20, tmp_path / "models--pond--tiny"
    shutil.copytree(tiny_encoder, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(commit)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    encoder = adapter("pond/tiny")
    encoder.pretrain(data.dev, [], Run())
    assert (encoder.settings.name, encoder.settings.revision) == ("pond/tiny", commit)


def test_a_missing_extra_encoder_or_layer_is_named(tiny_encoder, tmp_path, monkeypatch):
    with pytest.raises(DparseError, match=r"cannot load the encoder .*check its name or folder"):
        adapter(tmp_path).check()
    with pytest.raises(DparseError, match=r"has 2 layers; lower encoder\.layers"):
        transformer(tiny_encoder, layers=(3,))
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(DparseError, match=r"pip install.*\[encoder\]"):
        adapter(tiny_encoder).check()
