"""The Python API. docs/api.md describes it."""

from __future__ import annotations

import io
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.components.options import Options
from dparse_nlp.corpora import reader, writer
from dparse_nlp.corpora import sentence as columns
from dparse_nlp.corpora.files import StrPath
from dparse_nlp.corpora.limits import MAX_BEAM, MAX_WORDS
from dparse_nlp.corpora.text import read_text
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.errors import DparseError
from dparse_nlp.evaluation import scoring
from dparse_nlp.pipeline import model, model_file
from dparse_nlp.pipeline.config import Config, Entry
from dparse_nlp.views import Sentence

# Raw text, the words of one sentence, or a sentence that was read.
Input: TypeAlias = str | Sequence[str] | Sentence
Predicates: TypeAlias = Literal["auto", "given", "predict"]


def _sentences(item: Input, line_per_sentence: bool) -> Iterable[columns.Sentence]:
    if isinstance(item, Sentence):
        return [item._columns]
    if isinstance(item, str):
        return read_text(io.StringIO(item, newline=""), "<text>", line_per_sentence=line_per_sentence)
    if isinstance(item, bytes) or not all(isinstance(word, str) and word for word in item):
        raise DparseError("a sentence is a list of words, each a string that is not empty")
    if not 0 < len(item) <= MAX_WORDS:
        raise DparseError(
            f"a sentence has from 1 to {MAX_WORDS:,} words, not {len(item):,}; split it or drop it"
        )
    return [columns.Sentence.from_forms(list(item))]


class Model:
    """Made by `load` or `train`. Threads may share one."""

    def __init__(self, _model: model.Model) -> None:
        self._model = _model

    def __call__(self, text: str | Iterable[Sequence[str] | Sentence], **options: Any) -> list[Sentence]:
        """Analyse raw text, or sentences that are lists of words. Takes the options of `pipe`."""
        items = [text] if isinstance(text, str) else list(text)
        if not isinstance(text, str) and any(isinstance(item, str) for item in items):
            raise DparseError(
                "a list of strings may be words or texts; for one sentence's words use model([words]), "
                "and for several texts model.pipe(texts)"
            )
        return list(self.pipe(items, **options))

    def pipe(
        self,
        inputs: Iterable[Input],
        *,
        srl: bool = True,
        predicates: Predicates = "auto",
        keep: Iterable[Literal["tags", "trees"]] = (),
        line_per_sentence: bool = False,
        beam: int = 1,
    ) -> Iterator[Sentence]:
        """The sentences of all the inputs, in order, analysed a batch at a time."""
        options = Options(srl, predicates, frozenset([keep] if isinstance(keep, str) else keep), beam)
        if predicates not in ("auto", "given", "predict") or not options.keep <= {"tags", "trees"}:
            raise DparseError("predicates is auto, given or predict, and keep holds tags or trees")
        if not 1 <= beam <= MAX_BEAM:
            raise DparseError(f"beam is from 1 to {MAX_BEAM}")
        items = [inputs] if isinstance(inputs, str) else inputs
        sentences = (sentence for item in items for sentence in _sentences(item, line_per_sentence))
        return map(Sentence, self._model.pipe(sentences, options))

    def save(self, path: StrPath) -> None:
        model_file.save(self._model, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, model_file.pack(self._model)


def _unpickled(metadata: dict[str, Any], tensors: dict[str, Any]) -> Model:
    return Model(model_file.unpack(metadata, tensors))


def load(path: StrPath | None = None) -> Model:
    """A model file or, with no path, the bundled English model."""
    return Model(model_file.load(path))


def _paths(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _entries(settings: Mapping[str, object], prefix: str = "") -> Iterator[Entry]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _entries(value, f"{prefix}{key}.")
        else:
            yield Entry("settings", f"{prefix}{key}", value)


def train(
    treebank: StrPath | Iterable[StrPath],
    *,
    dev: StrPath | None = None,
    unlabeled: StrPath | Iterable[StrPath] = (),
    adapter: str | None = None,
    settings: Mapping[str, object] | None = None,
    teacher: Model | None = None,
    lexicon: StrPath | Iterable[StrPath] = (),
    frames: StrPath | Iterable[StrPath] = (),
    device: Literal["auto", "cpu", "cuda"] = "auto",
    format: str | None = None,
    encoding: str = "utf-8",
) -> Model:
    """As `dparse train`. `settings` has the keys of `--set`. Progress goes to the logger `dparse_nlp`."""
    from dparse_nlp.training.data import Data
    from dparse_nlp.training.train import train as run_training

    config = Config.of(
        [*_entries(settings or {}), *([Entry("adapter", "adapter", adapter)] if adapter else [])]
    )
    resources = {"lexicon": _paths(lexicon), "frames": _paths(frames)}
    data = Data.read(
        _paths(treebank), dev, _paths(unlabeled), resources=resources, format=format, encoding=encoding
    )
    run = Run(log=logging.getLogger("dparse_nlp").info)
    return Model(
        run_training(config, data, run, teacher=teacher._model if teacher else None, device=device).model
    )


def read(
    path: StrPath, *, format: str | None = None, encoding: str = "utf-8", line_per_sentence: bool = False
) -> Iterator[Sentence]:
    """Streams the sentences of a file in any format that dparse reads."""
    return map(
        Sentence, reader.read(path, format=format, encoding=encoding, line_per_sentence=line_per_sentence)
    )


def write(sentences: Iterable[Sentence], path: StrPath, *, format: str | None = None) -> None:
    """In the format that they were read from, unless another is named. Raw text gives CoNLL-U."""
    writer.write((sentence._columns for sentence in sentences), path, format=format)


def score(
    gold: StrPath | Iterable[Sentence], system: StrPath | Iterable[Sentence], *, punctuation: bool = True
) -> dict[str, float | None]:
    """The figures of `dparse score --json`, for two files or two runs of sentences."""
    expected = read_gold(gold) if isinstance(gold, str | os.PathLike) else (s._columns for s in gold)
    found = reader.read(system) if isinstance(system, str | os.PathLike) else (s._columns for s in system)
    return scoring.score(expected, found, punctuation=punctuation).as_dict()
