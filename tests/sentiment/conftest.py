import random

import pytest

TINY = {"embedding": 8, "units": 8, "filters": 8, "batch_words": 60, "learning_rate": 0.02, "epochs": 4}
TINY |= {"pblm.embedding": 8, "pblm.units": 16, "pblm.pretraining_epochs": 2, "pblm.pivots": 10}
TINY |= {"pblm.batch_words": 100, "pblm.learning_rate": 0.02, "scl.pivots": 10, "scl.dimensions": 4}
OPINIONS = {"positive": ["great", "fine"], "negative": ["awful", "poor"]}
# A language model remembers an opinion only if a pivot follows from it.
VERDICTS = {"positive": "buy", "negative": "avoid"}


def invented(nouns, count):
    rng, lines = random.Random(0), ["label\ttext\n"]
    for label in [*OPINIONS] * (count // 2):
        opening = rng.choice(["The", "Well, this", "I must say that my"])
        opinion = f"{rng.choice(OPINIONS[label])}, so {VERDICTS[label]} it"
        lines.append(f"{label}\t{opening} {rng.choice(nouns)} is {opinion}!\n")
    return "".join(lines)


@pytest.fixture(scope="session")
def domains(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviews")
    (folder / "books.tsv").write_text(invented(["novel", "plot", "hero"], 100))
    (folder / "kitchen.tsv").write_text(invented(["pan", "knife", "mixer"], 40))
    return folder / "books.tsv", folder / "kitchen.tsv"


@pytest.fixture(scope="session")
def train_tiny(dparse, domains):
    def train(output, *more, source=domains[0], target=domains[1]):
        flags = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]
        data = ["--train", source, *(["--unlabeled", target] if target else [])]
        return dparse("sentiment", "train", *data, "-o", output, "--device", "cpu", *flags, *more)

    return train


@pytest.fixture
def table(tmp_path):
    def write(content, name="reviews.tsv"):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write
