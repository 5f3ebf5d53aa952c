"""Files and pipes through a model a batch at a time, in order and in bounded memory."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby, islice
from queue import Empty, Queue
from threading import Thread
from typing import Any, Generic, NamedTuple, TypeVar

from dparse_nlp.components.options import Options
from dparse_nlp.corpora.draft import Draft
from dparse_nlp.corpora.files import is_standard_stream
from dparse_nlp.corpora.passages import Passage, closed_up
from dparse_nlp.corpora.writer import Piece, output_layout, render_piece
from dparse_nlp.errors import DparseError
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import load
from dparse_nlp.segmenting.splitter import Splitter

# A batch from a pipe stops filling once the pipe has been quiet, or the batch has waited, this many seconds.
QUIET, PATIENCE = 0.02, 0.5
SENTENCES_AHEAD = 256

Item = TypeVar("Item")


class Part(NamedTuple):
    """A batch, with all that decides how it is spelled in its output."""

    drafts: list[Draft]
    first_number: int
    opening: Draft  # The output's first sentence.


class Job(NamedTuple):
    """What to do with each input. It is small, and a process that receives it loads the model once."""

    model_path: str
    options: Options = Options()
    to: str | None = None
    format: str | None = None
    encoding: str = "utf-8"
    line_per_sentence: bool = False

    def model(self) -> Model:
        # A cluster's workers outlive a model that is trained again under the same name.
        modified = os.path.getmtime(self.model_path) if os.path.exists(self.model_path) else None
        return _load(self.model_path, modified)


@lru_cache(1)
def _load(path: str, _modified: float | None) -> Model:
    return load(path)


def read_parts(
    job: Job, model: Model, paths: Sequence[str], on_bytes: Callable[[int], None] | None = None
) -> Iterator[Part]:
    splitter = Splitter(model)
    drafts = chain.from_iterable(
        splitter.read_file(path, job.format, job.encoding, job.line_per_sentence, on_bytes=on_bytes)
        for path in paths
    )
    source = Feed(drafts) if total_bytes(paths) is not None else BackgroundFeed(drafts, SENTENCES_AHEAD)
    batches: Callable[[Any], Iterator[Any]] = model.batches  # It counts forms, which drafts have too.
    number, opening = 1, None
    while first := list(islice(burst := source.burst(), 1)):
        for batch in batches(_drafts(splitter, closed_up(chain(first, burst)))):
            opening = opening or batch[0]
            yield Part(batch, number, opening)
            number += len(batch)
    if source.error:
        raise source.error


def _drafts(splitter: Splitter, items: Iterable[Draft | Passage]) -> Iterator[Draft]:
    for is_raw, run in groupby(items, lambda item: isinstance(item, Passage)):
        yield from map(Draft.of, splitter.stream(run)) if is_raw else run


def parse_parts(job: Job, model: Model, parts: Iterable[Part]) -> Iterator[Piece]:
    for part in parts:
        drafts, number, opening = part
        try:
            piece = _parse(job, model, part)
        except DparseError:
            if len(drafts) == 1:
                raise
            # Narrow the fault down, so that the sentences before it still come out.
            half = len(drafts) // 2
            halves = Part(drafts[:half], number, opening), Part(drafts[half:], number + half, opening)
            yield from parse_parts(job, model, halves)
        else:
            yield piece


def _parse(job: Job, model: Model, part: Part) -> Piece:
    parsed = model.analyse([draft.finish() for draft in part.drafts], job.options).sentences
    layout = output_layout(replace(part.opening.finish(), predicted=parsed[0].predicted), job.to)
    return render_piece(parsed, layout, part.first_number)


def total_bytes(paths: Sequence[str]) -> int | None:
    """None unless all are regular files, which never keep a reader waiting."""
    try:
        files = [os.stat(sys.stdin.fileno() if is_standard_stream(path) else path) for path in paths]
    except (OSError, ValueError):
        return None
    return sum(file.st_size for file in files) if all(stat.S_ISREG(file.st_mode) for file in files) else None


class Feed(Generic[Item]):
    """Items, with a failure held back until those before it have been dealt with."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.error: Exception | None = None
        self._items = self._until_error(items)

    def _until_error(self, items: Iterable[Item]) -> Iterator[Item]:
        try:
            yield from items
        except Exception as error:
            self.error = error

    def burst(self) -> Iterator[Item]:
        """The next items that come without a pause. There are none only at the end."""
        return self._items


class BackgroundFeed(Feed[Item]):
    """A thread does the waiting, and keeps at most `ahead` items ready."""

    def __init__(self, items: Iterable[Item], ahead: int) -> None:
        super().__init__(items)
        self._ready: Queue[Item | None] = Queue(ahead)
        Thread(target=self._fill, args=[sys.stdin], daemon=True).start()

    def _fill(self, _stdin: object) -> None:
        # Holding stdin keeps Python from closing it at exit, which aborts if this thread is waiting on it.
        for item in chain(self._items, [None]):
            self._ready.put(item)

    def burst(self) -> Iterator[Item]:
        item = self._ready.get()
        deadline = time.monotonic() + PATIENCE
        while item is not None:
            yield item
            try:
                item = self._ready.get(timeout=QUIET if time.monotonic() < deadline else 0)
            except Empty:
                return
        self._ready.put(None)

    def __iter__(self) -> Iterator[Item]:
        yield from iter(self._ready.get, None)
        if self.error:
            raise self.error
