"""Samples a second for each stage of the DBN at the paper's size, beside a dense loop over the groups.

    python bin/benchmark_dbn.py
    python bin/benchmark_dbn.py --preset paper-gpu --device cuda

The input is synthetic, since no open treebank has the paper's features: each template draws from its own
features by Zipf's law, and features fall into groups at random.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor

from dparse_nlp.adapters.dbn.presets import PRESETS
from dparse_nlp.adapters.dbn.rbm import GroupedRbm, Rbm
from dparse_nlp.adapters.dbn.settings import BUDGETS, DbnSettings, Sizes
from dparse_nlp.adapters.dbn.stages import Autoencoder, FirstLayer, Groups, SecondLayer, take_step
from dparse_nlp.parser.templates import ZHAO_KIT
from dparse_nlp.pipeline.config import Config, Entry
from dparse_nlp.pipeline.config_text import read_pair
from dparse_nlp.srl.templates import CHE

# Each network, with its task and the number of the paper's templates.
NETWORKS = {"syntax": ("parser", len(ZHAO_KIT)), "semantics": ("verb_roles", len(CHE["roles"]))}
SAMPLES = 50_000


class DenseLoop:
    """The plain way: CD-1 with momentum for one group after another, on dense input."""

    def __init__(self, first: GroupedRbm, groups: Groups, settings: DbnSettings) -> None:
        self.size, self.spans = len(groups.group_of), list(pairwise(groups.starts.tolist()))
        self.machines = [
            (first.weights[start:end].clone(), first.visible_bias[start:end].clone(), bias[0].clone())
            for (start, end), bias in zip(self.spans, first.hidden_bias, strict=True)
        ]
        rate, decay = settings.layer1.learning_rate, settings.weight_decay
        self.optimizers = [
            torch.optim.SGD(machine, rate, settings.momentum, weight_decay=decay) for machine in self.machines
        ]

    def step(self, active: Tensor) -> None:
        visible = torch.zeros(len(active), self.size, device=active.device).scatter_(1, active, 1.0)
        for (start, end), machine, optimizer in zip(self.spans, self.machines, self.optimizers, strict=True):
            weights, visible_bias, hidden_bias = machine
            v0 = visible[:, start:end]
            h0 = torch.addmm(hidden_bias, v0, weights).sigmoid()
            v1 = torch.addmm(visible_bias, h0.bernoulli(), weights.T).sigmoid()
            h1 = torch.addmm(hidden_bias, v1, weights).sigmoid()
            weights.grad = (v1.T @ h1 - v0.T @ h0) / len(v0)
            visible_bias.grad, hidden_bias.grad = (v1 - v0).mean(0), (h1 - h0).mean(0)
            optimizer.step()


def synthetic(features: int, templates: int, device: str) -> Tensor:
    own = features // templates
    ranks = torch.multinomial(1 / torch.arange(1.0, own + 1), SAMPLES * templates, True).view(SAMPLES, -1)
    return torch.randperm(features)[ranks + own * torch.arange(templates)].to(device)


def speed(step: Callable[[Tensor], None], data: Tensor, batch: int, seconds: float) -> float:
    def take() -> None:
        step(data[torch.randint(len(data), (batch,), device=data.device)])
        if data.is_cuda:
            torch.cuda.synchronize()

    take()
    started, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds or steps < 2:
        take()
        steps += 1
    return steps * batch / elapsed


def measure(settings: DbnSettings, templates: int, device: str, seconds: float) -> list[str]:
    features, sizes = settings.features, Sizes.choose(settings.features, settings, BUDGETS[device])
    data, group_of = synthetic(features, templates, device), torch.arange(features) * sizes.groups // features
    starts = torch.searchsorted(group_of, torch.arange(sizes.groups + 1))
    groups, units1 = Groups(group_of.to(device), starts.to(device)), sizes.groups * sizes.units_per_group
    frequency = (torch.bincount(data.flatten(), minlength=features) + 0.1) / SAMPLES
    first = GroupedRbm.initial(frequency, sizes.groups, sizes.units_per_group)
    second = Rbm.initial(torch.full((units1,), 0.5, device=device), sizes.units2)
    lexical = torch.ones(templates, dtype=torch.bool, device=device)
    dense = speed(DenseLoop(first, groups, settings).step, data, settings.layer1.batch, seconds)
    stages = (
        (partial(FirstLayer, first, groups), settings.layer1),
        (partial(SecondLayer, first, second, groups), settings.layer2),
        (partial(Autoencoder, first, second, groups, lexical), settings.fine_tuning),
    )
    speeds = [
        speed(partial(take_step, stage(settings), settings=settings), data, schedule.batch, seconds)
        for stage, schedule in stages
    ]
    hours = sum(1e6 * plan.epochs / rate for (_, plan), rate in zip(stages, speeds, strict=True)) / 3600
    rates = [f"{rate:,.0f}" for rate in (dense, *speeds)]
    shape = f"{features:,}; {units1:,}; {sizes.units2:,}"
    return [shape, *rates[:2], f"{speeds[0] / dense:.1f}", *rates[2:], f"{hours:,.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--preset", choices=PRESETS, default="paper")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    parser.add_argument("--set", action="append", default=[], metavar="dbn.KEY=VALUE")
    options = parser.parse_args()
    entries = [Entry("", "adapter", "dbn"), Entry("--preset", "dbn.preset", options.preset)]
    settings = Config.of([*entries, *map(read_pair, options.set)]).adapter
    assert isinstance(settings, DbnSettings)
    torch.manual_seed(0)
    print(f"Samples a second: {options.preset}, {options.device}, {torch.get_num_threads()} thread(s)\n")
    header = ["Network", "m; n1; n2", "Dense loop", "First layer", "Ratio", "Second layer", "Fine-tuning"]
    print("|", " | ".join([*header, "Hours for all epochs of a million samples"]), "|\n|" + "---|" * 8)
    for name, (task, templates) in NETWORKS.items():
        cells = measure(settings.for_task(task), templates, options.device, options.seconds)
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
