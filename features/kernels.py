"""The decorator for hot loops, and memory laid out for them."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

import dparse_nlp

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
P = ParamSpec("P")
R = TypeVar("R")

CACHE_LINE = 64


@cache
def _sources_digest() -> str:
    """numba watches only a kernel's own file, but kernels inline each other and shared constants."""
    package = Path(dparse_nlp.__file__).parent
    sources = [
        package / "classifier.py",
        *(p for d in ("features", "parser", "srl") for p in package.glob(f"{d}/*.py")),
    ]
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sorted(sources))):08x}"


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, a third of our start-up. Loading needs none."""
        return self._load_overload(signature, context)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function`. It checks no bounds and may not allocate: callers pass in every array."""
    function.__qualname__ += f"_{_sources_digest()}"  # It names the cache file.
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
