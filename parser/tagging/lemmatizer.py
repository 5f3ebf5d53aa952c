"""The lemmatizer: a classifier scores each word's candidates, as in Lemming (Müller et al. 2015)."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from operator import attrgetter

import msgspec
import numpy as np

from dparse_nlp.corpora.sentence import EMPTY
from dparse_nlp.features.samples import Decisions, Samples, Scorer
from dparse_nlp.features.templates import Templates, TemplateSchema
from dparse_nlp.features.words import CACHED_TYPES, Batch
from dparse_nlp.kernels.jit import Array
from dparse_nlp.parser.tagging.bundles import EMPTY_BUNDLE
from dparse_nlp.parser.tagging.candidates import (
    IN_THIS_CLASS,
    CandidateFacts,
    CandidateFinder,
    Candidates,
    HeldOut,
    Tagged,
)
from dparse_nlp.parser.tagging.dictionary import Dictionary
from dparse_nlp.parser.tagging.edit_scripts import plain
from dparse_nlp.parser.tagging.morphology import MorphologyTask
from dparse_nlp.parser.tagging.tags import TaggerSettings, TagTask, tags_in

SCHEMA = TemplateSchema(nodes=("w",), anchors=1, facts=CandidateFacts._fields)
TEMPLATES = """
    source+w.upos edit edit+w.tag edit+w.feats edit+doubled edit+end1 edit+end2 edit+end3 edit+w.suffix5
    support+attested+listed attested+w.tag listed+w.tag attested+listed+length attested+listed+edit
    otherTag+w.tag end2+w.upos end3+w.upos length+w.upos cut+w.feats cutStart+w.upos cutStart+end1 doubled+cut
    casing+w.tag+w.shape casing+w.upos+w.suffix2 casing+w.upos+attested+listed casing+w.tag+w[-1].capital
    lemma+w.upos source+lemma+w[1].tag source+lemma+w[-1].form source+lemma+w[1].form source+lemma+w[2].tag
    source+lemma+w.feats likeness+w.upos likeness+attested+listed
""".split()

WRONG, RIGHT = range(2)
# A known word gains these log-odds, on top of what was learned: a small treebank cannot teach its worth.
_KNOWN_BONUS = 8.0
# A lexicon also lists rare words, so one that the treebank uses gains more: `sing` beats `singe`.
_COMMON_BONUS = 1.0
# An edit is rare if another candidate's support has this many more binary digits.
_RARE_EDIT_BITS = 6
# A word of the treebank stands in for a new one about this often in an epoch, however frequent it is.
_HELD_OUT_PER_EPOCH = 2
# Training goes over the same words again and again, so it caches more of them.
_TRAINING_CACHE_SIZE = 10 * CACHED_TYPES
_ATTESTED = CandidateFacts._fields.index("attested")
_SUPPORT = CandidateFacts._fields.index("support")
_LISTED = CandidateFacts._fields.index("listed")


def has_usable_lemmas(batch: Batch, from_models: bool) -> Array:
    """Whether each sentence's lemmas count. A model's would only repeat its dictionary, and its mistakes."""
    counts: Array = (batch.domains == 0) | from_models
    return counts


def _bonuses(facts: Array, firsts: Array) -> Array:
    """The log-odds that each candidate gains as a known word, unless by a rare edit, as `duo` is for `DUI`.

    `firsts` has the first row of each word.
    """
    is_attested = facts[:, _ATTESTED] >= IN_THIS_CLASS
    is_listed = facts[:, _LISTED] >= IN_THIS_CLASS
    support = facts[:, _SUPPORT]
    best_support = np.repeat(np.maximum.reduceat(support, firsts), np.diff(firsts, append=len(facts)))
    bonuses: Array = _KNOWN_BONUS * (is_attested | is_listed) + _COMMON_BONUS * (is_attested & is_listed)
    bonuses[support <= best_support - _RARE_EDIT_BITS] = 0
    return bonuses


class LemmaTask:
    """The task of choosing each word's lemma. A row is one candidate, which is right or wrong."""

    name = "lemmas"
    explores = False
    classes = 2

    def __init__(
        self,
        dictionary: Dictionary,
        tags: TagTask,
        bundles: MorphologyTask | None,
        settings: TaggerSettings,
    ) -> None:
        self.templates = Templates(dictionary.spec.templates, SCHEMA)
        self.settings = msgspec.structs.replace(settings, margin=settings.margin / 3)
        self._from_models = dictionary.spec.from_models
        self._tags = tags
        self._bundles = bundles
        self._readings = dictionary.readings
        self._finder = CandidateFinder(dictionary)
        self._count = lru_cache(CACHED_TYPES)(self._times_seen)

    def clear_caches(self) -> None:
        self._finder.cache.clear()
        self._count.cache_clear()

    def _samples(
        self, batch: Batch, words: Sequence[int], choices: Sequence[Candidates]
    ) -> tuple[Samples, Array]:
        """Returns a sample for each candidate of each of these words, and its facts."""
        packed = bytearray().join(choice.facts for choice in choices)
        facts = np.frombuffer(packed, np.int32).reshape(-1, len(CandidateFacts._fields))
        sizes = np.array([len(choice.lemmas) for choice in choices], np.intp)
        nodes = np.repeat(np.array(words, np.int32), sizes)
        return self.templates.extract(batch, nodes[:, None], facts), facts

    def choose(self, batch: Batch, upos: Sequence[str], xpos: Sequence[str], scorer: Scorer) -> list[str]:
        """Predicts each word's lemma. The batch holds the tags and the features."""
        found = self._finder.find(list(zip(batch.words, upos, xpos, strict=True)))
        lemmas = [candidates.lemmas[0] for candidates in found]
        words = list(compress(range(batch.size), map(attrgetter("facts"), found)))
        if not words:
            return lemmas
        choices = [found[word] for word in words]
        samples, facts = self._samples(batch, words, choices)
        scores = scorer(samples)
        word_of_row = samples.anchors[:, 0]
        firsts = np.searchsorted(word_of_row, words)
        log_odds = scores[:, RIGHT] - scores[:, WRONG] + _bonuses(facts, firsts)
        best_first = np.lexsort((-log_odds, word_of_row))
        for word, choice, best in zip(words, choices, (best_first[firsts] - firsts).tolist(), strict=True):
            lemmas[word] = choice.lemmas[best]
        return lemmas

    def _times_seen(self, form: str) -> int:
        return sum(times for *_, times in self._readings.get(plain(form), ()))

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        """The training examples: each word's candidates, and at times those it would have if unseen."""
        batch = batch.select(np.flatnonzero(has_usable_lemmas(batch, self._from_models)))
        tags = tags_in(batch.sentences)
        self._tags.write(batch, self._tags.numbers(tags))
        if self._bundles:
            self._bundles.write(batch, np.maximum(self._bundles.given(batch), EMPTY_BUNDLE))
        forms = batch.words
        lemmas = [lemma for sentence in batch.sentences for lemma in sentence.lemmas]
        counts = np.fromiter(map(self._count, forms), np.intp, batch.size)
        is_held_out = (rng.random(batch.size) * counts < _HELD_OUT_PER_EPOCH).tolist()

        query_words = []
        queries: list[Tagged | HeldOut] = []
        for word, (form, tag, lemma) in enumerate(zip(forms, tags, lemmas, strict=True)):
            query_words.append(word)
            queries.append((form, *tag))
            if is_held_out[word]:
                query_words.append(word)
                queries.append((form, *tag, lemma))

        words = []
        choices = []
        answers = []
        for word, choice in zip(query_words, self._finder.find(queries, _TRAINING_CACHE_SIZE), strict=True):
            lemma = lemmas[word]
            if choice.facts and lemma != EMPTY and lemma in choice.lemmas:
                words.append(word)
                choices.append(choice)
                answers += [RIGHT if other == lemma else WRONG for other in choice.lemmas]
        samples, _ = self._samples(batch, words, choices)
        return Decisions.single(samples, np.array(answers, np.intp), self.classes)
