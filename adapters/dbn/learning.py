"""Learns one task's network without labels, through the stages and their checkpoints."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from dparse_nlp.adapters.dbn.feed import Feed
from dparse_nlp.adapters.dbn.rbm import GroupedRbm, Rbm
from dparse_nlp.adapters.dbn.settings import BUDGETS, DbnSettings, Schedule, Sizes
from dparse_nlp.adapters.dbn.splitting import TARGET_ONLY, Census, split
from dparse_nlp.adapters.dbn.stages import Autoencoder, FirstLayer, Groups, SecondLayer, Stage, take_step
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.errors import DparseError
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Samples

_STANDARDISING_BATCHES, _STANDARDISING_BATCH = 20, 1000


def learn(
    task: str, stream: Iterable[Samples], settings: DbnSettings, device: str, run: Run
) -> dict[str, Array] | None:
    """The tensors of a `Network`, or None if the task has no samples."""
    own = settings.for_task(task)
    saved = run.checkpoints.load(own) or {}
    if "features" in saved:
        run.log(f"dbn for {task}: resumed")
        return saved
    census = Census.take(stream, own.min_count, own.features or BUDGETS[device].features, own.target_share)
    if not census.samples:
        return None
    tensors = _Learner(task, census, own, device, run, saved, settings.checkpoint_minutes).learn(stream)
    if not all(np.isfinite(array).all() for array in tensors.values()):
        raise DparseError(f"the dbn for {task} diverged; lower its learning rates")
    run.checkpoints.save(own, tensors)
    return tensors


class _Learner:
    """A resumed run draws the same batches as the first, and skips the steps up to its checkpoint."""

    def __init__(
        self,
        task: str,
        census: Census,
        settings: DbnSettings,
        device: str,
        run: Run,
        saved: dict[str, Array],
        checkpoint_minutes: float,
    ) -> None:
        self.title, self.census, self.settings = f"dbn for {task}", census, settings
        self.device, self.run, self.saved, self.interval = device, run, saved, 60 * checkpoint_minutes
        self.steps, self.saved_steps, self.saved_at = 0, int(saved.pop("steps", 0)), time.monotonic()

    def learn(self, stream: Iterable[Samples]) -> dict[str, Array]:
        census, settings, device, budget = self.census, self.settings, self.device, BUDGETS[self.device]
        sizes = Sizes.choose(len(census.features), settings, budget)
        # Within a group the order is random, since a window samples runs of units.
        used, group_of = np.unique(split(census, sizes.groups, settings.splitting), return_inverse=True)
        order = np.lexsort((torch.rand(len(group_of)).numpy(), group_of))
        starts = np.searchsorted(group_of[order], np.arange(len(used) + 1))
        groups = Groups(torch.tensor(group_of[order], device=device), torch.tensor(starts, device=device))
        self.run.log(
            f"{self.title}, on {device}: {census.samples:,} samples, {len(order):,} features "
            f"({(census.kinds == TARGET_ONLY).sum():,} of the target alone) in {len(used)} groups, "
            f"{len(used) * sizes.units_per_group:,} and {sizes.units2:,} hidden units"
        )
        resident = settings.samples == "resident" or (settings.samples == "auto" and device == "cuda")
        self.feed = Feed(stream, FeatureIndex(census.features[order]), device, resident, self.run.seed)

        frequency = torch.tensor(census.counts[order] / (census.samples + 1), device=device)
        first = GroupedRbm.initial(frequency, len(used), sizes.units_per_group)
        stage: Stage = FirstLayer(first, groups, settings)
        self._train("first layer", stage, settings.layer1, budget.pretraining, [])
        mean = torch.cat([first.hidden(active, groups.group_of) for active in self._some()]).mean(0)
        second = Rbm.initial(mean, sizes.units2)
        stage = SecondLayer(first, second, groups, settings)
        self._train("second layer", stage, settings.layer2, budget.pretraining, [*first, mean])
        stage = Autoencoder(first, second, groups, torch.tensor(census.lexical, device=device), settings)
        self._train("fine-tuning", stage, settings.fine_tuning, budget.fine_tuning, [mean])

        latent = torch.cat([second.hidden(first.hidden(active, groups.group_of)) for active in self._some()])
        tensors = {
            "groups": groups.group_of.int(),
            "weights1": first.weights[:-1].half(),
            "bias1": first.hidden_bias.squeeze(1),
            "weights2": second.weights,
            "bias2": second.hidden_bias - mean @ second.weights,
            "mean": latent.mean(0),
            "spread": latent.std(0, correction=0) + 0.05,
        }
        return {"features": self.feed.index.features, **{k: v.cpu().numpy() for k, v in tensors.items()}}

    def _some(self) -> Iterator[Tensor]:
        batches = min(_STANDARDISING_BATCHES, self.census.samples // _STANDARDISING_BATCH + 1)
        return islice(self.feed.batches(_STANDARDISING_BATCH), batches)

    def _train(self, name: str, stage: Stage, schedule: Schedule, budget: int, fixed: list[Tensor]) -> None:
        """`fixed` is what earlier stages learned and this one leaves alone."""
        total = min(schedule.epochs * self.census.samples, schedule.max_samples or budget)
        steps, batches = range(-(-total // schedule.batch)), self.feed.batches(schedule.batch)
        self.run.log(f"{self.title}: {name} on {total:,} samples")
        state = [*fixed, *stage.descent.parameters, *stage.descent.history]
        for _ in self.run.track(steps, f"{self.title}: {name}"):
            active = next(batches)
            self.steps += 1
            if self.steps == self.saved_steps:
                self.run.log(f"{self.title}: resumed at step {self.steps:,}")
                for number, tensor in enumerate(state):
                    tensor.copy_(torch.tensor(self.saved.pop(str(number))))
            elif self.steps > self.saved_steps:
                self._seed(2 * self.steps)
                take_step(stage, active, self.settings)
                self._save_if_due(state)
        self._seed(2 * self.steps + 1)

    def _seed(self, moment: int) -> None:
        """Each step's random numbers are its own, so that a checkpoint needs no generator's state."""
        seed = int(np.random.SeedSequence([self.run.seed, moment]).generate_state(1)[0])
        if self.device == "cuda":
            torch.cuda.manual_seed(seed)
        else:
            torch.default_generator.manual_seed(seed)

    def _save_if_due(self, state: list[Tensor]) -> None:
        if time.monotonic() - self.saved_at >= self.interval:
            tensors = {str(number): tensor.cpu().numpy() for number, tensor in enumerate(state)}
            self.run.checkpoints.save(self.settings, {"steps": np.array(self.steps), **tensors})
            self.saved_at = time.monotonic()
