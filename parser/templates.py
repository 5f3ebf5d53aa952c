"""What the parser may look at, and the named sets of templates over it."""

from itertools import pairwise

from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.features.templates import Vocabulary
from dparse_nlp.features.words import COLUMN, NO_WORD, ROOT, hash_text
from dparse_nlp.parser.moves import LABEL_HASH
from dparse_nlp.parser.state import (
    ACTION,
    ANCESTOR,
    BELOW,
    FIRST_WORD,
    FRONT,
    HEAD,
    LEFT,
    LEFT2,
    LEFT_COUNT,
    LEFT_LABELS,
    LENGTH,
    MARKER,
    NEAREST_RIGHT,
    NEXT,
    REACH,
    REPAIRING,
    RIGHT,
    RIGHT2,
    RIGHT_COUNT,
    RIGHT_LABELS,
    TOP,
)

# s: stack, b: buffer, h: head, l and r: outermost children, rn: nearest right child, m: marker,
# e: leftmost descendant, root: the top of the partial tree.
_NODES = "s0 b0 s1 b1 s0l s0r b0l s2 b2 s0h s0h2 s0l2 s0r2 s0rn b0l2 s0m b0m s0e b0e s0root s1m"
_NODE_NAMES = tuple(_NODES.split())
_NODE_COUNT = len(_NODE_NAMES)
VOCABULARY = Vocabulary(
    nodes=_NODE_NAMES,
    anchors=7,
    facts=(
        *(f"{node}.deprel" for node in _NODE_NAMES),
        # v: number of children on a side, s: the set of their labels.
        *("s0.vl", "s0.vr", "b0.vl", "s0.sl", "s0.sr", "b0.sl", "s1.sl", "s0root.sl"),
        *("distance", "repairing", "verbsAhead", "nextContent"),
    ),
)
_UPOS, _TAG, _VERBAL = COLUMN["upos"], COLUMN["tag"], COLUMN["verbal"]
_CONTENT = tuple(map(hash_text, ("NOUN", "PROPN", "PRON", "VERB", "PUNCT", "NN", "PR", "VB")))
_HORIZON = 8


@kernel
def describe(state: Array, slab: Array, actions: Array, table: Array, nodes: Array, facts: Array) -> None:
    """Fill one row of nodes and facts, in the vocabulary's order."""
    s0, b0, b1, length = state[TOP], state[FRONT], state[NEXT], state[LENGTH]
    s1, s0h = slab[s0, BELOW], slab[s0, HEAD]
    s0root = slab[s0, ANCESTOR] if s0h else s0
    nodes[0], nodes[1], nodes[2], nodes[3] = s0, b0, s1, b1
    nodes[4], nodes[5], nodes[6] = slab[s0, LEFT], slab[s0, RIGHT], slab[b0, LEFT]
    nodes[7], nodes[8], nodes[9], nodes[10] = slab[s1, BELOW], b1 + 1, s0h, slab[s0h, HEAD]
    nodes[11], nodes[12] = slab[s0, LEFT2], slab[s0, RIGHT2]
    nodes[13], nodes[14] = slab[s0, NEAREST_RIGHT], slab[b0, LEFT2]
    nodes[15], nodes[16] = slab[s0, MARKER], slab[b0, MARKER]
    nodes[17], nodes[18] = s0 - slab[s0, REACH], b0 - slab[b0, REACH]
    nodes[19], nodes[20] = s0root, slab[s1, MARKER]
    before = state[FIRST_WORD] - 1
    for i in range(_NODE_COUNT):
        word = nodes[i] if nodes[i] <= length + 1 else 0
        facts[i] = actions[slab[word, ACTION] - 1, LABEL_HASH] if slab[word, ACTION] else 0
        nodes[i] = NO_WORD if word == 0 else ROOT if word > length else before + word
    at = _NODE_COUNT
    facts[at], facts[at + 1], facts[at + 2] = (
        slab[s0, LEFT_COUNT],
        slab[s0, RIGHT_COUNT],
        slab[b0, LEFT_COUNT],
    )
    facts[at + 3], facts[at + 4] = slab[s0, LEFT_LABELS], slab[s0, RIGHT_LABELS]
    facts[at + 5], facts[at + 6] = slab[b0, LEFT_LABELS], slab[s1, LEFT_LABELS]
    facts[at + 7] = slab[s0root, LEFT_LABELS]
    facts[at + 8] = min(b0 - s0, 5) + (b0 - s0 > 10)
    facts[at + 9] = state[REPAIRING]
    # A greedy parser must guess what b0 belongs to, so it is told a little of what comes.
    verb_at = content = 0
    for word in range(min(b1 + _HORIZON, length), b1 - 1, -1):
        if table[before + word, _VERBAL]:
            verb_at = min(word - b1, 4) + 1
        if table[before + word, _UPOS] in _CONTENT:
            content = table[before + word, _TAG]
    facts[at + 10], facts[at + 11] = verb_at, content


def _window(node: str, attribute: str) -> list[str]:
    atoms = [f"{node}[{offset}].{attribute}" for offset in range(-2, 3)]
    return atoms + [f"{left}+{right}" for left, right in pairwise(atoms)]


# Their two frequency scores are functions of s0.tag and b0.tag, whose indicators are here.
ZHAO_KIT = [
    *(t for node in ("s0", "b0") for attribute in ("form", "lemma", "tag") for t in _window(node, attribute)),
    *"""
    s0.tag+b0.tag s0.lemma+b0.lemma s1.tag+b0.tag s1.lemma+b0.lemma
    s0h.form s0.deprel s0l.deprel s0rn.deprel b0l.tag
    s0l.deprel+s0.deprel s0l.tag+s0.tag s0h.tag+s0.tag s0root.tag+b0.tag
    """.split(),
]

ZHANG_NIVRE = """
    s0.form s0.tag s0.form+s0.tag b0.form b0.tag b0.form+b0.tag
    b1.form b1.tag b1.form+b1.tag b2.form b2.tag b2.form+b2.tag
    s0.form+s0.tag+b0.form+b0.tag s0.form+s0.tag+b0.form s0.form+b0.form+b0.tag
    s0.form+s0.tag+b0.tag s0.tag+b0.form+b0.tag s0.form+b0.form s0.tag+b0.tag b0.tag+b1.tag
    b0.tag+b1.tag+b2.tag s0.tag+b0.tag+b1.tag s0h.tag+s0.tag+b0.tag
    s0.tag+s0l.tag+b0.tag s0.tag+s0r.tag+b0.tag s0.tag+b0.tag+b0l.tag
    distance+s0.form distance+s0.tag distance+b0.form distance+b0.tag
    distance+s0.form+b0.form distance+s0.tag+b0.tag
    s0.form+s0.vl s0.tag+s0.vl s0.form+s0.vr s0.tag+s0.vr b0.form+b0.vl b0.tag+b0.vl
    s0h.form s0h.tag s0.deprel s0l.form s0l.tag s0l.deprel s0r.form s0r.tag s0r.deprel
    b0l.form b0l.tag b0l.deprel s0h2.form s0h2.tag s0h.deprel
    s0l2.form s0l2.tag s0l2.deprel s0r2.form s0r2.tag s0r2.deprel b0l2.form b0l2.tag b0l2.deprel
    s0.tag+s0l.tag+s0l2.tag s0.tag+s0r.tag+s0r2.tag s0.tag+s0h.tag+s0h2.tag b0.tag+b0l.tag+b0l2.tag
    s0.form+s0.sl s0.tag+s0.sl s0.form+s0.sr s0.tag+s0.sr b0.form+b0.sl b0.tag+b0.sl
""".split()

DEFAULT = """
    s0.form s0.tag s0.form+s0.tag b0.form b0.tag b0.form+b0.tag b1.form b1.tag b2.form
    s0.lemma+s0.upos+b0.upos s0.upos+b0.lemma+b0.upos s0.lemma+b0.lemma s0.tag+b0.tag s0.upos+b0.upos
    s0.form+b0.tag s0.tag+b0.form b0.form+b1.tag b0.tag+b1.form b0.form+b1.form s0.upos+b0.upos+b1.form
    b0.tag+b1.tag b0.tag+b1.tag+b2.tag s0.tag+b0.tag+b1.tag s0.upos+b0.upos+b1.upos+b2.upos
    b0.upos+b1.upos+b2.upos+b2[1].upos
    s1.tag+s0.tag+b0.tag s1.upos+s0.deprel+s0.upos+b0.upos s2.upos+s1.upos+s0.upos+b0.upos
    s1.form s1.lemma+b0.upos s1.tag+s1.deprel+b0.tag s1.lemma+b0.lemma s1.upos+s1.sl+b0.upos+b0.sl
    s0.tag+s0l.tag+b0.tag s0.tag+s0r.tag+b0.tag s0.tag+b0.tag+b0l.tag
    distance+s0.form distance+b0.form distance+s0.tag+b0.tag distance+s0.upos+b0.upos+b0.sl
    s0.tag+s0.vl s0.tag+s0.vr b0.tag+b0.vl
    s0.deprel s0.deprel+s0h.deprel+b0.upos s0l.form s0r.form s0r.deprel+s0r2.deprel+s0.upos
    b0l.form b0l.form+s0.upos+b0.upos b0l2.form b0l.deprel+b0l2.deprel+b0.upos s0.tag+s0h.tag+s0h2.tag
    s0.lemma+s0.sl s0.tag+s0.sl s0.lemma+s0.sr s0.tag+s0.sr b0.lemma+b0.sl b0.tag+b0.sl
    s0.upos+s0.sl+b0.upos+b0.sl s0.upos+s0.sr+b0.upos+b0.sl s0.deprel+s0.upos+b0.tag+b0.sl
    s0.lemma+b0.upos+b0.sl s0root.upos+s0root.sl+b0.upos+b0.sl s0root.tag+s0.deprel+b0.tag
    b0m.form+s0.lemma b0m.form+s0.tag+b0.tag b0m.form+b0.lemma+s0.upos b0m.form+s1.lemma
    b0m.form+s0m.form+s0.upos+b0.upos b0m.form+s1.upos+s0.deprel s0m.form+s0.upos+b0.tag
    s0m.form+s0.lemma
    s0[-1].tag+s0.tag+b0.tag s0.tag+s0[1].tag+b0.tag s0.tag+b0[-1].tag+b0.tag s0[-1].form+s0.form
    b0[-1].form+b0.form s0e[-1].form+s0.upos+b0.upos b0e[-1].tag+b0e.tag+b0.upos+s0.upos
    s0.suffix3+b0.upos s0.upos+b0.suffix3 s0.shape+b0.shape+distance
    s0.rival+s0.tag+b0.upos s0.upos+b0.tag+b0.rival b0.upos+b1.tag+b1.rival
    s0.known+b0.upos s0.upos+b0.known
    verbsAhead+s0.upos+b0.tag verbsAhead+s0.deprel+b0.form nextContent+s0.upos+b0.tag
    nextContent+b0.form+verbsAhead repairing+s0.upos+b0.upos
""".split()

TEMPLATE_SETS = {"default": DEFAULT, "zhao-kit": ZHAO_KIT, "zhang-nivre": ZHANG_NIVRE}
