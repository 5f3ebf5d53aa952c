"""An experiment's results as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import mean, stdev
from urllib.parse import quote

from dparse_nlp.experiment.grid import Row, Table
from dparse_nlp.experiment.recipe import Recipe

# File names, by track and test.
Plots = dict[tuple[str, str], str]

_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$!]|(?<![^\W_])_|_(?![^\W_])")


def _text(name: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(name.split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _cells(row: Row) -> list[str]:
    figures = [f"{figure:.2f}" for figure in row.figures.values()]
    if len(row.headlines) > 1:
        figures[-1] += f" ± {stdev(row.headlines):.2f}"
    change = ["", "", ""]
    if row.change:
        (low, high), p = row.change.interval, row.change.p
        change = [
            f"{row.change.difference:+.2f}",
            f"{low:+.2f} to {high:+.2f}",
            f"{p:.3f}" if p >= 0.001 else "< 0.001",
        ]
    return [_text(row.system.name), *figures, *change, str(len(row.headlines)), f"{row.seconds / 60:.1f}"]


def _summary(recipe: Recipe, tables: Sequence[Table]) -> str:
    """A system has a mean only if it has a figure in every row."""
    names = [system.name for system in recipe.systems]
    found = [{row.system.name: mean(row.headlines) for row in table.rows} for table in tables]
    means = {name: mean(own[name] for own in found) for name in names if all(name in own for own in found)}
    titles = [_text(f"{table.track}: {table.test}") for table in tables]
    rows = (
        [title, *(f"{own[name]:.2f}" if name in own else "" for name in names)]
        for title, own in zip([*titles, "Mean"], [*found, means], strict=True)
    )
    return _table(["", *map(_text, names)], rows)


def _blocks(recipe: Recipe, tables: Sequence[Table], plots: Plots) -> Iterator[str]:
    repeats = f"{recipe.systems[0].repeats[0].key}s"
    test = "McNemar's, the largest of the folds'" if recipe.task == "sentiment" else "from the same resamples"
    yield f"# {_text(recipe.title)}"
    yield (
        f"The difference is of the last score, from {_text(recipe.systems[0].name)} with the same {repeats}. "
        f"Its interval is from a paired bootstrap over the test set, and p is {test}. "
        f"± is the standard deviation between {repeats}."
    )
    if recipe.task == "sentiment" and len(tables) > 1:
        yield _summary(recipe, tables)
    for table in tables:
        yield f"## {_text(table.track)}: {_text(table.test)}"
        header = [
            "System",
            *table.rows[0].figures,
            "Difference",
            "95% interval",
            "p",
            repeats.title(),
            "CPU min",
        ]
        yield _table(header, map(_cells, table.rows))
        if plot := plots.get((table.track, table.test)):
            yield f"![Differences from the baseline]({quote(plot)})"


def markdown(recipe: Recipe, tables: Sequence[Table], plots: Plots) -> str:
    return "\n\n".join(_blocks(recipe, tables, plots)) + "\n"
