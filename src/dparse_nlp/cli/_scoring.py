"""What `score` and `compare` share: their files, their options and their tables."""

import warnings
from collections.abc import Callable, Iterable, Sequence

import click

from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.errors import DparseWarning
from dparse_nlp.evaluation.scoring import scored_frames

NO_SEMANTICS = "The gold file has no predicates, so there are no semantic or macro scores."

json_option = click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
punctuation_option = click.option(
    "--punct/--no-punct",
    "punctuation",
    default=True,
    help="Count punctuation for syntax (the default), or not.",
)


def read_reference(path: str, *, format: str | None, encoding: str) -> list[Sentence]:
    """The gold file, checked, with a warning for each kind of gap that changes what is scored."""
    gold = read_gold(path, format=format, encoding=encoding)
    _warn(gold, _headless, "words with no HEAD", "they are left out of the syntactic scores")
    _warn(gold, _bare_marks, "predicate marks with no sense or role", "they do not count as predicates")
    return gold


def read_system(path: str, *, format: str | None, encoding: str) -> list[Sentence]:
    system = list(read(path, format=format, encoding=encoding))
    _warn(system, _headless, "words with no HEAD", "they count as wrong, so check that this file was parsed")
    return system


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Names on the left and figures on the right. Plain text, so that no label is taken for markup or cut."""
    table = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, (name, *figures) in enumerate(table):
        line = "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip()
        click.echo(line if number else click.style(line, bold=True))


def _headless(sentence: Sentence) -> int:
    return sentence.heads.count(NO_HEAD)


def _bare_marks(sentence: Sentence) -> int:
    return len(sentence.frames or ()) - len(scored_frames(sentence))


def _warn(sentences: list[Sentence], gaps: Callable[[Sentence], int], kind: str, effect: str) -> None:
    if total := sum(map(gaps, sentences)):
        place = next(filter(gaps, sentences)).place
        warnings.warn(f"{place}: {kind} ({total:,} in the file); {effect}", DparseWarning, stacklevel=2)
