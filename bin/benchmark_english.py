"""Prints the scores of the ready models' card.

    python bin/benchmark_english.py DATA en en-large en-fast

DATA has the folders `english` and `gum`, and may have `masc`. A model is a name or a path.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dparse_nlp.adapters.state_cache import FrozenAdapter
from dparse_nlp.corpora.inputs import read_document
from dparse_nlp.corpora.io.raw_document import RawDocument
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.parser.segmenting.splitter import Splitter
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import load
from dparse_nlp.scoring import score, score_aligned
from dparse_nlp.training.evaluator import ModelEvaluator

CONFIDENCE_BINS = 10
TAGS = ("upos_accuracy", "xpos_accuracy", "feats_accuracy", "lemma_accuracy")
TREES = ("las", "las_without_subtypes", "uas")
ROLES = ("sem_f1", "span_f1", "roleset_accuracy")
FROM_TEXT = ("words_f1", "sentences_f1", "upos_f1", "ufeats_f1", "lemmas_f1", "las_f1", "span_f1")


def report(title: str, metrics: dict[str, float | None], keys: Sequence[str]) -> None:
    print(f"  {title}:", ", ".join(f"{key} {metrics[key]:.2f}" for key in keys), flush=True)


def report_calibration(title: str, evaluator: ModelEvaluator) -> None:
    """Prints the calibration error: the mean gap between confidence and accuracy, over equal bins."""
    for component in evaluator.model.components:
        for kind, outcomes in component.outcomes(evaluator).items():
            if outcomes:
                confidence, is_right = np.array(outcomes).T
                bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
                error = np.abs(np.bincount(bins, confidence - is_right)).sum() / len(is_right)
                print(f"  {title}, {kind}: {is_right.mean():.1%} right, calibration error {error:.1%}")


def paragraphs(sentences: Sequence[Sentence]) -> str:
    """Joins the sentences' text, with a blank line between paragraphs."""
    return "".join(("\n\n" if s.position.opens else " ") + s.position.text for s in sentences).lstrip()


def measure(model: Model, data: Path) -> None:
    test = ModelEvaluator(model, read_gold(data / "english" / "test.conllup.gz"))
    report("english/test, gold words", score(test.gold, test.parsed()).as_dict(), [*TAGS, *TREES, *ROLES])
    predicted = score(test.gold, test.parsed(predicates="predict")).as_dict()
    report("english/test, predicates predicted", predicted, ["predicate_f1", "sem_f1", "span_f1"])
    splitter = Splitter(model)
    passages = read_document(RawDocument(paragraphs(test.gold), None, "test"), False, splitter.abbreviations)
    from_text = list(model.pipe(splitter.stream(passages)))
    report("english/test, raw paragraphs", score_aligned(test.gold, from_text).as_dict(), FROM_TEXT)
    gum = ModelEvaluator(model, read_gold(data / "gum" / "dev.conllu.gz"))
    report("gum/dev, gold words", score(gum.gold, gum.parsed()).as_dict(), [*TAGS, *TREES])
    if (data / "masc").is_dir():
        masc = ModelEvaluator(model, read_gold(data / "masc" / "dev.conllup.gz", need_trees=False))
        report("masc/dev, predicates given", score(masc.gold, masc.parsed()).as_dict(), ROLES[1:])
    report_calibration("english/test", test)
    report_calibration("gum/dev", gum)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for name in sys.argv[2:]:
        print(name)
        loaded = load(name)
        loaded.adapter = FrozenAdapter(loaded.adapter)  # The same sentences are parsed several times.
        measure(loaded, Path(sys.argv[1]))
