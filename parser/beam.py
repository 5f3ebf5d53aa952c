"""Beam search as a policy of the decoder, and the gradient that trains a model for it.

The loss is that of Andor et al. (2016): a softmax over the whole derivations in the beam, taken
at the end, or early where the gold one falls out. The search then goes on from the gold one.
"""

import math

import numpy as np

from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.parser.decoder import Choice, Step
from dparse_nlp.parser.state import LENGTH, SLAB, TOP

# A candidate for the next beam: a state, the action to take in it, and the edge that this makes.
# Edges number the (decision, action) pairs of a whole search.
STATE, ACTION, EDGE = range(3)
STAY = NO_EDGE = NO_GOLD = -1


@kernel
def _offer(best: Array, worth: Array, total: float, state: int, action: int, edge: int) -> None:
    """Insert a candidate that beats the worst, keeping them in order."""
    at = len(worth) - 2
    while at > 0 and worth[at - 1] < total:
        worth[at], best[at, STATE], best[at, ACTION] = (
            worth[at - 1],
            best[at - 1, STATE],
            best[at - 1, ACTION],
        )
        best[at, EDGE] = best[at - 1, EDGE]
        at -= 1
    worth[at], best[at, STATE], best[at, ACTION], best[at, EDGE] = total, state, action, edge


@kernel
def _rank(
    step: tuple[Array, Array, Array, Array],
    beam: tuple[Array, Array, Array],
    rows_before: int,
    best: Array,
    worth: Array,
) -> None:
    """Fill [sentences, width + 1] with each sentence's best candidates, and last of all its gold one."""
    scores, legal, live, gold_actions = step
    totals, edges, gold_states = beam
    width, classes, row = best.shape[1] - 1, legal.shape[1], 0
    for i in range(len(best)):
        sentence = live[row] // width
        for state in range(sentence * width, (sentence + 1) * width):
            due = row < len(live) and live[row] == state
            for action in range(0 if due else STAY, classes if due else 0):
                if due and not legal[row, action]:
                    continue
                total = totals[state] + (scores[row, action] if due else 0)
                edge = (rows_before + row) * classes + action if due else edges[state]
                if total > worth[i, width - 1]:
                    _offer(best[i], worth[i], total, state, action, edge)
                if state == gold_states[sentence] and (not due or action == gold_actions[row]):
                    worth[i, width] = total
                    best[i, width, STATE], best[i, width, ACTION], best[i, width, EDGE] = state, action, edge
            row += due


@kernel
def _settle(
    registers: Array, cells: Array, beam: tuple[Array, Array, Array], best: Array, worth: Array, taken: Array
) -> None:
    """Give each candidate a state of its own: its parent's if it is the first child, or else a copy."""
    totals, edges, gold_states = beam
    width = best.shape[1] - 1
    for i in range(len(best)):
        first, spare = best[i, 0, STATE] // width * width, 0
        for k in range(width):
            taken[k] = -1
        for k in range(width - 1, -1, -1):
            if worth[i, k] > -math.inf:
                taken[best[i, k, STATE] - first] = k
        for k in range(width):
            state = parent = best[i, k, STATE]
            if worth[i, k] == -math.inf:
                break
            if taken[parent - first] != k:
                while taken[spare] >= 0:
                    spare += 1
                state, taken[spare] = first + spare, k
                slab, parent_slab = registers[state, SLAB], registers[parent, SLAB]
                for register in range(registers.shape[1]):
                    registers[state, register] = registers[parent, register]
                registers[state, SLAB] = slab
                for word in range(registers[state, LENGTH] + 2):
                    for cell in range(cells.shape[1]):
                        cells[slab + word, cell] = cells[parent_slab + word, cell]
            if worth[i, width] > -math.inf and best[i, k, EDGE] == best[i, width, EDGE]:
                gold_states[first // width] = state
            totals[state], edges[state], best[i, k, STATE] = worth[i, k], best[i, k, EDGE], state
        for k in range(width):
            if taken[k] < 0:
                registers[first + k, TOP], totals[first + k] = 0, -math.inf


@kernel
def _backpropagate(gradient: Array, previous: Array) -> None:
    """A decision's edges pass their share on to the edge that led to it."""
    classes = gradient.shape[1]
    for row in range(len(gradient) - 1, -1, -1):
        if previous[row] != NO_EDGE:
            for action in range(classes):
                gradient[previous[row] // classes, previous[row] % classes] += gradient[row, action]


class Beam:
    def __init__(self, sentences: int, width: int, learning: bool = False) -> None:
        self.width, self._firsts = width, np.arange(sentences) * width
        self._totals = np.full(sentences * width, -np.inf)
        self._totals[self._firsts] = 0
        self._edges = np.full(sentences * width, NO_EDGE)
        self._gold_states = self._firsts.copy() if learning else np.full(sentences, NO_GOLD)
        self._learning, self._rows = learning, 0
        self._previous: list[Array] = []
        # The last edges of rival derivations with the gold one, and the loss's gradient by their totals.
        self._losses: list[tuple[Array, Array]] = []

    def gold_rows(self, step: Step) -> Array:
        return np.flatnonzero(step.live == self._gold_states[step.live // self.width])

    def advance(self, step: Step, scores: Array, gold_actions: Array | None = None) -> Choice:
        """`gold_actions` matters only in the `gold_rows`."""
        width, beam = self.width, (self._totals, self._edges, self._gold_states)
        sentences = 1 + np.count_nonzero(np.diff(step.live // width))
        best, worth = np.full((sentences, width + 1, 3), STAY), np.full((sentences, width + 1), -np.inf)
        gold_actions = step.live if gold_actions is None else gold_actions
        # Every total must be a number, for a beam may never run empty.
        _rank((np.nan_to_num(scores), step.legal, step.live, gold_actions), beam, self._rows, best, worth)
        self._rows += len(step.live)
        if self._learning:
            self._previous.append(self._edges[step.live])
            kept = (best[:, :width, EDGE] == best[:, width:, EDGE]).any(1)
            if len(lost := np.flatnonzero(~kept)):
                self._compare(best[lost, :, EDGE], worth[lost], np.full(len(lost), width))
                best[lost, 0], worth[lost, 0] = best[lost, width], worth[lost, width]
                worth[lost, 1:width] = -np.inf
        _settle(*step.states, beam, best, worth, np.empty(width, np.intp))
        moving = best[:, :width][(worth[:, :width] > -np.inf) & (best[:, :width, ACTION] != STAY)]
        return Choice(moving[:, STATE].copy(), moving[:, ACTION].copy(), np.ones(len(moving), np.float32))

    def winners(self) -> Array:
        winners: Array = self._firsts + self._totals.reshape(-1, self.width).argmax(1)
        return winners

    def _compare(self, edges: Array, totals: Array, gold: Array) -> None:
        shares = np.exp(totals - totals.max(1, keepdims=True))
        shares /= shares.sum(1, keepdims=True)
        shares[np.arange(len(gold)), gold] -= 1
        self._losses.append((edges[totals > -np.inf], shares[totals > -np.inf]))

    def gradient(self, classes: int) -> Array:
        """Once the search is over: the loss's gradient by every score that it was given, [rows, classes]."""
        shape = -1, self.width
        self._compare(
            self._edges.reshape(shape), self._totals.reshape(shape), self._gold_states - self._firsts
        )
        gradient = np.zeros((self._rows, classes), np.float32)
        for edges, shares in self._losses:
            np.add.at(gradient.reshape(-1), edges, shares)
        _backpropagate(gradient, np.concatenate(self._previous))
        return gradient
