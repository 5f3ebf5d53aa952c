"""Compiles templates such as `s0.form+b0[-1].tag` to arrays, and extracts their features.

A template joins up to five atoms with `+`. An atom is a *fact* that the task works out for each
decision (`distance`), or an attribute of one of its *nodes* (`s0.form`) or of a word near that
node (`s0[-1].form`). A node that stands for several words, a *bag*, gives a feature for each.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dparse_nlp.errors import DparseError, nearest
from dparse_nlp.features.index import FEATURE_BITS
from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.features.samples import Samples
from dparse_nlp.features.simd import LANES, add_product
from dparse_nlp.features.words import COLUMN, NO_WORD, POSITION, REMAINING, Batch

MAX_ATOMS = 5
_ATOM = re.compile(r"(\w+)(?:\[([-+]?\d{1,2})\])?\.(\w+)")
_FACT = -1
_BLOCK = LANES
_LEXICAL = {COLUMN[name] for name in ("form", "cased", "lemma", "sense")}


@dataclass(frozen=True)
class Vocabulary:
    """The columns of the arrays that a task fills. A bag is a node name that is listed several times."""

    nodes: tuple[str, ...]
    anchors: int  # The first nodes are the anchors.
    facts: tuple[str, ...] = ()


def _random_words(text: str, count: int) -> list[int]:
    return np.frombuffer(hashlib.shake_128(text.encode()).digest(8 * count), "<u8").tolist()  # type: ignore[no-any-return]


@kernel
def _read_atom(table: Array, nodes: Array, facts: Array, atom: Array, values: Array) -> None:
    node, offset, column = np.uint32(atom[0]), atom[1], np.uint32(atom[2])
    if atom[0] == _FACT:
        for row in range(len(nodes)):
            values[row] = np.uint32(facts[row, column])
    elif offset == 0:
        for row in range(len(nodes)):
            values[row] = table[nodes[row, node], column]
    else:
        for row in range(len(nodes)):
            word = nodes[row, node]
            room = table[word, POSITION if offset < 0 else REMAINING]
            values[row] = table[word + offset if (word >= 0) & (abs(offset) <= room) else NO_WORD, column]


@kernel
def _extract(
    table: Array,
    nodes: Array,
    facts: Array,
    program: tuple[Array, Array, Array, Array],
    values: Array,
    features: Array,
) -> None:
    """A block of rows at a time, so that the inner loops have no branches and fill whole registers."""
    atoms, parts, factors, bags = program
    for start in range(0, len(nodes), _BLOCK):
        end = min(start + _BLOCK, len(nodes))
        for atom in range(len(atoms)):
            _read_atom(table, nodes[start:end], facts[start:end], atoms[atom], values[atom])
        block, totals = features[start:end], values[len(atoms)]
        # Multiply-shift hashing (Dietzfelbinger 1996): the top bits of a random affine map.
        for template in range(len(parts)):
            for row in range(_BLOCK):
                totals[row] = factors[template, MAX_ATOMS]
            for part in range(MAX_ATOMS):
                if not factors[template, part]:
                    break
                add_product(totals, factors[template, part], values[parts[template, part]])
            for row in range(len(block)):
                block[row, template] = totals[row] >> np.uint64(64 - FEATURE_BITS)
        for member in range(len(bags)):
            template, node, first = bags[member, 0], bags[member, 1], bags[member, 2]
            for row in range(len(block)):
                unused = nodes[start + row, node] == NO_WORD
                for earlier in range(first, template):
                    unused |= block[row, earlier] == block[row, template]
                block[row, template] |= -np.int64(unused)


class Templates:
    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary) -> None:
        self.texts, self.vocabulary = list(dict.fromkeys(texts)), vocabulary
        atoms: dict[tuple[int, int, int], int] = {}
        # The first template has no atoms: it is the bias.
        parts, factors = [[0] * MAX_ATOMS], [[0] * MAX_ATOMS + _random_words("", 1)]
        bags: list[tuple[int, int, int]] = []
        lexical = [False]
        for text in self.texts:
            choices = [self._resolve(atom, text) for atom in re.split(r"(?<!\[)\+", text)]
            unused = [0] * (MAX_ATOMS - len(choices))
            if len(choices) > MAX_ATOMS:
                raise DparseError(f"the template {text!r} has more than {MAX_ATOMS} parts; drop some")
            salt, *multipliers = _random_words(text, 1 + len(choices))
            bag, first = max(choices, key=len), len(parts)
            for member, (node, _, _) in enumerate(bag):
                if len(bag) > 1:
                    bags.append((len(parts), node, first))
                chosen = [choice[member % len(choice)] for choice in choices]
                parts.append([atoms.setdefault(atom, len(atoms)) for atom in chosen] + unused)
                factors.append([*multipliers, *unused, salt])
                lexical.append(any(node != _FACT and column in _LEXICAL for node, _, column in chosen))
        self._atoms = np.array(list(atoms), np.int32).reshape(-1, 3)
        self._parts, self._factors = np.array(parts, np.uint32), np.array(factors, np.uint64)
        self._bags, self._lexical = np.array(bags, np.int32).reshape(-1, 3), np.array(lexical)

    def __len__(self) -> int:
        """The number of features in a row."""
        return len(self._parts)

    def _resolve(self, atom: str, template: str) -> list[tuple[int, int, int]]:
        """(node, offset, column) for each word that `atom` may read."""
        nodes, facts = self.vocabulary.nodes, self.vocabulary.facts
        if atom in facts:
            return [(_FACT, 0, facts.index(atom))]
        match = _ATOM.fullmatch(atom)
        if match and match[1] in nodes and match[3] in COLUMN:
            return [(i, int(match[2] or 0), COLUMN[match[3]]) for i, n in enumerate(nodes) if n == match[1]]
        known = [*facts, *(f"{node}.{attribute}" for node in nodes for attribute in COLUMN)]
        raise DparseError(
            f"the template {template!r} has an unknown part {atom!r}; did you mean {nearest(atom, known)!r}?"
        )

    def extract(self, batch: Batch, nodes: Array, facts: Array | None = None) -> Samples:
        """`nodes` holds word numbers and `facts` integers, in the vocabulary's order."""
        nodes = np.ascontiguousarray(nodes, np.int32)
        facts = nodes if facts is None else facts
        features = np.empty((len(nodes), len(self._parts)), np.int64)
        values = np.empty((len(self._atoms) + 1, _BLOCK), np.uint64)
        _extract(
            batch.table, nodes, facts, (self._atoms, self._parts, self._factors, self._bags), values, features
        )
        return Samples(features, nodes[:, : self.vocabulary.anchors], batch, self._lexical)
