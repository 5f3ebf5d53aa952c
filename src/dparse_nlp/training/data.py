"""The sentences that a model is trained on, read and checked before training starts."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dparse_nlp.corpora.files import StrPath, input_name
from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.errors import DparseError, DparseWarning
from dparse_nlp.training.stages import fingerprint


def _frames(sentence: Sentence) -> object:
    return sentence.frames and [(f.predicate, f.sense, f.arguments) for f in sentence.frames]


def checksum(sentences: Sequence[Sentence]) -> str:
    """Of the words and their annotation, and so the same however the file was saved."""
    views = (view for sentence in sentences for view in (sentence, sentence.supplied()))
    return fingerprint([(s.forms, s.lemmas, s.upos, s.xpos, s.heads, s.deprels, _frames(s)) for s in views])


def _described(use: str, name: str, sentences: Sequence[Sentence]) -> dict[str, Any]:
    size = {"sentences": len(sentences), "words": sum(map(len, sentences))}
    return {"use": use, "name": name, **size, "sha256": checksum(sentences)}


@dataclass
class Data:
    train: list[Sentence]
    dev: list[Sentence] = field(default_factory=list)
    unlabeled: list[Sentence] = field(default_factory=list)
    # What the model file records about each file.
    files: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def read(
        cls,
        train: Sequence[StrPath],
        dev: StrPath | None = None,
        unlabeled: Sequence[StrPath] = (),
        *,
        format: str | None = None,
        encoding: str = "utf-8",
    ) -> Data:
        """`format` is that of the treebanks. Of an unlabeled file only the words are used."""
        data = cls([])
        for use, paths in (("train", train), ("dev", [dev] if dev else []), ("unlabeled", unlabeled)):
            for path in paths:
                if use == "unlabeled":
                    text = read(path, encoding=encoding, paragraph_per_line=True)
                    sentences = [Sentence.from_forms(sentence.forms) for sentence in text]
                    if not sentences:
                        raise DparseError(f"{input_name(path)}: there are no sentences in it; give some text")
                else:
                    sentences = read_gold(path, format=format, encoding=encoding)
                getattr(data, use).extend(sentences)
                data.files.append(_described(use, Path(path).name, sentences))
        data._warn(lambda s: NO_HEAD in s.heads, "have words with no HEAD, so the parser skips them")
        data._warn(
            lambda s: s.heads.count(0) > 1, "have several roots; the later ones attach to the first as dep"
        )
        return data

    def with_less_text(self, sentences: int) -> Data:
        """A random part of the unlabeled text. A smaller one is part of each larger one."""
        if sentences >= len(self.unlabeled):
            return self
        chosen = np.sort(np.random.default_rng(0).permutation(len(self.unlabeled))[:sentences])
        text = [self.unlabeled[i] for i in chosen]
        names = ", ".join(file["name"] for file in self.files if file["use"] == "unlabeled")
        files = [file for file in self.files if file["use"] != "unlabeled"]
        return Data(self.train, self.dev, text, [*files, _described("unlabeled", f"part of {names}", text)])

    def _warn(self, applies: Callable[[Sentence], bool], message: str) -> None:
        if found := list(filter(applies, self.train)):
            warnings.warn(
                f"{found[0].place}: {len(found):,} sentence(s) {message}", DparseWarning, stacklevel=2
            )
