"""The built wheel, installed outside the checkout and read-only."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ("corpora", "features", "adapters", "parser", "srl")
LITTER = shutil.ignore_patterns("__pycache__", "*.egg-info")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in (*FOLDERS, "src"):
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=LITTER)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, source], check=True
    )
    return site


def files_under(folder):
    found = (Path(d, name) for d, _, names in os.walk(folder, followlinks=True) for name in names)
    return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}


def test_it_holds_every_file_and_no_other_top_level_name(site):
    assert files_under(site / "dparse_nlp") == files_under(ROOT / "src" / "dparse_nlp")
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bin", "dparse_nlp"}


def test_it_parses_where_nothing_can_be_cached(site, model_path, tmp_path):
    # A file in the place of each cache folder stops root too, as permissions would not.
    for folder in [path.parent for path in site.glob("dparse_nlp/**/__init__.py")]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    command = [site / "bin" / "dparse", "parse", "-m", model_path, "--no-srl"]
    environment = os.environ | home | {"PYTHONPATH": str(site), "LC_ALL": "C", "PYTHONUTF8": "0"}
    result = subprocess.run(
        command, input="Zoë smiled.".encode(), capture_output=True, cwd=tmp_path, env=environment
    )
    assert (result.returncode, result.stderr) == (0, b"")
    assert "1\tZoë\t".encode() in result.stdout
