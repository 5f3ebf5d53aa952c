"""Runs an int8 compact encoder on a CPU, without PyTorch."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dparse_nlp.adapters.compact import layers
from dparse_nlp.adapters.compact.weights import MAX_OFFSET, REACH, CompactWeights
from dparse_nlp.adapters.compact.word_rows import WordRows
from dparse_nlp.corpora.batching import cut
from dparse_nlp.kernels.jit import Array
from dparse_nlp.kernels.linear import BLOCK_ROWS, Linear
from dparse_nlp.kernels.products import TILE_ROWS
from dparse_nlp.kernels.simd import LANES
from dparse_nlp.kernels.threads import in_threads

# So many words go through all the blocks together, while their states stay in the processor's cache.
_CHUNK_WORDS = 96
# A thread takes so many words at a time.
_SHARE_WORDS = 1024


class Int8Runtime:
    """A compact encoder's int8 weights, laid out for the kernels."""

    def __init__(self, weights: CompactWeights) -> None:
        self._sizes = weights.architecture
        self._arrays = arrays = weights.arrays
        # Each takes the states, the sentences' bounds and the scratch memory.
        self._parts: list[Callable[[Array, Array, layers.Scratch], None]] = []
        beyond = REACH - MAX_OFFSET
        for block in range(self._sizes.blocks):
            name = f"blocks.{block}"
            if self._sizes.attends(block):
                bias = np.pad(arrays[f"{name}.attention.offset_bias"], [(0, 0), (beyond, beyond)], "edge")
                projection = self._linear(f"{name}.attention.query_key_value")
                output = self._linear(f"{name}.attention.output")
                self._parts.append(partial(layers.add_attention, bias, projection, output))
            taps = arrays[f"{name}.convolution"]
            expansion = self._linear(f"{name}.expansion")
            contraction = self._linear(f"{name}.contraction")
            self._parts.append(partial(layers.add_feed_forward, taps, expansion, contraction))

    def _linear(self, name: str) -> Linear:
        weight, scale, bias = (self._arrays[f"{name}.{kind}"] for kind in ("weight", "scale", "bias"))
        return Linear.of_levels(weight, scale, bias)

    def _scratch(self, words: int) -> layers.Scratch:
        rows = words + -words % TILE_ROWS
        width, inner_width = self._sizes.width, self._sizes.inner_width
        floats = partial(np.empty, dtype=np.float32)
        return layers.Scratch(
            levels=np.zeros((BLOCK_ROWS, max(width, inner_width)), np.int16),
            steps=np.zeros(BLOCK_ROWS, np.float32),
            normalized=floats((rows, width)),
            mixed=floats((rows, width)),
            projections=floats((rows, 3 * width)),
            units=floats((rows, inner_width)),
            keys=np.zeros((width, rows + LANES), np.float32),
            scores=floats(2 * REACH + LANES),
        )

    def word_states(self, words: WordRows) -> Array:
        """Returns [words, width]."""
        states = np.empty((len(words.rows), self._sizes.width), np.float32)
        layers.embed(
            self._arrays["table.weight"], self._arrays["table.scale"], words.rows, words.shares, states
        )
        starts = np.append(0, words.lengths.cumsum())

        def fill(sentences: Array) -> None:
            chunks = [starts[own[0] : own[-1] + 2] for own in cut(sentences, words.lengths, _CHUNK_WORDS)]
            scratch = self._scratch(max(bounds[-1] - bounds[0] for bounds in chunks))
            for bounds in chunks:
                own_states = states[bounds[0] : bounds[-1]]
                own_bounds = bounds - bounds[0]
                for part in self._parts:
                    part(own_states, own_bounds, scratch)
                layers.normalize(own_states, own_states)

        in_threads(fill, cut(np.arange(len(words.lengths)), words.lengths, _SHARE_WORDS))
        return states
