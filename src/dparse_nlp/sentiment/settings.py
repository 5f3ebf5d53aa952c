"""The defaults are the paper's, or its reference code's where the paper tried several."""

from typing import Annotated, Literal, get_args

import msgspec

from dparse_nlp.features.settings import Count, Dropout, Rate, Settings, Size

FOLDS = 5
System = Literal["pblm-cnn", "pblm-lstm", "pblm-nost", "cnn", "lstm", "logistic"]
SYSTEMS: tuple[str, ...] = get_args(System)


class NetworkSettings(Settings, frozen=True):
    embedding: Count = 256
    units: Count = 256
    dropout: Dropout = 0.0
    learning_rate: Rate = 0.001
    # About 16 reviews.
    batch_words: Count = 2400
    patience: Count = 2


class LanguageModelSettings(NetworkSettings, frozen=True):
    """Those of `PblmSettings` that bear on a frozen language model."""

    pivots: Count = 500
    order: Annotated[int, msgspec.Meta(ge=1, le=5)] = 2
    pivot_count: Count = 10
    # A word predicts the nearest pivot within this many words. In the paper it is 1.
    horizon: Count = 1
    # The pivot itself, as in the paper, or only the label that it leans to (Ziser and Reichart 2019).
    target: Literal["pivot", "polarity"] = "pivot"
    pretraining_epochs: Count = 10
    both_directions: bool = False
    subwords: bool = False
    word_dropout: Dropout = 0.0


class SentimentSettings(NetworkSettings, frozen=True):
    system: System = "pblm-cnn"
    fold: Annotated[int, msgspec.Meta(ge=1, le=FOLDS)] = 1
    seed: Size = 1
    max_words: Count = 500
    epochs: Count = 10
    filters: Count = 250
    window: Annotated[int, msgspec.Meta(ge=1, le=100)] = 3
    # A PBLM system's network also learns embeddings from the source, and reads them beside the states.
    own_embeddings: bool = False
    # The unigrams and bigrams of `logistic` occur this often.
    min_count: Count = 10
    pblm: LanguageModelSettings = LanguageModelSettings()

    @property
    def adapted(self) -> bool:
        return self.system.startswith("pblm-")

    @property
    def classifier(self) -> str:
        return self.system.removeprefix("pblm-")
