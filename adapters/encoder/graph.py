"""The ONNX graph of an int8 encoder. It is built from the tensors, so a model file holds no operators."""

import numpy as np

from dparse_nlp.adapters.encoder.onnx_writer import GraphWriter
from dparse_nlp.adapters.encoder.weights import EncoderWeights
from dparse_nlp.features.kernels import Array

_ZERO_POINT = np.array(128, np.uint8)


def _float(value: float) -> Array:
    return np.array(value, np.float32)


def _integers(*values: int) -> Array:
    return np.array(values, np.int64)


class EncoderGraph:
    """Maps the summed embeddings of some windows' pieces to their states, both [pieces, width].

    Attention pads the windows to one length. Its inputs:
      piece_of_slot  [windows, length]
      is_real        [windows, length]
      slot_of_piece  [pieces], in the flattened slots
    """

    def __init__(self, weights: EncoderWeights) -> None:
        self._sizes = weights.architecture
        self._arrays = weights.arrays
        self._writer = writer = GraphWriter()
        self._apply = writer.apply
        self._piece_of_slot = writer.input("piece_of_slot", np.int64)
        self._is_real = writer.input("is_real", np.int32)
        self._slot_of_piece = writer.input("slot_of_piece", np.int64)

        states = self._normalized("embedding_norm", writer.input("embeddings", np.float32))
        if "projection.weight" in self._arrays:
            states = self._linear("projection", states)
        for layer in range(self._sizes.layers):
            states = self._layer(f"layers.{layer}", states)
        self._output = states

    def serialized(self) -> bytes:
        return self._writer.model({self._output: np.float32})

    def _layer(self, name: str, states: str) -> str:
        attended = self._linear(f"{name}.attention_output", self._attend(f"{name}.query_key_value", states))
        states = self._normalized(f"{name}.attention_norm", self._apply("Add", states, attended))
        expanded = self._apply("com.microsoft.Gelu", self._linear(f"{name}.expansion", states))
        transformed = self._linear(f"{name}.contraction", expanded)
        return self._normalized(f"{name}.output_norm", self._apply("Add", states, transformed))

    def _attend(self, name: str, states: str) -> str:
        apply = self._apply
        width = self._sizes.width
        padded = apply("Gather", self._linear(name, states), self._piece_of_slot)
        parts = [
            apply("Slice", padded, _integers(i * width), _integers((i + 1) * width), _integers(2))
            for i in range(3)
        ]
        mixed = apply(
            "com.microsoft.MultiHeadAttention", *parts, "", self._is_real, num_heads=self._sizes.heads
        )
        return apply("Gather", apply("Reshape", mixed, _integers(-1, width)), self._slot_of_piece)

    def _normalized(self, name: str, states: str) -> str:
        gain = self._arrays[f"{name}.weight"]
        bias = self._arrays[f"{name}.bias"]
        return self._apply("LayerNormalization", states, gain, bias, epsilon=self._sizes.epsilon)

    def _linear(self, name: str, states: str) -> str:
        """Each row is rounded on a scale of its own, so that no piece bears on another."""
        apply = self._apply
        smoothed = apply("Mul", states, 1 / self._arrays[f"{name}.input_scale"])
        largest = apply("ReduceMax", apply("Abs", smoothed), axes=[1])
        step = apply("Add", apply("Mul", largest, _float(1 / 127)), _float(1e-20))
        rounded = apply("QuantizeLinear", apply("Div", smoothed, step), _float(1), _ZERO_POINT)
        weight = self._arrays[f"{name}.weight"].T
        scale = self._arrays[f"{name}.scale"]
        product = apply("com.microsoft.MatMulIntegerToFloat", rounded, weight, _float(1), scale, _ZERO_POINT)
        return apply("Add", apply("Mul", product, step), self._arrays[f"{name}.bias"])
