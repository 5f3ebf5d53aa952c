"""Builds the ready models `en`, `en-large` and `en-fast`.

    python bin/build_english_models.py DATA WORK

DATA has the folders `english`, `text` and `genres`. Each step leaves its result in WORK, and is skipped if
that is there, so the same command resumes a build. The steps, of which `--only` picks some:

    base      a raw model of the treebank and the frame examples, whose segmenter, labels, lexicons and word
              vectors all the others start from
    teacher   a tuned encoder
    labels    the teacher's states of all the text, and its labels of a part
    compact   a compact encoder, distilled from the teacher
    en        that, with sparse weights beside it: the base model's, of which the roles' also learn the labels
    imitator  e5-small-v2, tuned on the teacher's states and labels
    large     that, tuned on the treebank
    en-large  that, with the base model's largest weights beside it
    sparse    a raw model of the treebank and the labels
    en-fast   that, pruned

bin/english_recipe.py has the settings. Copy the three models into src/dparse_nlp/models.
"""

import argparse
import gc
import multiprocessing
import multiprocessing.connection
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import english_recipe as recipe
import msgspec
import numpy as np
import torch
from english_balancing import balanced, dev_scores, with_senses_scaled
from english_pruning import pruned_to_fit
from english_text import TEXT_FOLDERS, retyped, text_files
from threadpoolctl import threadpool_limits

from dparse_nlp.adapters.devices import choose_device
from dparse_nlp.adapters.encoder.settings import EncoderSettings
from dparse_nlp.adapters.encoder.tuned import TunedEncoder
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.adapters.raw import RAW
from dparse_nlp.adapters.state_cache import FrozenAdapter
from dparse_nlp.corpora.io.files import atomic_path, make_folder
from dparse_nlp.corpora.io.writer import write
from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.features.task import Task
from dparse_nlp.features.words import Batch
from dparse_nlp.maxent.classifier import Classifier
from dparse_nlp.pipeline.config import Config, Entry
from dparse_nlp.pipeline.config_text import read_pair
from dparse_nlp.pipeline.container import read_container, write_container
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import load, save
from dparse_nlp.training.data import Data
from dparse_nlp.training.distill.distiller import adaptable_tasks, distill, extended_but_segmenter
from dparse_nlp.training.distill.imitation import ImitatingAdapter
from dparse_nlp.training.distill.plan import words_needed
from dparse_nlp.training.distill.progress import with_time_left
from dparse_nlp.training.distill.shards import Shard, TeacherShards
from dparse_nlp.training.distill.sources import resource_sentences, teacher_shards
from dparse_nlp.training.distill.targets import AffineMap
from dparse_nlp.training.distill.text import SHARD_WORDS
from dparse_nlp.training.fine_tuning import seen_by
from dparse_nlp.training.stages import Stages
from dparse_nlp.training.train import calibrate
from dparse_nlp.training.trainer import Trainer, WarmStart

STEPS = ("base", "teacher", "labels", "compact", "en", "imitator", "large", "en-large", "sparse", "en-fast")

STARTED = time.monotonic()


def log(message: str) -> None:
    print(f"[{time.monotonic() - STARTED:4.0f} s] {message}", flush=True)


RUN = Run(seed=1, log=log)


def least_squares_readout(encoder: TunedEncoder, shard: Shard) -> AffineMap:
    """Fits the map from an encoder's states to the shard's targets, by ridge regression."""
    states = encoder.encode(shard.sentences)
    targets = shard.targets(np.arange(len(shard.sentences)))
    mean = states.mean(0)
    centered = states - mean
    covariance = centered.T @ centered
    ridge = recipe.READOUT_RIDGE * covariance.diagonal().mean() * np.eye(len(covariance), dtype=np.float32)
    weight = np.linalg.solve(covariance + ridge, centered.T @ targets)
    return AffineMap(weight, targets.mean(0) - mean @ weight)


class Build:
    """The steps of the build, each a method."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.work: Path = arguments.work
        self.encoders: Path | None = arguments.encoders
        self.cores: int = arguments.cores
        self.changes = [read_pair(pair) for pair in arguments.set]
        self.english: Path = arguments.data / "english"
        archive, examples = (self.english / name for name in recipe.FRAMES)
        self.frames = [archive, examples] if examples.exists() else [archive]
        if not examples.exists():
            log(f"without {examples}, the frame files' own examples are used; some overlap the test files")
        self.texts = text_files(arguments.data)
        self.treebank = read_gold(self.english / "train.conllup.gz")
        self.dev = read_gold(self.english / "dev.conllup.gz")
        self.stages = Stages(self.work / "stages", resume=True)

    @cached_property
    def data(self) -> Data:
        """The treebank with some retyped copies, the frame files and the text."""
        data = Data.read(
            [self.english / "train.conllup.gz"],
            self.english / "dev.conllup.gz",
            self.texts,
            resources={"frames": self.frames},
            streams_text=True,
        )
        return replace(data, train=[*data.train, *retyped(data.train, recipe.RETYPED_TREEBANK / 2)])

    def path(self, step: str) -> Path:
        return self.work / ("labels.conllup.gz" if step == "labels" else f"{step}.dparse")

    def config(self, adapter: str, settings: dict[str, object]) -> Config:
        """Returns the config of an adapter with these settings, and with its own among those of --set."""
        entries = [Entry("the recipe", f"{adapter}.{key}", value) for key, value in settings.items()]
        changes = [entry for entry in self.changes if entry.section == adapter]
        return Config.of([Entry("the recipe", "adapter", adapter), *entries, *changes])

    def run(self, step: str) -> None:
        log(f"step {step}")
        torch.set_num_threads(self.cores)
        with threadpool_limits(self.cores):
            getattr(self, step.replace("-", "_"))()

    def base(self) -> None:
        lexicon = self.work / "wordnet.tsv"
        if not lexicon.exists():
            with atomic_path(lexicon) as partial:
                script = Path(__file__).with_name("wordnet_lexicon.py")
                subprocess.run([sys.executable, script, partial], check=True)
        files = {
            "--train": self.english / "train.conllup.gz",
            "--dev": self.english / "dev.conllup.gz",
            "--set": f"srl.vectors={self.encoders / recipe.VECTORS if self.encoders else recipe.VECTORS}",
            "--lexicon": lexicon,
            "--output": self.path("base"),
        }
        options = [str(word) for pair in files.items() for word in pair]
        options += [f"--frames={path}" for path in self.frames]
        subprocess.run([sys.executable, "-m", "dparse_nlp", "train", "--resume", *options], check=True)

    def short_examples(self, base: Model) -> list[Sentence]:
        return [own for own in resource_sentences(base, self.data) if len(own) <= recipe.LONGEST_EXAMPLE]

    def teacher(self) -> None:
        base = load(self.path("base"))
        examples = self.short_examples(base)
        corpus = seen_by(base, [*self.data.train, *examples], RUN)
        encoder = self.pretrained(recipe.TEACHER)
        tuned = self.tuned("teacher", replace(base, adapter=encoder), corpus, rehearsed=len(examples))
        save(balanced(self.finished(tuned), self.dev, log), self.path("teacher"))

    @contextmanager
    def shards(self) -> Iterator[TeacherShards]:
        """Gives the teacher's states and labels, which `compact` finds in the same place."""
        teacher = load(self.path("teacher"))
        run = with_time_left(RUN)
        words = self.config("compact", recipe.COMPACT).adapter.text_words
        device = choose_device("auto")
        with teacher_shards(teacher, self.data, run, self.stages, device, most_words=words) as (shards, _):
            shards.prepare(range(max(recipe.LARGE_WORDS, recipe.SPARSE_WORDS) // SHARD_WORDS), run)
            yield shards

    def labels(self) -> None:
        with self.shards() as shards:
            copied = range(min(len(shards), recipe.SPARSE_WORDS // SHARD_WORDS))
            write(shards.labels(copied), self.path("labels"), format="conllup")

    def compact(self) -> None:
        teacher = load(self.path("teacher"))
        config = self.config("compact", recipe.COMPACT)
        model = distill(config, self.data, teacher, RUN, self.stages, choose_device("auto"))
        all_words = sum(file["words"] for file in model.provenance["data"] if file["use"] == "unlabeled")
        text_words = min(all_words, words_needed(config.adapter) or all_words)
        save(replace(model, provenance=self.provenance(teacher, text_words)), self.path("compact"))

    def en(self) -> None:
        model = self.with_taught_roles(self.fitted("en", load(self.path("compact"))))
        model = pruned_to_fit(model, recipe.MEGABYTES["en"], log)
        model.provenance["default_teacher"] = "en-large"
        self.ship("en", model)

    def with_taught_roles(self, model: Model) -> Model:
        """Has the sparse weights of the roles learn what the dense ones miss of the teacher's labels."""
        corpus = seen_by(model, list(islice(read(self.path("labels")), recipe.ROLE_SENTENCES)), RUN)
        corpus.domains[:] = 1
        tasks = [task for task in model.tasks if task.name in recipe.TAUGHT_ROLES]
        start = WarmStart(model.classifiers, recipe.ROLE_LEARNING, inertia=2.0, tunes_dense=False)
        trainer = Trainer(tasks, corpus, FrozenAdapter(model.adapter), with_time_left(RUN), start)
        trained = trainer.train("roles", epochs=1)
        return replace(model, classifiers=model.classifiers | trained)

    def imitator(self) -> None:
        """Tunes the small encoder on the teacher's states and labels, with the treebank among them."""
        base = load(self.path("base"))
        with self.shards() as shards:
            numbers = range(min(len(shards), recipe.LARGE_WORDS // SHARD_WORDS))
            states = [shards.states(number) for number in numbers]
            text = list(shards.labels(numbers))
            encoder = self.pretrained(recipe.LARGE_ON_TEXT)
            readout = least_squares_readout(encoder, states[0])
            classifiers = shards.classifiers_behind(readout)
        gold = [*self.data.train, *self.short_examples(base)]
        corpus = seen_by(base, [*gold, *retyped(text, recipe.RETYPED_TEXT), *text], RUN)
        corpus.domains[len(gold) :] = 1
        imitating = ImitatingAdapter(encoder, readout, states, tunes_readout=True)
        start = replace(base, classifiers=classifiers, adapter=imitating)
        model = replace(self.tuned("imitator", start, corpus), adapter=encoder)
        self.on_dev("after the text", model)
        save(replace(model, provenance=self.provenance(base, sum(map(len, text)))), self.path("imitator"))

    def large(self) -> None:
        model = load(self.path("imitator"))
        own = self.encoder_settings(recipe.LARGE)
        model.adapter.settings = msgspec.structs.replace(own, revision=model.adapter.settings.revision)
        corpus = seen_by(load(self.path("base")), self.data.train, RUN)
        model = self.finished(self.tuned("large", model, corpus))
        self.on_dev("after the treebank", model)
        save(model, self.path("large"))

    def en_large(self) -> None:
        self.ship("en-large", self.fitted("en-large", load(self.path("large"))))

    def sparse(self) -> None:
        """Trains the sparse model, each task in a process of its own."""
        start, corpus = self.taught_start()
        tasks = adaptable_tasks(start)
        longest_first = sorted(
            tasks, key=lambda task: -len(task.templates) * recipe.SPARSE_EPOCHS.get(task.name, 2)
        )
        in_processes([(self.train_alone, task, corpus) for task in longest_first], self.cores)
        for task in tasks:
            _, tensors = read_container(self.sparse_path(task))
            start.classifiers[task.name] = Classifier.load(
                tensors, task.classes, task.templates.schema.anchors
            )
        save(start, self.path("sparse"))
        self.on_dev("sparse, unpruned", start)

    def en_fast(self) -> None:
        model = pruned_to_fit(load(self.path("sparse")), recipe.MEGABYTES["en-fast"], log)
        model.provenance["default_teacher"] = "en-large"
        self.ship("en-fast", model)

    def taught_start(self) -> tuple[Model, Batch]:
        """Returns the corpus with the teacher's labels, and the base model with that corpus's words."""
        base = load(self.path("base"))
        text = list(read(self.path("labels")))
        copies = [*retyped(self.treebank, recipe.RETYPED_TREEBANK), *retyped(text, recipe.RETYPED_TEXT)]
        examples = resource_sentences(base, self.data)
        corpus = seen_by(base, [*self.treebank * recipe.TREEBANK_REPEATS, *copies, *examples, *text], RUN)
        corpus.domains[len(self.treebank) :] = 1
        log(f"the corpus has {corpus.size:,} words")
        start = extended_but_segmenter(base, corpus)
        return replace(start, provenance=self.provenance(base, sum(map(len, text)))), corpus

    def provenance(self, start: Model, text_words: int) -> dict[str, object]:
        model_labelled = {"use": "model-labelled", "name": ", ".join(TEXT_FOLDERS), "words": text_words}
        teacher = load(self.path("teacher")).adapter.settings.name
        return {"data": [*start.provenance["data"], model_labelled], "teacher": teacher}

    def with_base_weights(self, model: Model) -> Model:
        """Returns the model with the base model's sparse weights. Taught ones have the teacher's errors."""
        base = load(self.path("base"))
        classifiers = dict(model.classifiers)
        for task in adaptable_tasks(model):
            sparse = base.classifiers[task.name].widened(task.classes)
            classifiers[task.name] = replace(sparse, dense=classifiers[task.name].dense)
        return replace(model, classifiers=classifiers)

    def encoder_settings(self, settings: dict[str, object]) -> EncoderSettings:
        return self.config("encoder", {"tune": True, "dense_only": True} | settings).adapter

    def pretrained(self, settings: dict[str, object]) -> TunedEncoder:
        """Returns an encoder that is yet to be tuned."""
        own = self.encoder_settings(settings)
        source = str(self.encoders / own.name) if self.encoders else own.name
        encoder = TunedEncoder(msgspec.structs.replace(own, name=source), choose_device("auto"))
        encoder.pretrain(self.treebank, [], RUN)
        encoder.settings = msgspec.structs.replace(encoder.settings, name=own.name)
        return encoder

    def tuned(self, name: str, start: Model, corpus: Batch, rehearsed: int = 0) -> Model:
        """Tunes a model's encoder with its dense weights. So many last sentences are seen only once."""
        log(f"the corpus has {corpus.size:,} words")
        torch.manual_seed(RUN.seed)
        adapter = start.adapter
        run = replace(with_time_left(RUN), checkpoints=self.stages.checkpoints(repr(adapter.settings)))
        warm_start = WarmStart(start.classifiers, rehearsed=rehearsed)
        # NumPy's BLAS threads would spin while PyTorch's work, and the other way round.
        with threadpool_limits(1, "blas"):
            trainer = Trainer(adaptable_tasks(start), corpus, adapter, run, warm_start)
            trained = trainer.train(name, adapter.settings.epochs)
        return replace(
            start,
            config=Config(msgspec.structs.replace(start.config.core, adapter="encoder"), adapter.settings),
            classifiers=start.classifiers | trained,
            adapted=frozenset(trained),
        )

    @staticmethod
    def finished(model: Model) -> Model:
        """Rounds the encoder to int8."""
        model.adapter.finish()
        return model

    def fitted(self, name: str, model: Model) -> Model:
        """Adds the base model's sparse weights, weighs them, and prunes them to this ready model's room."""
        weighed = balanced(self.with_base_weights(model), self.dev, log)
        return pruned_to_fit(weighed, recipe.MEGABYTES[name], log)

    def sparse_path(self, task: Task) -> Path:
        return self.work / f"sparse-{task.name}.weights"

    def train_alone(self, task: Task, corpus: Batch) -> None:
        if not self.sparse_path(task).exists():
            trainer = Trainer(
                [task], corpus, RAW, with_time_left(RUN), WarmStart(overrides=recipe.SPARSE_LEARNING)
            )
            trained = trainer.train(f"sparse {task.name}", recipe.SPARSE_EPOCHS.get(task.name, 2))
            write_container(self.sparse_path(task), {}, trained[task.name].tensors())

    def on_dev(self, title: str, model: Model) -> None:
        log(f"{title}: {dev_scores(model, self.dev)}")

    def ship(self, name: str, model: Model) -> None:
        model = with_senses_scaled(model, recipe.SENSE_FACTORS[name])
        calibrate(model, self.dev)
        save(model, self.path(name))
        log(f"{name}: {self.path(name).stat().st_size / 1e6:.1f} MB, dev {model.provenance['dev_scores']}")


def in_processes(calls: Sequence[tuple], at_once: int = 1) -> None:
    """Runs calls, each a function and its arguments, in forked processes that share the corpus."""
    gc.freeze()
    context = multiprocessing.get_context("fork")
    processes = [context.Process(target=function, args=arguments) for function, *arguments in calls]
    for process in processes:
        while len(running := [other.sentinel for other in processes if other.is_alive()]) >= at_once:
            multiprocessing.connection.wait(running)
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        sys.exit("a step failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--encoders", type=Path, help="a folder that holds them under their names on the hub")
    parser.add_argument("--cores", type=int, default=os.cpu_count(), help="how many threads or processes run")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of `encoder` or `compact`"
    )
    arguments = parser.parse_args()
    build = Build(arguments)
    for entry in build.changes:
        if entry.section not in ("encoder", "compact"):
            parser.error(f"--set {entry.key}: the key must start with encoder. or compact.")
    build.config("compact", recipe.COMPACT)  # A bad setting fails now, and not after the teacher's hours.
    make_folder(build.work)
    for step in STEPS:
        if step in arguments.only and not build.path(step).exists():
            # Each step gives its memory back, and a process that has used CUDA could not fork.
            in_processes([(build.run, step)])


if __name__ == "__main__":
    main()
