"""Trains the language model to predict the next pivot, or NONE."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dparse_nlp.adapters.context import readings
from dparse_nlp.adapters.pblm.network import LanguageModel
from dparse_nlp.adapters.pblm.pivots import NONE, Ngram, Text, numbered, pivot_targets
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.features.batching import shuffled_batches
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.words import normalize

_HELD_OUT_SHARE = 0.03


class Schedule(NamedTuple):
    batch_words: int
    learning_rate: float
    decay: bool


class Objective(NamedTuple):
    """What each word predicts. The paper's has a class for each pivot, and the defaults."""

    classes: Mapping[Ngram, Hashable]
    horizon: int = 1
    # A number for each text. Each domain has a bias of its own, so that the states need not tell them apart.
    domains: Sequence[int] | None = None


_FOR_SENTENCES = Schedule(800, 0.003, decay=True)
# The domains' biases are scaled by this, so that they take up a prior before the states do.
_PRIOR_PACE = 5


class EarlyStopping:
    """Remembers a module as it was at the epoch with the lowest loss."""

    def __init__(self, module: nn.Module, patience: int) -> None:
        self.module, self.patience = module, patience
        self.best, self.best_loss, self.epochs_since = module.state_dict(), np.inf, 0

    def should_stop(self, loss: float) -> bool:
        self.epochs_since += 1
        if loss < self.best_loss:
            self.best, self.best_loss, self.epochs_since = copy.deepcopy(self.module.state_dict()), loss, 0
        return self.epochs_since >= self.patience

    def restore_best(self) -> None:
        self.module.load_state_dict(self.best)


def predict_pivots(
    model: LanguageModel,
    text: Text,
    objective: Objective,
    device: str,
    run: Run,
    schedule: Schedule = _FOR_SENTENCES,
) -> None:
    """Leaves `model` as it was at the epoch with the lowest held-out loss."""
    settings, rng = model.settings, np.random.default_rng(run.seed)
    batch_words, learning_rate, decay = schedule
    numbers, horizon = numbered(objective.classes), objective.horizon
    targets = [
        np.array(pivot_targets(list(map(normalize, words)), numbers, settings.order, horizon))
        for words in text
    ]
    lengths = np.array([len(words) for words in text])
    held_out, training = np.split(rng.permutation(len(text)), [max(1, int(_HELD_OUT_SHARE * len(text)))])
    classes = 1 + max(numbers.values(), default=NONE)
    softmaxes = nn.ModuleList(nn.Linear(settings.units, classes) for _ in range(model.directions)).to(device)
    domains = np.array(objective.domains or [0] * len(text))
    priors = torch.zeros(domains.max() + 1, classes, device=device, requires_grad=bool(objective.domains))
    adam = torch.optim.Adam([*model.parameters(), *softmaxes.parameters(), priors], learning_rate, fused=True)

    def batches(sentences: Array) -> list[Array]:
        return [sentences[chosen] for chosen in shuffled_batches(lengths[sentences], batch_words, rng)]

    def loss(chosen: Array) -> Tensor:
        """Summed over the words, and averaged over the directions."""
        _, states = model([text[i] for i in chosen], readings(lengths[chosen].tolist(), device))
        answers = torch.as_tensor(np.concatenate([targets[i] for i in chosen], 1), device=device)
        parts = zip(softmaxes, states.chunk(model.directions, 1), answers, strict=False)
        prior = _PRIOR_PACE * priors[np.repeat(domains[chosen], lengths[chosen])] if objective.domains else 0
        losses = [functional.cross_entropy(f(x) + prior, y, reduction="sum") for f, x, y in parts]
        return torch.stack(losses).mean()

    stopping = EarlyStopping(model, settings.patience)
    for epoch in range(1, settings.pretraining_epochs + 1):
        heading = f"pblm pivots, epoch {epoch}/{settings.pretraining_epochs}"
        model.train()
        if decay:
            adam.param_groups[0]["lr"] = learning_rate * (1 - (epoch - 1) / settings.pretraining_epochs)
        for chosen in run.track(batches(training), heading):
            (loss(chosen) / batch_words).backward()  # type: ignore[no-untyped-call]
            adam.step()
            adam.zero_grad()
        model.eval()
        with torch.no_grad():
            mean_loss = sum(loss(chosen).item() for chosen in batches(held_out)) / lengths[held_out].sum()
        run.log(f"{heading}: held-out loss {mean_loss:.3f}")
        if stopping.should_stop(mean_loss):
            break
    stopping.restore_best()
