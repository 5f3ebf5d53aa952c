"""The dense part of the classifiers, and the adapter's parameters, trained with PyTorch."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from dparse_nlp.adapters.protocol import AdapterSettings, Dense
from dparse_nlp.features.kernels import Array
from dparse_nlp.maxent.classifier import DenseWeights

_MAX_GRADIENT_NORM = 5.0


class DenseHead(nn.Module):
    """`DenseWeights`, with gradients and dropout."""

    def __init__(
        self, state_width: int, anchors: int, dense_width: int, classes: int, settings: AdapterSettings
    ) -> None:
        super().__init__()
        hidden, self.dropout = settings.hidden or classes, settings.dropout
        # The scores start at zero. A hidden layer needs random weights to tell its units apart.
        spread = (state_width * anchors + dense_width) ** -0.5 if settings.hidden else 0.0
        weights = {"bias": torch.zeros(hidden)}
        if state_width:
            weights["slots"] = spread * torch.randn(state_width, anchors, hidden)
            weights["ends"] = torch.zeros(2, anchors, hidden)
        if dense_width:
            weights["features"] = spread * torch.randn(dense_width, hidden)
        if settings.hidden:
            weights["output"] = torch.zeros(hidden, classes)
        self.weights = nn.ParameterDict({name: nn.Parameter(value) for name, value in weights.items()})

    def forward(self, states: "Dense | None", anchors: Array, dense: "Dense | None") -> Tensor:
        weights = self.weights
        device = weights["bias"].device
        hidden: Tensor = weights["bias"].expand(len(anchors), -1)
        if states is not None:
            words = torch.as_tensor(states, device=device)
            projected = (words @ weights["slots"].flatten(1)).view(len(words), *weights["ends"].shape[1:])
            projected = torch.cat([projected, weights["ends"]])
            slots = torch.arange(anchors.shape[1], device=device)
            rows = torch.as_tensor(anchors, device=device).long() % len(projected) * len(slots) + slots
            gathered = projected.flatten(0, 1).index_select(0, rows.flatten())
            hidden = hidden + gathered.view(*rows.shape, -1).sum(1)
        if dense is not None:
            hidden = hidden + torch.as_tensor(dense, device=device) @ weights["features"]
        if "output" in weights:
            hidden = functional.dropout(hidden.relu(), self.dropout) @ weights["output"]
        return hidden

    def view(self) -> DenseWeights:
        """On a CPU, the arrays share the parameters' memory."""
        return DenseWeights(**{name: as_array(value) for name, value in self.weights.items()})


def as_array(values: "Dense") -> Array:
    return values.detach().cpu().numpy() if isinstance(values, Tensor) else values


class DenseOptimizer:
    """AdamW, warmed up and then decayed linearly to zero."""

    def __init__(
        self,
        parameters: Sequence[nn.Parameter],
        settings: AdapterSettings,
        own_rates: Mapping[nn.Parameter, float],
    ) -> None:
        self.parameters = list(dict.fromkeys(parameters))
        self.warm_up = settings.warm_up
        by_rate: dict[float, list[nn.Parameter]] = {}
        for parameter in self.parameters:
            by_rate.setdefault(own_rates.get(parameter, settings.learning_rate), []).append(parameter)
        groups = [{"params": members, "peak": rate} for rate, members in by_rate.items()]
        self.adam = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
        )

    def step(self, scores: Sequence[Tensor], gradients: Sequence["Dense"], done: float) -> None:
        """Follow the loss's gradients by these scores. `done` is the share of training that is over."""
        pairs = zip(scores, gradients, strict=True)
        on_device = [torch.as_tensor(gradient, device=own.device) for own, gradient in pairs]
        torch.autograd.backward(scores, on_device)
        nn.utils.clip_grad_norm_(self.parameters, _MAX_GRADIENT_NORM)
        share_of_peak = min(0.1 + done / self.warm_up, 1 - done)
        for group in self.adam.param_groups:
            group["lr"] = group["peak"] * share_of_peak
        self.adam.step()
        self.adam.zero_grad()
