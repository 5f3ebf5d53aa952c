from collections.abc import Iterable

from dparse_nlp.adapters.dbn.network import Network
from dparse_nlp.adapters.dbn.settings import DbnSettings
from dparse_nlp.adapters.protocol import Adapter, Inputs, Run
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Samples


class DbnAdapter(Adapter):
    """Latent features from a grouped deep belief network over both domains (Yang et al. 2015)."""

    Settings, needs_unlabeled = DbnSettings, True
    settings: DbnSettings

    def __init__(self, settings: DbnSettings, device: str = "cpu") -> None:
        super().__init__(settings, device)
        self.networks: dict[str, Network] = {}

    def adapts(self, task: str) -> bool:
        return task in self.settings.tasks

    def fit(self, task: str, samples: Iterable[Samples], run: Run) -> None:
        from dparse_nlp.adapters.dbn.learning import DbnLearner

        learner = DbnLearner(task, samples, self.settings, self.device, run)
        if learner.census.samples:
            self.networks[task] = learner.learn()

    def transform(self, task: str, samples: Samples, training: bool = False) -> Inputs:
        if task not in self.networks:  # It had no samples, as with roles of nouns where only verbs have any.
            return Inputs(samples.features)
        latent = self.networks[task].latent(samples.features)
        return Inputs(None if self.settings.latent_only else samples.features, latent)

    def tensors(self) -> dict[str, Array]:
        return {
            f"{task}.{name}": array
            for task, network in self.networks.items()
            for name, array in network.tensors.items()
        }

    def load(self, tensors: dict[str, Array]) -> None:
        by_task: dict[str, dict[str, Array]] = {}
        for key, array in tensors.items():
            task, name = key.split(".")
            by_task.setdefault(task, {})[name] = array
        self.networks = {task: Network(arrays) for task, arrays in by_task.items()}
