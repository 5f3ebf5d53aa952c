"""The one decoder: many sentences advance in lockstep, one scored batch of states at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.features.samples import Samples
from dparse_nlp.features.templates import Templates
from dparse_nlp.features.words import Batch, spans
from dparse_nlp.parser.moves import Actions, apply_action, legal_moves
from dparse_nlp.parser.state import ACTION, FIRST_WORD, HEAD, SLAB, TOP, States
from dparse_nlp.parser.templates import VOCABULARY, describe


class Step(NamedTuple):
    """The decisions that are due, one for each unfinished state."""

    samples: Samples
    legal: Array  # bool [rows, actions]
    states: States
    live: Array  # Each row's state.


# Picks a legal action for each row, and gives its probability.
Policy = Callable[[Step], tuple[Array, Array]]


class Derivation(NamedTuple):
    """For each word of the batch."""

    heads: Array
    actions: Array
    confidence: Array


@kernel
def _describe_all(
    registers: Array, cells: Array, live: Array, actions: Array, table: Array, out: tuple[Array, Array, Array]
) -> None:
    nodes, facts, moves = out
    for row in range(len(live)):
        state = registers[live[row]]
        moves[row] = legal_moves(state, cells[state[SLAB] :])
        describe(state, cells[state[SLAB] :], actions, table, nodes[row], facts[row])


@kernel
def _advance(
    registers: Array,
    cells: Array,
    live: Array,
    actions: Array,
    choice: tuple[Array, Array],
    confidence: Array,
) -> int:
    """Apply the chosen actions, and move the states that go on to the front of `live`."""
    chosen, probability = choice
    remaining = 0
    for row in range(len(live)):
        state = registers[live[row]]
        dependent = apply_action(state, cells[state[SLAB] :], chosen[row], actions)
        if dependent:
            confidence[state[FIRST_WORD] + dependent - 1] = probability[row]
        if state[TOP]:
            live[remaining] = live[row]
            remaining += 1
    return remaining


def decode(batch: Batch, chosen: Array, actions: Actions, templates: Templates, policy: Policy) -> Derivation:
    """Derive a tree for each of the sentences numbered in `chosen`."""
    lengths = batch.lengths[chosen]
    states, live = States.initial(batch.starts[chosen], lengths), np.flatnonzero(lengths)
    confidence = np.zeros(batch.size, np.float32)
    while len(live):
        nodes = np.empty((len(live), len(VOCABULARY.nodes)), np.int32)
        facts = np.empty((len(live), len(VOCABULARY.facts)), np.int32)
        moves = np.empty(len(live), np.intp)
        _describe_all(*states, live, actions.table, batch.table, (nodes, facts, moves))
        choice = policy(Step(templates.extract(batch, nodes, facts), actions.allowed_by[moves], states, live))
        live = live[: _advance(*states, live, actions.table, choice, confidence)]
    words = states.cells[spans(states.registers[:, SLAB] + 1, lengths)]
    return Derivation(words[:, HEAD] % (np.repeat(lengths, lengths) + 1), words[:, ACTION] - 1, confidence)
