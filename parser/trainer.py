"""Turns gold trees into the decisions that the classifier learns from."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.features.choice import SMALLEST_GRADIENT, choose
from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.features.samples import Decisions, Samples, Scorer
from dparse_nlp.features.templates import Templates
from dparse_nlp.features.words import Batch
from dparse_nlp.parser.beam import Beam
from dparse_nlp.parser.decoder import Choice, Step, decode
from dparse_nlp.parser.moves import UNSPECIFIED_RELATION, Actions, arc_move
from dparse_nlp.parser.oracles import dynamic_oracle, static_oracle
from dparse_nlp.parser.projectivity import Scheme, plain, projectivize
from dparse_nlp.parser.settings import BeamSettings
from dparse_nlp.parser.state import SLAB


def derivable_tree(sentence: Sentence, scheme: Scheme) -> list[tuple[int, int, str]]:
    """(head, move, label) for each word, once the tree is projective and has one root."""
    heads, labels = list(sentence.heads), list(sentence.deprels)
    root = heads.index(0)
    while 0 in heads[root + 1 :]:
        other = heads.index(0, root + 1)
        heads[other], labels[other] = root + 1, UNSPECIFIED_RELATION
    arcs = zip(*projectivize(heads, labels, scheme), strict=True)
    return [(head, arc_move(word, head), label) for word, (head, label) in enumerate(arcs, 1)]


def collect_actions(sentences: Sequence[Sentence], scheme: Scheme, min_lifts: int) -> Actions:
    """A marked label that is seen fewer than `min_lifts` times is learned without its mark."""
    arcs = [arc[1:] for s in sentences if NO_HEAD not in s.heads for arc in derivable_tree(s, scheme)]
    counts = Counter(arcs)
    return Actions.seen_in(arc if counts[arc] >= min_lifts else (arc[0], plain(arc[1])) for arc in arcs)


def gold_slab(sentence: Sentence, actions: Actions, scheme: Scheme) -> Array:
    """The oracles' `gold`. Its action is -1 for an arc that the parser cannot build."""
    number = actions.number
    rows = [
        (head or len(sentence) + 1, number.get((move, label)) or number.get((move, plain(label)), -1))
        for head, move, label in derivable_tree(sentence, scheme)
    ]
    return np.array([(0, 0), *rows, (0, 0)], np.int32)


@kernel
def _ask_oracle(
    registers: Array, cells: Array, live: Array, gold: Array, actions: Array, dynamic: bool, correct: Array
) -> None:
    for row in range(len(live)):
        state = registers[live[row]]
        slab, answers = cells[state[SLAB] :], gold[state[SLAB] :]
        if dynamic:
            dynamic_oracle(state, slab, answers, actions, correct[row])
        else:
            correct[row, static_oracle(state, slab, answers)] = True


class GoldTrees(NamedTuple):
    """The sentences of a batch that the parser can learn from."""

    batch: Batch
    chosen: Array
    slabs: list[Array]


def oracle_decisions(
    trees: GoldTrees,
    actions: Actions,
    templates: Templates,
    scorer: Scorer | None,
    exploration: float,
    rng: np.random.Generator,
) -> Decisions:
    """Follow the static oracle or, given a scorer, follow the model and ask the dynamic oracle."""
    gold, steps = np.concatenate(trees.slabs), []

    def policy(step: Step) -> Choice:
        correct = np.zeros_like(step.legal)
        _ask_oracle(*step.states, step.live, gold, actions.table, scorer is not None, correct)
        steps.append(Decisions(step.samples, step.legal, correct))
        if scorer is None:
            return Choice(step.live, correct.argmax(1), np.ones(len(correct), np.float32))
        exploring = (rng.random((len(correct), 1)) < exploration) | ~correct.any(1, keepdims=True)
        return Choice(step.live, *choose(scorer(step.samples), np.where(exploring, step.legal, correct)))

    decode(trees.batch, trees.chosen, actions, templates, policy)
    return Decisions.join(steps)


def beam_decisions(
    trees: GoldTrees,
    actions: Actions,
    templates: Templates,
    scorer: Scorer,
    settings: BeamSettings,
    rng: np.random.Generator,
) -> Decisions:
    """The decisions of a beam search, with the gradient of its global loss."""
    width, steps = settings.width, []
    beam = Beam(len(trees.chosen), width, learning=True)
    gold = np.concatenate([slab for slab in trees.slabs for _ in range(width)])
    # Rival derivations must see the same features, so whole templates drop out of a sentence.
    dropped = -(rng.random((len(trees.chosen), len(templates))) < settings.feature_dropout).astype(np.int64)

    def policy(step: Step) -> Choice:
        rows = beam.gold_rows(step)
        correct, on_path = np.zeros_like(step.legal), np.zeros((len(rows), len(actions)), bool)
        _ask_oracle(*step.states, step.live[rows], gold, actions.table, False, on_path)
        correct[rows] = on_path
        step.samples.features[:] |= dropped[step.live // width]
        steps.append(step)
        scores = scorer(step.samples)[:, : len(actions)] / np.float32(1 - settings.feature_dropout)
        scores[rows] += np.float32(settings.margin) * ~on_path
        return beam.advance(step, scores, correct.argmax(1))

    decode(trees.batch, trees.chosen, actions, templates, policy, width)
    gradient = beam.gradient(len(actions))
    useful = np.abs(gradient).max(1) > SMALLEST_GRADIENT
    columns = zip(*((step.samples.features, step.samples.anchors, step.legal) for step in steps), strict=True)
    features, anchors, legal = (np.concatenate(column)[useful] for column in columns)
    return Decisions(Samples(features, anchors, trees.batch), legal, gradient[useful] < 0, gradient[useful])
