"""Trains a system in the paper's two steps: the encoder, and then the classifier on the source domain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from dparse_nlp.adapters.pblm.network import LanguageModel
from dparse_nlp.adapters.pblm.pivots import choose_document_pivots
from dparse_nlp.adapters.pblm.pretraining import EarlyStopping, Objective, Schedule, predict_pivots
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.corpora.reviews import Reviews
from dparse_nlp.errors import DparseError
from dparse_nlp.features.batching import shuffled_batches
from dparse_nlp.features.kernels import Array
from dparse_nlp.sentiment.classifiers import Classifier
from dparse_nlp.sentiment.data import Data, Labeled, split, words_of
from dparse_nlp.sentiment.encoders import Encoder, States, StatesAndWords, Vocabulary, pblm_settings
from dparse_nlp.sentiment.logistic import fit_logistic
from dparse_nlp.sentiment.model import SentimentModel
from dparse_nlp.sentiment.scoring import accuracy
from dparse_nlp.sentiment.settings import SentimentSettings
from dparse_nlp.training.stages import fingerprint

Examples = tuple[list[Tensor], Array]


def train(settings: SentimentSettings, data: Data, run: Run, device: str = "cpu") -> SentimentModel:
    training, dev = split(data.labeled, settings)
    run.log(f"fold {settings.fold}: {len(training.text):,} reviews to train on, {len(dev.text):,} for dev")
    encoder = fit_encoder(settings, training, data, run, device)
    model = fit_classifier(settings, encoder, training, dev, run, device)
    model.provenance["data"] = [
        _describe(use, table)
        for use, tables in (data._asdict() | {"labeled": [data.labeled]}).items()
        for table in tables
    ]
    return model


def fit_encoder(settings: SentimentSettings, training: Labeled, data: Data, run: Run, device: str) -> Encoder:
    """The three PBLM systems get the same encoder, and so may share one."""
    if not settings.adapted:
        return Vocabulary.for_text(training.text, settings)
    if not data.target:
        raise DparseError(
            f"{settings.system} learns from reviews of the target domain; name them with --unlabeled FILE, "
            "or choose an unadapted --system, such as logistic"
        )
    target, source, other = (
        [words for table in tables for words in words_of(table, settings)]
        for tables in (data.target, data.source, data.other)
    )
    source, pblm = training.text + source, settings.pblm
    labeled = zip(training.text, training.labels, strict=True)
    pivots = choose_document_pivots(source, target, labeled, pblm.pivots, pblm.order, pblm.pivot_count)
    if not pivots:
        raise DparseError(
            f"no word occurs {pblm.pivot_count} times in both domains, so there are no pivots; "
            "give more reviews, or lower pblm.pivot_count"
        )
    run.log(f"{len(pivots):,} pivots, first of all: {', '.join(map(' '.join, list(pivots)[:10]))}")
    torch.manual_seed(settings.seed)
    text = source + target + other
    model = LanguageModel.for_text(text, pblm_settings(settings)).to(device)
    schedule = Schedule(pblm.batch_words, pblm.learning_rate, decay=False)
    objective = Objective({pivot: pivot for pivot in pivots}, pblm.horizon)
    if pblm.target == "polarity":
        sizes = len(source), len(target), *(len(table.rows) for table in data.other)
        objective = Objective(pivots, pblm.horizon, np.repeat(range(len(sizes)), sizes).tolist())
    predict_pivots(model, text, objective, device, replace(run, seed=settings.seed), schedule)
    return States(model)


def fit_classifier(
    settings: SentimentSettings, encoder: Encoder, training: Labeled, dev: Labeled, run: Run, device: str
) -> SentimentModel:
    torch.manual_seed(settings.seed)
    labels = sorted(set(training.labels))
    if isinstance(encoder, States) and settings.own_embeddings and settings.classifier != "nost":
        encoder = StatesAndWords(encoder, Vocabulary.for_text(training.text, settings))
    classifier = Classifier.over(encoder, len(labels), settings).to(device)
    seen, held_out = (
        (encoder(part.text, device), np.array([labels.index(label) for label in part.labels]))
        for part in (training, dev)
    )
    if classifier.is_linear:
        _fit_output_layer(classifier, seen, held_out, run)
    else:
        _fit_network(classifier, seen, held_out, settings, run)
    model = SentimentModel(settings, labels, encoder, classifier.cpu().eval(), {})
    model.provenance["dev_accuracy"] = accuracy(dev.labels, model.classify(dev.text))
    return model


def _describe(use: str, table: Reviews) -> dict[str, Any]:
    content = table.texts(), table.labels() if use == "labeled" else None
    return {"use": use, "name": table.name, "reviews": len(table.rows), "checksum": fingerprint(content)}


def _fit_output_layer(classifier: Classifier, training: Examples, dev: Examples, run: Run) -> None:
    def pooled(reviews: Sequence[Tensor], answers: Array) -> tuple[csr_array, Array]:
        rows = classifier.pooling(reviews).cpu().to_sparse().coalesce()
        return csr_array((rows.values().double().numpy(), tuple(rows.indices().numpy())), rows.shape), answers

    fitted = torch.from_numpy(
        fit_logistic(pooled(*training), pooled(*dev), classifier.output.out_features, run.log)
    )
    classifier.output.load_state_dict({"weight": fitted[:-1].T, "bias": fitted[-1]})


def _fit_network(
    classifier: Classifier, training: Examples, dev: Examples, settings: SentimentSettings, run: Run
) -> None:
    rng = np.random.default_rng(settings.seed)
    adam = torch.optim.Adam(classifier.parameters(), settings.learning_rate, fused=True)

    def batches(examples: Examples) -> list[Array]:
        return shuffled_batches(np.array([len(review) for review in examples[0]]), settings.batch_words, rng)

    def loss(examples: Examples, chosen: Array) -> Tensor:
        """Summed, so that a review weighs the same in a batch of a few long ones as among many."""
        scores = classifier([examples[0][row] for row in chosen])
        answers = torch.as_tensor(examples[1][chosen], device=scores.device)
        return functional.cross_entropy(scores, answers, reduction="sum")

    stopping = EarlyStopping(classifier, settings.patience)
    for epoch in range(1, settings.epochs + 1):
        heading = f"{settings.classifier}, epoch {epoch}/{settings.epochs}"
        classifier.train()
        for chosen in run.track(batches(training), heading):
            loss(training, chosen).backward()  # type: ignore[no-untyped-call]
            adam.step()
            adam.zero_grad()
        classifier.eval()
        with torch.no_grad():
            dev_loss = sum(loss(dev, chosen).item() for chosen in batches(dev)) / len(dev[1])
        run.log(f"{heading}: dev loss {dev_loss:.3f}")
        if stopping.should_stop(dev_loss):
            break
    stopping.restore_best()
