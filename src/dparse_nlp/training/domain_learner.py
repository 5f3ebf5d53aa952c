"""Teaches a model a domain: from corrections, and from text that a teacher labels once it knows those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import NamedTuple

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.adapters.state_cache import FrozenAdapter, unfrozen
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.features.words import Batch
from dparse_nlp.pipeline.model import Model
from dparse_nlp.training import pseudo_labels
from dparse_nlp.training.completing import completed, made_up_rolesets, without_rolesets
from dparse_nlp.training.conventions import reconciled
from dparse_nlp.training.earlier_corrections import checksum
from dparse_nlp.training.fine_tuning import (
    FineTuneConfig,
    extended,
    fine_tune,
    fit_sparse,
    seen_by,
)
from dparse_nlp.training.pseudo_labels import LayerSet
from dparse_nlp.training.rehearsal import first_words
from dparse_nlp.training.trainer import WarmStart

FROM_TEXT = FineTuneConfig(
    "text",
    epochs=2,
    batch_words=1000,
    start=WarmStart(
        overrides={"min_count": 3, "feature_dropout": 0.15, "margin": 2},
        inertia=2.0,
        tunes_dense=False,
    ),
    is_gold=False,
)
FROM_CORRECTIONS = FineTuneConfig(
    "corrections",
    epochs=12,
    batch_words=200,
    start=WarmStart(
        overrides={"min_count": 1, "feature_dropout": 0.1, "prune": 0, "learning_rate": 0.1, "margin": 2},
        inertia=0.5,
        tunes_dense=False,
    ),
    is_gold=True,
    # Tags carry over to other sentences better with larger steps. Trees do not.
    component_overrides={"tagger": {"learning_rate": 0.2, "margin": 4}},
)
# Each epoch of the sparse weights rehearses as many words as the corrections have, within these bounds.
_FEWEST_REHEARSED_WORDS = 500
_MOST_REHEARSED_WORDS = 5000
# Enough sentences to show which labels a teacher gives.
_SAMPLE_SENTENCES = 50


class Learned(NamedTuple):
    """A model that has learned a domain, and its teacher with the corrections learned."""

    model: Model
    teacher: Model | None


class DomainLearner:
    """A model, perhaps with a teacher, and the corrections and general text that both learn from."""

    def __init__(
        self,
        model: Model,
        teacher: Model | None,
        gold: Sequence[Sentence],
        general: Sequence[Sentence],
        run: Run,
    ) -> None:
        corrections = reconciled(model, gold, run.log) if gold else []
        self._corrected = set(map(checksum, gold))
        self._student = _Learner(model, corrections, general)
        frozen_teacher = teacher and replace(teacher, adapter=FrozenAdapter(teacher.adapter))
        self._teacher = frozen_teacher and _Learner(frozen_teacher, corrections, general)

    def learn(self, text: Sequence[Sentence], run: Run, left_out: Sequence[Sentence] = ()) -> Learned:
        """Teaches the teacher, and then the model. Neither learns the corrections that are `left_out`."""
        skipped = set(map(checksum, left_out))
        if not self._teacher:
            return Learned(self._student.learn(skipped, [], run), None)
        student = self._student.model
        sample = list(self._teacher.model.pipe(text[:_SAMPLE_SENTENCES]))
        pseudo_labels.require_known_labels(student, sample, "the model", "the teacher's")
        teachers_run = replace(run, log=lambda line: run.log(f"the teacher is {line}"))
        teacher = self._teacher.learn(skipped, [], teachers_run)
        # It reads each sentence once, so a cache would only take memory.
        teacher = replace(teacher, adapter=unfrozen(teacher.adapter))
        uncorrected = [sentence for sentence in text if checksum(sentence) not in self._corrected]
        labelled = labelled_for(student, teacher, uncorrected, run)
        return Learned(self._student.learn(skipped, labelled, run), teacher)


def labelled_for(student: Model, teacher: Model, text: Sequence[Sentence], run: Run) -> list[Sentence]:
    """Labels the text in the student's layers."""
    labelled = pseudo_labels.label(teacher, text, LayerSet.of_model(student), run)
    return without_rolesets(labelled, made_up_rolesets([teacher, student], labelled))


class _Learner:
    """One model, with the corrections and the general text in the form in which it learns them."""

    def __init__(self, model: Model, corrections: Sequence[Sentence], general: Sequence[Sentence]) -> None:
        self.model = model
        self._corrections = completed(model, list(map(LayerSet.of_model(model).restrict, corrections)))
        self._general = general
        self._parsed: list[Sentence] = []
        # With nothing to rehearse, a tuned encoder would spoil the layers that the corrections lack.
        # PyTorch has no build for some platforms.
        self._is_tunable = bool(
            unfrozen(model.adapter).has_tunable_encoder and general and find_spec("torch")
        )

    def _rehearsal(self, general: Sequence[Sentence]) -> list[Sentence]:
        """Returns the model's own parses of these first sentences of the general text."""
        self._parsed += pseudo_labels.parse_as_labels(self.model, general[len(self._parsed) :])
        return self._parsed[: len(general)]

    def learn(self, skipped: set[str], labelled: Sequence[Sentence], run: Run) -> Model:
        """Returns a model that has learned the text, and the corrections that are not `skipped`."""
        corrections = [own for own in self._corrections if checksum(own) not in skipped]
        for sentences, kind in ((labelled, "model-labelled"), (corrections, "corrected")):
            if sentences:
                noun = "sentences" if len(sentences) > 1 else "sentence"
                run.log(f"learning from {len(sentences):,} {kind} {noun}")
        if not (corrections or labelled):
            return self.model
        if self._is_tunable:
            return self._with_tuned_encoder(corrections, labelled, run)
        model = fine_tune(self.model, labelled, FROM_TEXT, run) if labelled else self.model
        if not corrections:
            return model
        rehearsal = self._rehearsal(_for_sparse_weights(self._general, corrections))
        return fine_tune(model, corrections, FROM_CORRECTIONS, run, rehearsal)

    def _with_tuned_encoder(
        self, corrections: list[Sentence], labelled: Sequence[Sentence], run: Run
    ) -> Model:
        """Tunes the encoder and the dense weights on all, and then the sparse weights on the corrections."""
        from dparse_nlp.training.encoder_tuning import tune_encoder, words_to_rehearse

        own = seen_by(self.model, corrections, run)
        text = seen_by(self.model, labelled, run)
        text.domains[:] = 1
        model = extended(self.model, Batch.join([own, text]))
        share = len(corrections) / len(self._corrections) if corrections else 1
        words = words_to_rehearse(unfrozen(model.adapter), own, text, share)
        general = first_words(self._general, words) or self._general[:1]
        rehearsed = seen_by(self.model, self._rehearsal(general), Run())
        model = tune_encoder(self.model, model, own, text, rehearsed, run, share)
        if not corrections:
            return model
        rehearsed = seen_by(model, self._rehearsal(_for_sparse_weights(self._general, corrections)), run)
        return fit_sparse(model, seen_by(model, corrections, run), rehearsed, FROM_CORRECTIONS, run)


def _for_sparse_weights(general: Sequence[Sentence], corrections: Sequence[Sentence]) -> list[Sentence]:
    """The part of the general text that the sparse weights rehearse beside these corrections."""
    words = min(max(sum(map(len, corrections)), _FEWEST_REHEARSED_WORDS), _MOST_REHEARSED_WORDS)
    return first_words(general, words * FROM_CORRECTIONS.epochs)
