from pathlib import Path

import pytest

from dparse_nlp import corpora
from dparse_nlp.adapters import Run
from dparse_nlp.config import Config, Entry
from dparse_nlp.model_file import save
from dparse_nlp.training.data import Data
from dparse_nlp.training.train import train

QUICK = {"tagger.epochs": 3, "tagger.folds": 2, "parser.epochs": 4, "parser.folds": 2, "srl.epochs": 3}


@pytest.fixture(scope="session")
def sample():
    return Path(corpora.__file__).with_name("sample")


@pytest.fixture(scope="session")
def data(sample):
    return Data.read([sample / "news-train.conllu"], sample / "news-dev.conllu", [sample / "story-unlabeled.txt"])


@pytest.fixture(scope="session")
def quick_config():
    def config(settings=None):
        return Config.of(Entry("test", key, value) for key, value in (QUICK | (settings or {})).items())

    return config


@pytest.fixture(scope="session")
def quick_flags():
    return [word for key, value in QUICK.items() for word in ("--set", f"{key}={value}")]


@pytest.fixture(scope="session")
def model(data, quick_config):
    return train(quick_config(), data, Run()).model


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "raw.dparse"
    save(model, path)
    return path
