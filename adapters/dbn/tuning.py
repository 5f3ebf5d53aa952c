"""A network that its task's classifier goes on to train."""

import torch
from torch import Tensor, nn

from dparse_nlp.adapters.dbn.rbm import GroupedRbm
from dparse_nlp.adapters.dbn.stages import masked
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Samples

# The first layer's weights are large and seldom updated. Held divided by this, they learn that much faster.
_PACE = 8


class TunedNetwork:
    """`Network`, with gradients. As in pretraining, the second layer's input is centred."""

    def __init__(self, tensors: dict[str, Array], masking: float, device: str) -> None:
        self._stored, self._index, self._masking = tensors, FeatureIndex(tensors["features"]), masking
        own = {name: torch.tensor(array, device=device) for name, array in tensors.items()}
        self._group_of, self._mean, self._spread = own["groups"], own["mean"], own["spread"]
        first = own["weights1"].float() / _PACE, own["bias1"] / _PACE
        second = own["weights2"], own["bias2"] + own["weights2"].sum(0) / 2
        self.parameters = list(map(nn.Parameter, (*first, *second)))

    def latent(self, samples: Samples, training: bool) -> Tensor:
        (weights1, bias1, weights2, bias2), device = self.parameters, self._mean.device
        active = torch.from_numpy(self._index.lookup(samples.features)).to(device)
        if training and self._masking and samples.lexical is not None:
            lexical = torch.tensor(samples.lexical, device=device)
            active = active.masked_fill(masked(active, lexical, self._masking), -1)
        with torch.set_grad_enabled(training):
            first = GroupedRbm(weights1, torch.empty(0), bias1.unsqueeze(1))
            hidden = (_PACE * first.logits(active, self._group_of)).sigmoid()
            return (torch.addmm(bias2, hidden - 0.5, weights2).sigmoid() - self._mean) / self._spread

    @property
    def tensors(self) -> dict[str, Array]:
        weights1, bias1, weights2, bias2 = (parameter.detach().cpu() for parameter in self.parameters)
        first = {"weights1": (_PACE * weights1).half(), "bias1": _PACE * bias1}
        second = {"weights2": weights2.clone(), "bias2": bias2 - weights2.sum(0) / 2}
        return self._stored | {name: tensor.numpy() for name, tensor in (first | second).items()}
