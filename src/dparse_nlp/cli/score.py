"""`dparse score`."""

import json
import warnings

import click

from dparse_nlp.cli._options import reader_options
from dparse_nlp.cli._scoring import (
    NO_SEMANTICS,
    json_option,
    print_table,
    punctuation_option,
    read_reference,
    read_system,
)
from dparse_nlp.errors import DparseWarning
from dparse_nlp.evaluation.official import official_report
from dparse_nlp.evaluation.scoring import Scores, score

SYNTAX = {
    "LAS": "las",
    "UAS": "uas",
    "LAS without subtypes": "las_without_subtypes",
    "Label accuracy": "label_accuracy",
    "UPOS accuracy": "upos_accuracy",
    "XPOS accuracy": "xpos_accuracy",
    "Lemma accuracy": "lemma_accuracy",
}
SEMANTICS = {
    "Sem precision": "sem_precision",
    "Sem recall": "sem_recall",
    "Sem F1": "sem_f1",
    "Predicate F1": "predicate_f1",
    "Roleset accuracy": "roleset_accuracy",
    "Macro F1": "macro_f1",
}


@click.command("score")
@click.argument("gold")
@click.argument("system")
@json_option
@click.option("--official", is_flag=True, help="Print the text of the CoNLL-2009 scorer, eval09.pl -q.")
@punctuation_option
@reader_options
def command(
    gold: str,
    system: str,
    as_json: bool,
    official: bool,
    punctuation: bool,
    encoding: str,
    format: str | None,
) -> None:
    """Score a parsed file against a gold one.

    The measures are those of the CoNLL-2009 shared task. The files may differ in format, but must have the
    same sentences and words.

    \b
    Example:
      dparse parse -m model.dparse test.conllu -o parsed.conllu
      dparse score test.conllu parsed.conllu
    """
    if as_json and official:
        raise click.UsageError("--json and --official are two forms of the same scores; give one of them")
    sentences = read_reference(gold, format=format, encoding=encoding)
    parsed = read_system(system, format=format, encoding=encoding)
    scores = score(sentences, parsed, punctuation=punctuation)
    if as_json:
        click.echo(json.dumps(scores.as_dict(), indent=2))
    elif official:
        if not scores.has_semantics:
            message = f"{gold}: no predicates, so only the syntactic scores mean anything"
            warnings.warn(message, DparseWarning, stacklevel=1)
        click.echo(official_report(scores), nl=False)
    else:
        _print_summary(scores, punctuation)


def _print_summary(scores: Scores, punctuation: bool) -> None:
    counts, figures = scores.counts, scores.as_dict()
    words = "Words" if punctuation else "Words without punctuation"
    size = f"Sentences: {counts.sentences:,}. {words}: {counts.words:,}."
    if scores.has_semantics:
        size += f" Predicates: {counts.gold_predicates:,}. Arguments: {counts.gold_arguments:,}."
    click.echo(f"{size}\n")
    shown = SYNTAX | SEMANTICS if scores.has_semantics else SYNTAX
    rows = [(name, f"{figures[key]:.2f}") for name, key in shown.items() if figures[key] is not None]
    print_table(("Measure", "%"), rows)
    if not scores.has_semantics:
        click.echo(f"\n{NO_SEMANTICS}")
    elif not counts.system_predicates:
        click.echo("\nThe system file has no predicates, so Macro F1 is only half its LAS.")
