"""Finds the rows of the table that make up each word's vector."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from dparse_nlp.adapters.compact.weights import HASHED_ROWS, SHAPE_ROWS, SUFFIX_ROWS, CompactWeights
from dparse_nlp.adapters.encoder.pieces import word_tokenizer
from dparse_nlp.features.words import CACHED_TYPES, COLUMN, spellings
from dparse_nlp.kernels.jit import Array

PIECES_PER_WORD = 4
_NO_PIECE = -1
_PACKED_PIECES = struct.Struct(f"={PIECES_PER_WORD}i")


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
        def pieces_of(word: str) -> bytes:
            rows = list(map(piece_rows.item, tokenize(word)[:PIECES_PER_WORD]))
            return _PACKED_PIECES.pack(*rows, *[_NO_PIECE] * (PIECES_PER_WORD - len(rows)))

        self._pieces_of = pieces_of

    def __call__(self, sentences: Sequence[Sequence[str]]) -> WordRows:
        spelled = spellings(sentences)
        suffixes = spelled[:, [COLUMN["suffix3"]]] % SUFFIX_ROWS
        shapes = SUFFIX_ROWS + spelled[:, [COLUMN["shape"]]] % SHAPE_ROWS
        packed = b"".join(map(self._pieces_of, chain.from_iterable(sentences)))
        pieces = np.frombuffer(packed, np.int32).reshape(-1, PIECES_PER_WORD)
        is_piece = pieces != _NO_PIECE
        rows = np.hstack([suffixes, shapes, np.where(is_piece, pieces, shapes)]).astype(np.int32)
        shares = np.ones(rows.shape, np.float32)
        shares[:, -PIECES_PER_WORD:] = is_piece / is_piece.sum(1, keepdims=True).clip(1)
        lengths = np.fromiter(filter(None, map(len, sentences)), np.int64)
        return WordRows(rows, shares, lengths)
