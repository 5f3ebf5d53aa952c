"""Runs the cells that are not finished, and scores those that are."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.corpora.files import make_folder, write_text
from dparse_nlp.errors import DparseError
from dparse_nlp.evaluation.comparison import Difference, bootstrap
from dparse_nlp.experiment.bench import Bench, slug
from dparse_nlp.experiment.recipe import Recipe, System, Track
from dparse_nlp.pipeline.config import Entry
from dparse_nlp.training.stages import Stages

# Written last, so a cell that has it is whole.
_RECORD = "cell.json"


class Row(NamedTuple):
    """One system on one test, over its finished repeats."""

    system: System
    figures: dict[str, float]
    headlines: list[float]  # Of each repeat.
    change: Difference | None  # Of the headline, from the baseline with the same repeats.
    seconds: float


class Table(NamedTuple):
    track: str
    test: str
    rows: list[Row]


class Grid:
    def __init__(self, recipe: Recipe, folder: Path, run: Run, device: str, encoding: str) -> None:
        self.recipe, self.cells, self.log = recipe, folder / "cells", run.log
        self.benches: dict[str, Bench] = {}
        for track in recipe.tracks:
            if recipe.task == "sentiment":
                from dparse_nlp.experiment.sentiment import SentimentBench

                self.benches[track.name] = SentimentBench(recipe, track, run, device, encoding)
            else:
                from dparse_nlp.experiment.parsing import ParsingBench

                stages = Stages(folder / "stages", resume=True)
                self.benches[track.name] = ParsingBench(recipe, track, run, stages, device, encoding)
        self.keys = {
            (track, system.name, repeat.value): bench.key(system, repeat)[:16]
            for track, bench in self.benches.items()
            for system in recipe.systems
            for repeat in system.repeats
        }

    def _folder(self, track: Track, system: System, repeat: Entry) -> Path:
        """Found by its key, so that a cell survives renaming and serves every recipe that has it."""
        key = self.keys[track.name, system.name, repeat.value]
        named = self.cells / f"{slug(track.name)}.{slug(system.name)}.{repeat.key}-{repeat.value}.{key}"
        return next((record.parent for record in self.cells.glob(f"*.{key}/{_RECORD}")), named)

    def _finished(self, track: Track, system: System, repeat: Entry) -> bool:
        return (self._folder(track, system, repeat) / _RECORD).exists()

    def run(self, tracks: Sequence[Track], systems: Sequence[System]) -> None:
        # A repeat's systems run together, because they share stages.
        cells = [
            (track, system, system.repeats[turn])
            for turn in range(max(len(system.repeats) for system in systems))
            for track in tracks
            for system in systems
            if turn < len(system.repeats)
        ]
        pending = [cell for cell in cells if not self._finished(*cell)]
        for track, system in {(t.name, s.name): (t, s) for t, s, _ in pending}.values():
            try:
                self.benches[track.name].check(system)
            except DparseError as error:
                raise DparseError(f"{system.place}: {system.name} on {track.name}: {error}") from None
        make_folder(self.cells)
        self.log(f"{len(cells) - len(pending)} of {len(cells)} cells are finished")
        for number, (track, system, repeat) in enumerate(pending, 1):
            if self._finished(track, system, repeat):  # By a system with the same settings.
                continue
            self.log(
                f"cell {number}/{len(pending)}: {track.name}, {system.name}, {repeat.key} {repeat.value}"
            )
            make_folder(folder := self._folder(track, system, repeat))
            seconds = self.benches[track.name].run(system, repeat, folder)
            write_text([json.dumps({"cpu_seconds": round(seconds, 1)})], folder / _RECORD)

    def tables(self) -> list[Table]:
        every = (
            Table(t.name, test, list(self._rows(t, test))) for t in self.recipe.tracks for test in t.tests
        )
        return [table for table in every if table.rows]

    def _rows(self, track: Track, test: str) -> Iterator[Row]:
        bench, baseline = self.benches[track.name], {}
        for system in self.recipe.systems:
            folders = {
                repeat.value: self._folder(track, system, repeat)
                for repeat in system.repeats
                if self._finished(track, system, repeat)
            }
            if not folders:
                continue
            counts = {repeat: bench.counts(folder, test) for repeat, folder in folders.items()}
            figures = bench.figures(np.sum([*counts.values()], (0, 1)).tolist())
            *_, headline = figures
            change = None
            if system is self.recipe.systems[0]:
                baseline = counts
            elif counts.keys() <= baseline.keys():
                a, b = [baseline[repeat] for repeat in counts], [*counts.values()]
                change = bootstrap(np.sum(a, 0), np.sum(b, 0), bench.figures)[headline]
                if (p := bench.p(a, b)) is not None:
                    change = replace(change, p=p)
            headlines = [bench.figures(own.sum(0).tolist())[headline] for own in counts.values()]
            seconds = [
                json.loads((folder / _RECORD).read_bytes())["cpu_seconds"] for folder in folders.values()
            ]
            yield Row(system, figures, headlines, change, float(np.mean(seconds)))
