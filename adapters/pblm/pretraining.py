"""Trains the language model to predict the next pivot, or NONE."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dparse_nlp.adapters.context import readings
from dparse_nlp.adapters.pblm.network import LanguageModel
from dparse_nlp.adapters.pblm.pivots import Ngram, Text, pivot_targets
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.features.batching import shuffled_batches
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.words import normalize

_BATCH_WORDS, _LEARNING_RATE = 800, 0.003
_HELD_OUT_SHARE = 0.03


def predict_pivots(model: LanguageModel, text: Text, pivots: Sequence[Ngram], device: str, run: Run) -> None:
    """Leaves `model` as it was at the epoch with the lowest held-out loss."""
    settings, rng = model.settings, np.random.default_rng(run.seed)
    numbers = {pivot: number for number, pivot in enumerate(pivots, 1)}
    targets = [
        np.array(pivot_targets(list(map(normalize, words)), numbers, settings.order)) for words in text
    ]
    lengths = np.array([len(words) for words in text])
    held_out, training = np.split(rng.permutation(len(text)), [max(1, int(_HELD_OUT_SHARE * len(text)))])
    softmaxes = nn.ModuleList(nn.Linear(settings.units, len(pivots) + 1) for _ in range(model.directions)).to(
        device
    )
    adam = torch.optim.Adam([*model.parameters(), *softmaxes.parameters()], _LEARNING_RATE, fused=True)

    def batches(sentences: Array) -> list[Array]:
        return [sentences[chosen] for chosen in shuffled_batches(lengths[sentences], _BATCH_WORDS, rng)]

    def loss(chosen: Array) -> Tensor:
        """Summed over the words, and averaged over the directions."""
        _, states = model([text[i] for i in chosen], readings(lengths[chosen].tolist(), device))
        answers = torch.as_tensor(np.concatenate([targets[i] for i in chosen], 1), device=device)
        parts = zip(softmaxes, states.chunk(model.directions, 1), answers, strict=False)
        return torch.stack([functional.cross_entropy(f(x), y, reduction="sum") for f, x, y in parts]).mean()

    best_loss, best_epoch, best = np.inf, 0, model.state_dict()
    for epoch in range(1, settings.pretraining_epochs + 1):
        heading = f"pblm pivots, epoch {epoch}/{settings.pretraining_epochs}"
        model.train()
        adam.param_groups[0]["lr"] = _LEARNING_RATE * (1 - (epoch - 1) / settings.pretraining_epochs)
        for chosen in run.track(batches(training), heading):
            (loss(chosen) / _BATCH_WORDS).backward()  # type: ignore[no-untyped-call]
            adam.step()
            adam.zero_grad()
        model.eval()
        with torch.no_grad():
            mean_loss = sum(loss(chosen).item() for chosen in batches(held_out)) / lengths[held_out].sum()
        run.log(f"{heading}: held-out loss {mean_loss:.3f}")
        if mean_loss < best_loss:
            best_loss, best_epoch, best = mean_loss, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best_epoch >= settings.patience:
            break
    model.load_state_dict(best)
