"""The DBN as an adapter: a network for each task, whose top layer joins or replaces the raw features."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from dparse_nlp.adapters.dbn.network import Network
from dparse_nlp.adapters.dbn.presets import PRESETS
from dparse_nlp.adapters.dbn.settings import LARGE_COST, DbnSettings
from dparse_nlp.adapters.protocol import Adapter, Inputs, Run
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Samples

if TYPE_CHECKING:
    from torch import nn

    from dparse_nlp.adapters.dbn.torch_network import TorchNetwork


class DbnAdapter(Adapter):
    """Latent features from a grouped deep belief network over both domains (Yang et al. 2015)."""

    Settings = DbnSettings
    needs_unlabeled = True
    presets = PRESETS
    settings: DbnSettings

    def __init__(self, settings: DbnSettings, device: str = "cpu") -> None:
        super().__init__(settings, device)
        self.networks: dict[str, Network] = {}
        # These stand in for their networks from `fit` until the next `load`.
        self._tuned: dict[str, TorchNetwork] = {}
        # Copies of the large networks, made when a GPU first applies them.
        self._on_gpu: dict[str, TorchNetwork] = {}

    def named_tasks(self) -> Collection[str]:
        return (*self.settings.tasks, *self.settings.semantic.tasks)

    def adapts(self, task: str) -> bool:
        return task in self.settings.tasks

    def fit(self, task: str, samples: Iterable[Samples], run: Run) -> None:
        from dparse_nlp.adapters.dbn.learning import learn
        from dparse_nlp.adapters.dbn.torch_network import TorchNetwork

        tensors = learn(task, samples, self.settings, self.device, run)
        if tensors is None:
            return
        self.networks[task] = Network(tensors)
        self._on_gpu.pop(task, None)
        if self.settings.tune:
            self._tuned[task] = TorchNetwork(tensors, self.device, self.settings.masking)

    def parameters(self, task: str) -> list[nn.Parameter]:
        return self._tuned[task].parameters if task in self._tuned else []

    def transform(self, task: str, samples: Samples, training: bool = False) -> Inputs:
        if task not in self.networks:  # It had no samples, as with roles of nouns where only verbs have any.
            return Inputs(samples.features)
        sparse = None if self.settings.latent_only else samples.features
        if task in self._tuned:
            latent = self._tuned[task].latent(samples, tuning=training)
        elif self.device != "cpu" and self.networks[task].cost >= LARGE_COST:
            latent = self._gpu_network(task).latent(samples, tuning=False)
        else:
            return Inputs(sparse, self.networks[task].latent(samples.features))
        return Inputs(sparse, latent if training else latent.cpu().numpy())

    def _gpu_network(self, task: str) -> TorchNetwork:
        from dparse_nlp.adapters.dbn.torch_network import TorchNetwork

        if task not in self._on_gpu:
            self._on_gpu[task] = TorchNetwork(self.networks[task].tensors, self.device)
        return self._on_gpu[task]

    def tensors(self) -> dict[str, Array]:
        return {
            f"{task}.{name}": array
            for task, network in self.networks.items()
            for name, array in (self._tuned.get(task) or network).tensors.items()
        }

    def load(self, tensors: dict[str, Array]) -> None:
        by_task: dict[str, dict[str, Array]] = {}
        for key, array in tensors.items():
            task, name = key.rsplit(".", 1)
            by_task.setdefault(task, {})[name] = array
        self.networks = {task: Network(arrays) for task, arrays in by_task.items()}
        self._tuned = {}
        self._on_gpu = {}
