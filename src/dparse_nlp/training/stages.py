"""Keeps each finished stage of training on disk, to resume from."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from dparse_nlp.container import read_container, write_container
from dparse_nlp.corpora.files import require_writable
from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.writer import write
from dparse_nlp.errors import DparseError
from dparse_nlp.features.words import Batch
from dparse_nlp.model import Model
from dparse_nlp.model_file import pack, unpack


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="deterministic")).hexdigest()


class Stages(NamedTuple):
    """A stage's file is named by a hash of all that went into it, so that a stale one is never read."""

    folder: Path | None = None
    resume: bool = False

    def run(
        self,
        name: str,
        key: str,
        corpus: Batch,
        work: Callable[[], Model],
        device: str,
        log: Callable[[str], None],
    ) -> Model:
        """What a stage leaves behind is a model, and the tags and trees that it wrote into the corpus."""
        path = self._path(name, key)
        if path and self.resume and path.exists():
            metadata, tensors = read_container(path)
            corpus.table, corpus.heads = tensors["corpus.table"], tensors["corpus.heads"]
            log(f"{name}: resumed")
            return unpack(metadata, tensors, device)
        model = work()
        if path:
            metadata, tensors = pack(model)
            write_container(
                path, metadata, tensors | {"corpus.table": corpus.table, "corpus.heads": corpus.heads}
            )
        return model

    def sentences(self, name: str, key: str, work: Callable[[], list[Sentence]]) -> list[Sentence]:
        path = self._path(name, key)
        if path and self.resume and path.exists():
            return list(read(path, format="jsonl"))
        sentences = work()
        if path:
            write(sentences, path, format="jsonl")
        return sentences

    def _path(self, name: str, key: str) -> Path | None:
        if self.folder is None:
            return None
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DparseError(
                f"{self.folder}: cannot make it: {error.strerror}; choose another path"
            ) from None
        path = self.folder / f"{name}-{key[:16]}.stage"
        if not (self.resume and path.exists()):
            require_writable(path)
        return path

    def clear(self) -> None:
        if self.folder and self.folder.is_dir():
            for path in self.folder.glob("*.stage"):
                path.unlink()
            if not any(self.folder.iterdir()):
                self.folder.rmdir()


NO_STAGES = Stages()
