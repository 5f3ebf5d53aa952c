"""What a model knows of words and their lemmas, indexed for look-up. All words here are `plain`.

A lemma counts as known, for a form, only through other forms. So a word of the treebank looks in training as
a new word will.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from dparse_nlp.corpora.sentence import EMPTY
from dparse_nlp.features.words import CACHED_TYPES
from dparse_nlp.tagging.dictionary_spec import DictionarySpec
from dparse_nlp.tagging.edits import LONGEST_SUFFIX, plain
from dparse_nlp.tagging.lexicon import Listing
from dparse_nlp.tagging.tags import main_tag, word_class

# A word's rarer lemmas are taken for slips of annotation.
_LEMMA_SHARE = 0.1
_SHORTEST_STEM = 2
# An edit that this many forms of a tag take is a common one.
_COMMON_SUPPORT = 3
# Lemmas that share this many last letters end alike.
_END = 3
_NO_CLASSES: frozenset[str] = frozenset()


class Reading(NamedTuple):
    """One way in which the treebank has a form."""

    tag: str
    word_class: str
    spelled: str  # The lemma, with its capitals.
    lemma: str
    times: int


class Stem(NamedTuple):
    """A known lemma that a word may be a form of."""

    ending: str
    is_common: bool  # Whether a common edit leads to it, and not just a cut.
    classes: frozenset[str]


class Dictionary:
    """A DictionarySpec, indexed by form and by lemma."""

    def __init__(self, spec: DictionarySpec) -> None:
        self.spec = spec
        self.listed_classes = spec.classes_by_lemma()
        self.readings: dict[str, list[Reading]] = {}
        # For each lemma and each word class, how many readings have them.
        self._seen_classes: dict[str, dict[str, int]] = {}
        for form, upos, xpos, spelled, times in spec.seen:
            lemma = plain(spelled)
            own_class = word_class(upos, xpos)
            self.readings.setdefault(form, []).append(
                Reading(main_tag(upos, xpos), own_class, spelled, lemma, times)
            )
            counts = self._seen_classes.setdefault(lemma, {})
            counts[own_class] = counts.get(own_class, 0) + 1
        self._ends = Counter(
            (own.lemma[-_END:], own.word_class) for form in self.readings.values() for own in form
        )

        self._listings: dict[str, list[Listing]] = {}
        for listing in spec.listings:
            self._listings.setdefault(listing.form, []).append(listing)
        # For each suffix that is often cut, what takes its place.
        self._replacements: dict[str, dict[str, None]] = {}
        for edits in spec.edits.values():
            for edit, support in edits:
                if support >= _COMMON_SUPPORT and edit.suffix and not edit.prefix and not edit.new_prefix:
                    self._replacements.setdefault(edit.suffix, {})[edit.new_suffix] = None
        self.stems = lru_cache(CACHED_TYPES)(self._find_stems)

    def seen_lemmas(self, form: str, upos: str, xpos: str) -> list[str]:
        """The treebank's lemmas, commonest first. Of those that differ in capitals, one stands for all."""
        readings = self.readings.get(form)
        if not readings:
            return []
        for tag in (main_tag(upos, xpos), upos, EMPTY):
            if own := [reading for reading in readings if reading.tag == tag]:
                spellings: dict[str, str] = {}
                for reading in own:
                    if reading.times >= _LEMMA_SHARE * own[0].times:
                        spellings.setdefault(reading.lemma, reading.spelled)
                return list(spellings.values())
        return []

    def listed_lemmas(self, form: str, upos: str, xpos: str) -> list[str]:
        """A lexicon's lemmas, if it has the form as an inflected one."""
        listings = self._listings.get(form)
        if not listings:
            return []
        for tag in (xpos, upos, EMPTY) if xpos != EMPTY else (upos, EMPTY):
            if lemmas := [listing.lemma for listing in listings if listing.tag == tag]:
                return lemmas if any(plain(lemma) != form for lemma in lemmas) else []
        # A word that is known only as a form of another has that lemma even if its tag is wrong. Names aside.
        casings = self.spec.casings.get(main_tag(upos, xpos), ["small"])
        if casings[:1] == ["small"] and not self.classes(form, form):
            return list(dict.fromkeys(listing.lemma for listing in listings))
        return []

    def seen_classes(self, lemma: str, form: str) -> Mapping[str, int]:
        """For each word class that the treebank has the lemma in, by how many readings of other forms."""
        counts = self._seen_classes.get(lemma)
        if not counts or form not in self.readings:
            return counts or {}
        others = counts.copy()
        for reading in self.readings[form]:
            if reading.lemma == lemma:
                others[reading.word_class] -= 1
                if not others[reading.word_class]:
                    del others[reading.word_class]
        return others

    def classes(self, lemma: str, form: str) -> frozenset[str]:
        """The word classes in which a lexicon, or another form of the treebank, has the lemma."""
        listed = self.listed_classes.get(lemma, _NO_CLASSES)
        return listed.union(self.seen_classes(lemma, form)) if lemma in self._seen_classes else listed

    def alike(self, lemma: str, own_class: str, form: str) -> int:
        """How many readings of other forms, in this class, have a lemma that ends like this one."""
        count = self._ends.get((lemma[-_END:], own_class), 0)
        for reading in self.readings.get(form, ()):
            count -= reading.lemma == lemma and reading.word_class == own_class
        return count

    def _find_stems(self, form: str) -> list[Stem]:
        """The known lemmas that it may be a form of, longest first."""
        stems = []
        for end in range(len(form) - 1, max(_SHORTEST_STEM, len(form) - LONGEST_SUFFIX) - 1, -1):
            stem = form[:end]
            ending = form[end:]
            replacements = self._replacements.get(ending, ())
            for replacement in replacements:
                if classes := self.classes(stem + replacement, form):
                    stems.append(Stem(ending, True, classes))
            if "" not in replacements and end > _SHORTEST_STEM and (classes := self.classes(stem, form)):
                stems.append(Stem(ending, False, classes))
        return stems

    def endings(self, form: str, own_class: str) -> list[str]:
        """What follows each known lemma of this class that the form may have, shortest first."""
        bare = [""] if has_class(self.classes(form, form), own_class) else []
        return bare + [stem.ending for stem in self.stems(form) if has_class(stem.classes, own_class)]

    def analyse(self, form: str) -> tuple[str, str]:
        """What the `listed` and `ending` attributes are hashes of.

        The first names the form's word classes as a lemma, then those as a listed inflection or its stem's.
        """
        own = _named(self.classes(form, form))
        stems = self.stems(form)
        ending = stems[0].ending if stems else ""
        if listings := self._listings.get(form):
            return f"{own}|{_named(frozenset(listing.tag for listing in listings))}", ending
        if stems:
            return f"{own}||{_named(stems[0].classes)}|{stems[0].is_common}", ending
        return f"{own}|", ending


def has_class(classes: frozenset[str], own_class: str) -> bool:
    """A lemma that is listed without a tag is of every class."""
    return own_class in classes or EMPTY in classes


@lru_cache(CACHED_TYPES)
def _named(classes: frozenset[str]) -> str:
    return " ".join(sorted(classes))
