"""`dparse train`"""

from pathlib import Path

import click

from dparse_nlp import corpora
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.cli._options import device_option, reader_options, require_output
from dparse_nlp.cli._progress import log, track
from dparse_nlp.cli._scoring import print_table
from dparse_nlp.corpora.downloads import CORPORA, corpus_files
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.errors import DparseError
from dparse_nlp.evaluation.comparison import compare
from dparse_nlp.evaluation.scoring import score
from dparse_nlp.pipeline.config import Config, Entry
from dparse_nlp.pipeline.config_text import read_config, read_pair
from dparse_nlp.pipeline.model import Options
from dparse_nlp.pipeline.model_file import load, save
from dparse_nlp.training.data import Data
from dparse_nlp.training.stages import Stages
from dparse_nlp.training.train import Trained, train

SAMPLE = Path(corpora.__file__).with_name("sample")
SAMPLE_NOTICE = """
This was the bundled sample: a few hundred model-written, model-labelled sentences, whose scores say
nothing of real accuracy. To train on real data, your own or open:
  dparse train --adapter {adapter} --train train.conllu --dev dev.conllu --unlabeled target.txt
  dparse train --adapter {adapter} --corpus ewt-brown"""
MEASURES = {"las": "LAS", "sem_f1": "Sem F1", "macro_f1": "Macro F1"}


@click.command("train")
@click.option("--adapter", metavar="NAME", help="raw (the default), or another from `dparse adapters`.")
@click.option("--train", "treebanks", metavar="FILE", multiple=True, help="A treebank. Repeatable.")
@click.option("--dev", metavar="FILE", help="A treebank on which the best epoch is chosen.")
@click.option("--unlabeled", metavar="FILE", multiple=True, help="Text of the target domain. Repeatable.")
@click.option("-o", "--output", metavar="MODEL", default="model.dparse", show_default=True)
@click.option("--corpus", type=click.Choice(list(CORPORA)), help="Open data, fetched if need be.")
@click.option("--self-train", is_flag=True, help="Also learn from its own confident parses of the text.")
@click.option("--teacher", metavar="MODEL", help="Also learn from this model's analysis of the text.")
@click.option("--config", "config_file", metavar="YAML", help="A file of settings.")
@click.option("--set", "pairs", metavar="KEY=VALUE", multiple=True, help="One setting. Repeatable.")
@click.option("--seed", type=int, help="The same seed gives the same model on a CPU.  [default: 1]")
@device_option
@click.option("--keep", type=click.Choice(["tags"]), help="Learn from the supplied tags and lemmas.")
@click.option("--no-srl", is_flag=True, help="Train a parser alone, though the treebank has roles.")
@click.option("--resume", is_flag=True, help="Go on from an earlier run's last stage or checkpoint.")
@click.option("--stages", "stage_folder", metavar="FOLDER", help="Keep finished stages here, and reuse them.")
@reader_options
def command(
    adapter: str | None,
    treebanks: tuple[str, ...],
    dev: str | None,
    unlabeled: tuple[str, ...],
    output: str,
    corpus: str | None,
    self_train: bool,
    teacher: str | None,
    config_file: str | None,
    pairs: tuple[str, ...],
    seed: int | None,
    device: str,
    keep: str | None,
    no_srl: bool,
    resume: bool,
    stage_folder: str | None,
    encoding: str,
    format: str | None,
) -> None:
    """Train a model on a treebank, and adapt it to unlabeled text.

    With no data named, it trains on a small bundled sample.

    \b
    Example:
      dparse train --adapter dbn --train news.conllu --dev dev.conllu --unlabeled stories.txt
    """
    flags = [
        Entry("--adapter", "adapter", adapter),
        Entry("--seed", "seed", seed),
        Entry("--keep", "keep_tags", True if keep else None),
        Entry("--no-srl", "no_srl", no_srl or None),
        Entry("--self-train", "teaching.self_train", self_train or None),
    ]
    entries = [*(read_config(config_file) if config_file else ()), *map(read_pair, pairs)]
    config = Config.of(entries + [flag for flag in flags if flag.value is not None])
    require_output(output, [*treebanks, *unlabeled, *filter(None, [dev, config_file, teacher])])

    if corpus:
        # The user's own files are added, and their dev file is preferred.
        files = corpus_files(corpus, log)
        treebanks, dev = (str(files.train), *treebanks), dev or str(files.dev)
        unlabeled = (*map(str, filter(None, [files.unlabeled])), *unlabeled)
    if treebanks:
        data = Data.read(treebanks, dev, unlabeled, format=format, encoding=encoding)
        scored_name, scored = dev, data.dev
    elif dev or unlabeled:
        raise DparseError(
            "--dev and --unlabeled go with a treebank; name it with --train FILE or --corpus ewt"
        )
    else:
        data = Data.read(
            [SAMPLE / "news-train.conllu"], SAMPLE / "news-dev.conllu", [SAMPLE / "story-unlabeled.txt"]
        )
        scored_name, scored = "the sample's stories", read_gold(SAMPLE / "story-test.conllu")
    for file in data.files:
        log("{use}: {name}, {sentences:,} sentences, {words:,} words".format(**file))
    if not data.dev:
        log("without --dev there are no scores, and each task keeps its last epoch")
    if unlabeled and config.core.adapter == "raw" and not (teacher or config.core.teaching.self_train):
        log("warning: --unlabeled has no effect without --adapter, --self-train or --teacher")

    stages = Stages(Path(stage_folder or f"{output}.stages"), resume or bool(stage_folder))
    mentor = load(teacher) if teacher else None
    trained = train(config, data, Run(log=log, track=track), stages, teacher=mentor, device=device)
    save(trained.model, output)
    if not stage_folder:
        stages.clear()
    log(f"wrote {output}")
    if scored:
        click.echo(f"Scores on {scored_name}:")
        _report(trained, scored)
    if not treebanks:
        click.echo(SAMPLE_NOTICE.format(adapter=config.core.adapter))


def _report(trained: Trained, gold: list[Sentence]) -> None:
    core = trained.model.config.core
    options = Options.as_trained(trained.model.config)
    lessons = {", taught": "teacher" in trained.model.provenance, ", self-trained": core.teaching.self_train}
    name = core.adapter + "".join(lesson for lesson, taken in lessons.items() if taken)
    models = {"raw": trained.baseline, name: trained.model} if trained.baseline else {name: trained.model}
    outputs = [list(model.pipe(gold, options)) for model in models.values()]
    scores = [score(gold, output) for output in outputs]
    keys = list(MEASURES) if trained.model.labeler and scores[0].has_semantics else ["las"]
    rows = [
        [name, *(f"{getattr(s, key):.2f}" for key in keys)] for name, s in zip(models, scores, strict=True)
    ]
    if trained.baseline:
        measures = compare(gold, *outputs).measures
        rows.append(["difference", *(f"{measures[key].difference:+.2f}" for key in keys)])
        rows.append(["p", *(f"{measures[key].p:.3f}" for key in keys)])
    print_table(["", *(MEASURES[key] for key in keys)], rows)
