"""Draws a table's differences from the baseline, with their intervals."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dparse_nlp.comparison import Difference
from dparse_nlp.corpora.files import atomic_path
from dparse_nlp.experiment.grid import Table
from dparse_nlp.experiment.recipe import System

Changes = list[tuple[System, Difference]]


def draw(table: Table, baseline: str, path: Path) -> None:
    """Series that vary one setting are curves over it. Otherwise each system has a line of its own."""
    changes = [(row.system, row.change) for row in table.rows if row.change]
    label = f"{[*table.rows[0].figures][-1]} minus that of {baseline}"
    varied = {system.varied and system.varied.key for system, _ in changes}
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure((6.4, max(3.2, 1.2 + 0.25 * len(changes))), layout="constrained")
        axes = figure.add_subplot(title=f"{table.track}: {table.test}")
        if len(varied) == 1 and (setting := varied.pop()):
            _curves(axes, changes)
            axes.set(xlabel=setting, ylabel=label)
        else:
            _forest(axes, changes)
            axes.set(xlabel=label)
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
