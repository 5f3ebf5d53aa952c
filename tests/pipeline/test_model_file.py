import json
import pickle
import random
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from dparse_nlp import DparseError
from dparse_nlp.corpora.inputs import ReadOptions, input_files, read_files
from dparse_nlp.corpora.reader import read
from dparse_nlp.parser.segmenting.splitter import Splitter
from dparse_nlp.pipeline import calibration, container
from dparse_nlp.pipeline.container import read_container, write_container
from dparse_nlp.pipeline.model_file import load

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")
FORMAT_3 = FORMAT_1.with_name("format-3")
OTHERS_OF_FORMAT_3 = (
    "dbn-words",
    "tuned-encoder",
    "modernbert",
    "deberta-v2",
    "compact",
    "frames",
    "adapted",
)
STORED_ADAPTERS = ("raw", "dbn", "pblm", "encoder", "daume")


@pytest.fixture
def curves_as_drawn_then(monkeypatch):
    """Draws calibration curves with their flat stretches, so that stored confidences check the scores."""

    def flat(curve, probabilities):
        return np.interp(calibration._log_odds(probabilities), curve.log_odds, curve.accuracy)

    monkeypatch.setattr(calibration.Curve, "__call__", flat)


@pytest.mark.usefixtures("curves_as_drawn_then")
@pytest.mark.parametrize("adapter", STORED_ADAPTERS)
def test_a_model_of_format_1_parses_as_it_did(adapter, request, monkeypatch):
    if adapter == "encoder":
        monkeypatch.chdir(request.getfixturevalue("tiny_encoder").parent)
    model = load(FORMAT_1 / f"{adapter}.dparse")
    assert model.config.core.adapter == adapter
    expected = list(read(FORMAT_1 / f"{adapter}.jsonl"))
    for found, stored in zip(model.pipe(expected), expected, strict=True):
        for column in ("lemmas", "upos", "xpos", "heads", "deprels", "frames"):
            assert getattr(found, column) == getattr(stored, column)
        assert found.confidence == pytest.approx(stored.confidence, abs=0.002)


@pytest.mark.usefixtures("curves_as_drawn_then")
@pytest.mark.parametrize("name", [*STORED_ADAPTERS, "tuned-encoder"])
def test_a_model_of_format_2_parses_raw_text_as_it_did(name, request, monkeypatch):
    if name == "encoder":
        monkeypatch.chdir(request.getfixturevalue("tiny_encoder").parent)
    assert_parses_as_stored(FORMAT_2, name)


@pytest.mark.parametrize("name", [*STORED_ADAPTERS, *OTHERS_OF_FORMAT_3])
def test_a_model_of_format_3_parses_raw_text_as_it_did(name, request, monkeypatch):
    if name == "encoder":
        monkeypatch.chdir(request.getfixturevalue("tiny_encoder").parent)
    assert container.format_version(FORMAT_3 / f"{name}.dparse") == 3
    assert_parses_as_stored(FORMAT_3, name)


@pytest.mark.parametrize("path", sorted(FORMAT_1.parent.glob("format-*/*.dparse")))
def test_a_stored_model_names_no_folder_of_the_machine_that_made_it(path):
    metadata, _ = read_container(path)
    assert not re.search(r'"/\w+/', json.dumps([metadata.get("config"), metadata.get("provenance")]))


def assert_parses_as_stored(folder, name):
    model = load(folder / f"{name}.dparse")
    splitter = Splitter(model)
    text = read_files(input_files([folder / "text.txt"]), ReadOptions(), abbreviations=splitter.abbreviations)
    parsed = model.pipe(splitter.stream(text))
    for found, stored in zip(parsed, read(folder / f"{name}.jsonl"), strict=True):
        for column in ("forms", "lemmas", "upos", "xpos", "feats", "heads", "deprels", "frames"):
            assert list(getattr(found, column)) == list(getattr(stored, column))
        assert [token.form for token in found.multiwords] == [token.form for token in stored.multiwords]
        assert [frame.meaning for frame in found.frames] == [frame.meaning for frame in stored.frames]
        assert found.confidence == pytest.approx(stored.confidence, abs=0.002)


def test_a_model_from_before_a_setting_says_how_it_was_trained():
    assert load(FORMAT_1 / "dbn.dparse").config.adapter.target_share == 0


def test_it_records_its_config_and_data(model_path):
    metadata, _ = read_container(model_path)
    assert (metadata["format_version"], metadata["config"]["seed"]) == (3, 1)
    assert metadata["config"]["parser"]["epochs"] == 4
    files = metadata["provenance"]["data"]
    assert [(file["use"], len(file["sha256"])) for file in files] == [
        ("train", 64),
        ("dev", 64),
        ("unlabeled", 64),
    ]


def test_a_cut_or_altered_file_is_refused_by_name(tmp_path):
    whole, rng, path = (FORMAT_1 / "dbn.dparse").read_bytes(), random.Random(0), tmp_path / "damaged"
    header = 8 + int.from_bytes(whole[:8], "little")
    for place in [*range(24), *rng.sample(range(header - 8), 60), *rng.sample(range(header, len(whole)), 30)]:
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(DparseError, match=r"^.*damaged: "):
                load(path)


def test_a_foreign_missing_or_newer_file_is_refused(tmp_path, monkeypatch):
    save_file({"x": np.zeros(3)}, tmp_path / "other", {"format": "pt"})
    (tmp_path / "pickled").write_bytes(pickle.dumps({"dparse": 1}))
    for name in ("other", "pickled"):
        with pytest.raises(DparseError, match=f"{name}: this is not a dparse model"):
            load(tmp_path / name)
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(DparseError, match="cannot read the model"):
            load(path)
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", 4)
        write_container(tmp_path / "newer", {}, {})
    with pytest.raises(DparseError, match=r"newer: this model has format 4.*upgrade dparse"):
        load(tmp_path / "newer")


FAULTS = {
    "a weight past the last row": lambda m, t: t.update(
        {"parser.gaps": t["parser.gaps"].astype(np.int64) * 9}
    ),
    "fewer features than rows": lambda m, t: t.update({"tagger.features": t["tagger.features"][:5]}),
    "a missing tensor": lambda m, t: t.pop("senses.weights"),
    "a dense part of another shape": lambda m, t: t.update(
        {"parser.dense.output": t["parser.dense.output"][:, :3]}
    ),
    "a dense part for other input": lambda m, t: t.update(
        {"parser.dense.features": t["parser.dense.features"][:3]}
    ),
    "a group out of range": lambda m, t: t["adapter.parser.groups"].fill(99),
    "an unknown move": lambda m, t: m["parser"]["arcs"].append([3, "x"]),
    "no root arc": lambda m, t: m["parser"].update(arcs=[[8, "dep"]]),
    "no tags": lambda m, t: m["tagger"].update(tags=[]),
    "no roles": lambda m, t: m["srl"].update(cells=[]),
    "an unknown template": lambda m, t: m["parser"]["templates"].append("s9.form"),
    "an adapter named as a module": lambda m, t: m["config"].update(adapter="os:system"),
    "no config": lambda m, t: m.update(config=[]),
}


@pytest.mark.parametrize(
    ("version", "named", "meant"),
    [(1, "en", "en-large"), (2, "en", "en-large"), (2, "de", "de"), (3, "en", "en")],
)
def test_the_teacher_en_of_an_earlier_format_is_en_large(version, named, meant, tmp_path):
    metadata, tensors = read_container(FORMAT_1.with_name(f"format-{version}") / "raw.dparse")
    metadata["provenance"]["default_teacher"] = named
    write_container(tmp_path / "stored", metadata, tensors)
    assert load(tmp_path / "stored").provenance["default_teacher"] == meant


@pytest.mark.parametrize("fault", FAULTS)
def test_parts_that_do_not_fit_are_refused_though_the_hash_is_right(fault, tmp_path):
    metadata, tensors = read_container(FORMAT_1 / "dbn.dparse")
    FAULTS[fault](metadata, tensors)
    write_container(tmp_path / "unfit", json.loads(json.dumps(metadata)), tensors)
    with pytest.raises(DparseError, match=r"^.*unfit: "):
        load(tmp_path / "unfit")
