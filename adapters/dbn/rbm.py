"""Restricted Boltzmann machines: k of them side by side over sparse input, and a full one.

Equation numbers are those of Yang, Zhuang and Zong (2015). B is the batch, m the features, k the
groups, h the hidden units of a group, and t the tiles of a window.

Weights act on centred units (Montavon and Müller 2012): hidden ones less a half, and the full RBM's
visible ones less their mean. That is the same model with other biases, and it learns far sooner.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

TILE = 64


class Window(NamedTuple):
    """The visible units that one batch reconstructs, in tiles that each lie within one group.

    These are all that are on in any row, and a sample of the rest, weighted to stand for them all.
    That keeps a step's cost independent of m, and lets all groups share one batched product.
    """

    units: Tensor  # [t, TILE]; m pads
    weights: Tensor  # [t, 1, TILE]; 0 pads
    groups: Tensor  # [t]
    visible: Tensor  # [t, B, TILE]
    group_count: int
    cells: tuple[Tensor, Tensor, Tensor]  # Where in `visible` each unit of the input is, row by row.

    @classmethod
    def around(cls, active: Tensor, group_of: Tensor, starts: Tensor, negatives: int) -> Window:
        """`active` [B, any] lists each row's units, or -1. Group g has the units starts[g]:starts[g + 1]."""
        device, size, sizes = active.device, len(group_of), starts.diff()
        rows, columns = (active >= 0).nonzero(as_tuple=True)
        on, which = torch.unique(active[rows, columns], return_inverse=True)
        on_counts = torch.bincount(group_of[on], minlength=len(sizes))
        tiles = (on_counts + sizes.clamp(max=negatives) + TILE - 1) // TILE
        groups = torch.repeat_interleave(tiles)
        first_slots = TILE * (tiles.cumsum(0) - tiles)

        # Each group's spare slots take a run of its units, from a random start and wrapping round.
        group = groups.repeat_interleave(TILE)
        spare = torch.arange(len(group), device=device) - (first_slots + on_counts)[group]
        sampled = torch.minimum(tiles * TILE - on_counts, sizes)
        offsets = (torch.rand(len(sizes), device=device) * sizes).long()
        units = starts[group] + (offsets[group] + spare) % sizes[group]
        is_on = torch.zeros(size, dtype=torch.bool, device=device).index_fill_(0, on, True)
        padding = (spare >= sampled[group]) | is_on[units]
        units = units.masked_fill(padding, size)
        weights = (sizes / sampled)[group].masked_fill(padding, 0)

        slots = (
            torch.arange(len(on), device=device)
            + (first_slots - on_counts.cumsum(0) + on_counts)[group_of[on]]
        )
        units[slots], weights[slots] = on, 1.0
        visible = torch.zeros(len(groups), len(active), TILE, device=device)
        cells = slots[which] // TILE, rows, slots[which] % TILE
        visible[cells] = 1.0
        return cls(units.view(-1, TILE), weights.view(-1, 1, TILE), groups, visible, len(sizes), cells)

    def without(self, active: Tensor, hidden: Tensor) -> Tensor:
        """`visible`, less the cells of `active` that `hidden` marks."""
        return self.visible.index_put(self.cells, (~hidden[active >= 0]).float())

    def up(self, visible: Tensor, weights: Tensor) -> Tensor:
        """[t, B, TILE] and the window's weights [t, TILE, h] give each group's input, [k, B, h]."""
        by_tile = torch.bmm(visible, weights).float()
        return by_tile.new_zeros(self.group_count, *by_tile.shape[1:]).index_add(0, self.groups, by_tile)

    def down(self, hidden: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        """[k, B, h] gives the window's logits, [t, B, TILE]."""
        centred = (hidden - 0.5).index_select(0, self.groups)
        return torch.baddbmm(bias.unsqueeze(1), centred, weights.transpose(1, 2)).float()


class Gradient(NamedTuple):
    """Of the negative log-likelihood, as a mean over the batch."""

    weights: Tensor
    visible_bias: Tensor
    hidden_bias: Tensor


class GroupedRbm(NamedTuple):
    """Row i of `weights` joins feature i to the units of its own group. Row m is padding."""

    weights: Tensor  # [m + 1, h]
    visible_bias: Tensor  # [m + 1]
    hidden_bias: Tensor  # [k, 1, h]

    @classmethod
    def initial(cls, frequency: Tensor, groups: int, units: int) -> GroupedRbm:
        """Each visible bias starts at its feature's frequency (Hinton 2010)."""
        device, visible_bias = frequency.device, functional.pad(frequency.float(), (0, 1)).logit(1e-7)
        weights = 0.01 * torch.randn(len(visible_bias), units, device=device)
        return cls(weights, visible_bias, torch.zeros(groups, 1, units, device=device))

    def hidden(self, active: Tensor, group_of: Tensor) -> Tensor:
        """Equation 2, from the sparse input: [B, k * h]."""
        return self.logits(active, group_of).sigmoid()

    def logits(self, active: Tensor, group_of: Tensor) -> Tensor:
        rows, columns = (active >= 0).nonzero(as_tuple=True)
        units, groups = active[rows, columns], len(self.hidden_bias)
        total = self.hidden_bias.squeeze(1).repeat(len(active), 1)
        total = total.index_add(0, rows * groups + group_of[units], self.weights.index_select(0, units))
        return total.view(len(active), self.hidden_bias.numel())

    def contrastive_divergence(self, window: Window) -> Gradient:
        """CD-1. The first two parts are for the window's units only."""
        weights, v0 = self.weights[window.units], window.visible
        h0 = (window.up(v0, weights) + self.hidden_bias).sigmoid()
        # Equation 3. The reconstruction keeps its probabilities (Hinton 2010).
        v1 = window.down(_sample(h0), weights, self.visible_bias[window.units])
        v1 = v1.sigmoid_().mul_(window.weights)
        h1 = (window.up(v1, weights) + self.hidden_bias).sigmoid()
        product = torch.bmm(v1.transpose(1, 2), (h1 - 0.5)[window.groups]).float()
        product = product.sub_(torch.bmm(v0.transpose(1, 2), (h0 - 0.5)[window.groups])).div_(v0.shape[1])
        return Gradient(product, v1.sub_(v0).mean(1), (h1 - h0).mean(1, keepdim=True))


class Rbm(NamedTuple):
    weights: Tensor  # [visible, hidden]
    visible_bias: Tensor
    hidden_bias: Tensor
    visible_mean: Tensor  # Not learned.

    @classmethod
    def initial(cls, mean: Tensor, units: int) -> Rbm:
        weights = 0.05 * torch.randn(len(mean), units, device=mean.device)
        return cls(weights, mean.logit(1e-3), mean.new_zeros(units), mean)

    def hidden(self, visible: Tensor) -> Tensor:
        return torch.addmm(self.hidden_bias, visible - self.visible_mean, self.weights).float().sigmoid()

    def contrastive_divergence(self, v0: Tensor) -> Gradient:
        """CD-1, with the lower layer's probabilities as the data (section 3.4.1)."""
        h0 = self.hidden(v0)
        v1 = torch.addmm(self.visible_bias, _sample(h0) - 0.5, self.weights.T).float().sigmoid()
        h1 = self.hidden(v1)
        product = (torch.cat([v1, v0]) - self.visible_mean).T @ (torch.cat([h1 - 0.5, 0.5 - h0]) / len(v0))
        return Gradient(product, (v1 - v0).mean(0), (h1 - h0).mean(0))


def _sample(probabilities: Tensor) -> Tensor:
    return (torch.rand_like(probabilities) < probabilities).to(probabilities.dtype)
