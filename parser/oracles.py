"""Which actions lead to the best tree that can still be had.

`gold` is a slab-shaped array: for each word its head (n + 1 for the root) and the action that
builds its arc. The gold tree is projective and has one root.
"""

from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.parser.moves import LEFT_ARC, MOVES, REDUCE, RIGHT_ARC, ROOT_ARC, SHIFT, legal_moves
from dparse_nlp.parser.state import ACTION, BELOW, FRONT, HEAD, LENGTH, NEXT, REPAIRING, TOP


@kernel
def move_cost(state: Array, slab: Array, gold: Array, move: int) -> int:
    """How many gold arcs a legal move puts out of reach (Goldberg and Nivre 2012, with the root last).

    Until the first unshift, the costs do not count on one: it repairs mistakes and is no plan.
    From then on a headless word on the stack may return to the buffer, and arcs that are each within
    reach can exclude one another. The cost is then an upper bound: a move that costs nothing is
    still a best one, but there may be no such move, and that decision teaches nothing.
    """
    s, b, repairing = state[TOP], state[FRONT], state[REPAIRING]
    if move == ROOT_ARC:
        return 0
    if move in (LEFT_ARC, REDUCE):
        # Popped, s can take no more dependents, nor any head but b.
        cost = int(gold[b, HEAD] == s)
        for word in range(state[NEXT], state[LENGTH] + 1):
            cost += gold[word, HEAD] == s
        if move == LEFT_ARC:
            cost += gold[s, HEAD] >= state[NEXT]
            word = slab[s, BELOW] if repairing else 0
            while word:
                cost += (gold[s, HEAD] == word) + (gold[word, HEAD] == s and slab[word, HEAD] == 0)
                word = slab[word, BELOW]
        return cost
    # Pushed, b can take no dependents from the stack, nor any head from it but s.
    cost = int(move == RIGHT_ARC and gold[b, HEAD] >= state[NEXT])
    word = s
    while word:
        cost += gold[word, HEAD] == b and slab[word, HEAD] == 0
        cost += gold[b, HEAD] == word and (move == SHIFT or word != s)
        word = slab[word, BELOW]
    return cost


@kernel
def dynamic_oracle(state: Array, slab: Array, gold: Array, actions: Array, correct: Array) -> None:
    """Mark every action that costs nothing. An arc that is lost anyway may have any label."""
    s, b, legal = state[TOP], state[FRONT], legal_moves(state, slab)
    free = 0
    for bit in range(5):
        if legal >> bit & 1 and move_cost(state, slab, gold, 1 << bit) == 0:
            free |= 1 << bit
    for action in range(len(correct)):
        moves = actions[action, MOVES] & free
        if moves == RIGHT_ARC and gold[b, HEAD] == s:
            correct[action] = action == gold[b, ACTION]
        elif moves & (LEFT_ARC | ROOT_ARC) and gold[s, HEAD] == b:
            correct[action] = action == gold[s, ACTION]
        else:
            correct[action] = moves != 0


@kernel
def static_oracle(state: Array, slab: Array, gold: Array) -> int:
    """The next action on the one gold path that reduces only when it must."""
    s, b = state[TOP], state[FRONT]
    if gold[s, HEAD] == b:
        return int(gold[s, ACTION])
    if gold[b, HEAD] == s:
        return int(gold[b, ACTION])
    shift, reduce = 0, 1
    return reduce if move_cost(state, slab, gold, SHIFT) else shift
