"""`dparse info`"""

import os

import click
import yaml

from dparse_nlp.parser.projectivity import plain
from dparse_nlp.pipeline.container import FORMAT_VERSION
from dparse_nlp.pipeline.model_file import BUNDLED, load


@click.command("info")
@click.argument("path", metavar="[MODEL]", required=False)
def command(path: str | None) -> None:
    """Verify a model, and show its data, scores, labels and settings.

    \b
    Example:
      dparse info model.dparse
    """
    model = load(path, try_out=False)
    assert model.parser
    labels = {
        "upos": {upos for upos, _ in model.tagger.spec.tags},
        "xpos": {xpos for _, xpos in model.tagger.spec.tags},
        "relations": {plain(label) for _, label in model.parser.spec.arcs},
        "roles": {role for cell in (model.labeler.spec.cells if model.labeler else ()) for role in cell},
    }
    facts = {
        "file": path or str(BUNDLED),
        "megabytes": round(os.path.getsize(path or BUNDLED) / 1e6, 1),
        "format": FORMAT_VERSION,
        "adapter": model.config.core.adapter,
        **model.provenance,
        "features": {name: len(classifier.index) for name, classifier in model.classifiers.items()},
        "labels": {name: sorted(values - {"_"}) for name, values in labels.items()},
        "config": model.config.as_dict(),
    }
    click.echo(yaml.safe_dump(facts, sort_keys=False, default_flow_style=None, width=100), nl=False)
