"""The sentences that a model is trained on, read and checked before training starts."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dparse_nlp.corpora.files import StrPath, input_name
from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.errors import DparseError, DparseWarning
from dparse_nlp.pipeline.registry import COMPONENTS
from dparse_nlp.training.stages import fingerprint

_ANNOTATION = ("lemmas", "upos", "xpos", "feats", "heads", "deprels", "frames")


def _content(sentence: Sentence, name: str) -> object:
    if name == "frames" and sentence.frames:
        return [(frame.predicate, frame.sense, frame.arguments, frame.spans) for frame in sentence.frames]
    return getattr(sentence, name)


def checksum(sentences: Sequence[Sentence], fields: Sequence[str] = _ANNOTATION) -> str:
    """Of the words and these fields of their annotation, and so the same however the file was saved."""
    views = (view for sentence in sentences for view in (sentence, sentence.supplied()))
    return fingerprint([[view.forms, *(_content(view, name) for name in fields)] for view in views])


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
    # By component: the content of the further files that it learns from.
    resources: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        train: Sequence[StrPath],
        dev: StrPath | None = None,
        unlabeled: Sequence[StrPath] = (),
        *,
        resources: Mapping[str, Sequence[StrPath]] | None = None,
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
        data._read_resources(resources or {}, encoding)
        data._warn(lambda s: NO_HEAD in s.heads, "have words with no HEAD, so the parser skips them")
        data._warn(
            lambda s: s.heads.count(0) > 1, "have several roots; the later ones attach to the first as dep"
        )
        return data

    def _read_resources(self, paths: Mapping[str, Sequence[StrPath]], encoding: str) -> None:
        for kind in COMPONENTS:
            if own := paths.get(kind.resource_name or ""):
                content = self.resources[kind.name] = kind.read_resource(own, encoding)
                names = ", ".join(Path(path).name for path in own)
                self.files.append({"use": kind.resource_name, "name": names, "sha256": fingerprint(content)})

    def with_less_text(self, sentences: int) -> Data:
        """A random part of the unlabeled text. A smaller one is part of each larger one."""
        if sentences >= len(self.unlabeled):
            return self
        chosen = np.sort(np.random.default_rng(0).permutation(len(self.unlabeled))[:sentences])
        text = [self.unlabeled[i] for i in chosen]
        names = ", ".join(file["name"] for file in self.files if file["use"] == "unlabeled")
        files = [file for file in self.files if file["use"] != "unlabeled"]
        files.append(_described("unlabeled", f"part of {names}", text))
        return replace(self, unlabeled=text, files=files)

    def _warn(self, applies: Callable[[Sentence], bool], message: str) -> None:
        if found := list(filter(applies, self.train)):
            warnings.warn(
                f"{found[0].place}: {len(found):,} sentence(s) {message}", DparseWarning, stacklevel=2
            )
