"""The defaults suit a few thousand unlabeled reviews a domain, where the paper had tens of thousands."""

from typing import Annotated, Literal, get_args

import msgspec

from dparse_nlp.features.settings import Count, Dropout, Rate, Settings, Size

FOLDS = 5
System = Literal["pblm-cnn", "pblm-lstm", "pblm-nost", "cnn", "lstm", "logistic"]
SYSTEMS: tuple[str, ...] = get_args(System)


class NetworkSettings(Settings, frozen=True):
    embedding: Count = 128
    units: Count = 128
    dropout: Dropout = 0.5
    learning_rate: Rate = 0.001
    # About 16 reviews.
    batch_words: Count = 2400
    patience: Count = 2


class LanguageModelSettings(NetworkSettings, frozen=True):
    """Those of `PblmSettings` that bear on a frozen language model, and what it predicts."""

    embedding: Count = 64
    units: Count = 64
    dropout: Dropout = 0.3
    learning_rate: Rate = 0.004
    pivots: Count = 100
    order: Annotated[int, msgspec.Meta(ge=1, le=5)] = 2
    pivot_count: Count = 10
    # A word predicts the nearest pivot within this many words. In the paper it is 1.
    horizon: Count = 500
    # The pivot itself, as in the paper, or only the label that it leans to (Ziser and Reichart 2019).
    target: Literal["pivot", "polarity"] = "polarity"
    pretraining_epochs: Count = 3
    both_directions: bool = True
    subwords: bool = False
    word_dropout: Dropout = 0.5


class SentimentSettings(NetworkSettings, frozen=True):
    system: System = "pblm-cnn"
    fold: Annotated[int, msgspec.Meta(ge=1, le=FOLDS)] = 1
    seed: Size = 1
    max_words: Count = 500
    epochs: Count = 10
    filters: Count = 250
    window: Annotated[int, msgspec.Meta(ge=1, le=100)] = 3
    # A PBLM system's network also learns embeddings from the source, and reads them beside the states.
    own_embeddings: bool = True
    # The unigrams and bigrams of `logistic` occur this often.
    min_count: Count = 10
    pblm: LanguageModelSettings = LanguageModelSettings()

    @property
    def adapted(self) -> bool:
        return self.system.startswith("pblm-")

    @property
    def classifier(self) -> str:
        return self.system.removeprefix("pblm-")
