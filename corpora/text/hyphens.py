"""Joins the words that were broken at a line end, and tells them from compounds such as `well-known`."""

import re
from collections.abc import Iterator

from dparse_nlp.corpora.text.edited_text import WRAP, Edit
from dparse_nlp.corpora.text.vocabulary import Vocabulary

# A space alone is what is left of the line end where a PDF's lines were run together.
_BROKEN = re.compile(r"-(?<=[^\W_]-)(?:[ \t]*+(?P<line_end>\r\n?|\n)[ \t]*+| )(?P<right>[^\W_]++)")
_SOFTLY_BROKEN = re.compile(r"\u00ad(?P<line_end>[ \t]*+(?:\r\n?|\n)[ \t]*+(?=\w))?")
_REST_OF_WORD = re.compile(r"\S*+(?<![-\u00ad]) (?=\S)")
_LONGEST_WORD = 40
# An unknown word may be a known lemma with an ending of up to so many letters.
_LONGEST_ENDING = 4
# A known word of this length is seldom the end of another by chance.
_TELLING_LENGTH = 5
_SHORTEST_PART = 3


def _joined(text: str, start: int, end: int) -> Iterator[Edit]:
    """Moves a line end to after the word, since a line of twice the width would mislead the segmenter."""
    yield start, end, ""
    if rest := _REST_OF_WORD.match(text, end):
        yield rest.end() - 1, rest.end(), WRAP


def soft_hyphen_edits(text: str) -> Iterator[Edit]:
    """Joins the words that were broken at a soft hyphen, and removes any other soft hyphen."""
    for match in _SOFTLY_BROKEN.finditer(text):
        if match["line_end"]:
            yield from _joined(text, *match.span())
        else:
            yield *match.span(), ""


def hyphen_edits(text: str, vocabulary: Vocabulary) -> Iterator[Edit]:
    """Removes the line end after a hyphen, and the hyphen too unless the word is a compound."""
    if not vocabulary.has_words:
        return
    for match in _BROKEN.finditer(text):
        hyphen = match.start()
        before = text[max(0, hyphen - _LONGEST_WORD) : hyphen]
        left = re.split(r"[\W_]", before)[-1]
        right = match["right"]
        is_one_word = _has_case_of_one_word(left, right)
        if not match["line_end"]:
            are_both_known = vocabulary.knows(left) and vocabulary.knows(right)
            if is_one_word and not are_both_known and vocabulary.knows(left + right):
                yield hyphen, match.start("right"), ""
            continue
        has_more_hyphens = before.removesuffix(left).endswith("-") or text.startswith("-", match.end())
        is_suspended = vocabulary.usual_tag(right) == "CCONJ" and not has_more_hyphens  # pre- and post-war
        if is_one_word and _is_broken(left, right, has_more_hyphens or is_suspended, vocabulary):
            yield from _joined(text, hyphen, match.start("right"))
        elif not is_suspended:
            yield from _joined(text, hyphen + 1, match.start("right"))


def _has_case_of_one_word(left: str, right: str) -> bool:
    word = left + right
    is_cased_alike = word.isupper() or (right == right.lower() and left[1:] == left[1:].lower())
    return is_cased_alike and word.isalpha() and len(left) > 1 and len(right) > 1


def _is_broken(left: str, right: str, expects_hyphen: bool, vocabulary: Vocabulary) -> bool:
    """Whether the two parts are one word without their hyphen."""
    word = left + right
    if len(right) > _SHORTEST_PART and vocabulary.is_frequent(left) and vocabulary.is_frequent(right):
        return _is_established(word, vocabulary)  # Web text has `fulltime` now and then.
    if vocabulary.knows(word):
        # A teacher's text has `builtin` and `inlaw` now and then.
        is_compound = expects_hyphen or vocabulary.usual_tag(right) == "ADP"
        if is_compound and vocabulary.is_frequent(left) and vocabulary.is_frequent(right):
            return vocabulary.is_frequent(word) or vocabulary.is_listed(word)
        return _is_established(word, vocabulary) or not vocabulary.knows(f"{left}-{right}")
    if word.isupper():
        return _is_inflected(word, len(left) + 2, vocabulary)
    is_right_known = _is_word(right, vocabulary)
    if expects_hyphen and is_right_known:
        return False
    if _is_inflected(word, len(left) + 2, vocabulary):
        return True
    if not is_right_known:
        return True
    is_left_known = len(left) >= _SHORTEST_PART and _is_word(left, vocabulary)
    is_short_word = vocabulary.is_frequent(right) and vocabulary.usual_tag(right) not in ("PROPN", "X")
    is_right_sure = len(right) > _SHORTEST_PART or is_short_word
    return not (len(right) >= _TELLING_LENGTH or (is_left_known and is_right_sure))


def _is_established(word: str, vocabulary: Vocabulary) -> bool:
    """Whether the word is frequent, or a lexicon lists it with or without a short ending."""
    stems = (word[:length] for length in range(len(word) - _LONGEST_ENDING + 1, len(word) + 1))
    return vocabulary.is_frequent(word) or any(map(vocabulary.is_listed, stems))


def _is_word(word: str, vocabulary: Vocabulary) -> bool:
    return vocabulary.knows(word) or _is_inflected(word, _TELLING_LENGTH, vocabulary)


def _is_inflected(word: str, shortest_stem: int, vocabulary: Vocabulary) -> bool:
    """Whether the word is a known one and a short ending."""
    lengths = range(max(shortest_stem, len(word) - _LONGEST_ENDING), len(word))
    return any(vocabulary.knows(word[:length]) for length in lengths)
