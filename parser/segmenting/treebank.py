"""Turns a treebank back into running text, with its gold token and sentence ends."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dparse_nlp.corpora.sentence import EMPTY, Sentence
from dparse_nlp.corpora.spacing import NO_SPACE, detokenize
from dparse_nlp.corpora.text.sentencizer import CLOSERS, STOPS
from dparse_nlp.features.spelling import hash_texts, normalize
from dparse_nlp.kernels.jit import Array
from dparse_nlp.parser.segmenting.fragment_cutter import FragmentCutter
from dparse_nlp.parser.segmenting.fragment_table import FragmentTable
from dparse_nlp.parser.segmenting.fragments import CAPITALIZED, LOWER, script_of
from dparse_nlp.parser.segmenting.lexicon import TokenCounts, TokenLexicon, token_keys
from dparse_nlp.parser.segmenting.running_text import spaces_between

_FOLDS = 10
_MOST_SENTENCES_IN_A_TEXT = 40
# One sentence in so many loses the space after its stop, which treebanks seldom show.
_GLUED = 25
# A script is cut into letters if this share of its tokens are followed directly by a letter.
_GLUED_SHARE = 0.02
# Sentences run on if this share of them end in a letter that nothing follows.
_RUN_ON_SHARE = 0.2


class GoldToken(NamedTuple):
    """A token of a treebank, with its words and their tags."""

    form: str
    words: Sequence[str]
    tags: Sequence[str]


class GoldSentence(NamedTuple):
    """A sentence of a treebank as it was typed."""

    sentence: Sentence
    text: str
    tokens: list[GoldToken]
    space_after: str


def shows_spacing(sentence: Sentence) -> bool:
    return bool(sentence.position.text) or any(NO_SPACE in token.misc for token in sentence.tokens())


def _visible(text: str) -> str:
    return "".join(text.replace("\ufeff", " ").split())


def _with_usual_spacing(forms: Sequence[str]) -> str:
    text = ""
    is_quoted = False
    is_attached = True
    for form in forms:
        is_quoted ^= form == '"'
        closes = not form.strip(".,;:!?…)]}»”%") or (form == '"' and not is_quoted)
        text += form if is_attached or closes else f" {form}"
        is_attached = form in tuple("([{«“¿¡") or (form == '"' and is_quoted)
    return text


def gold_sentences(sentences: Sequence[Sentence]) -> list[GoldSentence]:
    """Restores the text of the sentences that show their spacing.

    If none does but some have multiword tokens, all are spaced like Western prose.
    """
    known = list(filter(shows_spacing, sentences))
    infers_spacing = not known and any(sentence.multiwords for sentence in sentences)
    found = []
    chosen = sentences if infers_spacing else known
    for sentence, space in zip(chosen, spaces_between(chosen), strict=True):
        tags = sentence.xpos if sentence.upos[0] == EMPTY else sentence.upos
        rows = sentence.tokens()
        tokens = [
            GoldToken(row.form, sentence.forms[row.first - 1 : row.last], tags[row.first - 1 : row.last])
            for row in rows
        ]
        forms = [token.form for token in tokens]
        text = sentence.position.text
        if _visible(text) != _visible("".join(forms)):
            text = _with_usual_spacing(forms) if infers_spacing else detokenize(rows)
        if all(map(_visible, forms)):
            found.append(GoldSentence(sentence, " ".join(text.replace("\ufeff", " ").split()), tokens, space))
    return found


def unspaced_scripts(sentences: Iterable[GoldSentence]) -> set[str]:
    """The scripts without capitals in which the treebank ends tokens inside a run of letters."""
    followed: Counter[str] = Counter()
    glued: Counter[str] = Counter()
    for _, text, tokens, _ in sentences:
        if text.isascii():
            continue
        for left, right in pairwise(token.form for token in tokens):
            letter = left[0]
            if letter.isalpha() and letter.upper() == letter.lower() and right[0].isalpha():
                followed[script_of(letter)] += 1
                glued[script_of(letter)] += left + right in text
    return {script for script, count in glued.items() if count > _GLUED_SHARE * followed[script]}


def runs_on(sentences: Sequence[GoldSentence]) -> bool:
    """Whether sentences often end with no mark and no space, as in Classical Chinese."""
    unmarked = sum(gold.tokens[-1].form[0].isalpha() and not gold.space_after for gold in sentences)
    return unmarked > _RUN_ON_SHARE * len(sentences)


def abbreviations(sentences: Iterable[GoldSentence]) -> set[str]:
    """The words, in lower case, that mostly keep their period."""
    counts = Counter(token.form.lower() for sentence in sentences for token in sentence.tokens)
    return {
        form
        for form, count in counts.items()
        if form.endswith(".") and form[0].isalpha() and count > counts[form[:-1]]
    }


def has_stop(text: str) -> bool:
    return text.rstrip(CLOSERS).endswith(tuple(STOPS))


def paragraphs(
    sentences: Sequence[GoldSentence], *, for_training: bool = False
) -> Iterator[list[GoldSentence]]:
    """Groups sentences into paragraphs. For training, one goes on after a stop, to give an example."""
    paragraph: list[GoldSentence] = []
    for sentence in sentences:
        if paragraph:
            opens = sentence.sentence.position.opens or "\n" in paragraph[-1].sentence.position.spaces_after
            if for_training and has_stop(paragraph[-1].text):
                opens = len(paragraph) >= _MOST_SENTENCES_IN_A_TEXT
            if opens or len(paragraph) >= 10 * _MOST_SENTENCES_IN_A_TEXT:
                yield paragraph
                paragraph = []
        paragraph.append(sentence)
    if paragraph:
        yield paragraph


def text_of(paragraph: Sequence[GoldSentence], *, for_training: bool = False) -> str:
    """Joins a paragraph's sentences. For training, a few lose the space between them."""
    parts = []
    for left, right in pairwise(paragraph):
        could_glue = left.text[-1] in ".?!" and right.text[0].isupper() and len(left.tokens[-1].form) == 1
        is_glued = for_training and could_glue and len(left.text + right.text) % _GLUED == 0
        parts += [left.text, "" if is_glued else left.space_after]
    return "".join([*parts, paragraph[-1].text])


class GoldTable:
    """Paragraphs as a table of fragments, with their gold token and sentence ends."""

    def __init__(self, texts: Sequence[Sequence[GoldSentence]], cutter: FragmentCutter) -> None:
        self.table = table = FragmentTable([text_of(own, for_training=True) for own in texts], cutter)
        self.sentences = [sentence for own in texts for sentence in own]
        tokens = [token for sentence in self.sentences for token in sentence.tokens]
        token_ends = np.cumsum([len(_visible(token.form)) for token in tokens])
        sentence_ends = token_ends[np.cumsum([len(sentence.tokens) for sentence in self.sentences]) - 1]
        self.ends_token = np.isin(table.visible_ends, token_ends)
        self.ends_sentence = np.isin(table.visible_ends, sentence_ends)
        # The number of each fragment's sentence.
        self.owners: Array = np.searchsorted(sentence_ends, table.visible_ends)
        # A token that ends inside a fragment cannot be found, and here merges with the next.
        self.lasts = np.flatnonzero(self.ends_token)
        numbers = np.searchsorted(token_ends, table.visible_ends[self.lasts])
        self.tokens: list[GoldToken] = [tokens[number] for number in numbers.tolist()]

    def token_counts(self) -> TokenCounts:
        table = self.table
        firsts = np.append(0, self.lasts[:-1] + 1)
        sentence_firsts = np.flatnonzero(table.at(self.ends_sentence, -1, True))
        is_first = np.isin(firsts, table.earliest(table.is_word)[sentence_firsts])
        is_last = np.isin(self.lasts, table.latest(table.is_word)[self.ends_sentence])
        as_tokens = TokenCounts(
            keys=token_keys(table, firsts),
            tags=hash_texts(token.tags[0] for token in self.tokens),
            tokens=np.ones(len(firsts), int),
            lower=table.kinds[firsts] == LOWER,
            named=(table.kinds[firsts] == CAPITALIZED) & ~is_first,
            first=is_first,
            last=is_last,
            multiword=np.array([len(token.words) > 1 for token in self.tokens]),
            part=np.zeros(len(firsts), int),
        )
        multiwords = [token for token in self.tokens if len(token.words) > 1]
        keys = hash_texts(normalize(word) for token in multiwords for word in token.words).astype(np.int64)
        tags = hash_texts(tag for token in multiwords for tag in token.tags)
        as_parts = TokenCounts.zeros(len(keys))._replace(keys=keys, tags=tags, part=np.ones(len(keys), int))
        return TokenCounts.total([as_tokens, as_parts])


def in_folds(
    sentences: Sequence[GoldSentence], cutter: FragmentCutter, earlier: TokenCounts
) -> tuple[list[tuple[GoldTable, TokenLexicon]], TokenCounts]:
    """Returns jackknife folds, and the token counts of them all. Every lexicon includes the `earlier` counts.

    Each fold has the lexicon of the others, and so looks as new text will.
    """
    size = max(1, math.ceil(len(sentences) / _FOLDS))
    parts = [
        GoldTable(list(paragraphs(sentences[first : first + size], for_training=True)), cutter)
        for first in range(0, len(sentences), size)
    ]
    counts = [gold.token_counts() for gold in parts]
    folds = []
    for number, gold in enumerate(parts):
        others = TokenCounts.total([earlier, *counts[:number], *counts[number + 1 :]])
        folds.append((gold, TokenLexicon(others)))
    return folds, TokenCounts.total([earlier, *counts])
