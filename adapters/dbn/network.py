"""A trained DBN's one bottom-up pass (section 3.3.2), without PyTorch."""

import numpy as np

from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.kernels import Array, kernel


@kernel
def _first_layer(numbers: Array, groups: Array, weights: Array, hidden: Array) -> None:
    for row in range(len(numbers)):
        for number in numbers[row]:
            if number >= 0:
                units, own = hidden[row, groups[number]], weights[number]
                for unit in range(len(own)):
                    units[unit] += own[unit]


def _sigmoid(x: Array) -> Array:
    # In place, and by tanh, which cannot overflow.
    np.tanh(np.multiply(x, 0.5, out=x), out=x)
    x += 1
    x *= 0.5
    return x


class Network:
    def __init__(self, tensors: dict[str, Array]) -> None:
        self.tensors, self._index = tensors, FeatureIndex(tensors["features"])
        self._groups, self._weights1 = (
            tensors["groups"].astype(np.int32),
            tensors["weights1"].astype(np.float32),
        )
        (groups, units), size, units2 = (
            tensors["bias1"].shape,
            len(tensors["features"]),
            len(tensors["bias2"]),
        )
        shapes = {"groups": (size,), "weights1": (size, units), "weights2": (groups * units, units2)}
        for name, shape in (shapes | dict.fromkeys(("bias2", "mean", "spread"), (units2,))).items():
            if tensors[name].shape != shape:
                raise ValueError(f"the DBN's {name} has the shape {tensors[name].shape}, not {shape}")
        if not ((self._groups >= 0) & (self._groups < groups)).all():
            raise ValueError("a feature of the DBN is in a group that does not exist")

    def latent(self, features: Array) -> Array:
        """The second layer's probabilities, standardised so that a classifier learns from them quickly."""
        tensors = self.tensors
        first = np.tile(tensors["bias1"].astype(np.float32), (len(features), 1, 1))
        _first_layer(self._index.lookup(features), self._groups, self._weights1, first)
        second = _sigmoid(first.reshape(len(first), len(tensors["weights2"]))) @ tensors["weights2"]
        second += tensors["bias2"]
        latent: Array = (_sigmoid(second) - tensors["mean"]) / tensors["spread"]
        return latent
