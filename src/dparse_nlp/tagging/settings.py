"""The settings of the tagger."""

from dparse_nlp.features.settings import Amount, Count, Folds, Learning


class TaggerSettings(Learning, frozen=True):
    """Those of the classifiers for tags, features and lemmas. `templates` are for the tags alone."""

    epochs: Count = 6
    min_count: Count = 2
    prune: Amount = 0.05
    templates: list[str] | None = None
    folds: Folds = 5
