"""The paper's classifiers. Each pools a review into one vector, and gives that to a softmax."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dparse_nlp.adapters.context import Lstms, readings
from dparse_nlp.adapters.devices import sent
from dparse_nlp.sentiment.encoders import ReviewEncoder, StatesAndWords
from dparse_nlp.sentiment.settings import SentimentSettings


class Pooling(nn.Module):
    """A module that turns a tensor for each review into [reviews, width]."""

    def __init__(self, inputs: int, settings: SentimentSettings) -> None:
        super().__init__()
        self.width = inputs


class Presence(Pooling):
    """Which terms a review has, as a sparse row."""

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        terms = [torch.unique(review) for review in reviews]
        rows = torch.cat([torch.full_like(numbers, row) for row, numbers in enumerate(terms)])
        places = torch.stack([rows, torch.cat(terms)])
        ones = torch.ones_like(rows, dtype=torch.float32)
        return torch.sparse_coo_tensor(places, ones, (len(reviews), self.width), check_invariants=True)


class Mean(Pooling):
    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        return torch.stack([review.mean(0) for review in reviews])


class HiddenLayer(Mean):
    """The sigmoid layer of MSDA-DAN, which both its classifier and its adversary read."""

    def __init__(self, inputs: int, settings: SentimentSettings) -> None:
        super().__init__(inputs, settings)
        self.width = settings.dan.units
        self.layer = nn.Linear(inputs, self.width)

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        return torch.sigmoid(self.layer(super().forward(reviews)))


class LastState(Pooling):
    def __init__(self, inputs: int, settings: SentimentSettings) -> None:
        super().__init__(inputs, settings)
        self.width = settings.units
        self.lstm = Lstms(inputs, settings.units, directions=1)

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        words = torch.cat(list(reviews))
        lengths = [len(review) for review in reviews]
        states: Tensor = self.lstm(words, readings(lengths, str(words.device)))
        last_words = np.cumsum(lengths) - 1
        return states[sent(last_words, words.device)]


class Convolution(Pooling):
    """Each filter's highest value over the review's n - d + 1 windows."""

    def __init__(self, inputs: int, settings: SentimentSettings) -> None:
        super().__init__(inputs, settings)
        self.width = settings.filters
        self.window = settings.window
        self.filters = nn.Conv1d(inputs, settings.filters, settings.window)

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        # One pass over the reviews end to end, dropping the windows that span two of them.
        overhang = self.window - 1
        padded = [functional.pad(review, (0, 0, 0, max(0, self.window - len(review)))) for review in reviews]
        end_to_end = functional.pad(torch.cat(padded).T, (0, overhang))  # [inputs, words + overhang]
        by_review = self.filters(end_to_end).split([len(review) for review in padded], 1)
        whole_windows = [values[:, : values.shape[1] - overhang] for values in by_review]
        return torch.stack([values.amax(1) for values in whole_windows]).relu()


_POOLING: dict[str, type[Pooling]] = {
    "logistic": Presence,
    "nost": Mean,
    "dan": HiddenLayer,
    "lstm": LastState,
    "cnn": Convolution,
}


class ReviewClassifier(nn.Module):
    def __init__(self, inputs: int, labels: int, settings: SentimentSettings, words: int = 0) -> None:
        """`words` is the size of the vocabulary, if each state ends in a word's number."""
        super().__init__()
        if settings.system in ("cnn", "lstm"):  # They are given the words' numbers, and no states.
            words = inputs
            inputs = 0
        self.embeddings: nn.Embedding | None = None
        if words:
            self.embeddings = nn.Embedding(words, settings.embedding)
            nn.init.normal_(self.embeddings.weight, std=0.05)
            inputs += settings.embedding
        self.pooling = _POOLING[settings.classifier](inputs, settings)
        self.is_linear = settings.classifier in ("logistic", "nost")
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(self.pooling.width, labels)

    @classmethod
    def over(cls, encoder: ReviewEncoder, labels: int, settings: SentimentSettings) -> "ReviewClassifier":
        words = encoder.vocabulary.width if isinstance(encoder, StatesAndWords) else 0
        return cls(encoder.width, labels, settings, words)

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        if self.embeddings:
            words = torch.cat(list(reviews))
            words = words.view(len(words), -1)
            states = words[:, :-1]
            numbers = words[:, -1].long()
            embedded = torch.cat([states, self.embeddings(numbers)], 1)
            reviews = torch.split(embedded, [len(review) for review in reviews])
        scores: Tensor = self.output(self.dropout(self.pooling(reviews)))
        return scores
