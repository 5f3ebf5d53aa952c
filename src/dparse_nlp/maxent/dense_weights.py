"""The dense part of a trained classifier, in NumPy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from dparse_nlp.kernels.jit import Array, kernel
from dparse_nlp.kernels.linear import fastest_map

# Up to this many words are projected at once, since picking out the needed ones would cost more.
_FEW_WORDS = 512
_FEW_CALLS = 4


@kernel
def _sum_shares(shares: Array, anchors: Array, bias: Array, hidden: Array) -> bool:
    """Writes the bias plus the shares of a row's anchors. Returns False if an anchor is out of range."""
    for row in range(len(anchors)):
        total = hidden[row]
        for unit in range(len(total)):
            total[unit] = bias[unit]
        for slot in range(anchors.shape[1]):
            word = anchors[row, slot]
            if not -len(shares) <= word < len(shares):
                return False
            share = shares[word, slot]
            for unit in range(len(total)):
                total[unit] += share[unit]
    return True


class Projection:
    """Each word's share of the hidden layer in each slot, so that a decision costs a few additions.

    A task that decides all in a few calls needs few words in most slots, so only those are worked out for it.
    One that goes step by step gets them all, since a small product costs nearly as much as a large one.
    """

    def __init__(self, states: Array, weights: DenseWeights, ends: Array) -> None:
        self._states = np.ascontiguousarray(states, np.float32)
        self._weights = weights
        self._ends = ends
        self._shares = np.empty((len(states) + 2, *ends.shape[1:]), np.float32)  # [words + 2, slots, hidden]
        self._shares[-2:] = ends
        self._is_known = np.zeros(self._shares.shape[1::-1], bool)  # [slots, words + 2]
        self._is_known[:, -2:] = True
        self._calls_before_all = _FEW_CALLS if len(states) > _FEW_WORDS else 0

    def hidden(self, anchors: Array) -> Array:
        """Returns, for each row of anchors, the bias plus the share of each in its slot."""
        if self._calls_before_all > 0:
            self._project_only(anchors)
        elif self._calls_before_all == 0:
            self._project_all()
        self._calls_before_all -= 1
        bias = self._weights.bias
        hidden = np.empty((len(anchors), len(bias)), np.float32)
        fits = (anchors.shape[1], len(bias)) == self._shares.shape[1:]
        if not (fits and _sum_shares(self._shares, np.ascontiguousarray(anchors, np.int32), bias, hidden)):
            raise IndexError("the anchors do not fit the adapter's states")
        return hidden

    def _project_all(self) -> None:
        # Two more rows make room for the ends, so that the product need not be copied.
        shares = self._weights.to_all_slots(np.pad(self._states, [(0, 2), (0, 0)]))
        self._shares = np.ascontiguousarray(shares).reshape(self._shares.shape)
        self._shares[-2:] = self._ends

    def _project_only(self, anchors: Array) -> None:
        for slot, words in enumerate(anchors.T):
            is_needed = np.zeros(len(self._shares), bool)
            is_needed[words] = True
            (new,) = (is_needed & ~self._is_known[slot]).nonzero()
            if len(new):
                self._shares[new, slot] = self._weights.to_each_slot[slot](self._states[new])
                self._is_known[slot, new] = True


@dataclass
class DenseWeights:
    """The weights of a feed-forward network over the anchors' states and the dense features.

    hidden = states[anchors] @ slots + dense @ features + bias; scores = relu(hidden) @ output.
    Without a hidden layer there is no `output`, and `hidden` is the scores.
    """

    bias: Array  # [hidden]
    slots: Array | None = None  # [state width, anchors, hidden]
    ends: Array | None = None  # [2, anchors, hidden]: stand-ins for the root and for no word
    features: Array | None = None  # [dense width, hidden]
    output: Array | None = None  # [hidden, classes]

    @cached_property
    def to_all_slots(self) -> Callable[[Array], Array]:
        assert self.slots is not None
        return fastest_map(self.slots.reshape(len(self.slots), -1))

    @cached_property
    def to_each_slot(self) -> list[Callable[[Array], Array]]:
        assert self.slots is not None
        return list(map(fastest_map, self.slots.swapaxes(0, 1)))

    @cached_property
    def _to_scores(self) -> Callable[[Array], Array]:
        assert self.output is not None
        return fastest_map(self.output)

    def project(self, states: Array | None) -> Projection | None:
        if self.slots is None or self.ends is None or states is None:
            return None
        if states.shape[1] != len(self.slots):
            raise ValueError("a classifier does not fit the adapter's states")
        return Projection(states, self, self.ends)

    def scores(self, projection: Projection | None, anchors: Array, dense: Array | None) -> Array:
        hidden = projection.hidden(anchors) if projection else np.tile(self.bias, (len(anchors), 1))
        if self.features is not None and dense is not None:
            hidden += dense @ self.features
        return hidden if self.output is None else self._to_scores(np.maximum(hidden, 0, out=hidden))

    @property
    def _parts(self) -> dict[str, Array]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in parts.items() if array is not None}

    def rounded(self) -> DenseWeights:
        """Returns a copy with the precision of float16, which halves its share of the model file."""
        return DenseWeights(
            **{name: array.astype(np.float16).astype(np.float32) for name, array in self._parts.items()}
        )

    def widened(self, classes: int) -> DenseWeights:
        """Returns a copy with further classes after its own, which have no weights."""

        def padded(array: Array) -> Array:
            return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, classes - array.shape[-1])])

        if self.output is not None:
            return replace(self, output=padded(self.output))
        return DenseWeights(**{name: padded(array) for name, array in self._parts.items()})

    def tensors(self) -> dict[str, Array]:
        """Returns the arrays to store, each in float16 if that loses nothing."""
        halved = {name: array.astype(np.float16) for name, array in self._parts.items()}
        return {
            name: halved[name] if np.array_equal(halved[name], array) else array
            for name, array in self._parts.items()
        }

    @classmethod
    def load(cls, tensors: dict[str, Array], classes: int, anchors: int) -> DenseWeights:
        hidden = len(tensors["output"]) if "output" in tensors else classes
        for name, array in tensors.items():
            shapes = {
                "bias": (hidden,),
                "slots": (len(array), anchors, hidden),
                "ends": (2, anchors, hidden),
                "features": (len(array), hidden),
                "output": (hidden, classes),
            }
            if array.dtype not in (np.float16, np.float32) or array.shape != shapes[name]:
                raise ValueError(f"a classifier's {name} has the shape {array.shape}")
        return cls(**{name: array.astype(np.float32, copy=False) for name, array in tensors.items()})
