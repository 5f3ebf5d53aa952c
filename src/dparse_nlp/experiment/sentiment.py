"""The cells of a sentiment track."""

import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.corpora.files import read_lines, write_text
from dparse_nlp.corpora.reviews import TEXT, read_reviews
from dparse_nlp.errors import DparseError
from dparse_nlp.experiment.bench import file_name
from dparse_nlp.experiment.recipe import Recipe, System, Track
from dparse_nlp.features.kernels import Array
from dparse_nlp.pipeline.config import Entry, applied
from dparse_nlp.sentiment.data import Data, split, words_of
from dparse_nlp.sentiment.encoders import Encoder
from dparse_nlp.sentiment.scoring import mcnemar
from dparse_nlp.sentiment.settings import SentimentSettings
from dparse_nlp.sentiment.training import fit_classifier, fit_encoder
from dparse_nlp.training.stages import fingerprint
from dparse_nlp.training.train import choose_device


class SentimentBench:
    def __init__(self, recipe: Recipe, track: Track, run: Run, device: str, encoding: str) -> None:
        self.shared, self.progress, self.device = recipe.settings + track.settings, run, choose_device(device)
        unlabeled = [
            [read_reviews(path, [TEXT], encoding) for path in track.files[use]]
            for use in ("unlabeled", "source_unlabeled", "other_unlabeled")
        ]
        self.data = Data(read_reviews(track.files["train"][0], encoding=encoding), *unlabeled)
        self.tests = {
            name: [read_reviews(path, encoding=encoding) for path in paths]
            for name, paths in track.tests.items()
        }
        labeled = [self.data.labeled, *(table for tables in self.tests.values() for table in tables)]
        self.inputs = fingerprint(
            [(table.texts(), table.labels()) for table in labeled],
            [[table.texts() for table in tables] for tables in unlabeled],
            {name: len(tables) for name, tables in self.tests.items()},
        )
        # The last language model, with its settings and its cost: a fold's PBLM systems share it.
        self._pblm: tuple[object, Encoder, float] | None = None

    def _settings(self, system: System, repeat: Entry) -> SentimentSettings:
        return applied(SentimentSettings(), "", [*self.shared, *system.settings, repeat], "docs/sentiment.md")

    def key(self, system: System, repeat: Entry) -> str:
        settings = self._settings(system, repeat)
        return fingerprint(
            settings if settings.adapted else msgspec.structs.replace(settings, pblm=None), self.inputs
        )

    def check(self, system: System) -> None:
        settings = self._settings(system, system.repeats[0])
        if settings.adapted and not self.data.target:
            raise DparseError(f"{settings.system} learns from reviews of the target; add `unlabeled: FILE`")

    def run(self, system: System, repeat: Entry, folder: Path) -> float:
        settings, started = self._settings(system, repeat), time.process_time()
        training, dev = split(self.data.labeled, settings)
        wanted = settings.pblm, settings.fold, settings.seed, settings.max_words
        if settings.adapted and self._pblm and self._pblm[0] == wanted:
            _, encoder, spent = self._pblm
            started -= spent
        else:
            encoder = fit_encoder(settings, training, self.data, self.progress, self.device)
            if settings.adapted:
                self._pblm = wanted, encoder, time.process_time() - started
        model = fit_classifier(settings, encoder, training, dev, self.progress, self.device)
        seconds = time.process_time() - started
        for test, tables in self.tests.items():
            labels = [label for table in tables for label in model.classify(words_of(table, settings))]
            write_text([msgspec.json.encode(labels).decode()], folder / f"{file_name(test)}.json")
        return seconds

    def counts(self, folder: Path, test: str) -> Array:
        predicted = msgspec.json.decode("".join(read_lines(folder / f"{file_name(test)}.json")))
        gold = [label for table in self.tests[test] for label in table.labels()]
        return np.array([(a == b, 1) for a, b in zip(gold, predicted, strict=True)])

    def figures(self, totals: list[int]) -> dict[str, float]:
        return {"Accuracy": 100 * totals[0] / totals[1]}

    def p(self, baseline: Sequence[Array], system: Sequence[Array]) -> float:
        """Folds share their test reviews and so cannot be pooled. This is the largest of their p-values."""
        gains = [b[:, 0] - a[:, 0] for a, b in zip(baseline, system, strict=True)]
        return max(mcnemar(int((gain < 0).sum()), int((gain > 0).sum())) for gain in gains)
