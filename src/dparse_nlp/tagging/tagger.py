"""A left-to-right tagger whose classes are the (UPOS, XPOS) pairs of the treebank."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import msgspec
import numpy as np

from dparse_nlp.components.annotation import Annotation
from dparse_nlp.components.component import Component, Figure, Lesson, Setup, Trial
from dparse_nlp.corpora.sentence import EMPTY, Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.features.batching import folds_of
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Decisions, Samples, Scorer
from dparse_nlp.features.settings import Amount, Count, Folds, Learning
from dparse_nlp.features.templates import Templates, Vocabulary
from dparse_nlp.features.words import CACHED_TYPES, COLUMN, TAG_COLUMNS, Batch, hash_texts, tag_attributes
from dparse_nlp.tagging.lemmatizer import Lemmatizer

VOCABULARY = Vocabulary(nodes=("w", "verb"), anchors=1)
TEMPLATES = """
    w.form w.cased w.shape w.prefix1 w.prefix2 w.prefix3
    w.suffix1 w.suffix2 w.suffix3 w.suffix4 w.suffix5 w.known w.usual
    w.known+w.capital w.usual+w.suffix2+w.capital w.capital+w[-1].capital+w[1].capital
    w.known+w.capital+w[-1].tag
    w[-1].tag w[-2].tag+w[-1].tag w[-1].tag+w.form w[-1].tag+w.suffix2 w[-1].tag+w[1].usual
    w[-1].form w[-2].form w[-1].suffix3 w[-1].shape w[-1].form+w.form w[-1].form+w.known
    w[1].form w[2].form w[1].suffix3 w[1].shape w.form+w[1].form w.known+w[1].form
    w[1].known w[2].known w[1].usual+w[2].usual w.form+w[1].usual w.known+w[1].known
    w.form+w[1].usual+w[2].usual w.known+w[1].usual+w[2].usual+w[3].usual w[-1].tag+w.known+w[1].usual
    w[-2].tag+w[-1].tag+w.known verb.tag+w.known verb.form+w.suffix2 verb.tag+w[-1].tag+w.known
""".split()
# A second tag whose score comes this close is passed on to the parser.
_RIVAL_GAP = 2.0
# A word is known to take a tag that it has at least this often.
_KNOWN_SHARE = 0.03


class TaggerSettings(Learning, frozen=True):
    epochs: Count = 6
    min_count: Count = 2
    prune: Amount = 0.05
    templates: list[str] | None = None
    folds: Folds = 5


class TaggerSpec(msgspec.Struct):
    """What a model file holds of a tagger, besides its classifier."""

    tags: list[tuple[str, str]]
    templates: list[str]
    lemmatizer: Lemmatizer | None
    # For `known` and `usual`: the hash of a form, and the attribute's value.
    lexicon: dict[str, list[tuple[int, int]]]


class Tags(NamedTuple):
    """For each word of the batch."""

    lemmas: list[str]
    upos: list[str]
    xpos: list[str]


_LEXICON_KEYS = {"known": "form", "usual": "cased"}


def _lexicon(attribute: str, forms: Array, tags: Array) -> Array:
    """[types, 2]: each form, with the set of its tags (`known`) or its most frequent one (`usual`)."""
    pairs, counts = np.unique(forms.astype(np.uint64) << np.uint64(32) | tags, return_counts=True)
    forms, tags = (pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.uint32)
    types, firsts, type_of = np.unique(forms, return_index=True, return_inverse=True)
    if attribute == "usual":
        return np.stack([types, tags[np.lexsort((-counts, forms))][firsts]], 1)
    totals = np.bincount(type_of, counts)
    values = (totals < 3).astype(np.uint32)  # The tags of a rare word say less.
    np.add.at(values, type_of, tags * (counts >= _KNOWN_SHARE * totals[type_of]))
    return np.stack([types, values], 1)


class _Lexicon:
    def __init__(self, entries: Array | list[tuple[int, int]]) -> None:
        forms, values = np.array(entries, np.uint32).reshape(-1, 2).T
        self._index, self._values = FeatureIndex(forms), np.append(values, np.uint32(0))

    def __call__(self, forms: Array) -> Array:
        return np.take(self._values, self._index.lookup(forms))


def _main_tag(upos: str, xpos: str) -> str:
    return upos if xpos == EMPTY else xpos


class Tagger(Component):
    name = "tagger"
    provides = frozenset({"tags"})
    learns_from = ("lemmas", "upos", "xpos")
    Settings = TaggerSettings
    Spec = TaggerSpec
    explores = True

    spec: TaggerSpec
    settings: TaggerSettings

    def __init__(self, spec: TaggerSpec, settings: TaggerSettings) -> None:
        self.spec, self.settings, self.classes = spec, settings, len(spec.tags)
        self.templates = Templates(spec.templates, VOCABULARY)
        self._number = {tag: number for number, tag in enumerate(spec.tags)}
        self._attributes = np.array([tag_attributes(*tag) for tag in spec.tags], np.uint32)
        self._upos, self._xpos = np.array(spec.tags, object).T
        filled = (spec.lemmatizer, set(self._upos) - {EMPTY}, set(self._xpos) - {EMPTY})
        # The columns that the treebank had, and so the ones that are predicted.
        self.columns = [name for name, values in zip(Tags._fields, filled, strict=True) if values]
        self._lexicons = {name: _Lexicon(spec.lexicon[name]) for name in _LEXICON_KEYS}
        lemmatizer, main_tags = spec.lemmatizer, [_main_tag(*tag) for tag in spec.tags]
        self._lemma = lru_cache(CACHED_TYPES)(
            lambda form, tag: lemmatizer.lemma(form, main_tags[tag]) if lemmatizer else form.lower()
        )

    @classmethod
    def templates_for(cls, settings: TaggerSettings) -> list[Templates]:
        return [Templates(settings.templates or TEMPLATES, VOCABULARY)]

    @classmethod
    def for_corpus(cls, corpus: Batch, setup: Setup) -> Self:
        """Also writes `known` and `usual` into the corpus, as a tagger would see them in new text."""
        settings = setup.settings
        sentences = corpus.sentences
        pairs = [pair for s in sentences for pair in zip(s.upos, s.xpos, strict=True)]
        main_tags = [_main_tag(*pair) for pair in pairs]
        words = zip(chain(*corpus.forms), main_tags, chain(*(s.lemmas for s in sentences)), strict=True)
        lemmatized = [word for word in words if word[2] != EMPTY]
        lemmatizer = Lemmatizer.learn(lemmatized) if lemmatized else None

        tags, tagged = hash_texts(main_tags), np.array([tag != EMPTY for tag in main_tags])
        folds, lexicon = np.repeat(folds_of(len(sentences), 10), corpus.lengths), {}
        for attribute, key in _LEXICON_KEYS.items():
            forms = corpus[key]
            lexicon[attribute] = list(map(tuple, _lexicon(attribute, forms[tagged], tags[tagged]).tolist()))
            for fold in np.unique(folds):
                others = tagged & (folds != fold)
                entries = _lexicon(attribute, forms[others], tags[others])
                corpus[attribute][folds == fold] = _Lexicon(entries)(forms[folds == fold])

        # A word that lacks a tag which most of its kind have teaches nothing.
        counts = Counter(pairs)
        fuller: Counter[tuple[str, str]] = Counter()
        for (upos, xpos), count in counts.items():
            fuller.update(
                dict.fromkeys({(upos, EMPTY), (EMPTY, xpos), (EMPTY, EMPTY)} - {(upos, xpos)}, count)
            )
        untagged = (EMPTY, EMPTY)
        classes = [p for p, count in counts.most_common() if count > fuller[p] and p != untagged] or [
            untagged
        ]
        return cls(TaggerSpec(classes, settings.templates or TEMPLATES, lemmatizer, lexicon), settings)

    @property
    def lessons(self) -> list[Lesson]:
        return [Lesson(self.name, [self], self._tag_accuracy)]

    def _tag_accuracy(self, trial: Trial) -> list[Figure]:
        key = "xpos_accuracy" if "xpos" in self.columns else "upos_accuracy"
        return trial.figures({key: "tag accuracy"}, keep=frozenset())

    @property
    def folds(self) -> int:
        return self.settings.folds

    def labels(self) -> dict[str, set[str]]:
        return {"upos": set(self._upos) - {EMPTY}, "xpos": set(self._xpos) - {EMPTY}}

    @classmethod
    def labels_in(cls, sentences: Sequence[Sentence]) -> dict[str, list[str]]:
        return {
            column: [tag for sentence in sentences for tag in getattr(sentence, column) if tag != EMPTY]
            for column in ("upos", "xpos")
        }

    def annotate(self, annotation: Annotation) -> None:
        batch = annotation.batch
        if not annotation.is_corpus:
            self.look_up(batch)
        if "tags" in annotation.options.keep:
            annotation.notes["lemmas"] = self.adopt(batch, annotation.supplied)
            return
        tags = self.tag(batch, annotation.scorer(self.name))
        annotation.notes["lemmas"] = tags.lemmas
        annotation.by_word |= {column: getattr(tags, column) for column in self.columns}
        annotation.predicted.add("tags")

    def look_up(self, batch: Batch) -> None:
        for attribute, key in _LEXICON_KEYS.items():
            batch[attribute] = self._lexicons[attribute](batch[key])

    def _sweep(self, batch: Batch, pick: Callable[[Samples], Array]) -> Array:
        """Tag the first word of every sentence, then the second, and so on."""
        longest_first = np.argsort(-batch.lengths, kind="stable")
        lengths, tags = batch.lengths[longest_first], np.empty(batch.size, np.intp)
        nodes = np.stack([batch.starts[longest_first], np.full(len(lengths), -1)], 1).astype(np.int32)
        batch.table[:-2, TAG_COLUMNS] = 0
        for live in np.searchsorted(-lengths, -np.arange(lengths.max(initial=0))):
            nodes = nodes[:live].copy()
            words = nodes[:, 0].copy()
            tags[words] = chosen = pick(self.templates.extract(batch, nodes))
            batch.table[words, TAG_COLUMNS] = attributes = self._attributes[chosen]
            nodes = np.stack([words + 1, np.where(attributes[:, -1], words, nodes[:, 1])], 1)
        return tags

    def tag(self, batch: Batch, scorer: Scorer) -> Tags:
        """Write tags and lemmas into a batch that `look_up` has seen."""

        def pick(samples: Samples) -> Array:
            scores, rows = scorer(samples)[:, : self.classes], np.arange(len(samples))
            best: Array = scores.argmax(1)
            threshold = scores[rows, best] - _RIVAL_GAP
            scores[rows, best] = -np.inf
            second = scores.argmax(1)
            rivals = self._attributes[second, :2].sum(1) * (scores[rows, second] > threshold)
            batch.table[samples.anchors[:, 0], COLUMN["rival"]] = rivals
            return best

        tags = self._sweep(batch, pick)
        lemmas = list(map(self._lemma, chain.from_iterable(batch.forms), tags.tolist()))
        batch["lemma"] = hash_texts(lemmas)
        return Tags(lemmas, self._upos[tags].tolist(), self._xpos[tags].tolist())

    def adopt(self, batch: Batch, tagged: Sequence[Sentence]) -> list[str]:
        """Write these sentences' own tags into the batch, as far as ours go. Returns the lemmas."""
        columns = []
        for name in ("upos", "xpos"):
            if name not in self.columns:
                columns.append([EMPTY] * batch.size)
                continue
            if bare := next((s for s in tagged if set(getattr(s, name)) == {EMPTY}), None):
                raise DparseError(
                    f"{bare.place}: there is no {name.upper()} to keep (CoNLL-2009 has it in PPOS); "
                    "fill it in, or leave out --keep tags"
                )
            columns.append([tag for sentence in tagged for tag in getattr(sentence, name)])
        lemmatizer, given = self.spec.lemmatizer, chain.from_iterable(s.lemmas for s in tagged)
        lemmas = [
            form.lower() if not lemmatizer else lemma if lemma != EMPTY else lemmatizer.lemma(form, tag)
            for form, lemma, tag in zip(chain(*batch.forms), given, map(_main_tag, *columns), strict=True)
        ]
        batch.set_tags(lemmas, *columns)
        return lemmas

    def _gold(self, sentences: Sequence[Sentence]) -> Array:
        pairs = (pair for s in sentences for pair in zip(s.upos, s.xpos, strict=True))
        return np.array([self._number.get(pair, -1) for pair in pairs])

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        gold, steps = self._gold(batch.sentences), []

        def pick(samples: Samples) -> Array:
            answers = gold[samples.anchors[:, 0]]
            steps.append(Decisions.single(samples, answers, self.classes))
            return scorer(samples)[:, : self.classes].argmax(1) if scorer else np.maximum(answers, 0)

        self._sweep(batch.copy(), pick)
        return Decisions.join(steps)
