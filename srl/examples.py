"""Annotated sentences as the semantic tasks learn from them."""

from typing import Literal, NamedTuple

import numpy as np

from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, Frame, Sentence
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.settings import Amount, Count, Dropout, Learning, Probability, Rate
from dparse_nlp.features.words import Batch, hash_texts
from dparse_nlp.srl.syntax import analyse

TemplateChoice = Literal["default", "che"] | list[str]


class SrlSettings(Learning, frozen=True):
    epochs: Count = 5
    learning_rate: Rate = 0.2
    feature_dropout: Dropout = 0.2
    margin: Amount = 2.0
    predicate_templates: TemplateChoice = "default"
    sense_templates: TemplateChoice = "default"
    role_templates: TemplateChoice = "default"
    pruning_order: Count = 2
    # How often a training sentence is shown with its gold tree rather than its jackknifed one.
    gold_trees: Probability = 0.2


def is_annotated(sentence: Sentence) -> bool:
    """False also where predicates are marked, and nothing more."""
    return sentence.frames is not None and all(f.sense != EMPTY or f.arguments for f in sentence.frames)


class Examples(NamedTuple):
    batch: Batch
    links: Array
    predicates: Array  # The word number of each frame.
    frames: list[Frame]


def examples(batch: Batch, gold_trees: float, rng: np.random.Generator) -> Examples:
    batch, predicates, frames = batch.copy(), [], []
    draws = rng.random(len(batch.sentences))
    for start, sentence, draw in zip(batch.starts.tolist(), batch.sentences, draws, strict=False):
        if draw < gold_trees and NO_HEAD not in sentence.heads:
            words = slice(start, start + len(sentence))
            batch.heads[words], batch["deprel"][words] = sentence.heads, hash_texts(sentence.deprels)
        if sentence.frames and is_annotated(sentence):
            frames += sentence.frames
            predicates += [start + frame.predicate - 1 for frame in sentence.frames]
    return Examples(batch, analyse(batch), np.array(predicates, np.int64), frames)
