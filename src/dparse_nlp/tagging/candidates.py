"""The lemmas that a form with a tag may have, each with the facts that the classifier weighs."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dparse_nlp.features.words import hash_text
from dparse_nlp.tagging.dictionary import Dictionary, has_class
from dparse_nlp.tagging.edits import CASINGS, LONGEST_SUFFIX, UNCHANGED, Casing, Edit, cased, plain
from dparse_nlp.tagging.tags import main_tag, word_class


class Facts(NamedTuple):
    """What the lemmatizer's templates may read of one candidate."""

    source: int
    lemma: int
    edit: int
    support: int  # The logarithm of the number of forms with this tag that take the edit.
    casing: int
    attested: int  # By other forms in the treebank: 0, 1 in another word class, or 2 and more in this one.
    listed: int  # By a lexicon: 0, 1 in another word class, or 2 in this one.
    otherTag: int
    doubled: int  # Whether the cut falls between two like letters, as in stop|ped.
    likeness: int  # The logarithm of the number of other forms in this class whose lemma ends alike.
    length: int
    cut: int  # How many letters go.
    cutStart: int
    end1: int
    end2: int
    end3: int


# The values of `Facts.source`. SEEN is for the treebank's commonest lemma, and ALSO_SEEN for its others.
GUESSED, LISTED, SEEN, ALSO_SEEN = range(4)
IN_THIS_CLASS = 2

_PACKED_FACTS = struct.Struct(f"={len(Facts._fields)}I")
# An edit that leads to no known word needs this share of the support of the best one for the same suffix.
_RIVAL_SHARE = 0.02
# Where this share of a tag's forms have an edit of their own, any suffix may follow a known stem.
_NOVELTY_SHARE = 0.05
_LONGEST_ACRONYM = 4


class Candidates(NamedTuple):
    """The lemmas that one form with one tag may have."""

    lemmas: Sequence[str]
    # The Facts of each, packed. Empty if there is no choice.
    facts: bytes = b""


class _Proposal(NamedTuple):
    lemma: str
    source: int
    edit: Edit
    support: int = 0
    casing: Casing = "small"


class CandidateFinder:
    """Proposes lemmas from a dictionary and its edits."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._spec = dictionary.spec
        # By tag and then by the suffix that they cut, with the best supported first.
        self._edits: dict[str, dict[str, list[tuple[Edit, int]]]] = {}
        self._inventive_tags = set()
        for tag, edits in self._spec.edits.items():
            by_suffix = self._edits[tag] = {}
            for edit, support in edits:
                by_suffix.setdefault(edit.suffix, []).append((edit, support))
            supports = [support for _, support in edits]
            if supports.count(1) > _NOVELTY_SHARE * sum(supports):
                self._inventive_tags.add(tag)

    def find(self, form: str, upos: str, xpos: str) -> Candidates:
        """The lemmas that the treebank has for it, or else the candidates of a new word."""
        if lemmas := self._dictionary.seen_lemmas(plain(form), upos, xpos):
            return self._given(lemmas, SEEN, form, upos, xpos)
        return self.as_new(form, upos, xpos)

    def as_new(self, form: str, upos: str, xpos: str, own_lemma: str | None = None) -> Candidates:
        """The lemmas that a lexicon has for it, or else those that edits give.

        A word of the treebank comes with its `own_lemma`, so that it lends its own edit no support.
        """
        word = plain(form)
        if lemmas := self._dictionary.listed_lemmas(word, upos, xpos):
            return self._given(lemmas, LISTED, form, upos, xpos)
        tag = main_tag(upos, xpos)
        own_edit = Edit.between(word, plain(own_lemma)) if own_lemma else None
        proposals: dict[str, _Proposal] = {}
        for edit, support in self._fitting_edits(word, tag, word_class(upos, xpos), own_edit):
            lemma = edit.apply(word)
            if lemma != lemma.strip() and edit != UNCHANGED:
                continue
            for casing in self._casings(form, tag):
                copies = self._spec.copies_spelling
                spelled = _spelled_like(lemma, form) if copies else cased(lemma, form, casing)
                proposals.setdefault(spelled, _Proposal(spelled, GUESSED, edit, support, casing))
        if len(proposals) == 1:
            return Candidates(list(proposals))
        return self._described(list(proposals.values()), word, upos, xpos)

    def _given(self, lemmas: list[str], source: int, form: str, upos: str, xpos: str) -> Candidates:
        if self._spec.copies_spelling:
            lemmas = [_spelled_like(plain(lemma), form) for lemma in lemmas]
        if len(lemmas) == 1:
            return Candidates(lemmas)
        word = plain(form)
        sources = [source] + [ALSO_SEEN if source == SEEN else source] * (len(lemmas) - 1)
        edits = [Edit.between(word, plain(lemma)) for lemma in lemmas]
        return self._described(list(map(_Proposal, lemmas, sources, edits)), word, upos, xpos)

    def _fitting_edits(
        self, word: str, tag: str, own_class: str, own_edit: Edit | None
    ) -> Iterator[tuple[Edit, int]]:
        """The edits worth trying, each with its support. UNCHANGED is always among them."""
        by_suffix = self._edits.get(tag, {})
        classes = self._dictionary.classes
        is_inventive = tag in self._inventive_tags
        for length in range(min(len(word), LONGEST_SUFFIX)):
            suffix = word[len(word) - length :]
            rivals = by_suffix.get(suffix, [])
            for edit, count in rivals:
                _, most_support = rivals[0]
                support = count - (edit == own_edit)
                if not support or not edit.fits(word):
                    continue
                is_common = support > 1 and support >= _RIVAL_SHARE * most_support
                if is_common or has_class(classes(edit.apply(word), word), own_class):
                    yield edit, support
            if length and is_inventive and has_class(classes(word[:-length], word), own_class):
                yield Edit("", "", suffix, ""), 0
        yield UNCHANGED, 0

    def _casings(self, form: str, tag: str) -> Sequence[Casing]:
        casings = self._spec.casings.get(tag) or ["small"]
        is_shouted = len(form) > _LONGEST_ACRONYM and form.isupper()
        if casings[0] == "small" and (is_shouted or form.islower()):
            return casings[:1]
        return casings

    def _described(self, proposals: Sequence[_Proposal], word: str, upos: str, xpos: str) -> Candidates:
        tag = main_tag(upos, xpos)
        own_class = word_class(upos, xpos)
        readings = self._dictionary.readings.get(word, ())
        under_other_tags = {reading.lemma for reading in readings if reading.tag != tag}
        packed = []
        for spelled, source, edit, support, casing in proposals:
            lemma = plain(spelled)
            seen = self._dictionary.seen_classes(lemma, word)
            listed = self._dictionary.listed_classes.get(lemma)
            stem = word[: len(word) - len(edit.suffix)]
            facts = Facts(
                source=source,
                lemma=hash_text(lemma),
                edit=hash_text("\t".join(edit)),
                support=support.bit_length(),
                casing=CASINGS.index(casing),
                attested=bool(seen) + min(seen.get(own_class, 0), 3),
                listed=1 + has_class(listed, own_class) if listed else 0,
                otherTag=lemma in under_other_tags,
                doubled=stem[-1:] == edit.suffix[:1],
                likeness=self._dictionary.alike(lemma, own_class, word).bit_length(),
                length=min(len(lemma), 8),
                cut=min(len(edit.suffix), 10),
                cutStart=hash_text(edit.suffix[:2]),
                end1=hash_text(lemma[-1:]),
                end2=hash_text(lemma[-2:]),
                end3=hash_text(lemma[-3:]),
            )
            packed.append(_PACKED_FACTS.pack(*facts))
        return Candidates([proposal.lemma for proposal in proposals], b"".join(packed))


def _spelled_like(lemma: str, form: str) -> str:
    return form if lemma == plain(form) else cased(lemma, form, "typed")
