"""A compact encoder's tensors: their names and shapes, and their int8 form."""

from __future__ import annotations

from typing import NamedTuple

import msgspec
import numpy as np

from dparse_nlp.adapters.compact.settings import HEAD_WIDTH, Blocks, Width
from dparse_nlp.adapters.encoder.weights import Layout, as_tensor, checked_arrays, rounded_rows
from dparse_nlp.kernels.jit import Array
from dparse_nlp.settings import Count

# The table's rows for hashed suffixes and shapes, which come first.
SUFFIX_ROWS = 8192
SHAPE_ROWS = 1024
HASHED_ROWS = SUFFIX_ROWS + SHAPE_ROWS
# A convolution reads so many words on either side.
MARGIN = 2
TAPS = 2 * MARGIN + 1
# Attention has a bias for each offset up to MAX_OFFSET, and ignores the words beyond REACH.
MAX_OFFSET = 32
REACH = 128
# Added to the mean square in an RMS norm.
EPSILON = 1e-6


class Architecture(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The sizes of a compact encoder."""

    width: Width
    inner_width: Width
    blocks: Blocks
    attention_every: Blocks
    # The number of the tokenizer's pieces, and of the table's rows for them. Rare pieces share a row.
    vocabulary: Count
    pieces: Count

    @property
    def heads(self) -> int:
        return self.width // HEAD_WIDTH

    def attends(self, block: int) -> bool:
        return (block + 1) % self.attention_every == 0

    def linear_maps(self) -> dict[str, tuple[int, int]]:
        """Returns the shape (outputs, inputs) of each linear map, by name."""
        maps = {}
        for block in range(self.blocks):
            if self.attends(block):
                maps[f"blocks.{block}.attention.query_key_value"] = 3 * self.width, self.width
                maps[f"blocks.{block}.attention.output"] = self.width, self.width
            maps[f"blocks.{block}.expansion"] = self.inner_width, self.width
            maps[f"blocks.{block}.contraction"] = self.width, self.inner_width
        return maps

    def matrices(self) -> dict[str, tuple[int, int]]:
        """Returns the shape of each matrix that is stored in int8, by name."""
        return {"table": (HASHED_ROWS + self.pieces, self.width), **self.linear_maps()}

    def layout(self, quantized: bool) -> Layout:
        """Returns the type and shape of each weight."""
        floats: dict[str, tuple[int, ...]] = {}
        floats |= {f"{name}.bias": (outputs,) for name, (outputs, _) in self.linear_maps().items()}
        for block in range(self.blocks):
            floats[f"blocks.{block}.convolution"] = TAPS, self.width
            if self.attends(block):
                floats[f"blocks.{block}.attention.offset_bias"] = self.heads, 2 * MAX_OFFSET + 1
        if quantized:
            floats |= {f"{name}.scale": (rows,) for name, (rows, _) in self.matrices().items()}
        matrix_type = np.int8 if quantized else np.float32
        return {
            **{name: (np.float32, shape) for name, shape in floats.items()},
            **{f"{name}.weight": (matrix_type, shape) for name, shape in self.matrices().items()},
        }


class CompactWeights(NamedTuple):
    """A compact encoder's architecture, tokenizer and weights, in float32 or in int8.

    In int8, a matrix's row is `weight[row] * scale[row]`.
    """

    architecture: Architecture
    tokenizer_json: bytes
    piece_rows: Array  # int32 [vocabulary]: each piece's row, counted from the last hashed one.
    arrays: dict[str, Array]

    @property
    def is_quantized(self) -> bool:
        return "table.scale" in self.arrays

    def tensors(self) -> dict[str, Array]:
        return self.arrays | {
            "architecture": as_tensor(msgspec.json.encode(self.architecture)),
            "tokenizer": as_tensor(self.tokenizer_json),
            "piece_rows": self.piece_rows,
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, Array]) -> CompactWeights:
        """Reads and validates stored tensors. Raises ValueError or KeyError if they do not fit."""
        try:
            sizes = msgspec.json.decode(tensors["architecture"].tobytes(), type=Architecture)
        except msgspec.DecodeError as error:
            raise ValueError(f"the encoder's architecture is unreadable: {error}") from None
        layout = sizes.layout(quantized="table.scale" in tensors)
        arrays = checked_arrays(tensors, layout | {"piece_rows": (np.int32, (sizes.vocabulary,))})
        piece_rows = arrays.pop("piece_rows")
        if piece_rows.min() < 0 or piece_rows.max() >= sizes.pieces:
            raise ValueError("piece_rows names a row outside the table")
        return cls(sizes, tensors["tokenizer"].tobytes(), piece_rows, arrays)

    def quantized(self, stochastic: bool = False) -> CompactWeights:
        arrays = dict(self.arrays)
        for name in self.architecture.matrices():
            matrix = arrays[f"{name}.weight"]
            largest = np.abs(matrix).max(1)
            arrays[f"{name}.weight"], arrays[f"{name}.scale"] = rounded_rows(matrix, largest, stochastic)
        return self._replace(arrays=arrays)

    def float_arrays(self) -> dict[str, Array]:
        """Returns the weights in float32, whichever form they are in."""
        arrays = dict(self.arrays)
        for name in self.architecture.matrices() if self.is_quantized else ():
            arrays[f"{name}.weight"] = arrays[f"{name}.weight"] * arrays.pop(f"{name}.scale")[:, None]
        return arrays
