"""The samples of one task as batches of visible units, pass after pass."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.samples import Samples


class Feed:
    """Streamed, it holds a few thousand samples at a time. Resident, it holds all of them on the device."""

    def __init__(
        self, stream: Iterable[Samples], index: FeatureIndex, device: str, resident: bool, seed: int
    ) -> None:
        self.stream, self.index, self.device = stream, index, device
        # Its own generator, so that a resumed run gets the same batches.
        self.generator = torch.Generator().manual_seed(seed)
        self.kept = [torch.cat(list(self._chunks()))] if resident else None

    def _chunks(self) -> Iterator[Tensor]:
        for samples in filter(len, self.stream):
            yield torch.from_numpy(self.index.lookup(samples.features)).to(self.device)

    def batches(self, size: int) -> Iterator[Tensor]:
        """Endless. A batch is [size, templates]: each row's units, or -1."""
        rest: list[Tensor] = []
        while True:
            for chunk in self.kept or self._chunks():
                rows = torch.cat([*rest, chunk]) if rest else chunk
                order = torch.randperm(len(rows), generator=self.generator).to(self.device)
                whole = len(rows) - len(rows) % size
                yield from (rows[chosen].long() for chosen in order[:whole].view(-1, size))
                rest = [rows[order[whole:]]]
