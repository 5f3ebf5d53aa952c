"""A trained pipeline: tagger, parser and, if the treebank had roles, semantic labeler."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise, repeat
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from dparse_nlp.adapters.protocol import Adapter, AdapterSettings
from dparse_nlp.adapters.raw import RawAdapter
from dparse_nlp.corpora.sentence import NO_HEAD, Layer, Sentence
from dparse_nlp.corpora.validation import require_tree
from dparse_nlp.errors import DparseError
from dparse_nlp.features.samples import Scorer, Task
from dparse_nlp.features.words import Batch
from dparse_nlp.maxent.classifier import Classifier
from dparse_nlp.parser.parser import BeamTask, Parser
from dparse_nlp.pipeline.calibration import Calibration
from dparse_nlp.pipeline.config import Config
from dparse_nlp.srl.labeler import Labeler
from dparse_nlp.tagging.tagger import Tagger

RAW = RawAdapter(AdapterSettings())

# Enough sentences to spread each step's overhead thin. Dense states take more memory a word.
_RAW_BATCH_WORDS, _ADAPTED_BATCH_WORDS = 16384, 4096


class Options(NamedTuple):
    srl: bool = True
    # "auto" takes the predicates that a sentence marks, and finds them where it has no such layer.
    predicates: Literal["auto", "given", "predict"] = "auto"
    keep: frozenset[str] = frozenset()
    beam: int = 1

    @classmethod
    def as_trained(cls, config: Config) -> Options:
        """A model that learned from the supplied tags is scored with them."""
        return cls(keep=frozenset(["tags"] if config.core.keep_tags else []))


EVERYTHING = Options()


class Analysis(NamedTuple):
    sentences: list[Sentence]
    batch: Batch


@dataclass
class Model:
    config: Config
    tagger: Tagger
    parser: Parser | None = None  # None only part-way through training.
    labeler: Labeler | None = None
    classifiers: dict[str, Classifier] = field(default_factory=dict)
    adapter: Adapter = RAW
    # The tasks whose classifiers were trained behind the adapter.
    adapted: frozenset[str] = frozenset()
    calibration: Calibration = field(default_factory=Calibration)
    # Data checksums and dev scores.
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def tasks(self) -> list[Task]:
        """All but the beam's, which only some models have."""
        return [self.tagger, *filter(None, [self.parser]), *(self.labeler.tasks if self.labeler else [])]

    def batches(self, sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
        batch, words = [], 0
        for sentence in sentences:
            batch.append(sentence)
            words += len(sentence.forms)
            if words >= (_ADAPTED_BATCH_WORDS if self.adapted else _RAW_BATCH_WORDS):
                yield batch
                batch, words = [], 0
        if batch:
            yield batch

    def pipe(self, sentences: Iterable[Sentence], options: Options = EVERYTHING) -> Iterator[Sentence]:
        for batch in self.batches(sentences):
            yield from self.analyse(batch, options).sentences

    def analyse(self, sentences: Sequence[Sentence], options: Options) -> Analysis:
        """The models see the words, and of the rest only what `options` says to trust."""
        batch = Batch.of(sentences)
        encode = cache(lambda: self.adapter.encode(batch.forms))

        def scorer(task: str) -> Scorer:
            if task not in self.adapted:
                return self.classifiers[task].scorer(task, RAW, None)
            states: Any = encode()
            return self.classifiers[task].scorer(task, self.adapter, states)

        supplied = [sentence.supplied() for sentence in sentences] if options.keep else sentences
        columns: dict[str, list[Any]] = {}
        layers: set[Layer] = set()
        self.tagger.look_up(batch)
        if "tags" in options.keep:
            lemmas = self.tagger.adopt(batch, supplied)
        else:
            tags = self.tagger.tag(batch, scorer(self.tagger.name))
            lemmas, columns = tags.lemmas, {name: getattr(tags, name) for name in self.tagger.columns}
            layers.add("tags")

        if "trees" in options.keep:
            columns["heads"], columns["deprels"] = trees = _kept_trees(supplied)
            batch.set_trees(*trees)
            # In CoNLL-2009 the kept trees, from the P-columns, are the answer and so replace the gold ones.
            if any(kept is not sentence for kept, sentence in zip(supplied, sentences, strict=True)):
                layers.add("trees")
        elif self.parser:
            beam_scorer = (
                scorer(BeamTask.name) if options.beam > 1 and BeamTask.name in self.classifiers else None
            )
            parser = self.parser
            heads, deprels, probability = parser.parse(batch, scorer(parser.name), options.beam, beam_scorer)
            columns |= {"heads": heads, "deprels": deprels}
            if probability is not None:
                columns["confidence"] = self.calibration("arcs", probability)
            layers.add("trees")

        frames: Sequence[Any] = [sentence.frames for sentence in sentences]
        if options.srl and self.labeler:
            given = [_given_predicates(sentence, options.predicates) for sentence in sentences]
            frames = self.labeler.label(batch, lemmas, given, scorer, self.calibration)
            layers.add("frames")

        spans, predicted = [slice(*ends) for ends in pairwise(batch.starts.tolist())], frozenset(layers)

        def column(name: str) -> Iterable[Any]:
            if name in columns:
                return map(columns[name].__getitem__, spans)
            return repeat(None) if name == "confidence" else map(attrgetter(name), sentences)

        before = map(column, ("forms", "lemmas", "upos", "xpos", "heads", "deprels"))
        after = map(column, ("place", "source", "confidence"))
        return Analysis(list(map(Sentence, *before, frames, repeat(predicted), *after)), batch)


def _kept_trees(sentences: Sequence[Sentence]) -> tuple[list[int], list[str]]:
    for sentence in sentences:
        if NO_HEAD in sentence.heads:
            raise DparseError(
                f"{sentence.place}: there is no whole tree to keep (CoNLL-2009 has it in PHEAD); "
                "fill it in, or leave out --keep trees"
            )
        require_tree(sentence)
    return [h for s in sentences for h in s.heads], [d for s in sentences for d in s.deprels]


def _given_predicates(sentence: Sentence, mode: str) -> list[int] | None:
    if mode == "predict" or (mode == "auto" and sentence.frames is None):
        return None
    return [frame.predicate for frame in sentence.frames or ()]
