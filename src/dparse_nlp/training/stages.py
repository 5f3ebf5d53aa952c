"""Keeps each finished stage of training on disk, to resume from."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dparse_nlp.adapters.protocol import Checkpoints
from dparse_nlp.corpora.files import make_folder, require_writable
from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.writer import write
from dparse_nlp.features.words import Batch
from dparse_nlp.pipeline.container import Tensors, read_container, write_container
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import pack, unpack


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="deterministic")).hexdigest()


class Clock:
    """CPU seconds, counting a reused stage as it took when it ran."""

    def __init__(self) -> None:
        self._reused = 0.0

    def now(self) -> float:
        return time.process_time() + self._reused

    def credit(self, metadata: dict[str, Any]) -> None:
        self._reused += metadata.get("seconds", 0)


class Stages(NamedTuple):
    """A stage's file is named by a hash of all that went into it, so that a stale one is never read."""

    folder: Path | None = None
    resume: bool = False
    clock: Clock = Clock()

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
            self.clock.credit(metadata)
            return unpack(metadata, tensors, device)
        started = self.clock.now()
        model = work()
        if path:
            metadata, tensors = pack(model)
            metadata["seconds"] = self.clock.now() - started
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

    def checkpoints(self, key: str) -> Checkpoints:
        return _StoredCheckpoints(self, key)

    def _path(self, name: str, key: str) -> Path | None:
        if self.folder is None:
            return None
        make_folder(self.folder)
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


class _StoredCheckpoints(Checkpoints):
    def __init__(self, stages: Stages, key: str) -> None:
        self.stages, self.key, self.started = stages, key, stages.clock.now()

    def load(self, settings: object) -> Tensors | None:
        path = self.stages._path("checkpoint", fingerprint(self.key, settings))
        if not (path and self.stages.resume and path.exists()):
            return None
        metadata, tensors = read_container(path)
        self.stages.clock.credit(metadata)
        return tensors

    def save(self, settings: object, tensors: Tensors) -> None:
        if path := self.stages._path("checkpoint", fingerprint(self.key, settings)):
            write_container(path, {"seconds": self.stages.clock.now() - self.started}, tensors)


NO_STAGES = Stages()
