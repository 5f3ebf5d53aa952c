"""Matrix products in 16-bit integers, of which AVX2 multiplies twice as many at once as of floats.

Each row is rounded on its own and integer sums are exact, so no row of a product depends on another.
"""

from __future__ import annotations

import math
import platform
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from dparse_nlp.kernels.jit import Array, aligned_zeros, kernel
from dparse_nlp.kernels.products import TILE_COLUMNS, TILE_ROWS, multiply_tile, sum_of_squares
from dparse_nlp.kernels.simd import LANES
from dparse_nlp.kernels.threads import in_threads

# A vector is rounded to this Euclidean length, which leaves an error of about 1 in 4,000. No channel can
# then overflow, and by the Cauchy-Schwarz inequality no sum of products can.
_ROUNDED_LENGTH = np.float32(32_000)
_TINY = np.float32(1e-30)
_ONE = np.float32(1)
# So many rows stay in the processor's first cache while all the weights go by.
BLOCK_ROWS = 32


class Linear(NamedTuple):
    """A linear map in integers. Its arrays are padded to whole tiles."""

    strips: Array  # int16 [strips, pairs of inputs, TILE_COLUMNS, 2]
    scale: Array  # [columns]: the value of one level.
    bias: Array  # [columns]
    outputs: int

    @classmethod
    def of_levels(cls, levels: Array, scale: Array, bias: Array) -> Linear:
        """Lays out int8 weights, [outputs, inputs], which fill whole tiles."""
        strips = _empty_strips(*levels.shape)
        strips[:] = levels.reshape(len(strips), TILE_COLUMNS, -1, 2).swapaxes(1, 2)
        return cls(strips, scale, bias, len(levels))

    @classmethod
    def of(cls, weights: Array, bias: Array | None = None) -> Linear:
        """Rounds float32 weights, [outputs, inputs]. They may be a transposed view."""
        strips = _empty_strips(*weights.shape)
        scale = np.zeros(len(strips) * TILE_COLUMNS, np.float32)
        if weights.flags.c_contiguous:
            levels = np.zeros((TILE_COLUMNS, 2 * strips.shape[1]), np.int16)
            _pack_rows(weights, levels, levels.view(np.int32), strips.view(np.int32), scale)
        else:
            pairs = np.zeros(len(strips) * TILE_COLUMNS, np.int32)
            _pack_columns(np.ascontiguousarray(weights.T), pairs, strips.view(np.int32), scale)
        padded_bias = np.zeros_like(scale)
        if bias is not None:
            padded_bias[: len(weights)] = bias
        return cls(strips, scale, padded_bias, len(weights))

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        """Returns the map of float32 [rows, inputs], which may be a transposed view."""
        rows, width = inputs.shape
        strip_count, pairs, _, _ = self.strips.shape
        if math.ceil(width / 2) != pairs:
            raise ValueError(f"{width} inputs do not fit the linear map")
        out = np.empty((rows + -rows % TILE_COLUMNS, strip_count * TILE_COLUMNS), np.float32)
        rounded = None if inputs.flags.c_contiguous else Linear.of(inputs)
        share = BLOCK_ROWS * max(1, math.ceil(rows / BLOCK_ROWS / threads))

        def fill(first: int) -> None:
            levels = np.zeros((BLOCK_ROWS, 2 * pairs), np.int16)
            own = slice(first, first + share)
            if rounded is None:
                apply(self, inputs[own], out[own], levels, np.zeros(BLOCK_ROWS, np.float32))
                return
            strips = rounded.strips[first // TILE_COLUMNS :].view(np.int32)
            _apply_to_strips(self, strips, rounded.scale[own], out[own], levels, levels.view(np.int32))

        in_threads(fill, range(0, rows, share), threads)
        return out[:rows, : self.outputs]


def fastest_map(weights: Array) -> Callable[[Array], Array]:
    """Returns the function `inputs @ weights`. Only on x86 are the integers quicker than NumPy's floats."""
    if platform.machine().lower() in ("x86_64", "amd64") and not numba.config.DISABLE_JIT:
        return Linear.of(weights.T).__call__
    return weights.__rmatmul__


def _empty_strips(outputs: int, inputs: int) -> Array:
    shape = math.ceil(outputs / TILE_COLUMNS), math.ceil(inputs / 2), TILE_COLUMNS, 2
    return aligned_zeros(math.prod(shape), np.int16).reshape(shape)


@kernel
def _round(values: Array, levels: Array) -> np.float32:
    """Writes a vector's levels, and returns the value of one."""
    whole = len(values) - len(values) % LANES
    squares = sum_of_squares(values[:whole]) + _TINY
    for channel in range(whole, len(values)):
        squares += values[channel] * values[channel]
    step: np.float32 = np.sqrt(squares) / _ROUNDED_LENGTH
    factor = _ONE / step
    for channel in range(len(values)):
        levels[channel] = np.int32(np.rint(factor * values[channel]))
    return step


@kernel
def _pack_rows(weights: Array, levels: Array, pairs: Array, strips: Array, scale: Array) -> None:
    """Rounds the rows into strips. `pairs` is `levels` seen as int32, as `strips` is."""
    for first in range(0, len(weights), TILE_COLUMNS):
        for row in range(min(TILE_COLUMNS, len(weights) - first)):
            scale[first + row] = _round(weights[first + row], levels[row])
        strip = strips[first // TILE_COLUMNS]
        for pair in range(len(strip)):
            for row in range(TILE_COLUMNS):
                strip[pair, row, 0] = pairs[row, pair]


@kernel
def _pack_columns(weights: Array, pairs: Array, strips: Array, scale: Array) -> None:
    """Rounds the columns into strips. Each int32 of `pairs` and `strips` holds the levels of two rows."""
    inputs, outputs = weights.shape
    for row in range(inputs):
        for column in range(outputs):
            scale[column] += weights[row, column] * weights[row, column]
    for column in range(outputs):
        scale[column] = _ROUNDED_LENGTH / np.sqrt(scale[column] + _TINY)
    for row in range(inputs):
        for column in range(outputs):
            level = np.int32(np.rint(scale[column] * weights[row, column]))
            pairs[column] = pairs[column] | level << 16 if row % 2 else level & 0xFFFF
        if row % 2 or row == inputs - 1:
            for strip in range(len(strips)):
                own = pairs[strip * TILE_COLUMNS :]
                for column in range(TILE_COLUMNS):
                    strips[strip, row // 2, column, 0] = own[column]
    for column in range(outputs):
        scale[column] = _ONE / scale[column]


@kernel
def _multiply_block(linear: Linear, levels: Array, steps: Array, rows: int, out: Array) -> None:
    """Writes the map of so many rounded rows, and of the rest of their last tile."""
    strips, scale, bias, _ = linear
    for strip in range(len(strips)):
        for row in range(0, rows, TILE_ROWS):
            multiply_tile(levels, steps, strips[strip], scale, bias, out, row, strip * TILE_COLUMNS)


@kernel
def apply(linear: Linear, inputs: Array, out: Array, levels: Array, steps: Array) -> None:
    """Writes the map of the inputs into `out`, which has whole tiles. The rest is scratch of BLOCK_ROWS."""
    for first in range(0, len(inputs), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(inputs) - first)
        for row in range(count):
            steps[row] = _round(inputs[first + row], levels[row])
        _multiply_block(linear, levels, steps, count, out[first:])


@kernel
def _apply_to_strips(
    linear: Linear, strips: Array, steps: Array, out: Array, levels: Array, pairs: Array
) -> None:
    """Writes the map of inputs that were rounded into strips."""
    for first in range(0, len(steps), BLOCK_ROWS):
        own_steps = steps[first : first + BLOCK_ROWS]
        for row in range(0, len(own_steps), TILE_COLUMNS):
            strip = strips[(first + row) // TILE_COLUMNS]
            for pair in range(len(strip)):
                for more in range(TILE_COLUMNS):
                    pairs[row + more, pair] = strip[pair, more, 0]
        _multiply_block(linear, levels, own_steps, len(own_steps), out[first:])
