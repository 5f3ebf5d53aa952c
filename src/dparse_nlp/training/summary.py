"""The table that ends a run: each model's figures, and whether the second is better than the first."""

from collections.abc import Iterable, Mapping

from dparse_nlp.evaluation.scoring import Scores, sentence_counts
from dparse_nlp.evaluation.significance import Difference, bootstrap
from dparse_nlp.evaluation.tables import format_p
from dparse_nlp.training.trial import ModelTrial


def paired_tests(before: ModelTrial, after: ModelTrial, keys: Iterable[str]) -> dict[str, Difference]:
    """For those of the keys that `dparse score` has a figure for."""
    counts_before = sentence_counts(after.gold, before.parsed())
    counts_after = sentence_counts(after.gold, after.parsed())
    scored = Scores.total(counts_after).as_dict()
    return bootstrap(counts_before, counts_after, [key for key in keys if scored.get(key) is not None])


def summary_rows(trials: Mapping[str, ModelTrial]) -> list[list[str]]:
    """A header and a row for each of one or two named models, on the same gold sentences."""
    values = {
        name: {figure.key: figure.value for figure in trial.summary()} for name, trial in trials.items()
    }
    *_, last = trials.values()
    titles = {figure.key: figure.title for figure in last.summary()}

    def row(name: str, cells: Mapping[str, str]) -> list[str]:
        return [name, *(cells.get(key, "") for key in titles)]

    rows = [row("", titles)]
    rows += [row(name, {key: f"{value:.2f}" for key, value in own.items()}) for name, own in values.items()]
    if len(trials) == 2:
        first, _ = trials.values()
        tests = paired_tests(first, last, titles)
        rows.append(row("difference", {key: f"{test.difference:+.2f}" for key, test in tests.items()}))
        rows.append(row("p", {key: format_p(test.p) for key, test in tests.items()}))
    return rows
