"""A tuned encoder's tensors: their names and shapes, and their int8 form."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from dparse_nlp.kernels.jit import Array
from dparse_nlp.settings import Count, Size

CAPITALIZATIONS = 5
_LARGEST_INT8 = 127
# Just under half a level, so that a weight that has not moved keeps its level.
_DITHER = 0.499

# The type and shape of each tensor, by name.
Layout = dict[str, tuple[type, tuple[int, ...]]]


class Architecture(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A transformer's sizes, the ids of its special pieces, and the ways in which it differs from BERT."""

    layers: Annotated[int, msgspec.Meta(ge=1, le=100)]
    width: Count
    heads: Count
    inner_width: Count
    # Less than `width` in ELECTRA's small models, which then project the embeddings.
    embedding_width: Count
    vocabulary: Count
    # The longest window, with its opening and closing piece.
    positions: Annotated[int, msgspec.Meta(ge=3, le=10**5)]
    epsilon: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    opening: Size
    closing: Size
    unknown: Size

    # ModernBERT. The residual path goes round the layer norms, and not through them.
    is_pre_norm: bool = False
    # The expansion has twice `inner_width` outputs. The second half multiplies the GELU of the first.
    is_gated: bool = False
    # For each layer, the base of its rotary embeddings, and how far its attention reaches. 0 is no limit.
    rotary_bases: tuple[Annotated[float, msgspec.Meta(ge=1)], ...] = ()
    reaches: tuple[Annotated[int, msgspec.Meta(ge=0, le=10**9)], ...] = ()

    # DeBERTa. Each layer has a key and a query for each distance between two pieces.
    has_distances: bool = False
    # A convolution over the embeddings is added to the lowest layer's output. 0 is none.
    kernel_size: Size = 0
    kernel_activation: Literal["gelu", "tanh"] = "gelu"

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError("the heads do not divide the width")
        if max(self.opening, self.closing, self.unknown) >= self.vocabulary:
            raise ValueError("a special piece is outside the vocabulary")
        if {len(self.rotary_bases), len(self.reaches)} - {0, self.layers}:
            raise ValueError("the rotary bases or the reaches are not one for each layer")
        if self.rotary_bases and self.head_width % 2:
            raise ValueError("rotary embeddings need heads of an even width")

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def expanded_width(self) -> int:
        return 2 * self.inner_width if self.is_gated else self.inner_width

    def linear_maps(self) -> dict[str, tuple[int, int]]:
        """Returns the shape (outputs, inputs) of each linear map, by name."""
        maps = {}
        if self.embedding_width != self.width:
            maps["projection"] = self.width, self.embedding_width
        if self.kernel_size:
            maps["convolution"] = self.width, self.kernel_size * self.width
        for layer in range(self.layers):
            maps[f"layers.{layer}.query_key_value"] = 3 * self.width, self.width
            maps[f"layers.{layer}.attention_output"] = self.width, self.width
            maps[f"layers.{layer}.expansion"] = self.expanded_width, self.width
            maps[f"layers.{layer}.contraction"] = self.width, self.inner_width
        return maps

    def tables(self) -> dict[str, tuple[int, int]]:
        """Returns the shape of each table of embeddings that is stored in int8, by name."""
        tables = {"pieces": (self.vocabulary, self.embedding_width)}
        for layer in range(self.layers if self.has_distances else 0):
            for kind in ("keys", "queries"):
                tables[f"layers.{layer}.distance_{kind}"] = 2 * self.positions - 1, self.width
        return tables

    def smoothed_maps(self) -> dict[str, int]:
        """Returns the inputs of each linear map after a layer norm or a gate, where a few are far larger."""
        parts = ("query_key_value", "expansion", *(["contraction"] if self.is_gated else []))
        return {name: inputs for name, (_, inputs) in self.linear_maps().items() if name.endswith(parts)}

    def layout(self, quantized: bool) -> Layout:
        """Returns the type and shape of each tensor."""
        matrices = self.tables() | self.linear_maps()
        floats: dict[str, tuple[int, ...]] = {
            "positions.weight": (self.positions, self.embedding_width),
            "capitalizations.weight": (CAPITALIZATIONS, self.embedding_width),
            "embedding_norm.weight": (self.embedding_width,),
            "embedding_norm.bias": (self.embedding_width,),
        }
        floats |= {f"{name}.bias": (outputs,) for name, (outputs, _) in self.linear_maps().items()}
        floats |= {f"{name}.input_scale": (inputs,) for name, inputs in self.smoothed_maps().items()}
        norms = [
            f"layers.{layer}.{part}_norm" for layer in range(self.layers) for part in ("attention", "output")
        ]
        if self.kernel_size:
            norms.append("convolution_norm")
        floats |= {f"{norm}.{kind}": (self.width,) for norm in norms for kind in ("weight", "bias")}
        if quantized:
            floats |= {f"{name}.scale": (rows,) for name, (rows, _) in matrices.items()}
        matrix_type = np.int8 if quantized else np.float32
        return {
            **{name: (np.float32, shape) for name, shape in floats.items()},
            **{f"{name}.weight": (matrix_type, shape) for name, shape in matrices.items()},
        }


def as_tensor(text: bytes) -> Array:
    return np.frombuffer(text, np.uint8)


def checked_arrays(tensors: dict[str, Array], layout: Layout) -> dict[str, Array]:
    """Returns the tensors that the layout names. Raises ValueError or KeyError if one does not fit."""
    arrays = {}
    for name, (dtype, shape) in layout.items():
        array = arrays[name] = tensors[name]
        if array.dtype != dtype or array.shape != shape:
            raise ValueError(f"{name} is {array.dtype} {array.shape}, not {np.dtype(dtype)} {shape}")
        if dtype is np.float32 and not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
        if name.endswith("scale") and array.min() <= 0:
            raise ValueError(f"{name} is not positive")
    return arrays


def rounded_rows(matrix: Array, largest: Array, stochastic: bool = False) -> tuple[Array, Array]:
    """Rounds a matrix to int8, where a row's `largest` gets the top level. Also returns each row's scale.

    Weights that were rounded before and then tuned need `stochastic` rounding, which is right on average.
    Most have moved by less than half a level, so the nearest level would undo the tuning.
    """
    scale = np.maximum(largest, np.float32(1e-20)) / np.float32(_LARGEST_INT8)
    levels = matrix / scale[:, None]
    if stochastic:
        levels += np.random.default_rng(0).uniform(-_DITHER, _DITHER, levels.shape)
    return np.rint(levels).astype(np.int8), scale


class EncoderWeights(NamedTuple):
    """A tuned encoder's architecture, tokenizer and weights, in float32 or in int8.

    A linear map is y = x W' + bias. In int8, W[o, i] = weight[o, i] * scale[o] / input_scale[i].
    x is divided by `input_scale` before it is rounded, which tames its outlier channels (as in SmoothQuant).
    Only the smoothed maps have one.
    """

    architecture: Architecture
    tokenizer_json: bytes
    arrays: dict[str, Array]

    @property
    def is_quantized(self) -> bool:
        return "pieces.scale" in self.arrays

    def tensors(self) -> dict[str, Array]:
        return self.arrays | {
            "architecture": as_tensor(msgspec.json.encode(self.architecture)),
            "tokenizer": as_tensor(self.tokenizer_json),
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, Array]) -> EncoderWeights:
        """Reads and validates stored tensors. Raises ValueError or KeyError if they do not fit."""
        try:
            architecture = msgspec.json.decode(tensors["architecture"].tobytes(), type=Architecture)
        except msgspec.DecodeError as error:
            raise ValueError(f"the encoder's architecture is unreadable: {error}") from None
        arrays = checked_arrays(tensors, architecture.layout(quantized="pieces.scale" in tensors))
        return cls(architecture, tensors["tokenizer"].tobytes(), arrays)

    def quantized(self, stochastic: bool = False) -> EncoderWeights:
        arrays = dict(self.arrays)
        tables = self.architecture.tables()
        for name in tables | self.architecture.linear_maps():
            matrix = arrays[f"{name}.weight"] * arrays.get(f"{name}.input_scale", 1)
            largest = np.abs(matrix).max(1) if name in tables else _largest_pair_sums(matrix)
            arrays[f"{name}.weight"], arrays[f"{name}.scale"] = rounded_rows(matrix, largest, stochastic)
        return self._replace(arrays=arrays)

    def dequantized(self) -> EncoderWeights:
        arrays = dict(self.arrays)
        for name in self.architecture.tables() | self.architecture.linear_maps():
            smoothed = arrays[f"{name}.weight"] * arrays.pop(f"{name}.scale")[:, None]
            arrays[f"{name}.weight"] = smoothed / arrays.get(f"{name}.input_scale", 1)
        return self._replace(arrays=arrays)


def _largest_pair_sums(matrix: Array) -> Array:
    """Returns each row's largest magnitude of a weight, or of the sum of two neighbouring ones.

    Without VNNI, a processor adds each pair of uint8 * int8 products in 16 bits, which saturate.
    Two weights whose sum is within 128 cannot get there, so the fastest kernel is exact on every processor.
    """
    pair_sums = matrix[:, :-1:2] + matrix[:, 1::2]
    largest: Array = np.maximum(np.abs(matrix).max(1), np.abs(pair_sums).max(1, initial=0))
    return largest
