"""Prunes a ready model's sparse weights until its file has the size that the wheel has room for."""

from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np

from dparse_nlp.maxent.classifier import Classifier
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import pack
from dparse_nlp.training.distill.distiller import adaptable_tasks
from dparse_nlp.training.trainer import Classifiers

LEAST_SPARSE_MEGABYTES = 1
# What the file spends on a weight with its gap, and on a feature.
WEIGHT_BYTES = 2
FEATURE_BYTES = 5
# Features stand in order of frequency, and a frequent one's weights matter more often. By size alone,
# `en-fast` would lose a further 0.3 LAS.
RANK_EXPONENT = 0.25
RANK_OFFSET = 1000


class RankedWeights:
    """A classifier's sparse weights that are not zero, each with its importance."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._places = np.flatnonzero(classifier.weights)
        self._values = classifier.weights.ravel()[self._places]
        ranks = self._places // classifier.weights.shape[1]
        self.importance = classifier.scale * np.abs(self._values) / (ranks + RANK_OFFSET) ** RANK_EXPONENT
        # A feature stays as long as one of its weights does.
        self.of_features = np.zeros(len(classifier.weights))
        np.maximum.at(self.of_features, ranks, self.importance)

    def size(self, threshold: float) -> int:
        weights = np.count_nonzero(self.importance >= threshold)
        features = np.count_nonzero(self.of_features >= threshold)
        return WEIGHT_BYTES * weights + FEATURE_BYTES * features

    def pruned(self, threshold: float) -> Classifier:
        whole = self._classifier
        rows = np.zeros_like(whole.weights)
        rows.ravel()[self._places] = self._values * (self.importance >= threshold)
        sparse = Classifier.of_rows(whole.classes, whole.index.features, rows, whole.scale)
        return replace(sparse, dense=whole.dense)


def pruned_to(classifiers: Classifiers, megabytes: float, log: Callable[[str], None]) -> Classifiers:
    """Prunes the least important sparse weights until the classifiers fit into so many megabytes."""
    ranked = {name: RankedWeights(classifier) for name, classifier in classifiers.items()}
    threshold = 0.001
    while sum(own.size(threshold) for own in ranked.values()) > megabytes * 1e6:
        threshold *= 1.02
    sizes = ", ".join(f"{name} {own.size(threshold) / 1e6:.1f}" for name, own in ranked.items())
    log(f"sparse weights, in MB: {sizes}")
    return {name: own.pruned(threshold) for name, own in ranked.items()}


def pruned_to_fit(model: Model, megabytes: float, log: Callable[[str], None]) -> Model:
    """Prunes the sparse weights of the tasks about words, so that the model's file has about this size."""
    own = {task.name: model.classifiers[task.name] for task in adaptable_tasks(model)}
    emptied = {name: without_sparse(classifier) for name, classifier in own.items()}
    metadata, tensors = pack(replace(model, classifiers=model.classifiers | emptied))
    rest = (len(msgspec.json.encode(metadata)) + sum(array.nbytes for array in tensors.values())) / 1e6
    if megabytes - rest < LEAST_SPARSE_MEGABYTES:
        log(f"warning: the model cannot fit into {megabytes} MB, as it has {rest:.1f} without sparse weights")
    room = max(megabytes - rest, LEAST_SPARSE_MEGABYTES)
    return replace(model, classifiers=model.classifiers | pruned_to(own, room, log))


def without_sparse(classifier: Classifier) -> Classifier:
    return replace(Classifier.blank(classifier.classes), dense=classifier.dense)
