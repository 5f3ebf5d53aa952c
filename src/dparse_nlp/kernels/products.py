"""The pieces of matrix products, for kernels. As in simd.py, each is written as LLVM code and in NumPy.

All arrays are contiguous. The order of each sum depends on nothing but its length.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils

from dparse_nlp.kernels.jit import Array
from dparse_nlp.kernels.simd import LANES, array_at, compiled_as, in_steps, item_at, size_of, splat, vector_at

# The part of an integer product that one call works out.
TILE_ROWS = 8
TILE_COLUMNS = 16

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


def _lanes(builder: Any, vector: Any, chosen: range) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(chosen))(list(chosen)))


def _add_product(builder: Any, running: Any, one: Any, other: Any) -> None:
    shape = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.fmuladd.v{LANES}f32")
    builder.store(builder.call(function, [one, other, builder.load(running)]), running)


def _pair_sums(builder: Any, one: Any, other: Any) -> Any:
    """Emits the sums of neighbouring products of two int16 vectors. On x86, that is one instruction."""
    count = one.type.count
    wide = ir.VectorType(_INT32, count)
    products = builder.mul(builder.sext(one, wide), builder.sext(other, wide))
    return builder.add(*(_lanes(builder, products, range(first, count, 2)) for first in (0, 1)))


def _rows_at_once() -> int:
    """Returns how many rows of a tile have their sums in registers together. The result is the same."""
    return TILE_ROWS if binding.get_host_cpu_features().get("avx512bw") else TILE_ROWS // 2


def _add_up_rows(builder: Any, inputs: Any, weights: Any, rows: list[Any]) -> list[Any]:
    """Emits the products of some rows with a strip, and returns each row's as a vector of int32."""
    pairs = ir.VectorType(ir.IntType(16), 2 * TILE_COLUMNS)
    starts = [builder.gep(inputs.data, [builder.mul(own, size_of(builder, inputs, 1))]) for own in rows]
    sums = [cgutils.alloca_once_value(builder, ir.VectorType(_INT32, TILE_COLUMNS)(None)) for _ in rows]
    with cgutils.for_range(builder, size_of(builder, weights, 0)) as loop:
        offset = builder.mul(loop.index, _INT64(pairs.count))
        shared = builder.load(vector_at(builder, weights.data, offset, pairs), align=1)
        for start, running in zip(starts, sums, strict=True):
            place = builder.mul(loop.index, _INT64(2))
            pair = builder.load(vector_at(builder, start, place, _INT32), align=1)
            repeated = builder.bitcast(splat(builder, pair, TILE_COLUMNS), pairs)
            builder.store(builder.add(builder.load(running), _pair_sums(builder, repeated, shared)), running)
    return list(map(builder.load, sums))


def _multiply_tile(
    _: Any, levels: Any, steps: Any, strip: Any, scale: Any, bias: Any, out: Any, row: Any, column: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = (array_at(context, builder, signature, arguments, i) for i in range(6))
        inputs, row_scales, weights, column_scales, biases, result = arrays
        first_row, first_column = arguments[6:]
        floats = ir.VectorType(ir.FloatType(), TILE_COLUMNS)

        def in_tile(array: Any) -> Any:
            return builder.load(vector_at(builder, array.data, first_column, floats), align=1)

        at_once = _rows_at_once()
        for first in range(0, TILE_ROWS, at_once):
            rows = [builder.add(first_row, _INT64(first + more)) for more in range(at_once)]
            for own, levels in zip(rows, _add_up_rows(builder, inputs, weights, rows), strict=True):
                step = splat(builder, item_at(builder, row_scales.data, own), TILE_COLUMNS)
                stepped = builder.fmul(builder.sitofp(levels, floats), step)
                total = builder.fadd(builder.fmul(stepped, in_tile(column_scales)), in_tile(biases))
                place = builder.add(builder.mul(own, size_of(builder, result, 1)), first_column)
                builder.store(total, vector_at(builder, result.data, place, floats), align=1)
        return context.get_dummy_value()

    return numba.void(levels, steps, strip, scale, bias, out, numba.int64, numba.int64), generate


def _weigh_rows(_: Any, factors: Any, matrix: Any, row: Any, column: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        listed, table, result = (array_at(context, builder, signature, arguments, i) for i in (0, 1, 4))
        running = cgutils.alloca_once_value(builder, _FLOATS(None))
        with cgutils.for_range(builder, size_of(builder, listed, 0)) as loop:
            start = builder.mul(builder.add(arguments[2], loop.index), size_of(builder, table, 1))
            address = vector_at(builder, table.data, builder.add(start, arguments[3]), _FLOATS)
            factor = splat(builder, item_at(builder, listed.data, loop.index), LANES)
            _add_product(builder, running, factor, builder.load(address, align=1))
        builder.store(builder.load(running), vector_at(builder, result.data, _INT64(0), _FLOATS), align=1)
        return context.get_dummy_value()

    return numba.void(factors, matrix, numba.int64, numba.int64, out), generate


def _sum_of_squares(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        listed = array_at(context, builder, signature, arguments, 0)
        running = cgutils.alloca_once_value(builder, _FLOATS(None))
        with in_steps(builder, size_of(builder, listed, 0), LANES) as (start, _):
            own = builder.load(vector_at(builder, listed.data, start, _FLOATS), align=1)
            _add_product(builder, running, own, own)
        total = builder.load(running)
        while half := total.type.count // 2:
            total = builder.fadd(*(_lanes(builder, total, range(first, first + half)) for first in (0, half)))
        return builder.extract_element(total, _INT32(0))

    return numba.float32(values), generate


@compiled_as(_multiply_tile)
def multiply_tile(
    levels: Array, steps: Array, strip: Array, scale: Array, bias: Array, out: Array, row: int, column: int
) -> None:
    """Applies a strip of a `Linear` to TILE_ROWS rows of int16 `levels`. Sums must fit in 32 bits.

    `steps` has the value of one level in each row.
    """
    weights = strip.swapaxes(1, 2).reshape(-1, TILE_COLUMNS).astype(np.int32)
    rows = slice(row, row + TILE_ROWS)
    columns = slice(column, column + TILE_COLUMNS)
    sums = (levels[rows, : len(weights)] @ weights).astype(np.float32)
    out[rows, columns] = sums * steps[rows, None] * scale[columns] + bias[columns]


@compiled_as(_weigh_rows)
def weigh_rows(factors: Array, matrix: Array, row: int, column: int, out: Array) -> None:
    """Sums LANES float32 columns of the rows from `row` on, each row times its factor."""
    out[:LANES] = factors @ matrix[row : row + len(factors), column : column + LANES]


@compiled_as(_sum_of_squares)
def sum_of_squares(values: Array) -> float:
    """Returns the sum of the squares of float32 values, whose number is a multiple of LANES."""
    total: float = np.square(values).sum()
    return total
