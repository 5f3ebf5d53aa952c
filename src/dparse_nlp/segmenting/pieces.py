"""Cuts a chunk, which is what lies between spaces, into pieces: the units that no token's edge lies inside.

A piece is a run of letters or of digits, a mark, a letter of a script without spaces, an address or an emoji.
A chunk's pieces depend on nothing else, so they are cached.
"""

import re
import struct
import unicodedata
from collections.abc import Collection, Iterator
from typing import TypeAlias

from dparse_nlp.corpora.tokenizer import (
    FUSED_AT,
    MAX_CACHED_CHUNKS,
    MAX_CACHED_LENGTH,
    keeps_period,
    split_chunk,
)
from dparse_nlp.segmenting.whole import whole_tokens

# The kinds of piece. That of a mark is its code point, and so below these.
LOWER, CAPITALIZED, CAPITALS, CASELESS, UNSPACED, UNIT, DIGITS, WHOLE, EMOJI = range(0x110000, 0x110009)
# A piece's length, its kind, and whether the fixed rules end a word after it.
RECORD = struct.Struct("=3i")

_QUANTITY = re.compile(
    r"""([0-9]++)
    ( [kcdmµμn]?[mg] | [cdmµμ][lL] | [mµμn][sM] | [kMG]?(?:Hz|Wh) | [kMG]W | [kKMGT]i?[Bb] | [km]V | mAh?
    | [kMh]?Pa | k?cal
    | k[JN] | kDa | k?bp | [kMG]bps | dB | mol | ppm | rpm | px | min | sec | kph | ha )""",
    re.VERBOSE,
)
_PIECE = re.compile(r"a[a+]*|0[0+]*|c\+*|(.)\1*\+*", re.DOTALL)
_STRAIGHT_QUOTES = {"‘": "'", "’": "'", "´": "'", "“": '"', "”": '"'}
# Marks that the rules cut off a run of letters, whatever the letters are.
_TRAILING = ',;:!?)"”'
_LEADING = '("“'


# A chunk's pieces, and a RECORD for each.
Pieces: TypeAlias = tuple[tuple[str, ...], bytes]


def script_of(letter: str) -> str:
    """The first word of its Unicode name, such as LATIN, CJK or THAI."""
    return unicodedata.name(letter, "").replace("-", " ").partition(" ")[0]


class _Classes(dict[int, str]):
    """For `str.translate`: a for a letter, c for one of an unspaced script, 0 a digit, + what attaches."""

    def __init__(self, unspaced_scripts: Collection[str]) -> None:
        super().__init__({ord("+"): "\ufeff"})  # No chunk holds a byte order mark.
        self._unspaced_scripts = unspaced_scripts

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Nd":
            found = "0"
        elif category[0] in "LN":
            found = "c" if script_of(character) in self._unspaced_scripts else "a"
        elif category[0] == "M" or category == "Cf":
            found = "+"
        else:
            found = character
        self[code] = found
        return found


def _letters_kind(letters: str) -> int:
    if letters[0].islower():
        return LOWER
    if not letters[0].isupper():
        return CASELESS
    return CAPITALS if letters.isupper() else CAPITALIZED


def _words(chunk: str) -> Iterator[tuple[str, int | None]]:
    """The words that the rules find, each with its kind if it is known to be one piece."""
    done = 0
    for start, end, is_emoji in whole_tokens(chunk):
        yield from _ordinary_words(chunk[done:start])
        yield chunk[start:end], EMOJI if is_emoji else WHOLE
        done = end
    yield from _ordinary_words(chunk[done:])


def _ordinary_words(text: str) -> Iterator[tuple[str, int | None]]:
    for word in split_chunk(text) if text else ():
        if word.isascii() and word.isalpha():
            yield word, _letters_kind(word)
        elif quantity := _QUANTITY.fullmatch(word):
            yield quantity[1], DIGITS
            yield quantity[2], UNIT
        else:
            yield word, None


class PieceCache(dict[str, Pieces]):
    """Gives a chunk's pieces."""

    def __init__(self, unspaced_scripts: Collection[str]) -> None:
        super().__init__()
        self._classes = _Classes(unspaced_scripts)

    def __missing__(self, chunk: str) -> Pieces:
        pieces = self._cut(chunk)
        if len(chunk) <= MAX_CACHED_LENGTH:
            if len(self) >= MAX_CACHED_CHUNKS:
                self.clear()
            self[chunk] = pieces
        return pieces

    def _cut(self, chunk: str) -> Pieces:
        # Most new chunks are a run of letters, or a known one beside a mark.
        if chunk.isalpha():
            is_spaced = chunk.isascii() or "c" not in chunk.translate(self._classes)
            if is_spaced and chunk.lower() not in FUSED_AT:
                return (chunk,), RECORD.pack(len(chunk), _letters_kind(chunk), True)
        elif chunk[:-1].isalpha():
            if chunk[-1] in _TRAILING or (chunk[-1] == "." and not keeps_period(chunk[:-1])):
                return self._joined(chunk[:-1], chunk[-1])
        elif chunk[0] in _LEADING and chunk[1:].isalpha():
            return self._joined(chunk[0], chunk[1:])

        forms = []
        records = []
        for word, kind in _words(chunk):
            if kind is not None:
                forms.append(word)
                records.append(RECORD.pack(len(word), kind, True))
                continue
            for match in _PIECE.finditer(word.translate(self._classes)):
                form = word[match.start() : match.end()]
                forms.append(form)
                records.append(RECORD.pack(len(form), _kind(form, match[0][0]), match.end() == len(word)))
        return tuple(forms), b"".join(records)

    def _joined(self, left: str, right: str) -> Pieces:
        left_forms, left_records = self[left]
        right_forms, right_records = self[right]
        return left_forms + right_forms, left_records + right_records


def _kind(form: str, character_class: str) -> int:
    if character_class == "a":
        return _letters_kind(form)
    if character_class == "c":
        return UNSPACED
    if character_class == "0":
        return DIGITS
    return ord(_STRAIGHT_QUOTES.get(form[0], form[0]))
