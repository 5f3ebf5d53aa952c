"""Lemmas from a word's ending and its tag, with a list of the exceptions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix

import msgspec

_LONGEST_ENDING = 6


class Lemmatizer(msgspec.Struct):
    """Keys are a tag and a form or an ending, with a tab between them."""

    cased_tags: list[str] = []
    endings: dict[str, tuple[int, str]] = {}  # How many letters to cut, and what to add.
    exceptions: dict[str, str] = {}

    @classmethod
    def learn(cls, words: Iterable[tuple[str, str, str]]) -> Lemmatizer:
        """From (form, tag, lemma)."""
        lemmas: dict[tuple[str, str], str] = {}
        for (form, tag, lemma), _ in Counter(words).most_common():
            lemmas.setdefault((form, tag), lemma)
        keeps_case: Counter[str] = Counter()
        edits: dict[tuple[str, str], Counter[tuple[int, str]]] = defaultdict(Counter)
        for (form, tag), lemma in lemmas.items():
            if form != form.lower():
                keeps_case[tag] += 1 if lemma != lemma.lower() else -1
            form, lemma = form.lower(), lemma.lower()
            stem = len(commonprefix([form, lemma]))  # noqa: RUF071 (letters, not paths)
            for length in range(len(form) - stem, min(len(form), _LONGEST_ENDING) + 1):
                edits[tag, form[len(form) - length :]][len(form) - stem, lemma[stem:]] += 1
        self = cls([tag for tag, votes in keeps_case.items() if votes > 0])
        # Shortest first, so that an ending is kept only where it overrules a shorter one.
        for tag, ending in sorted(edits, key=lambda key: len(key[1])):
            (edit, count), *_ = edits[tag, ending].most_common(1)
            if count > 1 and edit != self._edit(ending, tag):
                self.endings[f"{tag}\t{ending}"] = edit
        for form, tag in sorted(lemmas, key=lambda key: key[0] != key[0].lower()):
            if self.lemma(form, tag) != lemmas[form, tag]:
                self.exceptions[f"{tag}\t{form}"] = lemmas[form, tag]
        return self

    def _edit(self, form: str, tag: str) -> tuple[int, str]:
        for start in range(max(0, len(form) - _LONGEST_ENDING), len(form) + 1):
            if edit := self.endings.get(f"{tag}\t{form[start:]}"):
                return edit
        return 0, ""

    def lemma(self, form: str, tag: str) -> str:
        base = form if tag in self.cased_tags else form.lower()
        if listed := self.exceptions.get(f"{tag}\t{form}") or self.exceptions.get(f"{tag}\t{base}"):
            return listed
        cut, added = self._edit(form.lower(), tag)
        return (base[: len(base) - cut] + added).strip() or base
