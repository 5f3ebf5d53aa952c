"""The settings of the parser and of its beam."""

from typing import Annotated, Literal

import msgspec

from dparse_nlp.corpora.limits import MAX_BEAM
from dparse_nlp.features.settings import Amount, Count, Dropout, Folds, Learning, Probability
from dparse_nlp.parser.projectivity import Scheme


class ParserSettings(Learning, frozen=True):
    epochs: Count = 8
    min_count: Count = 5
    prune: Amount = 0.05
    templates: Literal["default", "zhao-kit", "zhang-nivre"] | list[str] = "default"
    oracle: Literal["static", "dynamic"] = "dynamic"
    exploration: Probability = 0.9
    projectivity: Scheme = "head"
    min_lifts: Count = 10
    folds: Folds = 4


class BeamSettings(Learning, frozen=True):
    """A second classifier, trained for beam search. A width of 1 leaves it out."""

    width: Annotated[int, msgspec.Meta(ge=1, le=MAX_BEAM)] = 1
    feature_dropout: Dropout = 0.2
    margin: Amount = 3.0
    prune: Amount = 0.04
