from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import torch

from dparse_nlp.adapters.context import Context, load_weights, readings, weights_of
from dparse_nlp.adapters.encoder.transformer import Transformer
from dparse_nlp.adapters.protocol import Adapter, AdapterSettings, Dense, Run
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.features.batching import cut
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.settings import Amount, Count, Dropout, Rate, Size

_PROBE = [["Otters", "juggle", "pebbles", "."]]
# Besides the treebank, this many words are remembered: enough for a dev file, which every epoch reads.
_SPARE_WORDS = 60_000
_CHUNK_WORDS = 4096


class EncoderSettings(AdapterSettings, frozen=True):
    hidden: Size = 200
    dropout: Dropout = 0.2
    learning_rate: Rate = 0.002
    epochs: Size = 6
    batch_words: Count = 600
    dense_loss: Amount = 1.0

    # A name on the Hugging Face hub, or a folder.
    name: str = "FacebookAI/roberta-base"
    revision: str = ""
    # Their mean is used, and the layers above them are never run. 0 is the embeddings.
    layers: Annotated[tuple[Size, ...], msgspec.Meta(min_length=1)] = (5, 6, 7)
    # In pieces. Longer sentences are read in windows that overlap.
    window: Annotated[int, msgspec.Meta(ge=4)] = 256
    pieces_per_word: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 8
    # BiLSTM layers above the frozen encoder.
    context_layers: Size = 1
    context_units: Count = 192


class EncoderAdapter(Adapter):
    """States of a pretrained Hugging Face encoder: the most accurate, and the slowest."""

    Settings = EncoderSettings
    settings: EncoderSettings

    def __init__(self, settings: EncoderSettings, device: str = "cpu") -> None:
        super().__init__(settings, device)
        self._statistics: dict[str, Array] = {}
        self._remembered: dict[tuple[str, ...], Array] = {}
        self._spare_words = _SPARE_WORDS

    @cached_property
    def _transformer(self) -> Transformer:
        s = self.settings
        transformer = Transformer(s.name, s.revision, s.layers, s.window, s.pieces_per_word, self.device)
        if (expected := self._statistics.get("probe")) is not None:
            found = transformer(_PROBE)[0]
            if found.shape != expected.shape or not np.allclose(found, expected, rtol=0.05, atol=0.05):
                raise DparseError(
                    f"the encoder {s.name} has changed since training; restore it, or train again"
                )
        return transformer

    def check(self) -> None:
        self._transformer(_PROBE)

    def _vectors(self, sentences: Sequence[Sequence[str]], remember: bool) -> Array:
        keys = list(map(tuple, sentences))
        new = [key for key in dict.fromkeys(keys) if key not in self._remembered]
        found = {key: v.astype(np.float16) for key, v in zip(new, self._transformer(new), strict=True)}
        if remember or (self._remembered and self._spare_words > 0):  # A model that only parses keeps none.
            self._remembered |= found
            self._spare_words -= 0 if remember else sum(map(len, new))
        return np.concatenate(
            [found[key] if key in found else self._remembered[key] for key in keys], dtype=np.float32
        )

    def pretrain(self, source: Sequence[Sentence], target: Sequence[Sentence], run: Run) -> None:
        """Encodes the treebank once, and finds each dimension's scale: a few are far larger than the rest."""
        name, transformer = self.settings.name, self._transformer
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self.settings = msgspec.structs.replace(self.settings, name=name, revision=transformer.revision)
        run.log(f"encoder, on {self.device}: {name} {transformer.revision}")
        lengths, sums = np.array([len(sentence) for sentence in source]), np.zeros((2, transformer.width))
        for chosen in run.track(cut(np.argsort(lengths), lengths, _CHUNK_WORDS), "encoding the treebank"):
            vectors = self._vectors([source[i].forms for i in chosen], remember=True)
            sums += vectors.sum(0), np.square(vectors).sum(0)
        mean, square = (sums / lengths.sum()).astype(np.float32)
        spread = np.sqrt(np.maximum(square - mean**2, 1e-6))
        self._build({"mean": mean, "spread": spread, "probe": transformer(_PROBE)[0]})

    def _build(self, statistics: dict[str, Array]) -> None:
        s, self._statistics, self.context = self.settings, statistics, None
        if s.context_layers:
            self.context = Context(len(statistics["mean"]), s.context_units, s.context_layers, s.dropout)
            self.context.to(self.device)

    def encode(self, sentences: Sequence[Sequence[str]], training: bool = False) -> Dense:
        vectors: Array = (self._vectors(sentences, training) - self._statistics["mean"]) / self._statistics[
            "spread"
        ]
        if not self.context:
            return vectors
        both = readings([len(words) for words in sentences], self.device)
        with torch.set_grad_enabled(training):
            states: torch.Tensor = self.context.train(training)(
                torch.as_tensor(vectors, device=self.device), both
            )
        return states if training else states.cpu().numpy()

    def parameters(self, task: str) -> list[torch.nn.Parameter]:
        return list(self.context.parameters()) if self.context else []

    def tensors(self) -> dict[str, Array]:
        return self._statistics | (weights_of(self.context, "context.") if self.context else {})

    def load(self, tensors: dict[str, Array]) -> None:
        self._build({name: tensors[name] for name in ("mean", "spread", "probe")})
        if self.context:
            load_weights(self.context, tensors, "context.")
