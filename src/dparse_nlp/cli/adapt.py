"""The command `dparse adapt`."""

from typing import Any

import click

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.cli._options import require_output, text_options
from dparse_nlp.cli._progress import log, track
from dparse_nlp.comparison.report import WORSE_STATUS
from dparse_nlp.corpora.io.proposals import EDITABLE_LAYERS
from dparse_nlp.pipeline.model_file import load, model_path, save
from dparse_nlp.training.adapting import adapt
from dparse_nlp.training.checked import named_layers
from dparse_nlp.training.data import Data


@click.command("adapt")
@click.option("-m", "--model", "model_name", metavar="MODEL", help="The model to start from.  [default: en]")
@click.option("--unlabeled", metavar="PATH", multiple=True, help="Text of your domain. Repeatable.")
@click.option("--corrected", metavar="FILE", multiple=True, help="Parses that you corrected. Repeatable.")
@click.option("--teacher", metavar="MODEL", help="Labels the text.  [default: en-large for en and en-fast]")
@click.option(
    "--layers",
    metavar="trees,upos",
    multiple=True,
    help=f"What you checked in a file from pick, besides what you edited: {', '.join(EDITABLE_LAYERS)}.",
)
@click.option("--dev", metavar="FILE", multiple=True, help="Gold sentences to score on. Repeatable.")
@click.option(
    "--rehearsal", metavar="PATH", multiple=True, help="General text, against forgetting.  [default: English]"
)
@click.option("--force", is_flag=True, help="Write the model even if it got worse.")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The new model.")
@text_options
def command(
    model_name: str | None,
    unlabeled: tuple[str, ...],
    corrected: tuple[str, ...],
    teacher: str | None,
    layers: tuple[str, ...],
    dev: tuple[str, ...],
    rehearsal: tuple[str, ...],
    force: bool,
    output: str,
    **reading: Any,
) -> None:
    """Adapt a trained model to your own text or corrections, and say whether that helped.

    A model that got worse is not written, and the exit status is 3.

    \b
    Examples:
      dparse adapt --corrected corrected.conllu --unlabeled papers.txt -o papers.dparse
      dparse adapt -m papers.dparse --corrected more.conllu -o better.dparse
    """
    models = [model_path(model_name), teacher and model_path(teacher)]
    require_output(output, [*models, *unlabeled, *corrected, *dev, *rehearsal])
    checked_layers = named_layers(layers)
    model = load(model_name)
    teacher_model = load(teacher) if teacher else None
    data = Data.for_adapting(model, corrected, dev, unlabeled, rehearsal, **reading)
    for line in data.descriptions():
        log(line)
    adapted, verdict = adapt(model, data, Run(log=log, track=track), teacher_model, checked_layers)
    is_refused = verdict.is_worse and not force
    if not is_refused:
        save(adapted, output)
        log(f"wrote {output}")
    for line in verdict.lines():
        click.echo(line)
    if is_refused:
        log(f"{output}: not written, since the model got worse; to have it all the same, add --force")
        raise click.exceptions.Exit(WORSE_STATUS)
