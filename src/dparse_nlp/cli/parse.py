"""`dparse parse`"""

import gc
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from dparse_nlp.cli._options import output_format_option, reader_options
from dparse_nlp.cli._progress import log
from dparse_nlp.corpora.files import is_standard_stream, require_writable
from dparse_nlp.corpora.limits import MAX_BEAM
from dparse_nlp.corpora.writer import Piece, write_pieces

if TYPE_CHECKING:
    from dparse_nlp.serving.streaming import Job

# A batch is many objects and no cycles, so Python's default of 700 between collections wastes time.
OBJECTS_PER_COLLECTION = 50_000


def _layers(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
    layers = frozenset(layer for value in values for layer in value.lower().replace(",", " ").split())
    if not layers <= {"tags", "trees"}:
        raise click.BadParameter("choose tags, trees or tags,trees")
    return layers


@click.command("parse")
@click.argument("inputs", metavar="[INPUT|-]...", nargs=-1)
@click.option("-m", "--model", "model_file", metavar="MODEL", help="[default: the bundled English model]")
@click.option(
    "-o",
    "--output",
    metavar="OUTPUT",
    default="-",
    help="A file in place of stdout, or a folder for --cluster.",
)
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
@click.option(
    "--beam",
    type=click.IntRange(1, MAX_BEAM),
    default=1,
    metavar="N",
    help="Keep N trees alive; 1 is greedy.",
)
@click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Parse in N processes.")
@click.option("--cluster", metavar="ADDRESS", help="Parse each file on the workers of this Dask scheduler.")
@reader_options
def command(
    inputs: tuple[str, ...],
    model_file: str | None,
    output: str,
    to: str | None,
    no_srl: bool,
    predicates: Literal["auto", "given", "predict"],
    keep: frozenset[str],
    line_per_sentence: bool,
    beam: int,
    jobs: int,
    cluster: str | None,
    encoding: str,
    format: str | None,
) -> None:
    """Tag, parse and label raw text or CoNLL files.

    \b
    Example:
      echo "Otters juggle pebbles." | dparse parse
      dparse parse -m model.dparse test.conllu -o parsed.conllu
    """
    if cluster is not None and (not inputs or is_standard_stream(output)):
        raise click.UsageError("--cluster needs input files and -o FOLDER")
    if cluster is not None and jobs > 1:
        raise click.UsageError("--jobs does not go with --cluster; start more workers instead")
    gc.set_threshold(OBJECTS_PER_COLLECTION)  # Before these imports, which it speeds up too.
    from dparse_nlp.components.options import Options
    from dparse_nlp.pipeline.model_file import model_path
    from dparse_nlp.serving.streaming import Job

    options = Options(not no_srl, predicates, keep, beam=beam)
    job = Job(model_path(model_file), options, to, format, encoding, line_per_sentence)
    if cluster is None:
        _parse_here(job, inputs or ["-"], output, jobs)
    else:
        from dparse_nlp.serving.cluster import parse_on_cluster

        parse_on_cluster(cluster, job, inputs, Path(output), log)


def _parse_here(job: "Job", paths: Sequence[str], output: str, jobs: int) -> None:
    from dparse_nlp.serving.streaming import parse_parts, read_parts, total_bytes

    require_writable(output)
    model = job.model()
    gc.freeze()  # What is loaded stays, and so need not be searched, nor copied by forked workers.
    with ExitStack() as stack:
        parse: Callable[..., Iterable[Piece]] = partial(parse_parts, job, model)
        if jobs > 1:
            from dparse_nlp.serving.workers import Workers

            parse = stack.enter_context(Workers(job, jobs)).parse_parts
        typed = "-" in paths and sys.stdin.isatty()
        if typed:
            log("Type some text. A blank line ends a sentence that has no stop, and Ctrl-D ends the input.")
        if typed or not sys.stderr.isatty() or _may_reach_terminal(output):
            write_pieces(parse(read_parts(job, model, paths)), output)
        else:
            on_bytes, counted = stack.enter_context(_progress_bar(total_bytes(paths)))
            write_pieces(map(counted, parse(read_parts(job, model, paths, on_bytes))), output)
    gc.freeze()  # Spares the exit a last search of everything.


def _may_reach_terminal(output: str) -> bool:
    """A pipe may too, through the like of `head`."""
    with suppress(OSError):
        mode = os.stat(sys.stdout.fileno() if is_standard_stream(output) else output).st_mode
        return stat.S_ISFIFO(mode) or (stat.S_ISCHR(mode) and sys.stdout.isatty() and output != os.devnull)
    return False


@contextmanager
def _progress_bar(size: int | None) -> Iterator[tuple[Callable[[int], None], Callable[[Piece], Piece]]]:
    """The bar follows the bytes read, and the count beside it the words written."""
    from rich.console import Console
    from rich.progress import Progress

    words = 0

    def counted(piece: Piece) -> Piece:
        nonlocal words
        words += piece.words
        progress.update(task, description=f"{words:,} words")
        return piece

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("0 words", total=size)
        yield partial(progress.advance, task), counted
