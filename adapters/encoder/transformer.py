"""A frozen Hugging Face encoder, which gives a vector for each word of sentences of any length."""

import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from dparse_nlp.errors import DparseError
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.words import CACHED_TYPES

_BATCH_PIECES = 1024


class Window(NamedTuple):
    """It reads the pieces `start:end`, and answers for those of `first:last`."""

    start: int
    end: int
    first: int
    last: int


def windows(pieces: int, size: int) -> Iterator[Window]:
    """Each piece is answered for once, with a quarter of a window on either side where there is room."""
    first, margin = 0, size // 4
    while first < pieces:
        start = max(0, min(first - margin, pieces - size))
        end = min(start + size, pieces)
        last = end if end == pieces else end - margin
        yield Window(start, end, first, last)
        first = last


def _load(name: str, revision: str, layers: int) -> tuple[Any, Any]:
    try:
        import transformers
    except ImportError:
        raise DparseError(
            "the encoder adapter needs the transformers package; install dparse with its extra: "
            'pip install ".[encoder]" in a checkout, or pip install transformers'
        ) from None
    # Dropping the upper layers is deliberate, and would be reported at length.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = {"revision": revision or None, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **source)
        if layers > config.num_hidden_layers:
            raise DparseError(
                f"the encoder {name} has {config.num_hidden_layers} layers; lower encoder.layers"
            )
        config.num_hidden_layers = max(layers, 1)
        model = transformers.AutoModel.from_pretrained(name, config=config, dtype=torch.float32, **source)
        return transformers.AutoTokenizer.from_pretrained(name, **source), model.eval()
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise DparseError(
            f"cannot load the encoder {name} ({cause}); check its name or folder, "
            f"or install it while online with `hf download {name}`"
        ) from None


def _commit(name: str, revision: str) -> str:
    """The hub's cache keeps each commit's files in a folder of its name. A plain folder has no commit."""
    from transformers.utils import cached_file

    if Path(name).is_dir():
        return ""
    return Path(
        cached_file(name, "config.json", revision=revision or None, local_files_only=True)
    ).parent.name


class Transformer:
    def __init__(
        self, name: str, revision: str, layers: Sequence[int], window: int, pieces_per_word: int, device: str
    ) -> None:
        tokenizer, model = _load(name, revision, max(layers))
        self.model, self.layers, self.device = model.to(device), layers, device
        self.width: int = model.config.hidden_size
        self.revision = _commit(name, revision)
        special = tokenizer("")["input_ids"]
        self._opening, self._closing = special[:1], special[1:]
        # RoBERTa's positions start at 2.
        self._window = min(
            window, getattr(model.config, "max_position_embeddings", window + 4) - 2 - len(special)
        )
        self._padding = tokenizer.pad_token_id or 0

        tokenizer_lock = threading.Lock()  # A call changes its settings.

        @lru_cache(CACHED_TYPES)
        def pieces(word: str) -> list[int]:
            # A word such as `</s>` stays text, and an invisible one still gets a vector.
            with tokenizer_lock:
                found = tokenizer(f" {word}", add_special_tokens=False, split_special_tokens=True)
            return found["input_ids"][:pieces_per_word] or [tokenizer.unk_token_id or 0]

        self._pieces = pieces

    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[Array]:
        """For each sentence, [words, width]: the mean over the layers and over each word's pieces."""
        split = [list(map(self._pieces, words)) for words in sentences]
        ids = [[piece for word in words for piece in word] for words in split]
        vectors = [np.empty((len(pieces), self.width), np.float32) for pieces in ids]
        pending = [
            (i, window) for i, pieces in enumerate(ids) for window in windows(len(pieces), self._window)
        ]
        pending.sort(key=lambda item: item[1].start - item[1].end)
        while pending:
            count = max(1, _BATCH_PIECES // (pending[0][1].end - pending[0][1].start + 2))
            batch, pending = pending[:count], pending[count:]
            outputs = self._run([self._opening + ids[i][w.start : w.end] + self._closing for i, w in batch])
            for (i, w), output in zip(batch, outputs[:, len(self._opening) :], strict=True):
                vectors[i][w.first : w.last] = output[w.first - w.start : w.last - w.start]
        sizes = [np.array([len(word) for word in words], np.int16) for words in split]
        return [np.add.reduceat(v, n.cumsum() - n) / n[:, None] for v, n in zip(vectors, sizes, strict=True)]

    @torch.inference_mode()
    def _run(self, rows: list[list[int]]) -> Array:
        longest = len(rows[0])
        ids = torch.tensor([row + [self._padding] * (longest - len(row)) for row in rows], device=self.device)
        mask = torch.tensor([[i < len(row) for i in range(longest)] for row in rows], device=self.device)
        hidden = self.model(
            input_ids=ids, attention_mask=mask.long(), output_hidden_states=True
        ).hidden_states
        return torch.stack([hidden[layer] for layer in self.layers]).mean(0).cpu().numpy()
