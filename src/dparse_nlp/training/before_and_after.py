"""Scores a model before and after adapting: against gold sentences, and against itself on general text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress

from dparse_nlp.comparison.report import EvalSet, Report, paired_tests, segmentation_tests
from dparse_nlp.corpora.inputs import read_document
from dparse_nlp.corpora.io.raw_document import RawDocument
from dparse_nlp.corpora.layers import FEATS, LAYERS, layers_in
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.spacing import NO_SPACE, detokenize, spaces_after
from dparse_nlp.parser.segmenting.splitter import Splitter
from dparse_nlp.parser.segmenting.treebank import has_stop
from dparse_nlp.pipeline.model import Model
from dparse_nlp.scoring import score, score_aligned
from dparse_nlp.training.conventions import lacks_subtypes
from dparse_nlp.training.pseudo_labels import LayerSet

# An adapted model, and gold sentences that it has not learned from.
Fold = tuple[Model, list[Sentence]]


def report(eval_set: EvalSet, before: Model, folds: Iterable[Fold], name: str = "") -> Report:
    """Compares the model before and after, on the layers that it predicts and the gold sentences have."""
    gold, parsed_before, parsed_after = [], [], []
    spaced, split_before, split_after = [], [], []
    for after, sentences in folds:
        gold += sentences
        parsed_before += list(before.pipe(sentences))
        parsed_after += list(after.pipe(sentences))
        if before.providing("words"):
            with_spacing = list(filter(_gives_its_text, sentences))
            spaced += with_spacing
            split_before += _split_text(before, with_spacing)
            split_after += _split_text(after, with_spacing)
    tests = segmentation_tests(spaced, split_before, split_after) if spaced else {}
    predicted = LayerSet.of_model(before).layers
    for layer in filter(predicted.__contains__, layers_in(gold)):
        titles = dict(layer.metrics)
        if "las" in titles and lacks_subtypes(gold, parsed_before):
            del titles["las"]
            titles["las_without_subtypes"] = "LAS without subtypes"
        # The scorer takes a sentence without FEATS for one whose words have none.
        counts = [layer is not FEATS or layer.is_in(sentence) for sentence in gold]
        own_gold, a, b = (list(compress(own, counts)) for own in (gold, parsed_before, parsed_after))
        tests |= paired_tests(own_gold, a, b, titles)
    return Report(eval_set, len(gold), tests, name)


def agreement(before: Model, after: Model, text: Sequence[Sentence]) -> dict[str, float]:
    """Scores the adapted model on every layer, with the first model's answers in place of gold ones."""
    if not text:
        return {}
    figures = {}
    if before.providing("words"):
        spaced = list(filter(_gives_its_text, text))
        measures = score_aligned(_split_text(before, spaced), _split_text(after, spaced)).measures
        figures = {"word F1": measures["words"].f1, "sentence F1": measures["sentences"].f1} if spaced else {}
    scores = score(before.pipe(text), after.pipe(text)).as_dict()
    predicted = LayerSet.of_model(before).layers
    metrics = [metric for layer in LAYERS if layer in predicted for metric in layer.metrics]
    return figures | {title: scores[key] or 0.0 for key, title in metrics}


def _gives_its_text(sentence: Sentence) -> bool:
    """Whether the sentence shows its spacing, and has no invisible character that splitting might drop."""
    has_spacing = bool(sentence.position.text) or any(NO_SPACE in cell for cell in sentence.misc)
    return has_spacing and all(token.form.isprintable() for token in sentence.tokens())


def _split_text(model: Model, sentences: Sequence[Sentence]) -> list[Sentence]:
    """Has the model find the words and sentences in the text of these sentences."""
    marks_paragraphs = any(sentence.position.opens for sentence in sentences[1:])
    pieces = []
    for sentence in sentences:
        if sentence.position.opens:
            pieces.append("\n\n")
        tokens = sentence.tokens()
        text = detokenize(tokens)
        # Queries and messages have no stop, and were never run together.
        runs_on = marks_paragraphs or has_stop(text)
        pieces += [text, spaces_after(tokens[-1].misc) if runs_on else "\n\n"]
    document = RawDocument("".join(pieces), None, "<text>")
    splitter = Splitter(model)
    passages = read_document(document, abbreviations=splitter.abbreviations, clean=False)
    return list(splitter.stream(passages))
