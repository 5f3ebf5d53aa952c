"""A trained system, and its file."""

import os
from typing import Any, NamedTuple

import msgspec
import torch

from dparse_nlp.adapters.context import load_weights, weights_of
from dparse_nlp.adapters.pblm.network import LanguageModel
from dparse_nlp.adapters.pblm.pivots import Text
from dparse_nlp.corpora.files import StrPath
from dparse_nlp.corpora.reviews import Reviews
from dparse_nlp.errors import DparseError
from dparse_nlp.pipeline.container import read_container, write_container
from dparse_nlp.sentiment.classifiers import Classifier
from dparse_nlp.sentiment.data import words_of
from dparse_nlp.sentiment.encoders import Encoder, States, StatesAndWords, Vocabulary, chunks, pblm_settings
from dparse_nlp.sentiment.settings import SentimentSettings


class SentimentModel(NamedTuple):
    settings: SentimentSettings
    labels: list[str]
    encoder: Encoder
    classifier: Classifier
    provenance: dict[str, Any]

    @torch.no_grad()
    def classify(self, text: Text) -> list[str]:
        scores = torch.cat([self.classifier(self.encoder(chunk, "cpu")) for chunk in chunks(text)])
        return [self.labels[number] for number in scores.argmax(1).tolist()]

    def predict(self, table: Reviews) -> Reviews:
        return table.with_labels(self.classify(words_of(table, self.settings)))


def save(model: SentimentModel, path: StrPath) -> None:
    settings, labels, encoder, classifier, provenance = model
    metadata = {"sentiment": msgspec.to_builtins(settings), "labels": labels, "provenance": provenance}
    tensors = weights_of(classifier, "classifier.")
    if isinstance(encoder, StatesAndWords):
        metadata["terms"], encoder = encoder.vocabulary.terms, encoder.states
    if isinstance(encoder, Vocabulary):
        metadata["terms"] = encoder.terms
    else:
        pblm = encoder.model
        tensors |= {"vocabulary": pblm.index.features, "counts": pblm.counts, **weights_of(pblm, "pblm.")}
    write_container(path, metadata, tensors)


def load(path: StrPath) -> SentimentModel:
    name, (metadata, tensors) = os.fspath(path), read_container(path)
    if "sentiment" not in metadata:
        raise DparseError(
            f"{name}: this is a parser model, not a sentiment model; "
            "give a file that `dparse sentiment train` wrote"
        )
    try:
        settings = msgspec.convert(metadata["sentiment"], SentimentSettings)
        labels = msgspec.convert(metadata["labels"], list[str])
        encoder: Encoder
        vocabulary = Vocabulary(msgspec.convert(metadata.get("terms", []), list[str]), settings)
        if settings.adapted:
            encoder = States(LanguageModel(tensors["vocabulary"], tensors["counts"], pblm_settings(settings)))
            load_weights(encoder.model, tensors, "pblm.")
            encoder = StatesAndWords(encoder, vocabulary) if "terms" in metadata else encoder
        else:
            encoder = vocabulary
        classifier = Classifier.over(encoder, len(labels), settings)
        load_weights(classifier, tensors, "classifier.")
        return SentimentModel(settings, labels, encoder, classifier.eval(), metadata["provenance"])
    except (ValueError, LookupError, TypeError, RuntimeError, msgspec.ValidationError) as error:
        raise DparseError(f"{name}: the model's parts do not fit ({error!r}); train it again") from None
