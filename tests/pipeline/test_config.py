import pytest

from dparse_nlp import DparseError, DparseWarning
from dparse_nlp.pipeline.config import Config
from dparse_nlp.pipeline.config_text import MAX_CHARACTERS, read_config, read_pair


def from_pairs(*pairs):
    return Config.of(map(read_pair, pairs))


@pytest.fixture
def from_file(tmp_path):
    def config(text):
        (tmp_path / "c.yaml").write_bytes(text.encode())
        return Config.of(read_config(tmp_path / "c.yaml"))

    return config


@pytest.mark.parametrize(
    "text",
    [
        "adapter: dbn\nparser:\n  learning_rate: 0.01\ndbn:\n  latent_only: true\n  layer1: {epochs: 2}\n",
        "\ufeffadapter: dbn\r\nparser.learning_rate: 1e-2\r\n"
        "dbn.latent_only: Yes\r\ndbn.layer1.epochs: '2'\r\n",
        "---\n# mine\nsrl:\n  # epochs: 1\ndbn: {latent_only: TRUE, layer1.epochs: 2}\n"
        "adapter: dbn\nparser.learning_rate: .01",
    ],
)
def test_a_file_as_people_type_it_equals_the_pairs(from_file, text):
    expected = from_pairs(
        "adapter=dbn", "parser.learning_rate=0.01", "dbn.latent_only=true", "dbn.layer1.epochs = 2"
    )
    assert from_file(text) == expected
    assert (expected.core.parser.learning_rate, expected.adapter.latent_only) == (0.01, True)
    # A section's other settings keep their own defaults.
    assert expected.adapter.layer1.learning_rate == from_pairs("adapter=dbn").adapter.layer1.learning_rate


def test_lists_and_later_values():
    config = from_pairs(
        "seed=1", "seed=7", "parser.templates=[s0.form, s0.tag+b0.tag]", "parser.projectivity=none"
    )
    assert (config.core.seed, config.core.parser.projectivity) == (7, "none")
    assert config.core.parser.templates == ["s0.form", "s0.tag+b0.tag"]
    assert Config.from_dict(config.as_dict()) == config


def test_one_value_or_several_with_commas_is_a_list():
    assert from_pairs("adapter=dbn", "dbn.tasks=parser").adapter.tasks == ("parser",)
    assert from_pairs("adapter=dbn", "dbn.tasks=tagger,parser").adapter.tasks == ("tagger", "parser")


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("parser.epoch=3", "unknown setting 'parser.epoch'; did you mean 'parser.epochs'"),
        ("dbn.latentonly=true", "did you mean 'dbn.latent_only'"),
        ("latent_only=true", "did you mean 'dbn.latent_only'"),
        ("parser.epochs=0", "bad value for parser.epochs .*>= 1"),
        ("parser.learning_rate=nan", "bad value for parser.learning_rate"),
        ("parser.learning_rate=0,1", "bad value for parser.learning_rate"),
        ("parser.oracle=best", "choose from dynamic, static"),
        ("parser.epochs", "write KEY=VALUE"),
        ("adapter=dnb", "no adapter named 'dnb'"),
    ],
)
def test_a_bad_pair_is_refused_with_the_fix(pair, message):
    with pytest.raises(DparseError, match=message):
        from_pairs(pair)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "seed: 1\nparser:\n  epocs: 2\n",
            r"c.yaml:3: unknown setting 'parser.epocs'; did you mean 'parser.epochs'",
        ),
        ("seed: 1\nseed: 2\n", r"c.yaml:2: seed is already set at .*c.yaml:1"),
        ("parser:\n\tepochs: 2\n", r"c.yaml:2: this is not YAML"),
        ("seed:1\n", "with a space after the colon"),
        ("seed: " + "[" * 5000, "nests at most 8 levels"),
        ("a: &a {b: *a, c: *a, d: *a, e: *a, f: *a, g: *a}", "has no aliases"),
        ("#" * (MAX_CHARACTERS + 1), "at most 100,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_line(from_file, text, message):
    with pytest.raises(DparseError, match=message):
        from_file(text)


def test_another_adapters_setting_is_pointed_out():
    with pytest.warns(DparseWarning, match="no effect without --adapter dbn"):
        assert from_pairs("dbn.latent_only=true") == from_pairs()
