"""The decorator for hot loops, and the two machine operations that numba does not offer."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

import dparse_nlp

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
P = ParamSpec("P")
R = TypeVar("R")

# Weight rows are padded to a multiple of this, so that they are summed in whole registers.
LANES = 32


@cache
def _sources_digest() -> str:
    """numba watches only a kernel's own file, but kernels inline each other and shared constants."""
    package = Path(dparse_nlp.__file__).parent
    sources = [
        package / "classifier.py",
        *(p for d in ("features", "parser", "srl") for p in package.glob(f"{d}/*.py")),
    ]
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sorted(sources))):08x}"


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function`. It checks no bounds and may not allocate: callers pass in every array."""
    function.__qualname__ += f"_{_sources_digest()}"  # It names the cache file.
    # Without numba's runtime, calls between kernels count no references, which is most of their cost.
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the package nor the user's cache is writable: compile on each run.
        compiled.cache = False
    return cast(Callable[P, R], compiled)


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        int32 = cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, int32(0), int32(3), int32(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def _sum_lanes(_: Any, weights: Any, offsets: Any, count: Any, column: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def data(position: int) -> Any:
            return context.make_array(signature.args[position])(context, builder, arguments[position]).data

        def lanes_at(pointer: Any, offset: Any, lanes: Any) -> Any:
            return builder.bitcast(builder.gep(pointer, [offset]), lanes.as_pointer())

        quantised = weights.dtype == numba.int8
        floats = ir.VectorType(ir.FloatType(), LANES)
        stored = ir.VectorType(cgutils.int8_t, LANES) if quantised else floats
        summed = ir.VectorType(cgutils.int32_t, LANES) if quantised else floats
        total = cgutils.alloca_once_value(builder, ir.Constant(summed, None))
        first, starts = builder.gep(data(0), [arguments[3]]), data(1)
        with cgutils.for_range(builder, arguments[2]) as loop:
            offset = builder.load(builder.gep(starts, [loop.index]))
            row = builder.load(lanes_at(first, offset, stored), align=1)
            if quantised:
                builder.store(builder.add(builder.load(total), builder.sext(row, summed)), total)
            else:
                builder.store(builder.fadd(builder.load(total), row), total)
        result = builder.sitofp(builder.load(total), floats) if quantised else builder.load(total)
        builder.store(result, lanes_at(data(4), arguments[3], floats), align=1)
        return context.get_dummy_value()

    return numba.void(weights, offsets, numba.int64, numba.int64, out), generate


# prefetch(array, i) asks for the cache line of array.flat[i]. Any i is safe.
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
# sum_lanes(weights, offsets, count, column, out) sets out[column:column + LANES] to the sum of
# weights.flat[offset + column:][:LANES] over offsets[:count]. Weights are int8 or float32.
sum_lanes: Callable[[Array, Array, int, int, Array], None] = intrinsic(_sum_lanes)
