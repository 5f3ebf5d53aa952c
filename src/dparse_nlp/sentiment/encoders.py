"""The part of a system that the classifier's training leaves fixed. It gives a tensor for each review."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
import torch
from torch import Tensor

from dparse_nlp.adapters.context import readings
from dparse_nlp.adapters.pblm.network import LanguageModel
from dparse_nlp.adapters.pblm.pivots import Text, ngrams
from dparse_nlp.adapters.pblm.settings import PblmSettings
from dparse_nlp.features.batching import cut
from dparse_nlp.sentiment.settings import SentimentSettings

_CHUNK_WORDS = 20_000
_MIN_WORD_COUNT = 2


def chunks(text: Text) -> Iterator[Text]:
    lengths = np.array([len(words) for words in text])
    for rows in cut(np.arange(len(text)), lengths, _CHUNK_WORDS):
        yield [text[row] for row in rows]


def pblm_settings(settings: SentimentSettings) -> PblmSettings:
    shared = msgspec.structs.asdict(settings.pblm)
    return PblmSettings(
        **{name: value for name, value in shared.items() if name in PblmSettings.__struct_fields__}
    )


def _terms(words: Sequence[str], settings: SentimentSettings) -> list[str]:
    return [" ".join(ngram) for _, ngram in ngrams(words, 2 if settings.system == "logistic" else 1)]


class Vocabulary:
    """Numbers the words, and for `logistic` the bigrams too. 0 is whatever is unknown."""

    def __init__(self, terms: list[str], settings: SentimentSettings) -> None:
        self.terms, self.settings, self.width = terms, settings, len(terms) + 1
        self.numbers = {term: number for number, term in enumerate(terms, 1)}

    @classmethod
    def for_text(cls, text: Text, settings: SentimentSettings) -> "Vocabulary":
        counts = Counter(term for words in text for term in _terms(words, settings))
        least = settings.min_count if settings.system == "logistic" else _MIN_WORD_COUNT
        return cls(sorted(term for term, count in counts.items() if count >= least), settings)

    def __call__(self, text: Text, device: str) -> list[Tensor]:
        numbered = ([self.numbers.get(term, 0) for term in _terms(words, self.settings)] for words in text)
        return [torch.tensor(numbers, device=device) for numbers in numbered]


class States:
    """The frozen language model's state after each word."""

    def __init__(self, model: LanguageModel) -> None:
        self.model, self.width = model.eval(), model.width

    @torch.no_grad()
    def __call__(self, text: Text, device: str) -> list[Tensor]:
        self.model.to(device)
        reviews: list[Tensor] = []
        for chunk in chunks(text):
            lengths = [len(words) for words in chunk]
            reviews += self.model(chunk, readings(lengths, device))[1].split(lengths)
        return reviews


class StatesAndWords:
    """Each word's state, and in a last column its number."""

    def __init__(self, states: States, vocabulary: Vocabulary) -> None:
        self.states, self.vocabulary, self.width = states, vocabulary, states.width

    def __call__(self, text: Text, device: str) -> list[Tensor]:
        both = zip(self.states(text, device), self.vocabulary(text, device), strict=True)
        return [torch.column_stack(columns) for columns in both]


Encoder = Vocabulary | States | StatesAndWords
