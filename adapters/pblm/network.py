"""The language model: embeddings of a word and its parts, and an LSTM in one or both directions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dparse_nlp.adapters.context import Lstms, Reading
from dparse_nlp.adapters.pblm.pivots import Text
from dparse_nlp.adapters.pblm.settings import PblmSettings
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.words import SPELLING, spellings

_PARTS = [
    SPELLING.index(n)
    for n in ("form", "shape", "prefix1", "prefix3", "suffix1", "suffix2", "suffix3", "suffix4")
]
_MIN_WORD_COUNT, _MIN_PART_COUNT = 2, 8
# A word seen this often is hidden half as often as the rarest.
_RARE = 10


def _inputs(text: Text, subwords: bool) -> Array:
    """[words, parts]: a feature id for each word and, if wanted, for its shape and affixes."""
    parts = _PARTS if subwords else _PARTS[:1]
    inputs: Array = spellings(text)[:, parts] | np.arange(len(parts), dtype=np.int64) << 32
    return inputs


class LanguageModel(nn.Module):
    def __init__(self, vocabulary: Array, counts: Array, settings: PblmSettings) -> None:
        super().__init__()
        self.settings, self.index, self.counts = settings, FeatureIndex(vocabulary), counts
        self.directions = 1 + settings.both_directions
        self.width = self.directions * settings.units
        # Row 0 stands for whatever is unknown, so that every word keeps its position.
        self.embeddings = nn.EmbeddingBag(len(vocabulary) + 1, settings.embedding, mode="sum")
        nn.init.normal_(self.embeddings.weight, std=0.05)
        self.norm, self.dropout = nn.LayerNorm(settings.embedding), nn.Dropout(settings.dropout)
        self.lstms = Lstms(settings.embedding, settings.units, self.directions)
        self.hiding = torch.tensor(settings.word_dropout * _RARE / (_RARE + np.append(0, counts)))

    @classmethod
    def for_text(cls, text: Text, settings: PblmSettings) -> LanguageModel:
        seen = FeatureIndex(_inputs(text, settings.subwords))
        kept = seen.counts >= np.where(seen.features >> 32, _MIN_PART_COUNT, _MIN_WORD_COUNT)
        return cls(seen.features[kept], seen.counts[kept], settings)

    def forward(self, text: Text, both: Sequence[Reading]) -> tuple[Tensor, Tensor]:
        """Each word's embedding, and its states."""
        rows = torch.from_numpy(self.index.lookup(_inputs(text, self.settings.subwords))).long() + 1
        if self.training:
            rows[:, 0] *= torch.rand(len(rows)) >= self.hiding[rows[:, 0]]
        embedded = self.norm(self.embeddings(rows.to(self.embeddings.weight.device)))
        return embedded, self.lstms(self.dropout(embedded), both)
