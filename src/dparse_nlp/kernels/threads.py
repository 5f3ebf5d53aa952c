"""Runs compiled code, which releases the interpreter's lock, in several threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

_MAX_THREADS = 8

Result = TypeVar("Result")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def thread_limit() -> int:
    """Returns how many threads NumPy may use now, by threadpoolctl and by OMP_NUM_THREADS."""
    limits = [library["num_threads"] for library in _blas().info()]
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        limits.append(int(wanted))
    return max(1, min(_MAX_THREADS, os.cpu_count() or 1, *limits))


def in_threads(
    work: Callable[[Any], Result], parts: Sequence[Any], threads: int | None = None
) -> list[Result]:
    """Does the work on each part, by default in `thread_limit` threads. No thread outlives the call."""
    if len(parts) > 1 and (threads := threads or thread_limit()) > 1:
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, parts))
    return list(map(work, parts))
