"""The table that ends a run: each model's figures, and whether the second is better than the first."""

from collections.abc import Mapping

from dparse_nlp.evaluation.comparison import compare
from dparse_nlp.training.trial import ModelTrial


def summary_rows(trials: Mapping[str, ModelTrial]) -> list[list[str]]:
    """A header and a row for each of one or two named models, on the same gold sentences."""
    figures = {name: {figure.key: figure for figure in trial.summary()} for name, trial in trials.items()}
    *_, last = figures.values()
    rows = [["", *(figure.title for figure in last.values())]]
    for name, own in figures.items():
        rows.append([name, *(f"{own[key].value:.2f}" if key in own else "" for key in last)])
    if len(trials) == 2:
        before, after = trials.values()
        tests = compare(after.gold, before.parsed(), after.parsed()).measures
        rows.append(
            ["difference", *(f"{tests[key].difference:+.2f}" if key in tests else "" for key in last)]
        )
        rows.append(["p", *(f"{tests[key].p:.3f}" if key in tests else "" for key in last)])
    return rows
