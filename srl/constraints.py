"""No predicate takes the same core role twice."""

import math
import re
from collections.abc import Sequence

import numpy as np

from dparse_nlp.features.choice import NEGLIGIBLE
from dparse_nlp.features.kernels import Array, kernel

# A0, ARG0 and arg0-agt, but not R-A0 or C-ARG0.
_CORE_ROLE = re.compile(r"a(?:rg)?([0-9])(?:-.*)?", re.IGNORECASE)


def core_bits(cells: Sequence[Sequence[str]]) -> Array:
    """For each class, a bit for each numbered role in it."""
    matches = ({m[1] for role in cell if (m := _CORE_ROLE.fullmatch(role))} for cell in cells)
    return np.array([sum(1 << int(number) for number in numbers) for numbers in matches], np.int64)


@kernel
def _pick(scores: Array, core: Array, taken: int, row: int, chosen: Array, probability: Array) -> None:
    best, top = 0, scores[row, 0]
    for role in range(1, len(core)):
        top = max(top, scores[row, role])
        if scores[row, role] > scores[row, best] and not core[role] & taken:
            best = role
    chosen[row] = best
    if best:
        total = 0.0
        for role in range(len(core)):
            if scores[row, role] - top > NEGLIGIBLE:
                total += math.exp(scores[row, role] - top)
        probability[row] = math.exp(scores[row, best] - top) / total


@kernel
def _assign(
    scores: Array, predicates: Array, core: Array, chosen: Array, probability: Array, open_: Array
) -> None:
    start = 0
    while start < len(predicates):
        end, taken = start, 0
        while end < len(predicates) and predicates[end] == predicates[start]:
            _pick(scores, core, 0, end, chosen, probability)
            end += 1
        while True:
            winner = -1
            for row in range(start, end):
                if open_[row] and core[chosen[row]] & taken:
                    _pick(scores, core, taken, row, chosen, probability)
                if (
                    open_[row]
                    and core[chosen[row]]
                    and (winner < 0 or probability[row] > probability[winner])
                ):
                    winner = row
            if winner < 0:
                break
            taken, open_[winner] = taken | core[chosen[winner]], False
        start = end


def assign_roles(scores: Array, predicates: Array, core: Array) -> tuple[Array, Array]:
    """Each candidate's class (0 is no role) and, where it has a role, that role's probability.

    The most probable claim on a core role wins it. The losers take their next best class.
    """
    chosen, probability = np.zeros(len(scores), np.intp), np.zeros(len(scores), np.float32)
    _assign(scores, np.ascontiguousarray(predicates), core, chosen, probability, np.ones(len(scores), bool))
    return chosen, probability
