"""The three stages of learning (the paper's section 3.4). Each takes one batch of visible units at a time."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from dparse_nlp.adapters.dbn.descent import Descent
from dparse_nlp.adapters.dbn.rbm import GroupedRbm, Rbm, Window
from dparse_nlp.adapters.dbn.settings import DbnSettings


class Groups(NamedTuple):
    group_of: Tensor  # [m], ascending
    starts: Tensor  # [k + 1]


class Stage(Protocol):
    descent: Descent

    def step(self, active: Tensor) -> None: ...


def masked(active: Tensor, lexical: Tensor, share: float) -> Tensor:
    """Marks a random `share` of the cells in the lexical columns."""
    return lexical & (torch.rand(active.shape, device=active.device) < share)


class FirstLayer:
    def __init__(self, first: GroupedRbm, groups: Groups, settings: DbnSettings) -> None:
        self.first, self.groups, self.negatives = first, groups, settings.negatives
        self.descent = Descent(first, 2, settings.layer1.learning_rate, settings)

    def step(self, active: Tensor) -> None:
        window = Window.around(active, *self.groups, self.negatives)
        self.descent.step(self.first.contrastive_divergence(window), window.units)


class SecondLayer:
    def __init__(self, first: GroupedRbm, second: Rbm, groups: Groups, settings: DbnSettings) -> None:
        self.first, self.second, self.group_of = first, second, groups.group_of
        self.descent = Descent(second[:3], 0, settings.layer2.learning_rate, settings)

    def step(self, active: Tensor) -> None:
        self.descent.step(self.second.contrastive_divergence(self.first.hidden(active, self.group_of)))


class Autoencoder:
    """The decoder starts as the encoder's transpose and is untied (Hinton and Salakhutdinov 2006)."""

    def __init__(
        self, first: GroupedRbm, second: Rbm, groups: Groups, lexical: Tensor, settings: DbnSettings
    ) -> None:
        self.groups, self.lexical, self.settings, self.mean = groups, lexical, settings, second.visible_mean
        self.tables = [first.weights, first.weights.clone(), first.visible_bias]
        self.dense = [first.hidden_bias, *second[:3], second.weights.T.clone()]
        rate = settings.fine_tuning.learning_rate
        self.descent = Descent([*self.tables, *self.dense], len(self.tables), rate, settings)

    def step(self, active: Tensor) -> None:
        window = Window.around(active, *self.groups, self.settings.negatives)
        shown = window.visible
        if self.settings.masking:
            shown = window.without(active, masked(active, self.lexical, self.settings.masking))
        leaves = [table[window.units].requires_grad_() for table in self.tables]
        leaves += [parameter.detach().requires_grad_() for parameter in self.dense]
        up1, down1, visible_bias, bias1, up2, down_bias2, bias2, down2 = leaves
        h1 = (window.up(shown, up1) + bias1).sigmoid().transpose(0, 1)
        h2 = torch.addmm(bias2, h1.flatten(1) - self.mean, up2).float().sigmoid()
        decoded = torch.addmm(down_bias2, h2 - 0.5, down2).float().sigmoid().view(h1.shape).transpose(0, 1)
        logits = window.down(decoded, down1, visible_bias)
        # The cross-entropy's gradient by the logits, which is cheaper than the loss itself.
        error = logits.detach().sigmoid().sub_(window.visible).mul_(window.weights / len(h2))
        self.descent.step(torch.autograd.grad(logits, leaves, error), window.units)


def take_step(stage: Stage, active: Tensor, settings: DbnSettings) -> None:
    device = active.device.type
    halved = settings.precision == "bfloat16" or (settings.precision == "auto" and device == "cuda")
    with torch.autocast(device, torch.bfloat16, enabled=halved, cache_enabled=False):
        stage.step(active)
