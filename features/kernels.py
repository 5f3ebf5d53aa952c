"""The decorator for hot loops, and memory laid out for them."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
P = ParamSpec("P")
R = TypeVar("R")

CACHE_LINE = 64


@cache
def _file_digest(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


def _digest(function: Callable[..., Any]) -> int:
    """Of all that is compiled into it. numba watches only its own file, but it inlines what it names."""
    code = function.__code__
    ingredients: list[object] = [_file_digest(code.co_filename)]
    for name in code.co_names:
        value: Any = function.__globals__.get(name)
        if hasattr(value, "py_func"):  # Another kernel, whose name ends with its digest.
            ingredients.append(value.py_func.__qualname__)
        elif hasattr(value, "__wrapped__"):  # An intrinsic.
            ingredients.append(_file_digest(value.__wrapped__.__code__.co_filename))
        elif isinstance(value, int | float | tuple):
            ingredients.append(value)
        elif isinstance(value, np.ndarray):
            ingredients.append(value.tolist())
    return zlib.crc32(repr(ingredients).encode())


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, a third of our start-up. Loading needs none."""
        return self._load_overload(signature, context)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function`. It checks no bounds and may not allocate: callers pass in every array."""
    function.__qualname__ += f"_{_digest(function):08x}"  # It names the cache file.
    # Without numba's runtime, calls between kernels count no references, which is most of their cost.
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # Neither the package nor the user's cache is writable: compile on each run.
        compiled.cache = False
    return cast(Callable[P, R], compiled)


def aligned_zeros(size: int, dtype: type[np.generic]) -> Array:
    """They start on a cache line."""
    size *= np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype)
