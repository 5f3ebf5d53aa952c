"""Cuts a chunk, which is what lies between spaces, into pieces: the units that no token's edge lies inside.

A piece is a run of letters or of digits, a mark, a letter of a script without spaces, an address or an emoji.
A chunk's pieces depend on nothing else, so they are cached.
"""

import re
import struct
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from dparse_nlp.corpora.tokenizer import MAX_CACHED_CHUNKS, MAX_CACHED_LENGTH, words_of

# The kinds of piece. That of a mark is its code point, and so below these.
LOWER, CAPITALIZED, CAPITALS, CASELESS, UNSPACED, UNIT, DIGITS, WHOLE, EMOJI = range(0x110000, 0x110009)
# A piece's length, its kind, and whether the fixed rules end a word after it.
RECORD = struct.Struct("=3i")

_PICTURE = r"[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]"
_MODIFIERS = r"[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*+"
_WHOLE = re.compile(
    rf"""
      (?P<address> (?<![a-z0-9]) (?: (?:https?|ftp|file):// | www\. | doi:10\. ) [^<>"“”«»\u3000-\uffef]++ )
    | (?P<version> (?<![\w.]) (?: v[0-9]++ | [0-9]++ \.[0-9]++ ) (?:\.[0-9]++)++
                   (?: -? [a-z]++ (?: \.? [0-9]++ )? )? )
    | (?P<emoji> [\U0001f1e6-\U0001f1ff]{{2}} | [0-9\#*] \ufe0f? \u20e3
               | {_PICTURE} {_MODIFIERS} (?: \u200d . {_MODIFIERS} )*+ )
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_MAIL_OR_FILE = re.compile(
    r"[\w.%+-]++@[\w-]++\.[\w.-]++|[\w.#-]{2,}\.(?:com|org|net|edu|gov|uk|io|pdf|txt|csv|html?|docx?)(?:/.*)?",
    re.ASCII,
)
_QUANTITY = re.compile(
    r"""([0-9]++)
    ( [kcdmµμn]?[mg] | [cdmµμ]?[lL] | [mµμn]s | [mµμn]M | [kMG]?(?:Hz|W|Wh) | [kKMGT]i?[Bb] | [km]V | mAh?
    | [kMh]?Pa | k?cal | k[JN] | kDa | k?bp | [kMG]bps | dB | mol | ppm | rpm | px | min | sec | kph | ha )""",
    re.VERBOSE,
)
_PIECE = re.compile(r"a[a+]*|0[0+]*|c\+*|(.)\1*\+*", re.DOTALL)
_STRAIGHT_QUOTES = {"‘": "'", "’": "'", "´": "'", "“": '"', "”": '"'}
_OPENER_OF = {")": "(", "]": "["}


class Pieces(NamedTuple):
    forms: tuple[str, ...]
    records: bytes  # A RECORD for each.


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


def _address_in(text: str) -> str:
    """Less the punctuation after it. A bracket belongs to it only if it opened there too."""
    opened = []
    for offset, character in enumerate(text):
        if character in "([":
            opened.append(character)
        elif character in _OPENER_OF and (not opened or opened.pop() != _OPENER_OF[character]):
            text = text[:offset]
            break
    return text.rstrip(".,;:!?'’*…([")


def _words(chunk: str) -> Iterator[tuple[str, int | None]]:
    """The words that the rules find, each with its kind if it is known to be one piece."""
    done = 0
    while match := _WHOLE.search(chunk, done):
        yield from _ordinary_words(chunk[done : match.start()])
        whole = _address_in(match[0]) if match["address"] else match[0]
        yield whole, EMOJI if match["emoji"] else WHOLE
        done = match.start() + len(whole)
    yield from _ordinary_words(chunk[done:])


def _ordinary_words(text: str) -> Iterator[tuple[str, int | None]]:
    for word in words_of(text) if text else ():
        if word.isalpha():
            yield word, None
        elif quantity := _QUANTITY.fullmatch(word):
            yield quantity[1], DIGITS
            yield quantity[2], UNIT
        else:
            yield word, WHOLE if len(word) < 300 and _MAIL_OR_FILE.fullmatch(word) else None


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
        forms = []
        records = []
        is_plain = chunk.isascii() and chunk.rstrip(".,").isalpha()
        words = [(word, None) for word in words_of(chunk)] if is_plain else _words(chunk)
        for word, kind in words:
            if kind is None and word.isascii() and word.isalpha():
                kind = _letters_kind(word)
            if kind is not None:
                forms.append(word)
                records.append(RECORD.pack(len(word), kind, True))
                continue
            for match in _PIECE.finditer(word.translate(self._classes)):
                form = word[match.start() : match.end()]
                forms.append(form)
                records.append(RECORD.pack(len(form), _kind(form, match[0][0]), match.end() == len(word)))
        return Pieces(tuple(forms), b"".join(records))


def _kind(form: str, character_class: str) -> int:
    if character_class == "a":
        return _letters_kind(form)
    if character_class == "c":
        return UNSPACED
    if character_class == "0":
        return DIGITS
    return ord(_STRAIGHT_QUOTES.get(form[0], form[0]))
