"""The cells of a sentiment track."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from dparse_nlp.adapters.devices import choose_device
from dparse_nlp.adapters.pblm.network import LanguageModel
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.corpora.files import read_lines, write_text
from dparse_nlp.corpora.reviews import TEXT, Reviews, read_reviews
from dparse_nlp.errors import DparseError
from dparse_nlp.experiment.bench import file_name
from dparse_nlp.experiment.recipe import Recipe, System, Track
from dparse_nlp.features.kernels import Array
from dparse_nlp.pipeline.config import Entry, applied
from dparse_nlp.sentiment.data import Labeled, ReviewData, split, words_in
from dparse_nlp.sentiment.encoders import ReviewEncoder
from dparse_nlp.sentiment.pretraining import fit_encoder
from dparse_nlp.sentiment.scoring import mcnemar
from dparse_nlp.sentiment.settings import SentimentSettings
from dparse_nlp.sentiment.training import fit_classifier
from dparse_nlp.training.stages import code_version, fingerprint

# The columns of a review's counts. The second is always 1.
_RIGHT, _REVIEWS = range(2)


class _Pretrained(NamedTuple):
    settings: object  # As `SentimentSettings.of_encoder` gives them.
    encoder: ReviewEncoder
    seconds: float


class SentimentBench:
    def __init__(self, recipe: Recipe, track: Track, run: Run, device: str, encoding: str) -> None:
        def unlabeled(use: str) -> list[Reviews]:
            return [read_reviews(path, [TEXT], encoding) for path in track.files[use]]

        self.shared = recipe.settings + track.settings
        self.progress = run
        self.device = choose_device(device)
        self.data = ReviewData(
            read_reviews(track.files["train"][0], encoding=encoding),
            target=unlabeled("unlabeled"),
            source=unlabeled("source_unlabeled"),
            other=unlabeled("other_unlabeled"),
        )
        self.tests = {
            name: [read_reviews(path, encoding=encoding) for path in paths]
            for name, paths in track.tests.items()
        }
        labeled = [self.data.labeled, *(table for tables in self.tests.values() for table in tables)]
        domains = [self.data.target, self.data.source, self.data.other]
        self.inputs = fingerprint(
            [(table.texts(), table.labels()) for table in labeled],
            [[table.texts() for table in tables] for tables in domains],
            {name: len(tables) for name, tables in self.tests.items()},
        )
        # The last adapted encoder, which the next systems of the fold may share.
        self._last: _Pretrained | None = None

    def _settings(self, system: System, repeat: Entry) -> SentimentSettings:
        return applied(SentimentSettings(), "", [*self.shared, *system.settings, repeat], "docs/sentiment.md")

    def key(self, system: System, repeat: Entry) -> str:
        # Each class stands for its package. Run's has the LSTMs and the loop over epochs.
        code = code_version(SentimentSettings, LanguageModel, Run)
        return fingerprint(self._settings(system, repeat).in_effect(), self.inputs, code)

    def check(self, system: System) -> None:
        settings = self._settings(system, system.repeats[0])
        if settings.adapted and not self.data.target:
            raise DparseError(f"{settings.system} learns from reviews of the target; add `unlabeled: FILE`")

    def _pretrained(self, settings: SentimentSettings, training: Labeled) -> _Pretrained:
        if self._last and self._last.settings == settings.of_encoder():
            return self._last
        started = time.process_time()
        encoder = fit_encoder(settings, training, self.data, self.progress, self.device)
        pretrained = _Pretrained(settings.of_encoder(), encoder, time.process_time() - started)
        if settings.adapted:
            self._last = pretrained
        return pretrained

    def run(self, system: System, repeat: Entry, folder: Path) -> float:
        settings = self._settings(system, repeat)
        training, dev = split(self.data.labeled, settings)
        pretrained = self._pretrained(settings, training)
        started = time.process_time()
        model = fit_classifier(
            settings, pretrained.encoder, training, dev, self.data, self.progress, self.device
        )
        seconds = pretrained.seconds + time.process_time() - started
        for test, tables in self.tests.items():
            labels = model.classify(words_in(tables, settings))
            write_text([msgspec.json.encode(labels).decode()], folder / f"{file_name(test)}.json")
        return seconds

    def counts(self, folder: Path, test: str) -> Array:
        predicted = msgspec.json.decode("".join(read_lines(folder / f"{file_name(test)}.json")))
        gold = [label for table in self.tests[test] for label in table.labels()]
        return np.array([(a == b, 1) for a, b in zip(gold, predicted, strict=True)])

    def figures(self, totals: list[int]) -> dict[str, float]:
        return {"Accuracy": 100 * totals[_RIGHT] / totals[_REVIEWS]}

    def p(self, baseline: Sequence[Array], system: Sequence[Array]) -> float:
        """The largest of the folds' p-values. Folds share their test reviews, and so cannot be pooled."""
        gains = [b[:, _RIGHT] - a[:, _RIGHT] for a, b in zip(baseline, system, strict=True)]
        return max(mcnemar(int((gain < 0).sum()), int((gain > 0).sum())) for gain in gains)
