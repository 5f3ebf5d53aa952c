"""The `compact` adapter. training/distill/ makes its first weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from dparse_nlp.adapters.compact.runtime import Int8Runtime
from dparse_nlp.adapters.compact.settings import CompactSettings
from dparse_nlp.adapters.compact.weights import CompactWeights
from dparse_nlp.adapters.compact.word_rows import RowFinder
from dparse_nlp.adapters.protocol import ADAPTING_SETTINGS, Adapter, Dense
from dparse_nlp.corpora.batching import cut
from dparse_nlp.errors import explaining_missing_packages
from dparse_nlp.kernels.jit import Array

if TYPE_CHECKING:
    import torch

    from dparse_nlp.adapters.compact.network import CompactNetwork

# Outside training, PyTorch reads this many words at once.
_CHUNK_WORDS = 1000
_ADAPTING = {"tuning_rate": 8e-4, "tune_table": False}


class CompactAdapter(Adapter):
    """A small encoder over words, distilled from a teacher: nearly as accurate, and several times as fast.

    While it learns, a PyTorch network on `device` holds its weights. `finish` rounds them to int8, and from
    then on kernels run them, on the CPU whatever the device. `parameters` makes it learn again.
    """

    Settings = CompactSettings
    needs_unlabeled = True
    has_tunable_encoder = True
    rehearsed_per_corrected = 2.0  # A small encoder forgets more.

    settings: CompactSettings
    # Set by `load`. While it learns, the network's values are newer than these.
    _weights: CompactWeights
    _find_rows: RowFinder

    def __init__(self, settings: CompactSettings, device: str = "cpu") -> None:
        super().__init__(settings, device)
        self._is_adapting = False
        # Once it has weights, it has one of these two.
        self._network: CompactNetwork | None = None
        self._runtime: Int8Runtime | None = None

    def encode(self, sentences: Sequence[Sequence[str]], training: bool = False) -> Dense:
        if not any(map(len, sentences)):
            return np.zeros((0, self._weights.architecture.width), np.float32)
        if self._runtime:
            return self._runtime.word_states(self._find_rows(sentences))
        network = self._learning_network()
        if training:
            states: torch.Tensor = network(self._find_rows(sentences))
            return states
        lengths = np.array([len(words) for words in sentences])
        chunks = cut(np.flatnonzero(lengths), lengths, _CHUNK_WORDS)
        inputs = (self._find_rows([sentences[i] for i in chunk]) for chunk in chunks)
        return np.concatenate([network.word_states(words) for words in inputs])

    def _learning_network(self) -> CompactNetwork:
        """Returns the network, which from now on holds the weights."""
        if self._network is None:
            with explaining_missing_packages():
                from dparse_nlp.adapters.compact.network import CompactNetwork
            self._network = CompactNetwork.of(self._weights).to(self.device)
            self._runtime = None
        return self._network

    def parameters(self, task: str) -> list[torch.nn.Parameter]:
        return list(self.learning_rates())

    def learning_rates(self) -> dict[torch.nn.Parameter, float]:
        network = self._learning_network()
        network.table.requires_grad_(self.settings.tune_table)
        tuned = [parameter for parameter in network.parameters() if parameter.requires_grad]
        return dict.fromkeys(tuned, self.settings.tuning_rate)

    def for_adapting(self) -> CompactAdapter:
        copy = CompactAdapter(replace(self.settings, **ADAPTING_SETTINGS, **_ADAPTING), self.device)
        copy.load(self.tensors())
        copy._is_adapting = True
        return copy

    def finish(self) -> None:
        if self._runtime is None:
            self.load(self._current_weights().quantized(stochastic=self._is_adapting).tensors())

    def _current_weights(self) -> CompactWeights:
        if self._network is None:
            return self._weights
        return self._weights._replace(arrays=self._network.arrays())

    def tensors(self) -> dict[str, Array]:
        return self._current_weights().tensors()

    def load(self, tensors: dict[str, Array]) -> None:
        weights = CompactWeights.from_tensors(tensors)
        self._find_rows = RowFinder(weights)
        if self._network and not weights.is_quantized and weights.architecture == self._weights.architecture:
            self._network.overwrite(weights)
        else:
            self._network = None
        self._weights = weights
        self._runtime = Int8Runtime(weights) if weights.is_quantized else None
