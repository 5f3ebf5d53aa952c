"""The manual's commands, code and links work."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from dparse_nlp.adapters import AdapterSettings
from dparse_nlp.adapters.registry import BUILT_IN, adapter_class
from dparse_nlp.cli import main
from dparse_nlp.experiment.recipe import Recipe
from dparse_nlp.pipeline.config import Config, Entry, core_defaults, leaves
from dparse_nlp.pipeline.config_text import read_config
from dparse_nlp.pipeline.model_file import save
from dparse_nlp.settings import ClassifierSettings

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "dparse_nlp"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())

# A path from the repository's root or the package's: a folder in backticks, or a Python file or a recipe.
SOURCE_PATH = re.compile(r"(?<=`)[\w./-]+/(?=`)|(?<![\w./-])(?:[\w./-]+\.py|bin/[\w/-]+\.yaml|\.ci/\w+)\b")
# What has such a name, but is the user's own.
USERS_PATHS = {
    "data.md": {
        "biomed/",
        "carb/",
        "english/",
        "ewt/",
        "fiction/",
        "genres/",
        "gum/",
        "masc/",
        "text/",
        "web/",
    },
    "cli.md": {"MODEL.stages/"},
    "experiments.md": {"cells/", "stages/"},
    "plugins.md": {"domain_share.py"},
}


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    ("page", "printed", "written"),
    [
        ("README.md", "This was the bundled sample", "*.dparse"),
        ("docs/first-parse.md", blocks("docs/first-parse.md", "text")[0], "memo.html"),
        ("docs/training.md", "LAS", "news.dparse"),
        ("docs/adapting.md", "Scores on the corrections", "stories.dparse"),
    ],
    ids=["README", "first-parse", "training", "adapting"],
)
def test_the_commands_run(page, printed, written, tmp_path, sample, model):
    """All but the installing itself, which CI and the wheel's test cover."""
    if page == "docs/adapting.md":
        # Tuning the ready models takes minutes. A file of the same name stands in for each.
        save(replace(model, provenance={"default_teacher": "en-large"}), tmp_path / "en")
        save(model, tmp_path / "en-large")
    (tmp_path / "corpora").symlink_to(sample.parent)
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if "pytest" not in line]
    script = "\n".join(line.rpartition("&& .venv/bin/")[2] for line in lines if not line.startswith("source"))
    prelude = 'set -eo pipefail; dparse() { "$PYTHON" -m dparse_nlp "$@"; }\n'
    environment = os.environ | {"PYTHON": sys.executable}
    result = subprocess.run(
        ["bash", "-c", prelude + script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert printed in result.stdout
    assert list(tmp_path.glob(written))


@pytest.mark.parametrize("page", ["README.md", "docs/first-parse.md"])
def test_the_python_runs_and_prints_what_it_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (code,) = blocks(page, "python")
    exec(code, {})
    printed = capsys.readouterr().out
    assert "approve.01" in printed
    assert all(line in printed for line in re.findall(r"^# (.*)", code, re.MULTILINE))


@pytest.mark.filterwarnings("ignore::dparse_nlp.errors.DparseWarning")
@pytest.mark.parametrize("page", ["docs/settings.md", "docs/pblm.md"])
def test_the_configs_load(page, tmp_path):
    (config,) = blocks(page, "yaml")
    (tmp_path / "config").write_text(config)
    name = re.search(r"^(dbn|pblm):", config, re.MULTILINE)[1]
    entries = read_config(tmp_path / "config")
    assert Config.of([*entries, Entry("test", "adapter", name)]).adapter != adapter_class(name).Settings()


def test_the_recipe_loads(tmp_path):
    (recipe,) = blocks("docs/experiments.md", "yaml")
    (tmp_path / "recipe").write_text(recipe)
    adapters = [
        Config.of(system.settings).core.adapter for system in Recipe.read(tmp_path / "recipe", ROOT).systems
    ]
    assert adapters == ["raw", "pblm", "raw", "dbn", "dbn"]


def test_every_setting_is_explained_under_its_whole_key():
    """Keys that many sections share stand once: those of a classifier, an adapter and a DBN's stage."""
    manual = "".join(map(text, PAGES))
    keys = {key for key, _, _ in leaves(core_defaults())}
    keys |= {key for name in BUILT_IN for key, _, _ in leaves(adapter_class(name).Settings(), f"{name}.")}

    def spellings(key):
        section, _, name = key.rpartition(".")
        yield key
        if section in BUILT_IN and name in AdapterSettings.__struct_fields__:
            yield f"ADAPTER.{name}"
        if section.partition(".")[0] not in BUILT_IN and name in ClassifierSettings.__struct_fields__:
            yield f"COMPONENT.{name}"
        if section.startswith("dbn.") and f"`{section}`" in manual:
            yield name

    assert {key for key in keys if not any(f"`{form}`" in manual for form in spellings(key))} == set()


@pytest.mark.parametrize("name", main.list_commands(None))
def test_each_command_has_an_example_and_a_place_in_the_manual(name, dparse):
    assert f"dparse {name}" in dparse(name, "--help").stdout.partition("Example")[2]
    assert f"`{name}" in text("docs/cli.md")


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            assert anchor in [
                re.sub("[,']", "", h.lower()).replace(" ", "-")
                for h in re.findall(r"^#+ (.*)", text(path), re.MULTILINE)
            ]


def test_the_index_lists_every_page_under_one_of_four_parts():
    index = text("docs/README.md")
    assert re.findall(r"^## (.*)", index, re.MULTILINE) == ["Start", "Guides", "Reference", "Background"]
    listed = re.findall(r"\]\(([\w-]+\.md)\)", index)
    pages = {page.name for page in (ROOT / "docs").glob("*.md")} - {"README.md"}
    assert sorted(listed) == sorted(pages)


@each_page
def test_source_paths_exist(page):
    named = set(SOURCE_PATH.findall(text(page))) - USERS_PATHS.get(page.name, set())
    places = (ROOT, PACKAGE, page.parent)
    assert {path for path in named if not any((place / path).exists() for place in places)} == set()


def public_names():
    """The modules that the API's page calls public, each with its names."""
    rows = re.findall(r"^\| `(dparse_nlp\.[\w.]+)` \|(.*?)\|", text("docs/api.md"), re.MULTILINE)
    return {module: set(re.findall(r"`(\w+)`", names)) for module, names in rows}


def test_the_public_names_exist():
    for module, names in public_names().items():
        assert names <= set(dir(import_module(module)))
    for name in import_module("dparse_nlp").__all__:
        assert re.search(rf"`{name}\b", text("docs/api.md")), name


def test_all_that_the_manual_imports_is_public():
    manual = "".join(map(text, PAGES))
    imports = re.findall(r"^from (dparse_nlp\.\S+) import (.*)", manual, re.MULTILINE)
    assert imports
    public = public_names()
    for module, names in imports:
        assert set(names.split(", ")) <= public.get(module, set()), module
