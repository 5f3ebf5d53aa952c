"""Cuts text into words as the English Web Treebank does. A word is always a stretch of the text itself."""

import re

WORD = re.compile(r"\w+?(?=n't\b)|n't\b|'(?:s|m|d|ll|re|ve)\b|\w+(?:[.,]\d+)*|\.+|.", re.I)


class Chunks(dict[str, tuple[str, ...]]):
    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) > 50_000:
            self.clear()
        words = self[chunk] = tuple(WORD.findall(chunk))
        return words


_chunks = Chunks()


def split_words(chunks: list[str]) -> list[tuple[str, ...]]:
    return list(map(_chunks.__getitem__, chunks))


def sentence_starts(text: str) -> list[int]:
    return [m.end() for m in re.finditer(r"[.!?]\s+(?=\S)", text)]
