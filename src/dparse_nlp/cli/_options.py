"""Options that several subcommands share."""

from collections.abc import Callable
from typing import TypeVar

import click

from dparse_nlp.corpora.layouts import INPUT_FORMATS, OUTPUT_FORMATS

Command = TypeVar("Command", bound=Callable[..., object])

encoding_option = click.option(
    "--encoding", default="utf-8", show_default=True, metavar="NAME", help="The input's text encoding."
)
_format_option = click.option(
    "--format", type=click.Choice(INPUT_FORMATS), help="The input's format, if its content should not decide."
)


def reader_options(command: Command) -> Command:
    return encoding_option(_format_option(command))


def output_format_option(command: Command) -> Command:
    return click.option("--to", type=click.Choice(OUTPUT_FORMATS), help="The output's format.")(command)
