"""The white space around tokens, as MISC spells it: `SpaceAfter=No`, and UDPipe's three other keys."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from dparse_nlp.corpora.sentence import EMPTY, Multiword, Sentence, Token

NO_SPACE = "SpaceAfter=No"
AFTER = "SpacesAfter="
BEFORE = "SpacesBefore="
INSIDE = "SpacesInToken="

_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
_NEEDS_ESCAPE = re.compile(r"[\s|\\\ufeff]")
_ESCAPE = re.compile(r"\\(?:[strnp\\]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})")


def escape(text: str) -> str:
    # A cell may not end in white space, so the rarer kinds go by their code points, as in UD's treebanks.
    return _NEEDS_ESCAPE.sub(lambda match: _ESCAPES.get(match[0]) or rf"\u{ord(match[0]):04X}", text)


def _value(misc: str, key: str) -> str | None:
    for item in misc.split("|"):
        if item.startswith(key):
            escaped = item.removeprefix(key)
            return _ESCAPE.sub(lambda match: _UNESCAPES.get(match[0]) or chr(int(match[0][2:], 16)), escaped)
    return None


def spaces_before(misc: str) -> str:
    return _value(misc, BEFORE) or ""


@lru_cache(maxsize=1 << 10)
def spaces_after(misc: str) -> str:
    if NO_SPACE in misc.split("|"):
        return ""
    return _value(misc, AFTER) or " "


def spelled(tokens: Iterable[Token]) -> str:
    """The tokens on one line, with a space wherever their MISC has any."""
    pieces = []
    for token in tokens:
        pieces.append(token.form)
        pieces.append(" " if spaces_after(token.misc) else "")
    return "".join(pieces[:-1])


def with_spacing(sentence: Sentence) -> Sentence:
    """The sentence with all the white space of its setting in its tokens' MISC, and its text on one line."""
    setting = sentence.setting
    has_plain_spaces = " ".join(setting.text.split()) == setting.text
    if has_plain_spaces and not sentence.multiwords and not setting.spaces_before:
        last = _respaced(sentence.misc[-1], setting.spaces_after)
        if last == sentence.misc[-1]:
            return sentence
        return replace(sentence, misc=[*sentence.misc[:-1], last])

    tokens = _spaced_tokens(sentence)
    misc = list(sentence.misc)
    multiwords = []
    for token in tokens:
        if token.first == token.last:
            misc[token.first - 1] = token.misc
        else:
            multiwords.append(Multiword(*token))
            for index in range(token.first - 1, token.last):
                misc[index] = _respaced(misc[index], " ")
    return replace(sentence, misc=misc, multiwords=multiwords, setting=setting._replace(text=spelled(tokens)))


def _spaced_tokens(sentence: Sentence) -> list[Token]:
    setting = sentence.setting
    tokens = sentence.tokens()
    offsets = sentence.offsets()
    if offsets is None or setting.start is None:
        typed = [token.form for token in tokens]
        gaps = [spaces_after(token.misc) for token in tokens[:-1]]
    else:
        starts = [offsets[token.first - 1][0] - setting.start for token in tokens]
        ends = [offsets[token.last - 1][1] - setting.start for token in tokens]
        typed = [setting.text[start:end] for start, end in zip(starts, ends, strict=True)]
        gaps = [setting.text[end:start] for end, start in zip(ends, starts[1:], strict=False)]
    gaps.append(setting.spaces_after)

    spaced = []
    before = setting.spaces_before
    for token, spelling, after in zip(tokens, typed, gaps, strict=True):
        inside = "" if spelling == token.form else spelling
        misc = _respaced(token.misc, after, before, inside)
        spaced.append(token if misc == token.misc else token._replace(misc=misc))
        before = ""
    return spaced


@lru_cache(maxsize=1 << 10)
def _respaced(misc: str, after: str, before: str = "", inside: str = "") -> str:
    """A MISC cell with this spacing in place of the one it had."""
    replaced = (NO_SPACE, AFTER, BEFORE, INSIDE)
    items = [item for item in misc.split("|") if item != EMPTY and not item.startswith(replaced)]
    if not after:
        items.append(NO_SPACE)
    elif after != " ":
        items.append(AFTER + escape(after))
    if before:
        items.append(BEFORE + escape(before))
    if inside:
        items.append(INSIDE + escape(inside))
    return "|".join(items) or EMPTY
