"""A left-to-right tagger whose classes are the (UPOS, XPOS) pairs of the treebank."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from dparse_nlp.corpora.sentence import EMPTY, Sentence
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Decisions, Samples, Scorer
from dparse_nlp.features.templates import Templates, Vocabulary
from dparse_nlp.features.words import COLUMN, NO_WORD, ROOT, TAG_COLUMNS, Batch, tag_attributes
from dparse_nlp.tagging.settings import TaggerSettings

Tag = tuple[str, str]  # UPOS and XPOS.
UNTAGGED = (EMPTY, EMPTY)
NO_TAG = -1

# The word, and the last verb before it.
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
    w.stem w.listed+w.capital w.listed+w.suffix2 w.ending+w.listed
""".split()
# A second tag whose score comes this close is passed on to the parser.
_RIVAL_GAP = 2.0


def main_tag(upos: str, xpos: str) -> str:
    return upos if xpos == EMPTY else xpos


def word_class(upos: str, xpos: str) -> str:
    """What a lemma has in common with its forms."""
    return xpos[:2] if upos == EMPTY else upos


def tags_in(sentences: Sequence[Sentence]) -> list[Tag]:
    return list(chain.from_iterable(zip(s.upos, s.xpos, strict=True) for s in sentences))


def _agrees(given: Tag, tag: Tag) -> bool:
    return all(cell in (EMPTY, own) for cell, own in zip(given, tag, strict=True))


def _in_columns_of(tags: Sequence[Tag], given: Tag) -> Tag:
    """`given`, without a column that none of these tags fills."""
    upos, xpos = given
    has_upos = any(own != EMPTY for own, _ in tags)
    has_xpos = any(own != EMPTY for _, own in tags)
    return upos if has_upos else EMPTY, xpos if has_xpos else EMPTY


def collect_tags(counts: Counter[Tag], earlier: Sequence[Tag]) -> list[Tag]:
    """The classes: the earlier ones, then the new ones, most frequent first.

    A pair that lacks a tag which most of its kind have is no class. It stands for all that agree with it.
    """
    tags = list(earlier)
    for given, count in counts.most_common():
        tag = _in_columns_of(earlier, given) if earlier else given
        if tag == UNTAGGED or any(_agrees(tag, own) for own in earlier) or tag in tags:
            continue
        if EMPTY in tag:
            fuller = sum(n for other, n in counts.items() if other != given and _agrees(given, other))
            if count <= fuller:
                continue
        tags.append(tag)
    return tags or [UNTAGGED]


class TagChooser:
    """The task of choosing each word's pair of tags."""

    name = "tagger"
    explores = True

    def __init__(self, tags: Sequence[Tag], templates: Sequence[str], settings: TaggerSettings) -> None:
        self.tags = tags
        self.classes = len(tags)
        self.templates = Templates(templates, VOCABULARY)
        self.settings = settings
        # [classes, TAG_COLUMNS]
        self._attributes = np.array([tag_attributes(*tag) for tag in tags], np.uint32)
        tag_hashes, upos_hashes, verbal = self._attributes.T
        self._is_verbal = verbal != 0
        self._as_rival = tag_hashes.astype(np.uint64) + upos_hashes
        self._agreeing: dict[Tag, Array] = {}

    def _classes_of(self, given: Tag) -> Array:
        """bool [classes]: those that are right for a word with this annotation."""
        if given not in self._agreeing:
            wanted = _in_columns_of(self.tags, given)
            if wanted == UNTAGGED:
                agreeing = [False] * self.classes
            elif wanted in self.tags:
                agreeing = [tag == wanted for tag in self.tags]
            else:
                agreeing = [_agrees(wanted, tag) for tag in self.tags]
            self._agreeing[given] = np.array(agreeing)
        return self._agreeing[given]

    def _answers(self, given: Sequence[Tag]) -> tuple[Array, Array]:
        """bool [kinds of annotation, classes], and each word's kind."""
        kinds = {tag: kind for kind, tag in enumerate(dict.fromkeys(given))}
        correct = np.array(list(map(self._classes_of, kinds)), bool).reshape(-1, self.classes)
        return correct, np.fromiter(map(kinds.__getitem__, given), np.intp, len(given))

    def numbers(self, given: Sequence[Tag]) -> Array:
        """Each word's commonest class among those that agree with its annotation, or NO_TAG."""
        correct, kind_of = self._answers(given)
        numbers: Array = np.where(correct.any(1), correct.argmax(1), NO_TAG)[kind_of]
        return numbers

    def write(self, batch: Batch, tags: Array) -> None:
        batch.table[:ROOT, TAG_COLUMNS] = self._attributes[tags] * (tags != NO_TAG)[:, None]

    def _sweep(self, batch: Batch, pick: Callable[[Samples], Array]) -> Array:
        """Tag the first word of every sentence, then the second, and so on."""
        longest_first = np.argsort(-batch.lengths, kind="stable")
        lengths = batch.lengths[longest_first]
        # For each position, how many sentences reach it.
        unfinished = np.searchsorted(-lengths, -np.arange(lengths.max(initial=0)))
        words = batch.starts[longest_first].astype(np.int32)
        verbs = np.full(len(words), NO_WORD, np.int32)
        tags = np.empty(batch.size, np.intp)
        batch.table[:ROOT, TAG_COLUMNS] = 0
        for count in unfinished:
            words = words[:count]
            verbs = verbs[:count]
            chosen = pick(self.templates.extract(batch, np.stack([words, verbs], 1)))
            tags[words] = chosen
            batch.table[words, TAG_COLUMNS] = self._attributes[chosen]
            verbs = np.where(self._is_verbal[chosen], words, verbs)
            words = words + 1
        return tags

    def choose(self, batch: Batch, scorer: Scorer) -> Array:
        """Each word's class. Its attributes, and its rival's, are written into the batch."""

        def pick(samples: Samples) -> Array:
            scores = scorer(samples)[:, : self.classes]
            rows = np.arange(len(samples))
            best: Array = scores.argmax(1)
            threshold = scores[rows, best] - _RIVAL_GAP
            scores[rows, best] = -np.inf
            second = scores.argmax(1)
            is_close = scores[rows, second] > threshold
            batch.table[samples.anchors[:, 0], COLUMN["rival"]] = self._as_rival[second] * is_close
            return best

        return self._sweep(batch, pick)

    def decisions(self, batch: Batch, scorer: Scorer | None, rng: np.random.Generator) -> Decisions:
        answers, kind_of = self._answers(tags_in(batch.sentences))
        steps = []

        def pick(samples: Samples) -> Array:
            correct = answers[kind_of[samples.anchors[:, 0]]]
            steps.append(Decisions(samples, np.ones_like(correct), correct))
            scores = scorer(samples)[:, : self.classes] if scorer else correct
            best: Array = scores.argmax(1)
            return best

        self._sweep(batch.copy(), pick)
        return Decisions.join(steps)
