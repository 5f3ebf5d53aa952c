"""LSTMs over the words of a batch, and the trainable layer that `pblm` and `encoder` put on top."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dparse_nlp.features.kernels import Array

# A block takes sentences down to this share of its longest, once it has a few.
_SHORTEST_SHARE, _FEW = 0.6, 8


class Reading(NamedTuple):
    """The words in one direction, as padded blocks of sentences of like length.

    Padding comes last in either direction, so it changes no state. PyTorch's packed sequences
    would do the same at half the speed on a CPU.
    """

    blocks: list[Tensor]  # Each [steps, sentences], of word numbers.
    places: Tensor  # Where each word is among the flattened blocks.


def readings(lengths: Sequence[int], device: str) -> tuple[Reading, Reading]:
    """Left to right, and right to left."""
    sizes = np.array(lengths)
    groups: list[list[int]] = []
    for sentence in np.argsort(-sizes, kind="stable"):
        if not groups or (
            len(groups[-1]) >= _FEW and sizes[sentence] < _SHORTEST_SHARE * sizes[groups[-1][0]]
        ):
            groups.append([])
        groups[-1].append(sentence)

    def reading(firsts: Array, direction: int) -> Reading:
        blocks, places, offset = [], np.empty(sizes.sum(), np.int64), 0
        for group in groups:
            steps = np.arange(sizes[group[0]])[:, None]
            real = steps < sizes[group]
            words = np.where(real, firsts[group] + direction * steps, 0)
            places[words[real]] = offset + np.flatnonzero(real)
            blocks.append(torch.as_tensor(words, device=device))
            offset += words.size
        return Reading(blocks, torch.as_tensor(places, device=device))

    return reading(sizes.cumsum() - sizes, 1), reading(sizes.cumsum() - 1, -1)


class Lstms(nn.Module):
    """An LSTM for each direction. [words, inputs] gives [words, directions * units]."""

    def __init__(self, inputs: int, units: int, directions: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(nn.LSTM(inputs, units) for _ in range(directions))

    def forward(self, words: Tensor, both: Sequence[Reading]) -> Tensor:
        states = []
        for lstm, (blocks, places) in zip(self.directions, both, strict=False):
            outputs = [
                lstm(words.index_select(0, b.flatten()).view(*b.shape, -1))[0].flatten(0, 1) for b in blocks
            ]
            states.append(torch.cat(outputs).index_select(0, places))
        return torch.cat(states, 1)


class Context(nn.Module):
    """A projection and residual BiLSTM layers, which all tasks tune together."""

    def __init__(self, inputs: int, units: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.projection, self.dropout = nn.Linear(inputs, 2 * units), nn.Dropout(dropout)
        self.layers = nn.ModuleList(Lstms(2 * units, units, 2) for _ in range(layers))
        self.norms = nn.ModuleList(nn.LayerNorm(2 * units) for _ in range(layers))

    def forward(self, words: Tensor, both: Sequence[Reading]) -> Tensor:
        states: Tensor = self.projection(self.dropout(words))
        for layer, norm in zip(self.layers, self.norms, strict=True):
            states = states + norm(layer(states, both))
        return self.dropout(states)  # type: ignore[no-any-return]


def weights_of(module: nn.Module, prefix: str) -> dict[str, Array]:
    return {prefix + name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, tensors: dict[str, Array], prefix: str) -> None:
    stored = {
        name.removeprefix(prefix): torch.tensor(a) for name, a in tensors.items() if name.startswith(prefix)
    }
    try:
        module.load_state_dict(stored)
    except RuntimeError as error:
        raise ValueError(error) from None
