"""Runs the tests in a new environment, with each requirement at the lowest version that we allow.

    python bin/check_floors.py [--use REQUIREMENT]... [-- PYTEST ARGUMENTS]

Run it with the oldest Python that pyproject.toml allows, since old releases have no wheels for new ones.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]
REQUIREMENT = re.compile(r"(?P<name>[\w.-]+)(\[.*\])?(>=(?P<floor>[\d.]+))?")


def floors() -> dict[str, str]:
    """By name, a pin for each requirement that has a lower bound."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = chain(project["dependencies"], *project["optional-dependencies"].values())
    matches = filter(None, map(REQUIREMENT.match, requirements))
    return {match["name"]: f"{match['name']}=={match['floor']}" for match in matches if match["floor"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--use",
        action="append",
        default=[],
        metavar="REQUIREMENT",
        help="in place of that package's floor, such as a CPU build of torch",
    )
    parser.add_argument("pytest_arguments", nargs="*")
    arguments = parser.parse_args()
    pins = floors() | {re.split(r"[^\w.-]", requirement)[0]: requirement for requirement in arguments.use}
    print(" ".join(pins.values()), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "Scripts" if sys.platform == "win32" else "bin", "python")
        install = [python, "-m", "pip", "install", "-q", "--no-compile", *pins.values(), "-e", ".[test]"]
        for command in (install, [python, "-m", "pytest", *arguments.pytest_arguments]):
            if status := subprocess.run(command, cwd=ROOT).returncode:
                sys.exit(status)


if __name__ == "__main__":
    main()
