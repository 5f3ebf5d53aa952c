"""The stages of training: the raw model, then the adapter, then the classifiers behind it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec.structs import replace as replace_setting

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.adapters.registry import adapter_class
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.evaluation.scoring import score
from dparse_nlp.features.batching import folds_of
from dparse_nlp.features.samples import Scorer, Task
from dparse_nlp.features.words import Batch
from dparse_nlp.parser.parser import BeamTask, Parser
from dparse_nlp.pipeline.config import Config
from dparse_nlp.pipeline.model import RAW, Model, Options
from dparse_nlp.srl.labeler import Labeler
from dparse_nlp.tagging.tagger import Tagger
from dparse_nlp.training.data import Data, checksum
from dparse_nlp.training.stages import Stages, fingerprint
from dparse_nlp.training.streams import BothDomains, SampleStream
from dparse_nlp.training.trainer import Classifiers, Trainer

# A fold's model only has to make lifelike mistakes, which a few epochs do.
_FOLD_EPOCHS = 3
_SYNTAX = {"tagger", "parser", "beam"}


class Pipeline:
    """One pass over the stages. `corpus` holds the tags and trees that later tasks learn from."""

    def __init__(
        self, config: Config, data: Data, labelled: list[Sentence], run: Run, stages: Stages, device: str
    ) -> None:
        self.config, self.data, self.run, self.stages, self.device = config, data, run, stages, device
        self.corpus = Batch.of(data.train + labelled)
        self.corpus.domains[len(data.train) :] = 1
        self.corpus.weights[len(data.train) :] = weight = config.core.teaching.weight
        self.options = Options.as_trained(config)
        inputs = checksum(self.corpus.sentences), checksum(data.dev), labelled and weight
        self.key = fingerprint(*inputs, config.core.seed, config.core.keep_tags)

    def _stage(self, name: str, inputs: object, work: Callable[[], Model]) -> Model:
        self.key = fingerprint(self.key, name, inputs)
        return self.stages.run(name, self.key, self.corpus, work, self.device, self.run.log)

    def train_raw(self) -> Model:
        core = replace_setting(self.config.core, adapter="raw")
        config = Config(core, RAW.settings)
        model = self._stage("tagger", core.tagger, partial(self._train_tagger, config))
        model = self._stage("parser", core.parser, partial(self._train_parser, replace(model, config=config)))
        return self._stage("srl", core.srl, partial(self._train_labeler, replace(model, config=config)))

    def train_beam(self, model: Model) -> Model:
        settings = self.config.core.beam
        if settings.width == 1 or model.parser is None:
            return model
        return self._stage("beam", settings, partial(self._fit, model, [BeamTask(model.parser, settings)]))

    def _train_tagger(self, config: Config) -> Model:
        tagger = Tagger.for_corpus(self.corpus, config.core.tagger)
        if config.core.keep_tags:
            tagger.adopt(self.corpus, [sentence.supplied() for sentence in self.corpus.sentences])
        model = self._fit(Model(config, tagger), [tagger])
        if not config.core.keep_tags:
            self._jackknife(model, tagger, tagger.settings.folds, tagger.tag)
        return model

    def _train_parser(self, model: Model) -> Model:
        parser = Parser.for_treebank(self.corpus.sentences, self.config.core.parser)
        model = self._fit(replace(model, parser=parser), [parser])
        if any(sentence.frames for sentence in self.corpus.sentences):
            self._jackknife(model, parser, parser.settings.folds, parser.parse)
        return model

    def _train_labeler(self, model: Model) -> Model:
        labeler = Labeler.for_corpus(self.corpus, self.config.core.srl)
        if labeler is None:
            if not self.config.core.no_srl:
                self.run.log("the treebank has no predicates, so the model is a parser alone")
            return model
        model = replace(model, labeler=labeler)
        return self._fit(self._fit(model, labeler.tasks[1:]), [labeler.predicates])

    def _jackknife(
        self, model: Model, task: Task, folds: int, annotate: Callable[[Batch, Scorer], object]
    ) -> None:
        """Annotate each fold by a model of the others, so that later tasks learn from real mistakes."""
        fold_of = folds_of(len(self.corpus.sentences), folds)
        self.run.log(f"{task.name}: jackknifing the treebank in {folds} folds")
        for fold in np.unique(fold_of):
            held_out, others = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
            classifiers = model.classifiers
            if len(others):
                trainer = Trainer([task], self.corpus.select(others), RAW, self.run)
                classifiers = trainer.train(
                    f"fold {fold + 1}/{folds}", min(task.settings.epochs, _FOLD_EPOCHS)
                )
                del trainer
            part = self.corpus.select(held_out)
            annotate(part, classifiers[task.name].scorer(task.name, RAW, None))
            self.corpus.update(held_out, part)

    def adapt(self, raw: Model) -> Model:
        if self.config.core.adapter == "raw":
            return raw
        # Until a task is adapted, what the adapter is shown does not depend on its settings.
        shown = fingerprint(self.key, self.config.core.adapter, checksum(self.data.unlabeled), self.device)
        model = self._stage("pretraining", (shown, self.config.adapter), partial(self._pretrain, raw, shown))
        names = [task.name for task in model.tasks if model.adapter.adapts(task.name)]
        parameters = [parameter for name in names for parameter in model.adapter.parameters(name)]
        if len(set(parameters)) < len(parameters):
            groups = [names]
        else:
            # In the order of the paper: each adapted task reanalyses the text for the next.
            order = ("tagger",), ("parser",), ("predicates",), ("senses", "verb_roles", "other_roles")
            groups = [[name for name in group if name in names] for group in order]
        for group in filter(None, groups):
            model = self._stage(
                f"adapted-{group[-1]}", group, partial(self._adapt_tasks, model, group, shown)
            )
            shown = self.key
        for classifier in map(model.classifiers.__getitem__, names):
            classifier.scale *= self.config.adapter.sparse_weight if classifier.dense else 1
        return model

    def _seed_torch(self) -> None:
        import torch

        torch.manual_seed(self.run.seed)

    def _run(self, *shown: object) -> Run:
        return replace(self.run, checkpoints=self.stages.checkpoints(fingerprint(*shown)))

    def _pretrain(self, raw: Model, shown: str) -> Model:
        self._seed_torch()
        adapter = adapter_class(self.config.core.adapter)(self.config.adapter, self.device)
        adapter.pretrain(self.data.train, self.data.unlabeled, self._run(shown))
        return replace(raw, config=self.config, adapter=adapter)

    def _adapt_tasks(self, model: Model, names: list[str], shown: str) -> Model:
        tasks = [task for task in model.tasks if task.name in names]
        both = BothDomains(
            self.corpus.select(np.arange(len(self.data.train))), self.data.unlabeled, model, self.run
        )
        for task in tasks:
            self._seed_torch()
            model.adapter.fit(task.name, SampleStream(both, task, self.run.seed), self._run(shown, task.name))
        del both
        self._seed_torch()  # A fit that came from a checkpoint has drawn fewer numbers.
        return self._fit(replace(model, adapted=model.adapted | set(names)), tasks)

    def _fit(self, model: Model, tasks: Sequence[Task]) -> Model:
        names = [task.name for task in tasks]
        title = "all tasks" if len(names) > 3 else "roles" if "verb_roles" in names else names[0]
        adapter = model.adapter if model.adapted else RAW

        def with_(classifiers: Classifiers) -> Model:
            return replace(model, classifiers=model.classifiers | classifiers)

        semantic = model.labeler is not None and any(sentence.frames for sentence in self.data.dev)
        scorable = self.data.dev and (semantic or _SYNTAX & set(names))
        classifiers = Trainer(tasks, self.corpus, adapter, self.run).train(
            f"{model.config.core.adapter} {title}",
            adapter.settings.epochs or max(task.settings.epochs for task in tasks),
            (lambda classifiers: self._evaluate(with_(classifiers), names)) if scorable else None,
        )
        return with_(classifiers)

    def _evaluate(self, model: Model, names: list[str]) -> tuple[float, str]:
        """On dev, by the figure that the named tasks bear on."""
        dev = self.data.dev
        if names == ["tagger"]:
            scores = score(dev, replace(model, parser=None, labeler=None).pipe(dev))
            accuracy = scores.xpos_accuracy if "xpos" in model.tagger.columns else scores.upos_accuracy
            return accuracy, f"tag accuracy {accuracy:.2f}"
        if names == ["predicates"]:
            f1 = score(dev, model.pipe(dev, self.options._replace(predicates="predict"))).predicate.f1
            return f1, f"predicate F1 {f1:.2f}"
        srl = model.labeler is not None and not set(names) <= _SYNTAX
        beam = self.config.core.beam.width if names == ["beam"] else 1
        scores = score(dev, model.pipe(dev, self.options._replace(srl=srl, predicates="given", beam=beam)))
        if not (srl and scores.has_semantics):
            return scores.las, f"LAS {scores.las:.2f}"
        return scores.macro_f1, f"LAS {scores.las:.2f}, Sem F1 {scores.sem_f1:.2f}"
