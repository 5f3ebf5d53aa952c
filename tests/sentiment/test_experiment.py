import json

import pytest

RECIPE = """
task: sentiment
folds: [2, 3]
settings: {pblm: {embedding: 4, units: 4, pretraining_epochs: 1, pivots: 5}, epochs: 1, filters: 2}
tracks:
  there: {train: books.tsv, unlabeled: kitchen.tsv, tests: {target: kitchen.tsv}}
  back: {train: kitchen.tsv, unlabeled: books.tsv, tests: {target: books.tsv}}
systems:
  logistic: {system: logistic}
  mean: {system: pblm-nost}
  convolution: {system: pblm-cnn}
"""


def test_a_grid_shares_the_language_model_and_agrees_with_the_commands(dparse, domains, table, tmp_path):
    recipe, (books, kitchen) = table(RECIPE, "recipe.yaml"), domains
    result = dparse("experiment", recipe, "--data", books.parent, "-o", tmp_path, "--repeats", 1)
    assert result.stderr.count("pblm pivots, epoch 1/1") == 2

    config = table(RECIPE.partition("settings: ")[2].partition("\n")[0], "config.yaml")
    for system in ("logistic", "pblm-cnn"):
        data = ["--train", books, "--unlabeled", kitchen, "--fold", 2, "--config", config]
        dparse("sentiment", "train", *data, "--system", system, "-o", tmp_path / "model")
        dparse("sentiment", "predict", "-m", tmp_path / "model", kitchen, "-o", tmp_path / system)
    scored = dparse("sentiment", "score", kitchen, tmp_path / "logistic", tmp_path / "pblm-cnn", "--json")
    expected = json.loads(scored.stdout)

    def cells(name):
        return next(line for line in result.stdout.splitlines() if line.startswith(f"| {name}")).split("|")[
            2:-1
        ]

    accuracy, difference, _, p, *_ = cells("convolution")
    assert float(accuracy) == pytest.approx(expected["other_accuracy"], abs=0.01)
    assert float(difference) == pytest.approx(expected["difference"], abs=0.01)
    assert float(p.lstrip(" <")) == pytest.approx(expected["p"], abs=0.001)
    for mean, there, back in zip(cells("Mean"), cells("there"), cells("back"), strict=True):
        assert float(mean) == pytest.approx((float(there) + float(back)) / 2, abs=0.01)


def test_a_cell_runs_again_when_its_code_or_its_own_settings_change(
    dparse, domains, table, tmp_path, monkeypatch
):
    def cells_run(recipe):
        flags = ["--data", domains[0].parent, "-o", tmp_path, "--only", "logistic", "--only", "there"]
        return dparse("experiment", table(recipe, "recipe.yaml"), *flags).stderr.count("there, logistic")

    assert cells_run(RECIPE) == 2
    assert cells_run(RECIPE.replace("pivots: 5", "pivots: 6")) == 0
    assert cells_run(RECIPE.replace("filters: 2", "filters: 2, min_count: 3")) == 2
    monkeypatch.setattr("dparse_nlp.experiment.sentiment.code_version", lambda *classes: "edited")
    assert cells_run(RECIPE) == 2
