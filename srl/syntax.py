"""What semantic features read off a tree: each word's relatives, and hashes of the shapes around it."""

import numpy as np

from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.features.words import COLUMN, NO_WORD, ROOT, Batch, hash_text

# The columns of `links`: word numbers, but for DEPTH, which is 1 for a child of the root.
PARENT, FIRST_CHILD, LAST_CHILD, PREVIOUS_SIBLING, NEXT_SIBLING = range(5)
FIRST_DESCENDANT, LAST_DESCENDANT, MARKER, PARTICLE, DEPTH = range(5, 10)

FORM, LEMMA, TAG, UPOS, DEPREL = (COLUMN[name] for name in ("form", "lemma", "tag", "upos", "deprel"))
_CHILD_TAGS, _CHILD_RELS, CORE_RELS = COLUMN["childTags"], COLUMN["childRels"], COLUMN["coreRels"]
_CHILD_TAGS_ND, _CHILD_RELS_ND = COLUMN["childTagsND"], COLUMN["childRelsND"]
_SIB_TAGS, _SIB_RELS, _SIB_RELS_ND = COLUMN["sibTags"], COLUMN["sibRels"], COLUMN["sibRelsND"]
_VOICE, _PATTERN = COLUMN["voice"], COLUMN["pattern"]


def _hashes(names: str) -> tuple[int, ...]:
    return tuple(map(hash_text, names.split()))


# Names from Universal Dependencies 1 and 2 and from CoNLL-2009 English. Under other names these few
# features stay constant, and the rest work as before.
_MARKERS = _hashes("case mark")
_PARTICLES = _hashes("compound:prt PRT")
_CORE = _hashes("nsubj nsubj:pass nsubjpass csubj expl obj dobj iobj ccomp xcomp cop SBJ OBJ OPRD PRD LGS")
_PASSIVE_RELATIONS = _hashes("aux:pass nsubj:pass auxpass nsubjpass")
_PARTICIPLES, _PASSIVE_AUXILIARIES = _hashes("VBN VBD"), _hashes("be get")
_REDUCED_RELATIVES = _hashes("APPO acl")


@kernel
def extend(sequence: int, item: int) -> int:
    """The hash of a sequence with one more item."""
    mixed = ((np.int64(sequence) ^ item) & 0xFFFFFFFF) * 0x2545F491 + 1
    return (mixed ^ mixed >> 29) & 0xFFFFFFFF  # type: ignore[return-value]


@kernel
def _link(links: Array, order: Array) -> None:
    """Fill in the rest from PARENT. `order` ends up with each word after its parent."""
    done = listed = 0
    for word in range(len(order)):
        parent = links[word, PARENT]
        links[word, FIRST_DESCENDANT] = links[word, LAST_DESCENDANT] = word
        if parent == ROOT:
            order[listed], links[word, DEPTH] = word, 1
            listed += 1
        elif links[parent, FIRST_CHILD] == NO_WORD:
            links[parent, FIRST_CHILD] = links[parent, LAST_CHILD] = word
        else:
            previous = links[word, PREVIOUS_SIBLING] = links[parent, LAST_CHILD]
            links[previous, NEXT_SIBLING] = links[parent, LAST_CHILD] = word
    while done < listed:
        child = links[order[done], FIRST_CHILD]
        while child != NO_WORD:
            order[listed], links[child, DEPTH] = child, links[order[done], DEPTH] + 1
            listed += 1
            child = links[child, NEXT_SIBLING]
        done += 1
    for i in range(listed - 1, -1, -1):
        word, parent = order[i], links[order[i], PARENT]
        if parent != ROOT:
            links[parent, FIRST_DESCENDANT] = min(
                links[parent, FIRST_DESCENDANT], links[word, FIRST_DESCENDANT]
            )
            links[parent, LAST_DESCENDANT] = max(links[parent, LAST_DESCENDANT], links[word, LAST_DESCENDANT])


@kernel
def _describe(links: Array, table: Array) -> None:
    """The attributes of Che et al. (2008). ND collapses adjacent repeats."""
    for word in range(len(table) - 2):
        tags = rels = tags_nd = rels_nd = core = 0
        passive = table[word, TAG] in _PARTICIPLES and (
            table[links[word, PARENT], LEMMA] in _PASSIVE_AUXILIARIES
            or table[word, DEPREL] in _REDUCED_RELATIVES
        )
        child = links[word, FIRST_CHILD]
        while child != NO_WORD:
            tag, rel, previous = table[child, TAG], table[child, DEPREL], links[child, PREVIOUS_SIBLING]
            tags, rels = extend(tags, tag), extend(rels, rel)
            tags_nd = tags_nd if tag == table[previous, TAG] else extend(tags_nd, tag)
            rels_nd = rels_nd if rel == table[previous, DEPREL] else extend(rels_nd, rel)
            core = extend(core, rel) if rel in _CORE else core
            passive |= rel in _PASSIVE_RELATIONS
            if rel in _MARKERS and links[word, MARKER] == NO_WORD:
                links[word, MARKER] = child
            if rel in _PARTICLES:
                links[word, PARTICLE] = child
            child = links[child, NEXT_SIBLING]
        row = table[word]
        row[_CHILD_TAGS], row[_CHILD_RELS], row[CORE_RELS], row[_VOICE] = tags, rels, core, passive
        row[_CHILD_TAGS_ND], row[_CHILD_RELS_ND] = tags_nd, rels_nd
        first, last, between = links[word, FIRST_DESCENDANT], links[word, LAST_DESCENDANT], 0
        # Long subtrees all differ anyway, and reading them whole would take quadratic time.
        for inner in range(first + 1, min(last, first + 20)):
            between |= 1 << table[inner, TAG] % 61
        row[_PATTERN] = extend(
            extend(extend(table[first, TAG], between), between >> 32), table[last, TAG] >> 1
        )
    for word in range(len(table) - 2):
        parent = table[links[word, PARENT]]
        table[word, _SIB_TAGS], table[word, _SIB_RELS] = parent[_CHILD_TAGS], parent[_CHILD_RELS]
        table[word, _SIB_RELS_ND] = parent[_CHILD_RELS_ND]


def analyse(batch: Batch) -> Array:
    """Write the tree attributes into a batch whose heads form trees, and return its `links`."""
    links = np.full((batch.size + 2, DEPTH + 1), NO_WORD, np.int32)
    before = np.repeat(batch.starts[:-1], batch.lengths) - 1
    links[:ROOT, PARENT] = np.where(batch.heads > 0, before + batch.heads, ROOT)
    links[ROOT, DEPTH] = 0
    _link(links, np.empty(batch.size, np.int32))
    _describe(links, batch.table)
    return links
