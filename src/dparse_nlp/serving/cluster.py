"""Parses files on a Dask cluster whose workers see the same folders as we do. A file is a task."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from dparse_nlp.corpora.files import is_standard_stream, make_folder, remove_leftovers, require_writable
from dparse_nlp.corpora.layouts import OUTPUT_FORMATS
from dparse_nlp.corpora.reader import is_raw_text
from dparse_nlp.corpora.writer import write_pieces
from dparse_nlp.errors import DparseError, DparseWarning
from dparse_nlp.pipeline.container import read_container
from dparse_nlp.serving.streaming import Job, parse_parts, read_parts
from dparse_nlp.serving.workers import use_one_thread

CONNECT_SECONDS = 10
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
FORMAT_SUFFIXES = (".txt", ".conll", *(f".{format}" for format in OUTPUT_FORMATS))

# A worker may have several threads, but it has one model and one set of warning filters.
_one_file_at_a_time = Lock()


class Task(NamedTuple):
    source: Path
    target: Path


def parse_on_cluster(
    address: str, job: Job, paths: Sequence[str], folder: Path, log: Callable[[str], None]
) -> None:
    """Writes each input's parse into the folder, unless it is there. One file's failure stops no other."""
    tasks = plan(job, paths, folder)
    unfinished = [task for task in tasks if not task.target.exists()]
    if skipped := len(tasks) - len(unfinished):
        log(f"{folder}: skipping {skipped:,} of {len(tasks):,} files, which are finished")
    failures = 0
    try:
        outcomes = _run(address, job, unfinished, log) if unfinished else ()
        for count, (task, error) in enumerate(outcomes, skipped + 1):
            log(f"[{count}/{len(tasks)}] {error or folder / task.target.name}")
            failures += bool(error)
    finally:
        remove_leftovers(folder, [task.target for task in tasks])
    if failures:
        raise DparseError(
            f"{folder}: {failures:,} of {len(tasks):,} files failed; mend that and run this again"
        )


def plan(job: Job, paths: Sequence[str], folder: Path) -> list[Task]:
    """In absolute paths, since the workers have other working folders."""
    sources: dict[Path, str] = {}
    inputs = set(map(os.path.realpath, paths))
    for path in paths:
        if is_standard_stream(path) or not os.path.isfile(path):
            raise DparseError(f"{path}: this is not a file; --cluster reads files that its workers can open")
        target = folder / _output_name(job, Path(path))
        if os.path.realpath(target) in inputs:
            raise DparseError(
                f"{target}: the output for {path} would replace an input; choose another folder"
            )
        if not os.path.samefile(sources.setdefault(target, path), path):
            raise DparseError(
                f"{path}: its output and that of {sources[target]} would both be {target}; "
                "rename one, or parse them into separate folders"
            )
    return [Task(Path(path).absolute(), target.absolute()) for target, path in sources.items()]


def _output_name(job: Job, source: Path) -> str:
    format = job.to or ("conllu" if is_raw_text(source, job.format, job.encoding) else None)
    if not format:
        return source.name
    compression = source.suffix if source.suffix in COMPRESSION_SUFFIXES else ""
    bare = Path(source.name.removesuffix(compression))
    return f"{bare.stem if bare.suffix in FORMAT_SUFFIXES else bare}.{format}{compression}"


def _run(
    address: str, job: Job, tasks: list[Task], log: Callable[[str], None]
) -> Iterator[tuple[Task, str | None]]:
    """Each task as it ends, with the reason if it failed."""
    try:
        import distributed
    except ImportError:
        raise DparseError('--cluster needs Dask; install it with pip install "dask[distributed]"') from None
    dask: Any = distributed  # Most of it has no types.
    read_container(job.model_path)  # A bad model fails once here, and not once for each file.
    _prepare_folder(tasks[0].target)
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DparseError(
            f"{address}: no Dask scheduler answers ({error}); give the address that `dask scheduler` prints"
        ) from None
    with client:
        if not client.nthreads():
            log(f"{address}: waiting for a worker; start one with `dask worker {address}`")
        job = job._replace(model_path=os.path.abspath(job.model_path))
        # Largest first, so that no worker is left alone with a big file at the end.
        futures = {
            client.submit(_parse_file, job, *task, pure=False, priority=task.source.stat().st_size): task
            for task in tasks
        }
        for future in dask.as_completed(futures, loop=client.loop):
            task, failure = futures.pop(future), None
            if future.status == "cancelled":
                raise DparseError(f"{address}: the scheduler is gone; start it and run this again to go on")
            try:
                for message in future.result():
                    warnings.warn(message, DparseWarning, 2)
            except DparseError as error:
                failure = str(error)
            except dask.KilledWorker:
                failure = f"{task.source}: each worker that took it died; give the workers more memory"
            except Exception as error:
                failure = f"{task.source}: {error!r} on a worker; install this version of dparse on each"
            yield task, failure


def _prepare_folder(target: Path) -> None:
    make_folder(target.parent)
    require_writable(target)


def _parse_file(job: Job, source: Path, target: Path) -> list[str]:
    """Runs on a worker, and returns the warnings."""
    with _one_file_at_a_time:
        model = job.model()
        use_one_thread()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DparseWarning)
            write_pieces(parse_parts(job, model, read_parts(job, model, [str(source)])), target)
    return [str(warning.message) for warning in caught if warning.category is DparseWarning]
