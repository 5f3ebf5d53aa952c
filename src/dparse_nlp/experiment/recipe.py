"""Reads a recipe."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from dparse_nlp.errors import DparseError, nearest
from dparse_nlp.pipeline.config import Entry
from dparse_nlp.pipeline.config_text import Section, distinct

# Each task's files, and the setting by which its cells are repeated.
_FILES = {
    "parsing": ("train", "dev", "unlabeled"),
    "sentiment": ("train", "unlabeled", "source_unlabeled", "other_unlabeled"),
}
_REPEATED = {"parsing": "seed", "sentiment": "fold"}


class Track(NamedTuple):
    name: str
    place: str
    files: dict[str, list[Path]]
    tests: dict[str, list[Path]]
    settings: list[Entry]


class System(NamedTuple):
    """A row of a table. A recipe's system with `vary` is a series of them."""

    name: str
    series: str
    place: str
    settings: list[Entry]
    repeats: list[Entry]
    teacher: str | None
    varied: Entry | None


class Recipe(NamedTuple):
    title: str
    task: str
    settings: list[Entry]
    tracks: list[Track]
    systems: list[System]  # The first is the baseline.

    @classmethod
    def read(cls, path: Path, data: Path) -> Recipe:
        whole = Section.read(path)
        task = next((_one(section) for key, section in whole.items() if key == "task"), "parsing")
        if task not in _FILES:
            raise DparseError(f"{dict(whole.items())['task'].place}: task is parsing or sentiment")
        repeated = _REPEATED[task]
        parts = _parts(whole, ("title", "task", f"{repeated}s", "settings", "tracks", "systems"))
        tracks = [_track(*named, task, data) for named in _required(whole, parts, "tracks").items()]
        repeats = _repeats(parts.get(f"{repeated}s"), repeated) or [Entry(whole.place, repeated, "1")]
        systems: list[System] = []
        for name, section in _required(whole, parts, "systems").items():
            systems += _series(name, section, repeats, [s.name for s in systems] if task == "parsing" else [])
        recipe = cls(
            _one(parts["title"]) if "title" in parts else path.stem, task, _settings(parts), tracks, systems
        )
        recipe._check(repeated)
        return recipe

    def _check(self, repeated: str) -> None:
        sections = self.settings, *(t.settings for t in self.tracks), *(s.settings for s in self.systems)
        for entry in chain(*sections):
            if entry.key == repeated:
                raise DparseError(
                    f"{entry.place}: in a recipe, write `{repeated}s: [{entry.value}]` at the top"
                )
        baseline = self.systems[0]
        for system in self.systems:
            if missing := {e.value for e in system.repeats} - {e.value for e in baseline.repeats}:
                raise DparseError(
                    f"{system.place}: the baseline, {baseline.name}, has no {repeated} "
                    f"{min(map(str, missing))} to compare with; add it there"
                )

    def narrowed(self, names: Collection[str], repeats: int | None) -> tuple[list[Track], list[System]]:
        """The named tracks and systems, or all of a kind of which none is named."""
        known = [track.name for track in self.tracks] + [n for s in self.systems for n in (s.name, s.series)]
        for name in set(names).difference(known):
            raise DparseError(
                f"--only {name}: no such track or system; did you mean {nearest(name, known)!r}?"
            )
        tracks = [track for track in self.tracks if track.name in names] or self.tracks
        systems = [s for s in self.systems if s.name in names or s.series in names] or self.systems
        return tracks, [system._replace(repeats=system.repeats[:repeats]) for system in systems]


def _parts(section: Section, known: Collection[str] | None = None) -> dict[str, Section]:
    distinct(Entry(inner.place, key, None) for key, inner in section.items())
    for key, inner in section.items():
        if known is not None and key not in known:
            raise DparseError(f"{inner.place}: unknown key {key!r}; did you mean {nearest(key, known)!r}?")
    return dict(section.items())


def _required(outer: Section, parts: dict[str, Section], key: str) -> dict[str, Section]:
    if not (found := key in parts and _parts(parts[key])):
        raise DparseError(f"{outer.place}: there are no {key} here; name at least one under `{key}:`")
    return found


def _one(section: Section) -> str:
    if len(texts := section.texts()) != 1:
        raise DparseError(f"{section.place}: give one value here")
    return texts[0]


def _settings(parts: dict[str, Section]) -> list[Entry]:
    return distinct(parts["settings"].entries()) if "settings" in parts else []


def _repeats(section: Section | None, key: str) -> list[Entry]:
    if section is None:
        return []
    numbers = " ".join(section.texts()).replace(",", " ").split()
    return [Entry(section.place, key, number) for number in dict.fromkeys(numbers)]


def _track(name: str, section: Section, task: str, data: Path) -> Track:
    parts = _parts(section, (*_FILES[task], "tests", "settings"))

    def paths(inner: Section) -> list[Path]:
        if not inner.texts():
            raise DparseError(f"{inner.place}: name a file here")
        return [data / Path(text).expanduser() for text in inner.texts()]

    if "train" not in parts:
        raise DparseError(f"{section.place}: this track has no labeled data; name it with `train: FILE`")
    for single in {"dev" if task == "parsing" else "train"} & parts.keys():
        _one(parts[single])
    files = {use: paths(parts[use]) if use in parts else [] for use in _FILES[task]}
    tests = {test: paths(inner) for test, inner in _required(section, parts, "tests").items()}
    return Track(name, section.place, files, tests, _settings(parts))


def _series(name: str, section: Section, repeats: list[Entry], teachers: list[str]) -> Iterator[System]:
    parts, repeated = _parts(section), repeats[0].key
    repeats = _repeats(parts.pop(f"{repeated}s", None), repeated) or repeats
    teacher, vary = parts.pop("teacher", None), parts.pop("vary", None)
    if teacher and _one(teacher) not in teachers:
        raise DparseError(f"{teacher.place}: a teacher is an earlier system of a parsing recipe; name one")
    settings = distinct(entry for key, inner in parts.items() for entry in inner.entries(key))
    system = System(name, name, section.place, settings, repeats, teacher and _one(teacher), None)
    if vary is None:
        yield system
        return
    entries = list(vary.entries())
    if len(entries) != 1 or not (isinstance(entries[0].value, list) and entries[0].value):
        raise DparseError(f"{vary.place}: vary takes one setting and its values, as in `dbn.groups: [8, 16]`")
    for value in dict.fromkeys(entries[0].value):
        varied = entries[0]._replace(value=value)
        yield system._replace(
            name=f"{name}, {varied.key} {value}", settings=distinct([*settings, varied]), varied=varied
        )
