"""Greedy layer-wise pretraining, then fine-tuning as an autoencoder (the paper's section 3.4)."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from dparse_nlp.adapters.dbn.network import Network
from dparse_nlp.adapters.dbn.rbm import GroupedRbm, Rbm, Window
from dparse_nlp.adapters.dbn.settings import BUDGETS, DbnSettings, Schedule, Sizes
from dparse_nlp.adapters.dbn.splitting import TARGET_ONLY, Census, split
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.samples import Samples

_STANDARDISING_SAMPLES = 20_000


class Descent:
    """Gradient descent that, for a table with a row per feature, touches only the window's rows."""

    def __init__(self, parameters: Sequence[Tensor], tables: int, rate: float, settings: DbnSettings) -> None:
        """The first `tables` parameters are such tables."""
        self.parameters, self.tables, self.rate, self.settings = parameters, tables, rate, settings
        self.history = [torch.zeros_like(parameter) for parameter in parameters]

    @torch.no_grad()
    def step(self, gradients: Iterable[Tensor], units: Tensor | None = None) -> None:
        for i, (parameter, history, gradient) in enumerate(
            zip(self.parameters, self.history, gradients, strict=True)
        ):
            if units is not None and i < self.tables:
                rows = units.flatten()
                values, past = parameter.index_select(0, rows), history.index_select(0, rows)
                self._update(values, past, gradient.flatten(0, 1))
                parameter.index_copy_(0, rows, values)
                history.index_copy_(0, rows, past)
            else:
                self._update(parameter, history, gradient)

    def _update(self, values: Tensor, history: Tensor, gradient: Tensor) -> None:
        if self.settings.weight_decay:
            gradient = gradient.add(values, alpha=self.settings.weight_decay)
        if self.settings.optimizer == "sgd":
            values.sub_(history.mul_(self.settings.momentum).add_(gradient), alpha=self.rate)
        else:
            values.addcdiv_(
                gradient, history.addcmul_(gradient, gradient).sqrt().add_(1e-4), value=-self.rate
            )


class DbnLearner:
    def __init__(
        self, task: str, stream: Iterable[Samples], settings: DbnSettings, device: str, run: Run
    ) -> None:
        self.task, self.stream, self.settings, self.device, self.run = task, stream, settings, device, run
        self.budget = BUDGETS[device]
        self.census = Census.take(stream, settings.min_count, settings.features or self.budget.features)

    def learn(self) -> Network:
        census, device = self.census, self.device
        sizes = Sizes.choose(len(census.features), self.settings, self.budget)
        # Within a group the order is random, since a window samples runs of units.
        used, groups = np.unique(split(census, sizes.groups, self.settings.splitting), return_inverse=True)
        order = np.lexsort((torch.rand(len(groups)).numpy(), groups))
        self.index, self.group_of = (
            FeatureIndex(census.features[order]),
            torch.tensor(groups[order], device=device),
        )
        self.starts = torch.tensor(np.searchsorted(groups[order], np.arange(len(used) + 1)), device=device)
        units1 = len(used) * sizes.units_per_group
        self.run.log(
            f"dbn for {self.task}, on {device}: {census.samples:,} samples, {len(order):,} features "
            f"({(census.kinds == TARGET_ONLY).sum():,} of the target alone) in {len(used)} groups, "
            f"{units1:,} and {sizes.units2:,} hidden units"
        )
        # Each visible bias starts at its feature's frequency (Hinton 2010).
        frequency = torch.tensor(
            np.append(census.counts[order], 1) / (census.samples + 1), dtype=torch.float32
        )
        first = GroupedRbm(
            0.01 * torch.randn(len(order) + 1, sizes.units_per_group, device=device),
            frequency.logit(1e-7).to(device),
            torch.zeros(len(used), 1, sizes.units_per_group, device=device),
        )
        self._pretrain_first(first)
        mean = torch.cat([first.hidden(active, self.group_of) for active in self._some()]).mean(0)
        second = Rbm(
            0.05 * torch.randn(units1, sizes.units2, device=device),
            mean.logit(1e-3),
            torch.zeros(sizes.units2, device=device),
            mean,
        )
        self._pretrain_second(first, second)
        self._fine_tune(first, second)

        latent = torch.cat([second.hidden(first.hidden(active, self.group_of)) for active in self._some()])
        arrays = {
            "groups": self.group_of.int(),
            "weights1": first.weights[:-1].half(),
            "bias1": first.hidden_bias.squeeze(1),
            "weights2": second.weights,
            "bias2": second.hidden_bias - mean @ second.weights,
            "mean": latent.mean(0),
            "spread": latent.std(0, correction=0) + 0.05,
        }
        return Network(
            {"features": self.index.features, **{k: v.detach().cpu().numpy() for k, v in arrays.items()}}
        )

    def _endless(self, size: int) -> Iterator[Tensor]:
        while True:
            for samples in filter(len, self.stream):
                active = torch.from_numpy(self.index.lookup(samples.features))[torch.randperm(len(samples))]
                yield from active.to(self.device).long().tensor_split(max(1, round(len(samples) / size)))

    def _some(self) -> Iterator[Tensor]:
        batches, size = self._endless(1000), min(_STANDARDISING_SAMPLES, self.census.samples)
        return (next(batches) for _ in range(size // 1000 + 1))

    def _batches(self, schedule: Schedule, stage: str, budget: int) -> Iterator[Tensor]:
        total = min(schedule.epochs * self.census.samples, schedule.max_samples or budget)
        self.run.log(f"dbn for {self.task}: {stage} on {total:,} samples")
        batches = self._endless(schedule.batch)
        for _ in self.run.track(range(-(-total // schedule.batch)), f"dbn for {self.task}: {stage}"):
            yield next(batches)

    def _window(self, active: Tensor) -> Window:
        return Window.around(active, self.group_of, self.starts, self.settings.negatives)

    def _pretrain_first(self, first: GroupedRbm) -> None:
        descent = Descent(first, 2, self.settings.layer1.learning_rate, self.settings)
        for window in map(
            self._window, self._batches(self.settings.layer1, "first layer", self.budget.pretraining)
        ):
            descent.step(first.contrastive_divergence(window), window.units)

    def _pretrain_second(self, first: GroupedRbm, second: Rbm) -> None:
        descent = Descent(second[:3], 0, self.settings.layer2.learning_rate, self.settings)
        for active in self._batches(self.settings.layer2, "second layer", self.budget.pretraining):
            descent.step(second.contrastive_divergence(first.hidden(active, self.group_of)))

    def _fine_tune(self, first: GroupedRbm, second: Rbm) -> None:
        """The decoder starts as the encoder's transpose and is untied (Hinton and Salakhutdinov 2006)."""
        tables = [first.weights, first.weights.clone(), first.visible_bias]
        dense = [first.hidden_bias, *second[:3], second.weights.T.clone()]
        descent = Descent(
            [*tables, *dense], len(tables), self.settings.fine_tuning.learning_rate, self.settings
        )
        for window in map(
            self._window, self._batches(self.settings.fine_tuning, "fine-tuning", self.budget.fine_tuning)
        ):
            leaves = [t[window.units].requires_grad_() for t in tables] + [
                d.detach().requires_grad_() for d in dense
            ]
            up1, down1, visible_bias, bias1, up2, down_bias2, bias2, down2 = leaves
            h1 = (window.up(window.visible, up1) + bias1).sigmoid().transpose(0, 1)
            h2 = torch.addmm(bias2, h1.flatten(1) - second.visible_mean, up2).sigmoid()
            decoded = torch.addmm(down_bias2, h2 - 0.5, down2).sigmoid().view(h1.shape).transpose(0, 1)
            logits = window.down(decoded, down1, visible_bias)
            # The cross-entropy's gradient by the logits, which is cheaper than the loss itself.
            error = logits.detach().sigmoid().sub_(window.visible).mul_(window.weights / len(h2))
            descent.step(torch.autograd.grad(logits, leaves, error), window.units)
