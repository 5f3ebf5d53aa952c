"""Finds the rows of the table that make up each word's vector."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from dparse_nlp.adapters.compact.weights import HASHED_ROWS, SHAPE_ROWS, SUFFIX_ROWS, CompactWeights
from dparse_nlp.adapters.encoder.pieces import word_tokenizer
from dparse_nlp.features.spelling import hash_text, normalize, shape
from dparse_nlp.features.words import CACHED_TYPES
from dparse_nlp.kernels.jit import Array

PIECES_PER_WORD = 4
_SUFFIX_LETTERS = 3
_TERMS = 2 + PIECES_PER_WORD
_WORD = np.dtype([("rows", np.int32, _TERMS), ("shares", np.float32, _TERMS)])
_PACKED_WORD = struct.Struct(f"={_TERMS}i{_TERMS}f")


class WordRows(NamedTuple):
    """The encoder's input. A word's vector is the sum of its rows, each times its share."""

    rows: Array  # int32 [words, terms]
    shares: Array  # float32 [words, terms]. An unused term has the share 0.
    lengths: Array  # [sentences], none of them 0


class RowFinder:
    """Gives a word a row for its suffix, one for its shape, and the mean of its first pieces' rows."""

    def __init__(self, weights: CompactWeights) -> None:
        tokenize = word_tokenizer(weights.tokenizer_json, weights.architecture.vocabulary)
        piece_rows = HASHED_ROWS + weights.piece_rows

        @lru_cache(CACHED_TYPES)
        def terms_of(word: str) -> bytes:
            suffix_row = hash_text(normalize(word)[-_SUFFIX_LETTERS:]) % SUFFIX_ROWS
            shape_row = SUFFIX_ROWS + hash_text(shape(word)) % SHAPE_ROWS
            pieces = list(map(piece_rows.item, tokenize(word)[:PIECES_PER_WORD]))
            unused = PIECES_PER_WORD - len(pieces)
            rows = [suffix_row, shape_row, *pieces, *[shape_row] * unused]
            shares = [1, 1, *(1 / len(pieces) for _ in pieces), *[0] * unused]
            return _PACKED_WORD.pack(*rows, *shares)

        self._terms_of = terms_of

    def __call__(self, sentences: Sequence[Sequence[str]]) -> WordRows:
        words = np.frombuffer(b"".join(map(self._terms_of, chain.from_iterable(sentences))), _WORD)
        lengths = np.fromiter(filter(None, map(len, sentences)), np.int64)
        return WordRows(words["rows"].copy(), words["shares"].copy(), lengths)
