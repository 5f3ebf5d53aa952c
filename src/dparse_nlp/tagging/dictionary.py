"""What a model knows of words and their lemmas, from its treebank and from any lexicon."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from dparse_nlp.corpora.sentence import EMPTY
from dparse_nlp.errors import DparseWarning
from dparse_nlp.tagging.edits import CASINGS, Casing, Edit, cased, plain, straight
from dparse_nlp.tagging.lexicon import Listing
from dparse_nlp.tagging.tags import Tag, main_tag

# A treebank whose lemmas keep this share of the forms' capitals does not undo any.
_COPYING_SHARE = 0.98
# Rarer ways with capitals, for a tag, and rarer lemmas, for a word, are taken for slips of annotation.
_CASING_SHARE = 0.05
_LEMMA_SHARE = 0.1
# A word of the corrections counts as this many of the first treebank's.
_CORRECTION_WEIGHT = 5
_SHORTEST_STEM = 2
_LONGEST_SUFFIX = 20
_TAGS_NAMED = 5


class Use(NamedTuple):
    """A word of a treebank."""

    form: str
    upos: str
    xpos: str
    lemma: str


def word_class(upos: str, xpos: str) -> str:
    """What a lemma has in common with its forms."""
    return xpos[:2] if upos == EMPTY else upos


class DictionarySpec(msgspec.Struct):
    """What a model file holds of lemmas, besides their classifier. Forms are `plain`."""

    templates: list[str]
    # Whether it learns from model-labelled text, for want of a treebank.
    from_models: bool = False
    # A form, its UPOS, XPOS and lemma, and how often the treebank has them.
    seen: list[tuple[str, str, str, str, int]] = []
    # For each tag, its edits, each with the number of forms that take it.
    edits: dict[str, list[tuple[Edit, int]]] = {}
    # For each tag, where the capitals of its lemmas come from. The commonest way is first.
    casings: dict[str, list[Casing]] = {}
    # Whether the treebank's lemmas keep the capitals and quotes of their forms, whatever the word.
    copies_spelling: bool = False
    # From lexicons: the forms that are not their own lemma.
    listings: list[Listing] = []
    # From lexicons: for each set of word classes, with tabs between them, its lemmas, a line each.
    lemmas: dict[str, str] = {}

    def with_uses(self, uses: Mapping[Use, int]) -> DictionarySpec:
        """A copy that has also learned from these words."""
        counts = Counter({Use(form, upos, xpos, lemma): n for form, upos, xpos, lemma, n in self.seen})
        weight = _CORRECTION_WEIGHT if self.seen else 1
        for use, count in uses.items():
            counts[use._replace(form=plain(use.form))] += weight * count
        return msgspec.structs.replace(
            self,
            seen=[(*use, count) for use, count in counts.most_common()],
            edits=_count_edits(counts),
            casings=_casings(uses) | self.casings,
            copies_spelling=self.copies_spelling if self.seen else _copies_spelling(uses),
        )

    def with_lexicon(self, listings: Sequence[Listing], tags: Sequence[Tag]) -> DictionarySpec:
        """A copy that also knows these words. `tags` are the model's."""
        class_of = {own: word_class(*tag) for tag in reversed(tags) for own in tag} | {EMPTY: EMPTY}
        _warn_of_tags({listing.tag for listing in listings} - set(class_of))
        listings = [
            Listing(plain(form), straight(lemma), tag if tag in class_of else EMPTY)
            for form, lemma, tag in listings
        ]
        inflected = {listing.form for listing in listings if listing.form != plain(listing.lemma)}
        kept = [listing for listing in listings if listing.form in inflected]

        classes = defaultdict(set, {lemma: set(own) for lemma, own in self.classes_by_lemma().items()})
        for listing in listings:
            classes[plain(listing.lemma)].add(class_of[listing.tag])
        groups = defaultdict(list)
        for lemma, own in sorted(classes.items()):
            groups["\t".join(sorted(own))].append(lemma)
        lemmas = {own: "\n".join(group) for own, group in groups.items()}
        return msgspec.structs.replace(
            self, listings=list(dict.fromkeys(kept + self.listings)), lemmas=lemmas
        )

    def classes_by_lemma(self) -> dict[str, frozenset[str]]:
        classes: dict[str, frozenset[str]] = {}
        for own, lemmas in self.lemmas.items():
            classes |= dict.fromkeys(lemmas.split("\n"), frozenset(own.split("\t")))
        return classes


def _warn_of_tags(foreign: Collection[str]) -> None:
    if foreign:
        names = ", ".join(sorted(foreign)[:_TAGS_NAMED]) + (", ..." if len(foreign) > _TAGS_NAMED else "")
        message = f"the treebank lacks the lexicon's tags {names}, so their lines hold for any tag"
        warnings.warn(message, DparseWarning, stacklevel=2)


def _count_edits(uses: Collection[Use]) -> dict[str, list[tuple[Edit, int]]]:
    edits: dict[str, Counter[Edit]] = defaultdict(Counter)
    words = dict.fromkeys((use.form, main_tag(use.upos, use.xpos), plain(use.lemma)) for use in uses)
    for form, tag, lemma in words:
        edit = Edit.between(form, lemma)
        if edit.fits(form):
            edits[tag][edit] += 1
    return {tag: counts.most_common() for tag, counts in edits.items()}


def _casings(uses: Collection[Use]) -> dict[str, list[Casing]]:
    votes: dict[str, Counter[Casing]] = defaultdict(Counter)
    for form, upos, xpos, lemma in uses:
        if form != form.lower() or lemma != lemma.lower():
            fitting = (way for way in CASINGS if cased(plain(lemma), form, way) == straight(lemma))
            votes[main_tag(upos, xpos)][next(fitting, "typed")] += 1
    return {
        tag: [way for way, count in own.most_common() if count >= _CASING_SHARE * own.total()]
        for tag, own in votes.items()
    }


def _copies_spelling(uses: Mapping[Use, int]) -> bool:
    """It shows in the words that begin with a capital here and with a small letter there."""
    small = {use.form for use in uses}
    both_ways = [use for use in uses if use.form[:1].isupper() and use.form.lower() in small]
    copied = sum(uses[use] for use in both_ways if use.lemma[:1] == use.form[:1])
    return copied > _COPYING_SHARE * sum(uses[use] for use in both_ways)


class Sense(NamedTuple):
    """One lemma that a form was seen with."""

    tag: str
    lemma: str
    times: int


class Dictionary:
    """A DictionarySpec, indexed. Its methods take plain forms."""

    def __init__(self, spec: DictionarySpec) -> None:
        self.spec = spec
        self.listed_classes = spec.classes_by_lemma()
        self.senses: dict[str, list[Sense]] = {}
        # For each plain lemma, its forms in the treebank with their word classes.
        self._forms: dict[str, list[tuple[str, str]]] = {}
        for form, upos, xpos, lemma, count in spec.seen:
            self.senses.setdefault(form, []).append(Sense(main_tag(upos, xpos), lemma, count))
            self._forms.setdefault(plain(lemma), []).append((form, word_class(upos, xpos)))
        self._listings: dict[str, list[Listing]] = {}
        for listing in spec.listings:
            self._listings.setdefault(listing.form, []).append(listing)
        # For each suffix that is often cut, what takes its place.
        self._replacements: dict[str, dict[str, None]] = {}
        for edits in spec.edits.values():
            for edit, count in edits:
                if count > 2 and edit.suffix and not edit.prefix and not edit.new_prefix:
                    self._replacements.setdefault(edit.suffix, {})[edit.new_suffix] = None

    def seen_lemmas(self, form: str, upos: str, xpos: str) -> list[str]:
        """The treebank's, most frequent first. Of those that differ only in capitals, one stands for all."""
        senses = self.senses.get(form, ())
        for tag in (main_tag(upos, xpos), upos, EMPTY):
            if own := [sense for sense in senses if sense.tag == tag]:
                spellings: dict[str, str] = {}
                for sense in own:
                    if sense.times >= _LEMMA_SHARE * own[0].times:
                        spellings.setdefault(plain(sense.lemma), sense.lemma)
                return list(spellings.values())
        return []

    def listed_lemmas(self, form: str, upos: str, xpos: str) -> list[str]:
        """A lexicon's, if it has the form as an inflected one."""
        listings = self._listings.get(form, ())
        for tag in (xpos, upos, EMPTY) if xpos != EMPTY else (upos, EMPTY):
            if lemmas := [listing.lemma for listing in listings if listing.tag == tag]:
                return lemmas if any(plain(lemma) != form for lemma in lemmas) else []
        return []

    def seen_classes(self, lemma: str, form: str) -> list[str]:
        """The word class of each of the lemma's forms but `form`, which so looks in training as a new one."""
        return [own for other, own in self._forms.get(lemma, ()) if other != form]

    def _classes(self, lemma: str, form: str) -> str:
        if lemma not in self._forms and lemma not in self.listed_classes:
            return ""
        return " ".join(sorted({*self.seen_classes(lemma, form), *self.listed_classes.get(lemma, ())}))

    def _stems(self, form: str) -> Iterator[tuple[str, str, bool]]:
        """The lemmas that the form might have, longest first: each with its ending, and if that is common."""
        for end in range(len(form) - 1, max(_SHORTEST_STEM, len(form) - _LONGEST_SUFFIX) - 1, -1):
            stem = form[:end]
            ending = form[end:]
            replacements = self._replacements.get(ending, ())
            for replacement in replacements:
                yield stem + replacement, ending, True
            if "" not in replacements and end > _SHORTEST_STEM:
                yield stem, ending, False

    def analyse(self, form: str) -> tuple[str, str]:
        """What the `listed` and `ending` attributes are hashes of.

        The first names the word classes of the form as a lemma, as a listed inflection, and of its stem.
        """
        own = self._classes(form, form)
        listings = self._listings.get(form)
        inflected = " ".join(sorted({listing.tag for listing in listings})) if listings else ""
        for lemma, ending, is_common in self._stems(form):
            if classes := self._classes(lemma, form):
                return f"{own}|{inflected}|{classes}|{is_common}", ending
        return f"{own}|{inflected}", ""
