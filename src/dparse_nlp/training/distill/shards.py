"""The teacher's states and labels of the text, which are worked out once and kept on disk."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dparse_nlp.adapters.encoder.weights import rounded_rows
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.adapters.state_cache import FrozenAdapter
from dparse_nlp.corpora.batching import cut
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.features.words import spans
from dparse_nlp.kernels.jit import Array
from dparse_nlp.maxent.classifier import Classifier
from dparse_nlp.pipeline.container import content_hash
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import pack
from dparse_nlp.training import pseudo_labels
from dparse_nlp.training.distill.targets import AffineMap, TargetSpace
from dparse_nlp.training.distill.text import ShuffledText
from dparse_nlp.training.stages import Clock, Stages, code_version, fingerprint

# The target space is fitted to so many words.
_SAMPLE_WORDS = 20_000


class Shard:
    """Some sentences, and their words' targets in int8."""

    def __init__(self, sentences: list[list[str]], levels: Array, scale: Array) -> None:
        self.sentences = sentences
        self.lengths = np.array([len(words) for words in sentences])
        self._starts = self.lengths.cumsum() - self.lengths
        self._levels = levels  # [words, components]
        self._scale = scale  # [components]

    def targets(self, chosen: Array) -> Array:
        """Returns the targets of the sentences with these numbers, [words, components]."""
        targets: Array = self._levels[spans(self._starts[chosen], self.lengths[chosen])] * self._scale
        return targets


class TeacherShards:
    """The teacher's analysis of a text. A shard's files are named by the teacher and the shard's words.

    Of a shard's labelled sentences, the most confident `share` is kept. `most_words` 0 takes all the text.
    """

    def __init__(
        self, teacher: Model, text: ShuffledText, share: float, stages: Stages, most_words: int = 0
    ) -> None:
        self.teacher = teacher
        self._text = text
        self._share = share
        self.layers = pseudo_labels.LayerSet.of_model(teacher)
        self.stages = stages
        self._numbers = text.shards(most_words)
        code = code_version(type(teacher.adapter), *map(type, teacher.components))
        teacher_key = fingerprint(content_hash(*pack(teacher)), code)
        self.space = self._target_space(teacher_key)
        space_key = content_hash({}, self.space.tensors())
        self._keys = [fingerprint(teacher_key, space_key, self.sentences(own)) for own in range(len(self))]
        # What this run wrote is read back, also where it may not reuse what others did.
        self._written = stages._replace(resume=True, clock=Clock())

    def __len__(self) -> int:
        return len(self._numbers)

    def key(self, chosen: Sequence[int]) -> str:
        """Returns a hash of all that went into these shards."""
        return fingerprint([self._keys[shard] for shard in chosen], self._share)

    def sentences(self, shard: int) -> list[list[str]]:
        return self._text.read(self._numbers[shard])

    def _target_space(self, teacher_key: str) -> TargetSpace:
        sample = _runs(self.sentences(0), _SAMPLE_WORDS)[0]

        def fit() -> TargetSpace:
            dense_parts = [own.dense for own in self.teacher.classifiers.values() if own.dense]
            return TargetSpace.of(_states(self.teacher, sample), dense_parts)

        return self.stages.run(
            "targets",
            fingerprint(teacher_key, code_version(TargetSpace), sample),
            fit,
            lambda space: ({}, space.tensors()),
            lambda _, tensors: TargetSpace.from_tensors(tensors),
            lambda _: None,
        )

    def classifiers_behind(self, readout: AffineMap) -> dict[str, Classifier]:
        """Returns the teacher's classifiers, for a student whose states `readout` maps to the targets."""
        to_teacher = readout.then(self.space.to_states)
        return {
            name: replace(own, dense=own.dense and to_teacher.folded_into(own.dense))
            for name, own in self.teacher.classifiers.items()
        }

    def _key_of_labels(self, shard: int) -> str:
        return fingerprint(self._keys[shard], self._share)

    def prepare(self, labelled: Collection[int], run: Run) -> None:
        """Has the teacher encode each shard that is not on disk yet, and label the `labelled` ones."""
        due = [
            shard
            for shard, key in enumerate(self._keys)
            if not self.stages.has("states", key)
            or (shard in labelled and not self.stages.has("labels", self._key_of_labels(shard)))
        ]
        if len(due) < len(self):
            run.log(f"the teacher's states: resumed with {len(self) - len(due):,} of {len(self):,} shards")
        for shard in run.track(due, "the teacher reads the text"):
            self._write(shard, is_labelled=shard in labelled)

    def _write(self, shard: int, is_labelled: bool) -> None:
        started = self.stages.clock.now()
        sentences = self.sentences(shard)
        # Labelling then finds the states in the cache.
        teacher = replace(self.teacher, adapter=FrozenAdapter(self.teacher.adapter))
        by_component = self.space.from_states(_states(teacher, sentences)).T
        levels, scale = rounded_rows(by_component, np.abs(by_component).max(1))
        self.stages.write("states", self._keys[shard], ({}, {"levels": levels.T, "scale": scale}), started)

        def label() -> list[Sentence]:
            text = list(map(Sentence.from_forms, sentences))
            return pseudo_labels.label(teacher, text, self.layers, Run(), share=self._share)

        if is_labelled:
            self.stages.sentences("labels", self._key_of_labels(shard), label)

    def states(self, shard: int) -> Shard:
        """Reads a shard's targets. It must have been prepared."""
        stored = self._written.read("states", self._keys[shard])
        if stored is None:
            raise self._lost()
        _, tensors = stored
        return Shard(self.sentences(shard), tensors["levels"], tensors["scale"])

    def labels(self, chosen: Iterable[int]) -> Iterator[Sentence]:
        """Yields these shards' model-labelled sentences. They must have been prepared with them."""

        def refuse() -> list[Sentence]:
            raise self._lost()

        for shard in chosen:
            yield from self._written.sentences("labels", self._key_of_labels(shard), refuse)

    def _lost(self) -> DparseError:
        return DparseError(f"{self.stages.folder}: a file in it was deleted during the run; add --resume")


def _runs(sentences: list[list[str]], words: int) -> list[list[list[str]]]:
    """Cuts the sentences into runs of about so many words."""
    lengths = np.array([len(forms) for forms in sentences])
    return [sentences[run[0] : run[-1] + 1] for run in cut(np.arange(len(lengths)), lengths, words)]


def _states(teacher: Model, sentences: list[list[str]]) -> Array:
    batches = _runs(sentences, teacher.adapter.parsing_batch_words)
    return np.concatenate([np.asarray(teacher.adapter.encode(batch)) for batch in batches])
