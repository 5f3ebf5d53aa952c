"""The DBN's optimizer."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from dparse_nlp.adapters.dbn.settings import DbnSettings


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
        gradient = gradient.float()
        if self.settings.weight_decay:
            gradient = gradient.add(values, alpha=self.settings.weight_decay)
        if self.settings.optimizer == "sgd":
            values.sub_(history.mul_(self.settings.momentum).add_(gradient), alpha=self.rate)
        else:
            values.addcdiv_(
                gradient, history.addcmul_(gradient, gradient).sqrt().add_(1e-4), value=-self.rate
            )
