"""Compiles templates such as `s0.form+b0[-1].tag` to arrays, and extracts their features.

A template joins up to five atoms with `+`. An atom is a *fact* that the task works out for each
decision (`distance`), or an attribute of one of its *nodes* (`s0.form`) or of a word near that
node (`s0[-1].form`). A node or a fact with several members, a *bag*, gives a feature for each.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dparse_nlp.errors import DparseError, nearest
from dparse_nlp.features.index import FEATURE_BITS
from dparse_nlp.features.kernels import Array, kernel
from dparse_nlp.features.samples import Samples
from dparse_nlp.features.simd import LANES, add_product
from dparse_nlp.features.words import COLUMN, NO_WORD, POSITION, REMAINING, Batch

MAX_ATOMS = 5
# What fills the unused places of a bag of facts. In a bag of nodes that is NO_WORD.
NO_MEMBER = NO_WORD

_NO_FEATURE = -1
_ATOM = re.compile(r"(\w+)(?:\[([-+]?\d{1,2})\])?\.(\w+)")
_JOINT = re.compile(r"(?<!\[)\+")
_BLOCK = LANES
_LEXICAL = {COLUMN[name] for name in ("form", "cased", "lemma", "sense")}

# The `node` of an atom that is a fact.
_FACT = -1
# The columns of a program's `atoms`, of its `bags`, and the one of its `factors` after the multipliers.
_NODE, _OFFSET, _COLUMN = range(3)
_MEMBER_FEATURE, _MEMBER_ATOM, _FIRST_FEATURE = range(3)
_SALT = MAX_ATOMS


@dataclass(frozen=True)
class Vocabulary:
    """The columns of the arrays that a task fills. A bag is a name that is listed several times."""

    nodes: tuple[str, ...]
    anchors: int  # The first nodes are the anchors.
    facts: tuple[str, ...] = ()


class _Atom(NamedTuple):
    node: int
    offset: int
    column: int  # Of the batch's table or, for a fact, of the facts.


def _random_words(text: str, count: int) -> list[int]:
    words: list[int] = np.frombuffer(hashlib.shake_128(text.encode()).digest(8 * count), "<u8").tolist()
    return words


@kernel
def _read_atom(table: Array, nodes: Array, facts: Array, atom: Array, values: Array) -> None:
    # Unsigned indices spare numba the test for negative ones.
    node = np.uint32(atom[_NODE])
    column = np.uint32(atom[_COLUMN])
    offset = atom[_OFFSET]
    if atom[_NODE] == _FACT:
        for row in range(len(nodes)):
            values[row] = np.uint32(facts[row, column])
    elif offset == 0:
        for row in range(len(nodes)):
            values[row] = table[nodes[row, node], column]
    else:
        for row in range(len(nodes)):
            word = nodes[row, node]
            room = table[word, POSITION if offset < 0 else REMAINING]
            is_inside = (word >= 0) & (abs(offset) <= room)
            values[row] = table[word + offset if is_inside else NO_WORD, column]


@kernel
def _blank_unused_members(nodes: Array, facts: Array, atoms: Array, bags: Array, features: Array) -> None:
    """A member that is missing, or that repeats an earlier one, gives no feature."""
    for member in range(len(bags)):
        feature = bags[member, _MEMBER_FEATURE]
        first = bags[member, _FIRST_FEATURE]
        node = atoms[bags[member, _MEMBER_ATOM], _NODE]
        column = atoms[bags[member, _MEMBER_ATOM], _COLUMN]
        for row in range(len(features)):
            is_unused = facts[row, column] == NO_MEMBER if node == _FACT else nodes[row, node] == NO_WORD
            if not is_unused:
                for earlier in range(first, feature):
                    is_unused |= features[row, earlier] == features[row, feature]
            if is_unused:
                features[row, feature] = _NO_FEATURE


@kernel
def _extract(
    table: Array,
    nodes: Array,
    facts: Array,
    program: tuple[Array, Array, Array, Array],
    values: Array,
    features: Array,
) -> None:
    """Fill `features` a block of rows at a time, so that the inner loops fill whole registers.

    `values` is room for [atoms + 1, block]: each atom's values, and the running sums.
    """
    atoms, parts, factors, bags = program
    totals = values[len(atoms)]
    for start in range(0, len(nodes), _BLOCK):
        end = min(start + _BLOCK, len(nodes))
        for atom in range(len(atoms)):
            _read_atom(table, nodes[start:end], facts[start:end], atoms[atom], values[atom])
        block = features[start:end]
        # Multiply-shift hashing (Dietzfelbinger 1996): the top bits of salt + sum(multiplier * value).
        for feature in range(len(parts)):
            for row in range(_BLOCK):
                totals[row] = factors[feature, _SALT]
            for part in range(MAX_ATOMS):
                if not factors[feature, part]:
                    break
                add_product(totals, factors[feature, part], values[parts[feature, part]])
            for row in range(len(block)):
                block[row, feature] = totals[row] >> np.uint64(64 - FEATURE_BITS)
        _blank_unused_members(nodes[start:end], facts[start:end], atoms, bags, block)


class Templates:
    """Some templates, compiled for one task's vocabulary."""

    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary) -> None:
        self.texts = list(dict.fromkeys(texts))
        self.vocabulary = vocabulary
        atom_numbers: dict[_Atom, int] = {}
        # For each feature of a row: its atoms, and their multipliers and its salt. The first is the bias.
        parts = [[0] * MAX_ATOMS]
        factors = [[0] * MAX_ATOMS + _random_words("", 1)]
        lexical = [False]
        bags: list[tuple[int, int, int]] = []
        for text in self.texts:
            choices = [self._resolve(atom, text) for atom in _JOINT.split(text)]
            if len(choices) > MAX_ATOMS:
                raise DparseError(f"the template {text!r} has more than {MAX_ATOMS} parts; drop some")
            padding = [0] * (MAX_ATOMS - len(choices))
            salt, *multipliers = _random_words(text, 1 + len(choices))
            bag = max(choices, key=len)
            first_feature = len(parts)
            for place, member in enumerate(bag):
                chosen = [choice[place % len(choice)] for choice in choices]
                numbers = [atom_numbers.setdefault(atom, len(atom_numbers)) for atom in chosen]
                if len(bag) > 1:
                    bags.append((len(parts), atom_numbers[member], first_feature))
                parts.append(numbers + padding)
                factors.append([*multipliers, *padding, salt])
                lexical.append(any(atom.node != _FACT and atom.column in _LEXICAL for atom in chosen))
        self._program = (
            np.array(list(atom_numbers), np.int32).reshape(-1, len(_Atom._fields)),
            np.array(parts, np.uint32),
            np.array(factors, np.uint64),
            np.array(bags, np.int32).reshape(-1, _FIRST_FEATURE + 1),
        )
        self._atom_count = len(atom_numbers)
        self._lexical = np.array(lexical)

    def __len__(self) -> int:
        """The number of features in a row."""
        return len(self._lexical)

    def _resolve(self, atom: str, template: str) -> list[_Atom]:
        """What `atom` reads: one thing, or each member of a bag."""
        nodes = self.vocabulary.nodes
        facts = self.vocabulary.facts
        if atom in facts:
            return [_Atom(_FACT, 0, column) for column, name in enumerate(facts) if name == atom]
        if match := _ATOM.fullmatch(atom):
            wanted, offset, attribute = match.groups("0")
            if wanted in nodes and attribute in COLUMN:
                members = [node for node, name in enumerate(nodes) if name == wanted]
                return [_Atom(node, int(offset), COLUMN[attribute]) for node in members]
        known = [*facts, *(f"{node}.{attribute}" for node in nodes for attribute in COLUMN)]
        raise DparseError(
            f"the template {template!r} has an unknown part {atom!r}; did you mean {nearest(atom, known)!r}?"
        )

    def extract(self, batch: Batch, nodes: Array, facts: Array | None = None) -> Samples:
        """`nodes` holds word numbers and `facts` integers, in the vocabulary's order."""
        nodes = np.ascontiguousarray(nodes, np.int32)
        facts = nodes if facts is None else facts
        features = np.empty((len(nodes), len(self)), np.int64)
        values = np.empty((self._atom_count + 1, _BLOCK), np.uint64)
        _extract(batch.table, nodes, facts, self._program, values, features)
        return Samples(features, nodes[:, : self.vocabulary.anchors], batch, self._lexical)
