"""The `srl.*` settings. docs/roles.md explains them."""

from typing import Literal

from dparse_nlp.features.settings import Amount, Count, Dropout, Learning, Probability, Rate

TemplateChoice = Literal["default", "che"] | list[str]


class SrlSettings(Learning, frozen=True):
    epochs: Count = 5
    learning_rate: Rate = 0.2
    feature_dropout: Dropout = 0.2
    margin: Amount = 2.0
    predicate_templates: TemplateChoice = "default"
    sense_templates: TemplateChoice = "default"
    role_templates: TemplateChoice = "default"
    span_templates: Literal["default"] | list[str] = "default"
    pruning_order: Count = 2
    # A kind of candidate that is right less often than this is not scored.
    sieve: Probability = 0.004
    # How often a training sentence is shown with its gold tree rather than its jackknifed one.
    gold_trees: Probability = 0.2
