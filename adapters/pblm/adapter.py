from __future__ import annotations

from collections.abc import Sequence

import torch

from dparse_nlp.adapters.context import Context, load_weights, readings, weights_of
from dparse_nlp.adapters.pblm.network import LanguageModel
from dparse_nlp.adapters.pblm.pivots import choose_pivots
from dparse_nlp.adapters.pblm.pretraining import Objective, predict_pivots
from dparse_nlp.adapters.pblm.settings import PblmSettings
from dparse_nlp.adapters.protocol import Adapter, Dense, Run
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.words import normalize


class PblmAdapter(Adapter):
    """States of an LSTM that predicts pivots in both domains (Ziser and Reichart 2018)."""

    Settings, needs_unlabeled = PblmSettings, True
    settings: PblmSettings

    def _build(self, language_model: LanguageModel) -> None:
        settings, self.language_model, self.context = self.settings, language_model.to(self.device), None
        if settings.context_layers:
            inputs = settings.embedding + language_model.width
            self.context = Context(inputs, settings.context_units, settings.context_layers, settings.dropout)
            self.context.to(self.device)

    def pretrain(self, source: Sequence[Sentence], target: Sequence[Sentence], run: Run) -> None:
        settings = self.settings
        text = [sentence.forms for sentence in (*source, *target)]
        if not settings.pretraining_epochs:
            self._build(LanguageModel.for_text(text[: len(source)], settings))
            return
        self._build(LanguageModel.for_text(text, settings))
        plain = [list(map(normalize, words)) for words in text]
        labels = (s.deprels for s in source) if settings.ranking == "mutual-information" else None
        domains = plain[: len(source)], plain[len(source) :]
        pivots = choose_pivots(*domains, labels, settings.pivots, settings.order, settings.pivot_count)
        if not pivots:
            raise DparseError(
                f"no word occurs {settings.pivot_count} times in both domains, so there are no pivots; "
                "give more text, or lower pblm.pivot_count"
            )
        run.log(f"pblm, on {self.device}: {len(pivots):,} pivots, {len(self.language_model.index):,} inputs")
        objective = Objective({pivot: pivot for pivot in pivots})
        predict_pivots(self.language_model, text, objective, self.device, run)

    def encode(self, sentences: Sequence[Sequence[str]], training: bool = False) -> Dense:
        both, tuning = (
            readings([len(words) for words in sentences], self.device),
            training and self.settings.tune,
        )
        with torch.set_grad_enabled(tuning):
            embedded, states = self.language_model.train(tuning)(sentences, both)
        if self.context:
            with torch.set_grad_enabled(training):
                states = self.context.train(training)(torch.cat([embedded, states], 1), both)
        result: Dense = states if training else states.cpu().numpy()
        return result

    def parameters(self, task: str) -> list[torch.nn.Parameter]:
        tuned = [self.language_model if self.settings.tune else None, self.context]
        return [parameter for module in tuned if module for parameter in module.parameters()]

    def tensors(self) -> dict[str, Array]:
        model = self.language_model
        context = weights_of(self.context, "context.") if self.context else {}
        return {
            "vocabulary": model.index.features,
            "counts": model.counts,
            **weights_of(model, "model."),
            **context,
        }

    def load(self, tensors: dict[str, Array]) -> None:
        self._build(LanguageModel(tensors["vocabulary"], tensors["counts"], self.settings))
        load_weights(self.language_model, tensors, "model.")
        if self.context:
            load_weights(self.context, tensors, "context.")
