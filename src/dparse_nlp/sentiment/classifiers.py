"""The paper's classifiers. Each pools a review into one vector, and gives that to a softmax."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dparse_nlp.adapters.context import Lstms, readings
from dparse_nlp.sentiment.encoders import Encoder, StatesAndWords
from dparse_nlp.sentiment.settings import SentimentSettings


class Pooling(nn.Module):
    """A tensor for each review gives [reviews, width]."""

    def __init__(self, inputs: int, settings: SentimentSettings) -> None:
        super().__init__()
        self.width = inputs


class Presence(Pooling):
    """Which terms a review has, as a sparse row."""

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        terms = [torch.unique(review) for review in reviews]
        rows = torch.cat([torch.full_like(numbers, row) for row, numbers in enumerate(terms)])
        places, ones = torch.stack([rows, torch.cat(terms)]), torch.ones_like(rows, dtype=torch.float32)
        return torch.sparse_coo_tensor(places, ones, (len(reviews), self.width), check_invariants=True)


class Mean(Pooling):
    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        return torch.stack([review.mean(0) for review in reviews])


class LastState(Pooling):
    def __init__(self, inputs: int, settings: SentimentSettings) -> None:
        super().__init__(inputs, settings)
        self.width, self.lstm = settings.units, Lstms(inputs, settings.units, 1)

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        words, lengths = torch.cat(list(reviews)), [len(review) for review in reviews]
        states: Tensor = self.lstm(words, readings(lengths, str(words.device)))
        return states[torch.from_numpy(np.cumsum(lengths) - 1)]


class Convolution(Pooling):
    """Each filter's highest value over the review's n - d + 1 windows."""

    def __init__(self, inputs: int, settings: SentimentSettings) -> None:
        super().__init__(inputs, settings)
        self.width, self.window = settings.filters, settings.window
        self.filters = nn.Conv1d(inputs, settings.filters, settings.window)

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        # One pass over the reviews end to end, dropping the windows that span two of them.
        overhang = self.window - 1
        padded = [functional.pad(review, (0, 0, 0, max(0, self.window - len(review)))) for review in reviews]
        values = self.filters(functional.pad(torch.cat(padded).T, (0, overhang)))
        parts = values.split([len(review) for review in padded], 1)
        return torch.stack([part[:, : part.shape[1] - overhang].amax(1) for part in parts]).relu()


_POOLING: dict[str, type[Pooling]] = {
    "logistic": Presence,
    "nost": Mean,
    "lstm": LastState,
    "cnn": Convolution,
}


class Classifier(nn.Module):
    def __init__(self, inputs: int, labels: int, settings: SentimentSettings, words: int = 0) -> None:
        """`words` is the size of the vocabulary, if each state ends in a word's number."""
        super().__init__()
        self.embeddings: nn.Embedding | None = None
        if settings.system in ("cnn", "lstm"):
            words, inputs = inputs, 0
        if words:
            self.embeddings, inputs = nn.Embedding(words, settings.embedding), inputs + settings.embedding
            nn.init.normal_(self.embeddings.weight, std=0.05)
        self.pooling = _POOLING[settings.classifier](inputs, settings)
        self.is_linear = isinstance(self.pooling, Presence | Mean)
        self.dropout, self.output = nn.Dropout(settings.dropout), nn.Linear(self.pooling.width, labels)

    @classmethod
    def over(cls, encoder: Encoder, labels: int, settings: SentimentSettings) -> "Classifier":
        words = encoder.vocabulary.width if isinstance(encoder, StatesAndWords) else 0
        return cls(encoder.width, labels, settings, words)

    def forward(self, reviews: Sequence[Tensor]) -> Tensor:
        if self.embeddings:
            words = torch.cat(list(reviews))
            words = words.view(len(words), -1)
            embedded = torch.cat([words[:, :-1], self.embeddings(words[:, -1].long())], 1)
            reviews = torch.split(embedded, [len(review) for review in reviews])
        scores: Tensor = self.output(self.dropout(self.pooling(reviews)))
        return scores
