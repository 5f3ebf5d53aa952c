"""`dparse check`."""

import json
from collections import Counter

import click

from dparse_nlp.cli._options import reader_options
from dparse_nlp.corpora.files import write_text
from dparse_nlp.corpora.reader import read
from dparse_nlp.evaluation.summary import summarize

LABELS_SHOWN = 6
TITLES = {"upos": "UPOS tags", "xpos": "XPOS tags"}


@click.command("check")
@click.argument("path", metavar="FILE")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every label's count.")
@click.option("--line-per-sentence", is_flag=True, help="Take each line of raw text as one sentence.")
@reader_options
def command(path: str, as_json: bool, line_per_sentence: bool, encoding: str, format: str | None) -> None:
    """Validate a file and summarize what it holds.

    Exits with 1, naming the line, at the first fault that would stop training or scoring.

    \b
    Example:
      dparse check en_ewt-up-train.conllu
    """
    fields = vars(
        summarize(read(path, format=format, encoding=encoding, line_per_sentence=line_per_sentence))
    )
    if as_json:
        lines = [json.dumps(fields, ensure_ascii=False, indent=2)]
    else:
        shown = {key: value for key, value in fields.items() if value or key in ("sentences", "words")}
        lines = [f"{_title(key):31}{_describe(value)}" for key, value in shown.items()]
    write_text((f"{line}\n" for line in lines), "-")


def _title(key: str) -> str:
    return TITLES.get(key) or key.replace("non_", "non-").replace("_", " ").capitalize()


def _describe(value: object) -> str:
    if isinstance(value, Counter):
        commonest = ", ".join(f"{label} {count:,}" for label, count in value.most_common(LABELS_SHOWN))
        return f"{len(value)}: {commonest}{', ...' if len(value) > LABELS_SHOWN else ''}"
    if isinstance(value, dict):
        return ", ".join(f"{percent:.1f}% at order {order}" for order, percent in value.items())
    return f"{value:,}" if isinstance(value, int) else str(value)
