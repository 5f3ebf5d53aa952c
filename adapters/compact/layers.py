"""The kernels that run the parts of an int8 compact encoder. network.py has the same parts in PyTorch.

Each word is rounded on its own and integer sums are exact, so no state depends on another sentence.
"""

from typing import Any, NamedTuple

import numpy as np

from dparse_nlp.adapters.compact.settings import HEAD_WIDTH
from dparse_nlp.adapters.compact.weights import EPSILON, MARGIN, REACH
from dparse_nlp.kernels.jit import Array, kernel
from dparse_nlp.kernels.linear import Linear, apply
from dparse_nlp.kernels.products import sum_of_squares, weigh_rows
from dparse_nlp.kernels.simd import LANES

_ZERO = np.float32(0)
_ONE = np.float32(1)
_QUERY_SCALE = np.float32(HEAD_WIDTH**-0.5)
_LOWEST_EXPONENT = np.float32(-30)
_SQUARINGS = 6


class Scratch(NamedTuple):
    """The memory that the kernels work in. Its rows are the words', padded to whole tiles."""

    levels: Array  # int16 [BLOCK_ROWS, the widest input]
    steps: Array  # [BLOCK_ROWS]: the value of one level.
    normalized: Array  # [rows, width]
    mixed: Array  # [rows, width]
    projections: Array  # [rows, 3 * width]
    units: Array  # [rows, inner width]
    keys: Array  # [width, rows + LANES]
    scores: Array  # [2 * REACH + LANES]


@kernel
def embed(table: Array, scale: Array, rows: Array, shares: Array, states: Array) -> None:
    """Writes each word's vector."""
    for word in range(len(rows)):
        state = states[word]
        for channel in range(len(state)):
            state[channel] = 0
        for term in range(rows.shape[1]):
            if shares[word, term]:
                factor = shares[word, term] * scale[rows[word, term]]
                row = table[rows[word, term]]
                for channel in range(len(state)):
                    state[channel] += factor * np.float32(row[channel])


@kernel
def normalize(states: Array, out: Array) -> None:
    """Writes each state divided by its root mean square."""
    width = states.shape[1]
    for word in range(len(states)):
        factor = np.float32(1 / np.sqrt(sum_of_squares(states[word]) / width + EPSILON))
        for channel in range(width):
            out[word, channel] = factor * states[word, channel]


@kernel
def _apply(linear: Linear, inputs: Array, words: int, out: Array, scratch: Scratch) -> None:
    apply(linear, inputs[:words], out, scratch.levels, scratch.steps)


@kernel
def _add(updates: Array, states: Array) -> None:
    for word in range(len(states)):
        for channel in range(states.shape[1]):
            states[word, channel] += updates[word, channel]


@kernel
def _convolve(taps: Array, inputs: Array, bounds: Array, out: Array) -> None:
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        for word in range(start, end):
            total = out[word]
            for channel in range(len(total)):
                total[channel] = 0
            for other in range(max(start, word - MARGIN), min(end, word + MARGIN + 1)):
                tap = taps[other - word + MARGIN]
                neighbour = inputs[other]
                for channel in range(len(total)):
                    total[channel] += tap[channel] * neighbour[channel]


@kernel
def add_feed_forward(
    taps: Array, expansion: Linear, contraction: Linear, states: Array, bounds: Array, scratch: Scratch
) -> None:
    """Adds the convolution's ReLU layer to the states. `bounds` are where the sentences start and end."""
    words = len(states)
    units = scratch.units
    normalize(states, scratch.normalized)
    _convolve(taps, scratch.normalized, bounds, scratch.mixed)
    _apply(expansion, scratch.mixed, words, units, scratch)
    for word in range(words):
        for unit in range(units.shape[1]):
            units[word, unit] = max(units[word, unit], _ZERO)
    _apply(contraction, units, words, scratch.mixed, scratch)
    _add(scratch.mixed, states)


@kernel
def _exp(exponent: Any) -> Any:
    """Returns exp of a float32 up to 0, within 1e-5. Unlike the C library's, it runs in vector registers."""
    small = max(exponent, _LOWEST_EXPONENT) * np.float32(0.5**_SQUARINGS)
    series = np.float32(1 / 6) + small * np.float32(1 / 24)
    power = _ONE + small * (_ONE + small * (np.float32(0.5) + small * series))
    for _ in range(_SQUARINGS):
        power *= power
    return power


@kernel
def _softmax(scores: Array, bias: Array, count: int) -> None:
    """Turns the first `count` products of a query and the keys into weights, in place."""
    top = np.float32(-np.inf)
    for key in range(count):
        scores[key] = scores[key] * _QUERY_SCALE + bias[key]
        top = max(top, scores[key])
    # Whole registers are quicker than a loop over the last few.
    padded = count + -count % LANES
    for key in range(padded):
        scores[key] = _exp(min(scores[key] - top, _ZERO))
    total = _ZERO
    for key in range(count):
        total += scores[key]
    factor = _ONE / total
    for key in range(padded):
        scores[key] *= factor


@kernel
def _attend(offset_bias: Array, bounds: Array, scratch: Scratch) -> None:
    """Writes into `mixed` what each word finds in its sentence's `projections`."""
    projections, keys, scores = scratch.projections, scratch.keys, scratch.scores
    width = len(keys)
    for word in range(bounds[-1]):
        own = projections[word, width:]
        for channel in range(width):
            keys[channel, word] = own[channel]
    for sentence in range(len(bounds) - 1):
        for head in range(len(offset_bias)):
            channel = head * HEAD_WIDTH
            for word in range(bounds[sentence], bounds[sentence + 1]):
                first = max(bounds[sentence], word - REACH)
                count = min(bounds[sentence + 1], word + REACH + 1) - first
                query = projections[word, channel : channel + HEAD_WIDTH]
                for key in range(0, count, LANES):
                    weigh_rows(query, keys, channel, first + key, scores[key:])
                _softmax(scores, offset_bias[head, REACH + first - word :], count)
                values = 2 * width + channel
                weigh_rows(scores[:count], projections, first, values, scratch.mixed[word, channel:])


@kernel
def add_attention(
    offset_bias: Array,
    query_key_value: Linear,
    output: Linear,
    states: Array,
    bounds: Array,
    scratch: Scratch,
) -> None:
    """Adds self-attention to the states. `offset_bias` is [heads, offsets from -REACH to REACH]."""
    normalize(states, scratch.normalized)
    _apply(query_key_value, scratch.normalized, len(states), scratch.projections, scratch)
    _attend(offset_bias, bounds, scratch)
    _apply(output, scratch.mixed, len(states), scratch.normalized, scratch)
    _add(scratch.normalized, states)
