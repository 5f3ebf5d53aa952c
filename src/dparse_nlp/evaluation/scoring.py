"""The CoNLL-2009 measures, counted sentence by sentence. The rules are those of eval09.pl 0.4."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, Frame, Sentence
from dparse_nlp.errors import DparseError


class Counts(NamedTuple):
    """All that the scores depend on. The counts of a file are the sum of its sentences' counts."""

    sentences: int = 0
    words: int = 0  # Only those scored for syntax.
    right_heads: int = 0
    right_relations: int = 0
    right_arcs: int = 0
    right_arcs_without_subtypes: int = 0
    right_trees: int = 0

    semantic_sentences: int = 0
    gold_predicates: int = 0
    system_predicates: int = 0
    found_predicates: int = 0
    right_senses: int = 0
    right_rolesets: int = 0
    gold_arguments: int = 0
    system_arguments: int = 0
    found_arguments: int = 0
    right_arguments: int = 0
    right_propositions: int = 0
    right_semantic_sentences: int = 0
    right_sentences: int = 0

    gold_upos: int = 0
    system_upos: int = 0
    right_upos: int = 0
    gold_xpos: int = 0
    system_xpos: int = 0
    right_xpos: int = 0
    gold_lemmas: int = 0
    system_lemmas: int = 0
    right_lemmas: int = 0


class Retrieval(NamedTuple):
    """Precision and recall, in percent."""

    precision: float
    recall: float

    @classmethod
    def of(cls, right: int, system: int, gold: int) -> Retrieval:
        return cls(percent(right, system), percent(right, gold))

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


@dataclass(frozen=True, slots=True)
class Scores:
    """Every figure is in percent, and is 0 where there was nothing to count."""

    counts: Counts

    @classmethod
    def total(cls, sentences: Iterable[Counts]) -> Scores:
        return cls(Counts(*map(sum, zip(*sentences, strict=True))))

    @property
    def las(self) -> float:
        return percent(self.counts.right_arcs, self.counts.words)

    @property
    def uas(self) -> float:
        return percent(self.counts.right_heads, self.counts.words)

    @property
    def las_without_subtypes(self) -> float:
        return percent(self.counts.right_arcs_without_subtypes, self.counts.words)

    @property
    def label_accuracy(self) -> float:
        return percent(self.counts.right_relations, self.counts.words)

    @property
    def exact_syntactic_match(self) -> float:
        return percent(self.counts.right_trees, self.counts.sentences)

    @property
    def has_semantics(self) -> bool:
        """Whether the gold data has predicates. If not, the semantic, macro and micro figures say nothing."""
        return self.counts.gold_predicates > 0

    @property
    def sem(self) -> Retrieval:
        return self._semantic(self.counts.right_arguments + self.counts.right_senses)

    @property
    def unlabeled_sem(self) -> Retrieval:
        return self._semantic(self.counts.found_arguments + self.counts.found_predicates)

    @property
    def sem_precision(self) -> float:
        return self.sem.precision

    @property
    def sem_recall(self) -> float:
        return self.sem.recall

    @property
    def sem_f1(self) -> float:
        return self.sem.f1

    @property
    def predicate(self) -> Retrieval:
        c = self.counts
        return Retrieval.of(c.found_predicates, c.system_predicates, c.gold_predicates)

    @property
    def proposition(self) -> Retrieval:
        c = self.counts
        return Retrieval.of(c.right_propositions, c.system_predicates, c.gold_predicates)

    @property
    def sense_accuracy(self) -> float:
        return percent(self.counts.right_senses, self.counts.gold_predicates)

    @property
    def roleset_accuracy(self) -> float:
        return percent(self.counts.right_rolesets, self.counts.gold_predicates)

    @property
    def exact_semantic_match(self) -> float:
        return percent(self.counts.right_semantic_sentences, self.counts.semantic_sentences)

    @property
    def macro(self) -> Retrieval:
        return Retrieval(*((figure + self.las) / 2 for figure in self.sem))

    @property
    def unlabeled_macro(self) -> Retrieval:
        return Retrieval(*((figure + self.uas) / 2 for figure in self.unlabeled_sem))

    @property
    def macro_f1(self) -> float:
        return self.macro.f1

    @property
    def micro(self) -> Retrieval:
        c = self.counts
        return self._semantic(c.right_arcs + c.right_arguments + c.right_senses, words=c.words)

    @property
    def unlabeled_micro(self) -> Retrieval:
        c = self.counts
        return self._semantic(c.right_heads + c.found_arguments + c.found_predicates, words=c.words)

    @property
    def exact_match(self) -> float:
        return percent(self.counts.right_sentences, self.counts.semantic_sentences)

    @property
    def upos_accuracy(self) -> float:
        return percent(self.counts.right_upos, self.counts.gold_upos)

    @property
    def xpos_accuracy(self) -> float:
        return percent(self.counts.right_xpos, self.counts.gold_xpos)

    @property
    def lemma_accuracy(self) -> float:
        return percent(self.counts.right_lemmas, self.counts.gold_lemmas)

    def as_dict(self) -> dict[str, float | None]:
        """Every figure under its JSON key. A tag accuracy is None where either side lacks that column."""
        c = self.counts
        figures: dict[str, float | None] = {name: getattr(self, name) for name in _SINGLE_FIGURES}
        for name in _RETRIEVALS:
            for part in ("precision", "recall", "f1"):
                figures[f"{name}_{part}"] = getattr(getattr(self, name), part)
        return figures | {
            "upos_accuracy": self.upos_accuracy if c.gold_upos and c.system_upos else None,
            "xpos_accuracy": self.xpos_accuracy if c.gold_xpos and c.system_xpos else None,
            "lemma_accuracy": self.lemma_accuracy if c.gold_lemmas and c.system_lemmas else None,
            "has_semantics": self.has_semantics,
            "sentences": c.sentences,
            "words": c.words,
            "predicates": c.gold_predicates,
            "arguments": c.gold_arguments,
        }

    def _semantic(self, right: int, words: int = 0) -> Retrieval:
        c = self.counts
        system = c.system_arguments + c.system_predicates
        return Retrieval.of(right, words + system, words + c.gold_arguments + c.gold_predicates)


_SINGLE_FIGURES = (
    *("las", "uas", "las_without_subtypes", "label_accuracy", "sense_accuracy", "roleset_accuracy"),
    *("exact_syntactic_match", "exact_semantic_match", "exact_match"),
)
_RETRIEVALS = (
    *("sem", "unlabeled_sem", "predicate", "proposition"),
    *("macro", "unlabeled_macro", "micro", "unlabeled_micro"),
)


def score(gold: Iterable[Sentence], system: Iterable[Sentence], *, punctuation: bool = True) -> Scores:
    """Score parsed sentences against the gold ones, which must have the same words in the same order."""
    return Scores.total(count(*pair, punctuation=punctuation) for pair in aligned(gold, system))


def count(gold: Sentence, system: Sentence, *, punctuation: bool = True) -> Counts:
    counts = Counter(sentences=1)
    _count_syntax(counts, gold, system, punctuation)
    _count_tags(counts, gold, system)
    if gold.frames is not None:
        _count_semantics(counts, gold, system)
        counts["right_sentences"] = counts["right_trees"] * counts["right_semantic_sentences"]
    return Counts(**counts)


def aligned(gold: Iterable[Sentence], system: Iterable[Sentence]) -> Iterator[tuple[Sentence, Sentence]]:
    """Pair the sentences, or name the first place in each file where they part."""
    advice = "parse the gold file itself, so that both have the same sentences and words"
    gold_place, system_place = "the gold data", "the system's data"
    for number, (expected, found) in enumerate(zip_longest(gold, system), 1):
        if expected is not None:
            gold_place = expected.place or f"gold sentence {number}"
        if found is not None:
            system_place = found.place or f"system sentence {number}"
        if expected is None or found is None:
            longer, shorter = (gold_place, system_place) if found is None else (system_place, gold_place)
            end = f"the other file ends with the sentence at {shorter}"
            if number == 1:
                end = f"{shorter} has no sentences"
            raise DparseError(f"{longer}: sentence {number} has no partner, as {end}; {advice}")
        for word, forms in enumerate(zip_longest(expected.forms, found.forms), 1):
            if forms[0] != forms[1]:
                there, here = ("missing" if form is None else repr(form) for form in forms)
                raise DparseError(
                    f"{system_place}: word {word} of sentence {number} is {here} here, "
                    f"but {there} in the sentence at {gold_place}; {advice}"
                )
        yield expected, found


def scored_words(gold: Sentence, punctuation: bool) -> list[int]:
    """The indices of the words that count for syntax."""
    return [
        i
        for i, head in enumerate(gold.heads)
        if head != NO_HEAD and (punctuation or not _is_punctuation(gold.forms[i]))
    ]


def scored_frames(sentence: Sentence) -> dict[int, Frame]:
    """Frames by predicate. A bare mark, as in a blind file, is none: eval09.pl never reads FILLPRED."""
    return {f.predicate: f for f in sentence.frames or () if f.sense != EMPTY or f.arguments}


def percent(part: int, whole: int) -> float:
    # Divided first, as in eval09.pl, so that a figure on the edge rounds the same way.
    return part / whole * 100 if whole else 0.0


def _count_syntax(counts: Counter[str], gold: Sentence, system: Sentence, punctuation: bool) -> None:
    words = scored_words(gold, punctuation)
    attached = [(gold.deprels[i], system.deprels[i]) for i in words if gold.heads[i] == system.heads[i]]
    counts["words"] = len(words)
    counts["right_heads"] = len(attached)
    counts["right_relations"] = sum(gold.deprels[i] == system.deprels[i] for i in words)
    counts["right_arcs"] = sum(g == s for g, s in attached)
    counts["right_arcs_without_subtypes"] = sum(g.split(":")[0] == s.split(":")[0] for g, s in attached)
    counts["right_trees"] = int(counts["right_arcs"] == len(words))


def _count_tags(counts: Counter[str], gold: Sentence, system: Sentence) -> None:
    if "tags" not in system.predicted:
        # A parsed CoNLL-2009 file passes the gold tags through; its own are in the P-columns.
        system = system.supplied()
    for column in ("upos", "xpos", "lemmas"):
        expected, found = getattr(gold, column), getattr(system, column)
        counts[f"gold_{column}"] = len(expected) - expected.count(EMPTY)
        counts[f"system_{column}"] = len(found) - found.count(EMPTY)
        counts[f"right_{column}"] = sum(g == s != EMPTY for g, s in zip(expected, found, strict=True))


def _count_semantics(counts: Counter[str], gold: Sentence, system: Sentence) -> None:
    gold_frames, system_frames = scored_frames(gold), scored_frames(system)
    for side, frames in (("gold", gold_frames), ("system", system_frames)):
        counts[f"{side}_predicates"] = len(frames)
        counts[f"{side}_arguments"] = sum(len(set(frame.arguments)) for frame in frames.values())
    for predicate in gold_frames.keys() & system_frames.keys():
        expected, found = gold_frames[predicate], system_frames[predicate]
        gold_arguments, system_arguments = set(expected.arguments), set(found.arguments)
        shared_heads = Counter(a.head for a in gold_arguments) & Counter(a.head for a in system_arguments)
        same_sense = _sense_key(expected.sense) == _sense_key(found.sense)
        counts["found_predicates"] += 1
        counts["right_senses"] += same_sense
        counts["right_rolesets"] += expected.sense == found.sense
        counts["found_arguments"] += shared_heads.total()
        counts["right_arguments"] += len(gold_arguments & system_arguments)
        counts["right_propositions"] += same_sense and gold_arguments == system_arguments
    counts["semantic_sentences"] = 1
    counts["right_semantic_sentences"] = int(
        counts["right_propositions"] == len(gold_frames) == len(system_frames)
    )


def _sense_key(roleset: str) -> str:
    """What eval09.pl compares: `want.01`, `zzz.1` and `1` are one sense."""
    parts = roleset.split(".")
    sense = parts[1] if len(parts) == 2 and all(parts) else roleset
    return sense.lstrip("0") if sense.isascii() and sense.isdigit() else sense


def _is_punctuation(form: str) -> bool:
    return all(unicodedata.category(character).startswith("P") for character in form)
