"""Progress on stderr: lines always, and bars on a terminal."""

import sys
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

import click

Step = TypeVar("Step")


def log(message: str) -> None:
    click.echo(message, err=True)


def track(steps: Iterable[Step], title: str) -> Iterator[Step]:
    if not sys.stderr.isatty():
        yield from steps
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(title, total=len(steps) if isinstance(steps, Sized) else None)
        for step in steps:
            yield step
            progress.advance(task)
