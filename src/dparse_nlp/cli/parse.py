"""`dparse parse`"""

from itertools import chain
from typing import Literal

import click

from dparse_nlp.cli._options import output_format_option, reader_options
from dparse_nlp.corpora.files import require_writable
from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.writer import write
from dparse_nlp.model import Options
from dparse_nlp.model_file import load


def _layers(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
    layers = frozenset(layer for value in values for layer in value.lower().replace(",", " ").split())
    if not layers <= {"tags", "trees"}:
        raise click.BadParameter("choose tags, trees or tags,trees")
    return layers


@click.command("parse")
@click.argument("inputs", metavar="[INPUT|-]...", nargs=-1)
@click.option("-m", "--model", "model_file", metavar="MODEL", default="model.dparse", show_default=True)
@click.option("-o", "--output", metavar="OUTPUT", default="-", help="A file, in place of stdout.")
@output_format_option
@click.option("--no-srl", is_flag=True, help="Stop at the trees.")
@click.option(
    "--predicates",
    type=click.Choice(["auto", "given", "predict"]),
    default="auto",
    help="auto (the default) takes their positions from the input where it marks them.",
)
@click.option(
    "--keep", metavar="tags,trees", multiple=True, callback=_layers, help="Trust the input's layers."
)
@click.option("--line-per-sentence", is_flag=True, help="Each line of raw text is one sentence.")
@reader_options
def command(
    inputs: tuple[str, ...],
    model_file: str,
    output: str,
    to: str | None,
    no_srl: bool,
    predicates: Literal["auto", "given", "predict"],
    keep: frozenset[str],
    line_per_sentence: bool,
    encoding: str,
    format: str | None,
) -> None:
    """Tag, parse and label raw text or CoNLL files.

    \b
    Example:
      echo "Otters juggle pebbles." | dparse parse -m model.dparse
    """
    require_writable(output)
    model = load(model_file)
    sentences = chain.from_iterable(
        read(path, format=format, encoding=encoding, line_per_sentence=line_per_sentence)
        for path in inputs or "-"
    )
    write(model.pipe(sentences, Options(not no_srl, predicates, keep)), output, format=to)
