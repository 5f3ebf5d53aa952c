"""What the semantic classifiers may look at, and their templates."""

import numpy as np

from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.features.samples import Samples
from dparse_nlp.features.templates import Templates, Vocabulary
from dparse_nlp.features.words import NO_WORD, Batch
from dparse_nlp.srl.syntax import (
    CORE_RELS,
    DEPREL,
    DEPTH,
    FIRST_CHILD,
    FIRST_DESCENDANT,
    LAST_CHILD,
    LAST_DESCENDANT,
    MARKER,
    NEXT_SIBLING,
    PARENT,
    PARTICLE,
    PREVIOUS_SIBLING,
    TAG,
    UPOS,
    extend,
)

# p is the predicate and a the candidate. A suffix names one of their relatives.
_RELATIVES = {
    "h": PARENT,
    "first": FIRST_DESCENDANT,
    "last": LAST_DESCENDANT,
    "l": FIRST_CHILD,
    "r": LAST_CHILD,
    "ls": PREVIOUS_SIBLING,
    "rs": NEXT_SIBLING,
    "m": MARKER,
    "prt": PARTICLE,
}
_RELATIVE_COLUMNS = list(_RELATIVES.values())
_KIDS = 6
WORD_VOCABULARY = Vocabulary(("p", *(f"p{name}" for name in _RELATIVES), *["kid"] * _KIDS), anchors=1)
PAIR_VOCABULARY = Vocabulary(
    ("p", "a", *(word + name for word in "pa" for name in _RELATIVES)),
    anchors=2,
    facts=(
        *("relPath", "tagPath", "uposPath", "upRelPath", "upTagPath", "pathLen"),
        *("position", "family", "distance", "blocked", "twin"),
    ),
)


def word_samples(templates: Templates, batch: Batch, links: Array, words: Array) -> Samples:
    kids = [links[words, FIRST_CHILD]]
    while len(kids) < _KIDS:
        kids.append(links[kids[-1], NEXT_SIBLING])
    return templates.extract(batch, np.column_stack([words, links[words][:, _RELATIVE_COLUMNS], *kids]))


@kernel
def _relate(links: Array, table: Array, pairs: Array, facts: Array) -> None:
    """Paths run from both words up to their lowest common ancestor."""
    for row in range(len(pairs)):
        predicate, candidate = pairs[row, 0], pairs[row, 1]
        p, a = predicate, candidate
        up_rels = up_tags = up_upos = down_rels = down_tags = down_upos = ups = downs = blocked = 0
        while a != p:
            if links[a, DEPTH] >= links[p, DEPTH]:
                up_rels = extend(up_rels, table[a, DEPREL])
                up_tags, up_upos = extend(up_tags, table[a, TAG]), extend(up_upos, table[a, UPOS])
                a, ups = links[a, PARENT], ups + 1
            else:
                down_rels = extend(down_rels, table[p, DEPREL])
                down_tags, down_upos = extend(down_tags, table[p, TAG]), extend(down_upos, table[p, UPOS])
                blocked = extend(blocked, table[p, CORE_RELS])
                p, downs = links[p, PARENT], downs + 1
        side = np.sign(candidate - predicate)
        facts[row, 0] = extend(up_rels, down_rels >> 1)
        facts[row, 1] = extend(extend(up_tags, table[a, TAG]), down_tags >> 1)
        facts[row, 2] = extend(extend(up_upos, table[a, UPOS]), down_upos >> 1)
        facts[row, 3], facts[row, 4], facts[row, 5] = up_rels, extend(up_tags, table[a, TAG]), ups + downs
        facts[row, 6], facts[row, 7] = side, 3 * min(ups, 2) + min(downs, 2)
        apart = abs(candidate - predicate)
        facts[row, 8] = side * (min(apart, 4) + (apart > 6) + (apart > 12))
        # The core dependents on the predicate's side of the path: a nearer subject blocks a farther one.
        facts[row, 9] = blocked
        # Whether a sibling with the same relation follows it, looking towards the predicate.
        towards, twin = NEXT_SIBLING if side < 0 else PREVIOUS_SIBLING, False
        sibling = links[candidate, towards]
        for _ in range(_KIDS):
            twin |= sibling != NO_WORD and table[sibling, DEPREL] == table[candidate, DEPREL]
            sibling = links[sibling, towards]
        facts[row, 10] = twin


def pair_samples(templates: Templates, batch: Batch, links: Array, pairs: Array) -> Samples:
    facts = np.empty((len(pairs), len(PAIR_VOCABULARY.facts)), np.int32)
    _relate(links, batch.table, pairs, facts)
    relatives = links[pairs][:, :, _RELATIVE_COLUMNS].reshape(len(pairs), 2 * len(_RELATIVES))
    return templates.extract(batch, np.hstack([pairs, relatives]), facts)


# Che et al. (2008, 2009). Their bag of all words is narrowed to the predicate's children.
CHE = {
    "predicates": """
        p.deprel p.form p.tag ph.form ph.tag pfirst.form pfirst.tag plast.form plast.tag p.pattern
        p.childTagsND p.childRels p.childRelsND p.sibRels p.sibRelsND p.sibTags p.deprel+p.form
        p.form+ph.form p.form+p.pattern p.form+p.childRelsND p.childRels+p.sibRels p.sibRels+p.sibTags
    """.split(),
    "senses": [
        "p.lemma",
        *(
            f"p.lemma+{template}"
            for template in """
                p.form p.tag p.deprel ph.form ph.lemma ph.tag p.deprel+ph.form p.deprel+ph.tag p.voice
                p.childTags p.childRels p.childTagsND p.childRelsND p.sibTags p.sibRels p.sibRelsND
                p[-2].tag p[-1].tag p[1].tag p[2].tag p[-2].tag+p[-1].tag p[1].tag+p[2].tag kid.form
            """.split()
        ),
    ],
    "roles": """
        a.deprel a.lemma ah.lemma ah.tag afirst.lemma alast.lemma a.pattern tagPath relPath upTagPath
        pathLen position p.sense p.lemma p.childTags p.childRels p.sibTags a.deprel+a.lemma+ah.lemma
        a.form+family a.lemma+relPath ah.lemma+relPath ah.lemma+upRelPath a.pattern+ah.lemma
        a.childRels+family tagPath+relPath p.childTags+p.childRels
    """.split(),
}

DEFAULT = {
    "predicates": """
        p.deprel p.form p.lemma p.tag p.lemma+p.upos p.tag+p.rival p.known p.suffix2+p.upos p.suffix3+p.upos
        p.suffix4 p.suffix5 p.prefix3+p.upos p.shape+p.tag ph.lemma+p.deprel p.tag+p.deprel
        p.upos+p.childRelsND
        p.upos+p.coreRels p.lemma+p.deprel p.lemma+p.childRelsND p.lemma+ph.lemma p.lemma+p[1].form
        p.lemma+p[-1].form p.lemma+p[1].tag p.upos+p[1].form p.upos+p[-1].form p.lemma+kid.deprel
    """.split(),
    "senses": [
        *CHE["senses"],
        *("p.deprel", "p.tag", "pprt.form", "p.coreRels"),
        *(
            f"p.lemma+{template}"
            for template in """
                pprt.form p.coreRels p[-1].form p[1].form p[2].form p[1].form+p[2].form p.upos
                kid.deprel kid.deprel+kid.lemma kid.deprel+kid.suffix3 kid.deprel+kid.tag pr.form+pr.deprel
            """.split()
        ),
    ],
    "roles": """
        relPath relPath+position+p.voice relPath+a.tag+p.tag relPath+uposPath tagPath uposPath+position
        relPath+p.coreRels relPath+blocked relPath+ah.coreRels+p.tag relPath+twin+position relPath+distance
        relPath+p.childRelsND relPath+p.deprel+pm.form relPath+ah.lemma relPath+a.childRelsND
        relPath+p.sense relPath+p.lemma relPath+p.sense+p.voice+p.coreRels relPath+a.lemma
        relPath+am.form relPath+am.form+p.sense family+am.form+a.lemma family+am.form+a.tag+p.upos
        family+am.form+p.lemma family+a.form+position family+a.lemma+p.lemma family+a.suffix3+a.upos
        family+a.deprel+a.shape family+afirst.form+a.upos family+alast.lemma family+al.lemma+a.lemma
        family+ar.lemma family+a.pattern family+p.sense family+p.sense+position+a.upos
        family+a.deprel+p.voice+position pathLen+a.deprel+a.upos+position upRelPath+p.deprel+p.coreRels
        distance+a.tag+p.tag distance+a.lemma family+a[-1].form+a.upos family+a[1].form+a.upos
        family+a.deprel+ars.deprel+als.deprel relPath+p.suffix3+p.upos relPath+a.coreRels+a.voice
        a.deprel+ph.lemma+family+p.deprel a.lemma a.tag+a.rival+family
        relPath+p.upos+a.upos+position relPath+am.form+p.lemma+position relPath+pprt.form+p.lemma
        relPath+p[-1].form relPath+p[1].form relPath+ah.childRelsND am.form+a.lemma
        family+p.lemma+a.deprel+position family+am.form+a.deprel+p.voice family+a.known+a.deprel
        family+p.suffix4+a.deprel distance+a.upos+p.upos+a[1].upos distance+a.upos+p.upos+a[-1].upos
    """.split(),
}

TEMPLATE_SETS = {"default": DEFAULT, "che": CHE}
