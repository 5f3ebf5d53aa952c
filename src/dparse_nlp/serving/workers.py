"""Parses one output's batches in several processes of this machine."""

import multiprocessing
import signal
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Self

from threadpoolctl import threadpool_limits

from dparse_nlp.corpora.writer import Piece
from dparse_nlp.errors import DparseError
from dparse_nlp.serving.streaming import BackgroundFeed, Feed, Job, Part, parse_parts

Answer = tuple[list[Piece], Exception | None]


class Workers:
    """Each has its own pipe: a pool's shared one hangs for good if a worker is killed while answering.

    Make it before starting any thread, since it may fork.
    """

    def __init__(self, job: Job, count: int) -> None:
        self._processes: list[BaseProcess] = []
        self._idle: SimpleQueue[tuple[BaseProcess, Connection]] = SimpleQueue()
        self._callers = ThreadPoolExecutor(count)
        # Ctrl-C reaches the whole group. The workers inherit this, and leave the stopping to us.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            for _ in range(count):
                ours, theirs = multiprocessing.Pipe()
                process = multiprocessing.Process(target=_serve, args=(job, theirs, ours), daemon=True)
                process.start()
                theirs.close()
                self._processes.append(process)
                self._idle.put((process, ours))
        except OSError as error:
            raise DparseError(
                f"--jobs {count}: cannot start that many: {error.strerror}; use fewer"
            ) from None
        finally:
            signal.signal(signal.SIGINT, on_interrupt)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
        self._callers.shutdown(cancel_futures=True)
        for process in self._processes:
            process.join()

    def parse_parts(self, parts: Iterable[Part]) -> Iterator[Piece]:
        calls = (self._callers.submit(self._call, part) for part in parts)
        for call in BackgroundFeed(calls, 2 * len(self._processes)):
            pieces, error = call.result()
            yield from pieces
            if error:
                raise error

    def _call(self, part: Part) -> Answer:
        process, connection = worker = self._idle.get()
        try:
            connection.send(part)
            answer: Answer = connection.recv()
            return answer
        except (EOFError, OSError):
            process.join()
            raise DparseError(
                f"{part.drafts[0].finish().place}: the worker parsing from here ended with status "
                f"{process.exitcode}; if memory ran out, use fewer --jobs"
            ) from None
        finally:
            self._idle.put(worker)


def use_one_thread() -> None:
    """For a process that shares the cores with its like. Call it once the model has loaded its libraries."""
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _serve(job: Job, connection: Connection, parents_end: Connection) -> None:
    parents_end.close()  # Or we would never notice that the parent is gone.
    model = job.model()
    use_one_thread()
    with suppress(EOFError, ConnectionError):
        while True:
            feed = Feed(parse_parts(job, model, [connection.recv()]))
            pieces = list(feed.burst())
            if feed.error and not isinstance(feed.error, DparseError):
                raise feed.error
            connection.send((pieces, feed.error))
