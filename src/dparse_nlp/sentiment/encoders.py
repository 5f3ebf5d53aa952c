"""The part of a system that the classifier's training leaves fixed. It gives a tensor for each review."""

from collections.abc import Iterator

import msgspec
import numpy as np
import torch
from torch import Tensor

from dparse_nlp.adapters.context import readings
from dparse_nlp.adapters.pblm.network import LanguageModel
from dparse_nlp.adapters.pblm.pivots import Text
from dparse_nlp.adapters.pblm.settings import PblmSettings
from dparse_nlp.features.batching import cut
from dparse_nlp.sentiment.bags import BagEncoder, TermVocabulary
from dparse_nlp.sentiment.settings import SentimentSettings

_CHUNK_WORDS = 20_000


def chunks(text: Text) -> Iterator[Text]:
    lengths = np.array([len(words) for words in text])
    for rows in cut(np.arange(len(text)), lengths, _CHUNK_WORDS):
        yield [text[row] for row in rows]


def pblm_settings(settings: SentimentSettings) -> PblmSettings:
    own = msgspec.structs.asdict(settings.pblm)
    shared = {name: value for name, value in own.items() if name in PblmSettings.__struct_fields__}
    return PblmSettings(**shared)


class PblmStates:
    """The frozen language model's state after each word."""

    def __init__(self, model: LanguageModel) -> None:
        self.model = model.eval()
        self.width = model.width

    @torch.no_grad()
    def __call__(self, text: Text, device: str) -> list[Tensor]:
        self.model.to(device)
        reviews: list[Tensor] = []
        for chunk in chunks(text):
            lengths = [len(words) for words in chunk]
            _, states = self.model(chunk, readings(lengths, device))
            reviews += states.split(lengths)
        return reviews


class StatesAndWords:
    """Each word's state, and in a last column its number."""

    def __init__(self, states: PblmStates, vocabulary: TermVocabulary) -> None:
        self.states = states
        self.vocabulary = vocabulary
        self.width = states.width

    def __call__(self, text: Text, device: str) -> list[Tensor]:
        both = zip(self.states(text, device), self.vocabulary(text, device), strict=True)
        return [torch.column_stack(columns) for columns in both]


ReviewEncoder = TermVocabulary | PblmStates | StatesAndWords | BagEncoder
