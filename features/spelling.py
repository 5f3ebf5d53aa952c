"""The attributes of a word's spelling, hashed straight from its code points.

Stored models depend on every hash here, and on `normalize`.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from dparse_nlp.kernels.jit import Array, kernel

_PREFIXES = 3
_SUFFIXES = 5
SPELLING = (
    *("form", "cased", "shape", "capital"),
    *(f"prefix{length + 1}" for length in range(_PREFIXES)),
    *(f"suffix{length + 1}" for length in range(_SUFFIXES)),
)
_FORM, _CASED, _SHAPE, _CAPITAL, _PREFIX1 = range(5)
_SUFFIX1 = _PREFIX1 + _PREFIXES

_PLAIN = str.maketrans("‘’“”123456789", "''\"\"000000000")
# In lower case the first becomes two letters, and the second depends on its place in the word.
_IRREGULAR_CAPITALS = "İΣ"
_ASCII = 128

_ALL_BITS = 0xFFFFFFFF
# What each byte does to the register of a CRC-32 that starts at zero.
_CRC_STEPS = np.array([zlib.crc32(bytes([byte]), _ALL_BITS) ^ _ALL_BITS for byte in range(256)], np.uint32)


def hash_text(text: str) -> int:
    """Returns the 32-bit hash that stands for a string in the table of words."""
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


def hash_texts(texts: Iterable[str]) -> Array:
    encoded = map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))
    return np.fromiter(map(zlib.crc32, encoded), np.uint32)


def normalize(form: str) -> str:
    """Returns the form in lower case, with straight quotes, and 0 for every digit."""
    return form.lower().translate(_PLAIN)


def _class_of(character: str) -> str:
    return "X" if character.isupper() else "x" if character.isalpha() else character.translate(_PLAIN)


def code_points(text: str) -> Array:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)


class Words(NamedTuple):
    """A list of words, held as slices of one text."""

    text: str
    starts: Array  # int64
    ends: Array

    @classmethod
    def of(cls, forms: Sequence[str]) -> Words:
        lengths = np.fromiter(map(len, forms), np.int64, len(forms))
        ends = lengths.cumsum()
        return cls("".join(forms), ends - lengths, ends)

    def forms(self) -> list[str]:
        return list(map(self.text.__getitem__, map(slice, self.starts.tolist(), self.ends.tolist())))


class _Translation:
    """Replaces each code point of an array with another."""

    def __init__(self, replace: Callable[[str], str]) -> None:
        self._replace = replace
        self._of_ascii = self._of(range(_ASCII))

    def _of(self, codes: Iterable[int]) -> Array:
        return code_points("".join(self._replace(chr(code))[0] for code in codes))

    def __call__(self, codes: Array) -> Array:
        replaced: Array = self._of_ascii.take(codes, mode="clip")
        (others,) = (codes >= _ASCII).nonzero()
        if len(others):
            distinct, numbers = np.unique(codes[others], return_inverse=True)
            replaced[others] = self._of(distinct.tolist())[numbers]
        return replaced


_normalized = _Translation(normalize)
_classes = _Translation(_class_of)


@kernel
def _add_byte(register: int, byte: int) -> int:
    step: int = _CRC_STEPS[(register ^ byte) & 0xFF]
    return step ^ (register >> 8)


@kernel
def hash_run(codes: Array, start: int, end: int, before: int) -> int:
    """Returns `hash_text` of codes[start:end], put after the text whose hash is `before`: 0 for none."""
    register = before ^ _ALL_BITS
    for place in range(start, end):
        code = codes[np.uint64(place)]
        if code < _ASCII:
            register = _add_byte(register, code)
            continue
        # In UTF-8, a leading byte tells how many follow it, each with six bits.
        following = 1 + (code >= 0x800) + (code >= 0x10000)
        marker = 0xFF80 >> following
        register = _add_byte(register, marker | (code >> 6 * following))
        while following:
            following -= 1
            six_bits = (code >> 6 * following) & 0x3F
            register = _add_byte(register, 0x80 | six_bits)
    return register ^ _ALL_BITS


@kernel
def _hash_shape(classes: Array, start: int, end: int) -> int:
    """Returns the hash of the word shape: `McCoy-7` has the shape `XxXxx-0`."""
    outline = 0
    for place in range(start, end):
        if place < start + 2 or not classes[place] == classes[place - 1] == classes[place - 2]:
            outline = hash_run(classes, place, place + 1, outline)
    return outline


@kernel
def _spell(cased: tuple[Array, Array, Array, Array], plain: tuple[Array, Array, Array], table: Array) -> None:
    codes, classes, starts, ends = cased
    plain_codes, plain_starts, plain_ends = plain
    for word in range(len(starts)):
        start = starts[word]
        end = ends[word]
        table[word, _CASED] = hash_run(codes, start, end, 0)
        table[word, _SHAPE] = _hash_shape(classes, start, end)
        table[word, _CAPITAL] = hash_run(classes, start, min(start + 2, end), 0)
        start = plain_starts[word]
        end = plain_ends[word]
        table[word, _FORM] = hash_run(plain_codes, start, end, 0)
        for more in range(_PREFIXES):
            table[word, _PREFIX1 + more] = hash_run(plain_codes, start, min(start + 1 + more, end), 0)
        for more in range(_SUFFIXES):
            table[word, _SUFFIX1 + more] = hash_run(plain_codes, max(end - 1 - more, start), end, 0)


def write_spellings(words: Words, table: Array) -> None:
    """Fills the first columns of each word's row with its SPELLING."""
    codes = code_points(words.text)
    if any(capital in words.text for capital in _IRREGULAR_CAPITALS):
        text, starts, ends = Words.of(list(map(normalize, words.forms())))
        plain = code_points(text), starts, ends
    else:
        plain = _normalized(codes), words.starts, words.ends
    _spell((codes, _classes(codes), words.starts, words.ends), plain, table)
