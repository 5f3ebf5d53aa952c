"""Trains the bundled English model on EWT alone, and prints the figures of its card.

    python bin/build_english_model.py DATA/ewt src/dparse_nlp/english.dparse

A model that is already there is only measured. Scoring from raw text needs `udtools`.
"""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from udtools import udeval

from dparse_nlp.corpora.reader import read
from dparse_nlp.evaluation.scoring import score
from dparse_nlp.pipeline.calibration import outcomes
from dparse_nlp.pipeline.model_file import load

CONFIDENCE_BINS = 10


def dparse(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "dparse_nlp", *map(str, arguments)], check=True)


def report_gold_words(model: Path, test: Path) -> None:
    gold = list(read(test))
    parsed = list(load(model).pipe(gold))
    scores = score(gold, parsed).as_dict()
    keys = (
        "las",
        "las_without_subtypes",
        "uas",
        "sem_f1",
        "upos_accuracy",
        "xpos_accuracy",
        "lemma_accuracy",
    )
    print("gold words:", ", ".join(f"{key} {scores[key]:.2f}" for key in keys))
    for kind, found in outcomes(gold, parsed).items():
        confidence, right = np.array(found).T
        bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
        error = np.abs(np.bincount(bins, confidence - right)).sum() / len(right)
        surest = right[np.argsort(-confidence, kind="stable")[: len(right) // 2]]
        print(
            f"{kind}: {right.mean():.2%} right, {surest.mean():.2%} of the surer half,",
            f"calibration error {error:.2%}",
        )


def report_raw_text(model: Path, test: Path, folder: Path) -> None:
    lines = gzip.decompress(test.read_bytes()).decode().split("\n")
    (folder / "gold").write_text(
        "\n".join("\t".join(line.split("\t")[:10]) for line in lines), encoding="utf-8"
    )
    documents: list[list[str]] = [[]]
    for line in lines:
        if line.startswith("# newdoc"):
            documents.append([])
        elif line.startswith("# text = "):
            documents[-1].append(line.removeprefix("# text = "))
    modes = {
        "documents": ("\n\n".join(map(" ".join, documents)), []),
        "a sentence a line": ("\n".join(map("\n".join, documents)), ["--line-per-sentence"]),
    }
    for mode, (text, flags) in modes.items():
        (folder / "text").write_text(text, encoding="utf-8")
        dparse("parse", "-m", model, folder / "text", "-o", folder / "parsed", "--no-srl", *flags)
        scores = udeval.evaluate(
            *(udeval.load_conllu_file(str(folder / name)) for name in ("gold", "parsed"))
        )
        print(
            f"{mode}, by udeval:",
            ", ".join(f"{key} {scores[key].f1:.2%}" for key in ("Sentences", "Words", "LAS")),
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    ewt, model = map(Path, sys.argv[1:])
    if not model.exists():
        dparse("train", "--train", ewt / "train.conllu.gz", "--dev", ewt / "dev.conllu.gz", "-o", model)
    report_gold_words(model, ewt / "test.conllu.gz")
    with tempfile.TemporaryDirectory() as folder:
        report_raw_text(model, ewt / "test.conllu.gz", Path(folder))
