"""Draws a table's differences from the baseline, with their intervals."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dparse_nlp.corpora.files import atomic_path
from dparse_nlp.evaluation.comparison import Difference
from dparse_nlp.experiment.grid import Table
from dparse_nlp.experiment.recipe import System

Changes = list[tuple[System, Difference]]


def draw(table: Table, baseline: str, path: Path) -> None:
    """A panel of curves for each setting that is varied, and one with a line for each other system."""
    panels: dict[str, Changes] = {}
    for system, _, _, change, _ in table.rows:
        if change:
            panels.setdefault(system.varied.key if system.varied else "", []).append((system, change))
    label = f"{[*table.rows[0].figures][-1]} minus that of {baseline}"
    heights = [3 if setting else 1.2 + 0.25 * len(changes) for setting, changes in panels.items()]
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure((6.4, 0.4 + sum(heights)), layout="constrained")
        figure.suptitle(f"{table.track}: {table.test}")
        places = figure.add_gridspec(len(panels), height_ratios=heights)
        for number, (setting, changes) in enumerate(panels.items()):
            axes = figure.add_subplot(places[number], xlabel=setting or label, ylabel=setting and label)
            (_curves if setting else _forest)(axes, changes)
        with atomic_path(path) as temporary:
            figure.savefig(temporary, dpi=120)


def _forest(axes: Axes, changes: Changes) -> None:
    for place, (_, change) in enumerate(changes):
        axes.hlines(-place, *change.interval)
        axes.plot(change.difference, -place, "o", color="C0")
    axes.set_yticks(range(0, -len(changes), -1), [system.name for system, _ in changes])
    axes.axvline(0, color="grey", linewidth=0.8)


def _curves(axes: Axes, changes: Changes) -> None:
    values = [str(system.varied and system.varied.value) for system, _ in changes]
    numeric = all(value.replace(".", "", 1).isdecimal() for value in values)
    lines, names = [], list(dict.fromkeys(system.series for system, _ in changes))
    for name in names:
        own = [
            (v, change) for v, (system, change) in zip(values, changes, strict=True) if system.series == name
        ]
        places = [float(value) if numeric else value for value, _ in own]
        lines += axes.plot(places, [change.difference for _, change in own], "o-")
        low, high = zip(*(change.interval for _, change in own), strict=True)
        axes.fill_between(places, low, high, alpha=0.2, color=lines[-1].get_color())
    axes.legend(lines, names)
    axes.axhline(0, color="grey", linewidth=0.8)
