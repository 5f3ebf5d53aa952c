"""Trains a new student until a linear map of its states is close to the teacher's."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dparse_nlp.adapters.compact.network import CompactNetwork
from dparse_nlp.adapters.compact.settings import CompactSettings
from dparse_nlp.adapters.compact.weights import CompactWeights
from dparse_nlp.adapters.compact.word_rows import RowFinder, WordRows
from dparse_nlp.adapters.devices import to_device
from dparse_nlp.adapters.protocol import Run
from dparse_nlp.corpora.batching import cut, shuffled_batches
from dparse_nlp.errors import DparseError
from dparse_nlp.kernels.jit import Array
from dparse_nlp.kernels.threads import in_threads
from dparse_nlp.maxent.dense import DenseOptimizer, as_array, share_of_peak
from dparse_nlp.pipeline.container import Tensors, prefixed, section
from dparse_nlp.training.distill.optimizers import Muon, RowRmsProp
from dparse_nlp.training.distill.shards import Shard, TeacherShards
from dparse_nlp.training.distill.targets import AffineMap

_TITLE = "learning the teacher's states"
# A CPU's threads share a batch, in parts of at least so many words. PyTorch's own gain nothing at this size.
_LEAST_PART_WORDS = 500
# This share of the sentences is typed in one of these other ways, and keeps its targets.
_RETYPED_SHARE = 1 / 12
_RETYPINGS: list[Callable[[str], str]] = [
    str.upper,
    str.lower,
    lambda word: word[:1].upper() + word[1:],
    lambda word: word.replace("'", "’"),
]


def _retyped(words: Sequence[str], rng: np.random.Generator) -> Sequence[str]:
    if rng.random() >= _RETYPED_SHARE:
        return words
    return list(map(_RETYPINGS[rng.integers(len(_RETYPINGS))], words))


@contextmanager
def _sharing_threads(parts: int) -> Iterator[None]:
    """Divides PyTorch's threads among so many parts of a batch."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads // parts)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class StateLearner:
    """Trains a student by regression on the teacher's states. It has no task, so it needs no `Trainer`."""

    def __init__(
        self, start: CompactWeights, shards: TeacherShards, settings: CompactSettings, device: str
    ) -> None:
        self._start = start
        self._shards = shards
        self._settings = settings
        self._device = device
        self._find_rows = RowFinder(start)
        self._network = CompactNetwork.of(start).to(device)
        self._readout = nn.Linear(settings.width, len(shards.space.from_states.bias)).to(device)

        weights = dict(self._network.named_parameters())
        self._table = weights.pop("table.weight")
        matrices = [weights.pop(f"{name}.weight") for name in start.architecture.linear_maps()]
        others = [*weights.values(), *self._readout.parameters()]
        self._weights = [*matrices, *others]
        most_parts = max(1, settings.batch_words // _LEAST_PART_WORDS) if device == "cpu" else 1
        self._parts = min(most_parts, torch.get_num_threads())
        self._muon = Muon(matrices, settings.weight_decay, self._parts)
        self._rms_prop = RowRmsProp(self._table)
        self._adam = DenseOptimizer(others, settings, dict.fromkeys(others, settings.vector_rate))
        # All that changes and that Adam does not save.
        self._changing: list[Tensor] = [self._table, *matrices, *self._muon.state, *self._rms_prop.state]

    def train(self, shard_count: int, run: Run) -> tuple[CompactWeights, AffineMap]:
        """Learns the first so many shards. Returns the weights, and the map from states to targets."""
        rng = np.random.default_rng(run.seed)
        order = np.concatenate([rng.permutation(shard_count) for _ in range(self._settings.passes)])
        first = self._restore(run)
        saved_at = time.monotonic()
        for visit in run.track(range(first, len(order)), _TITLE):
            if (
                run.checkpoints.are_kept
                and time.monotonic() - saved_at >= 60 * self._settings.checkpoint_minutes
            ):
                run.checkpoints.save(_TITLE, self._checkpoint(visit))
                saved_at = time.monotonic()
            rng = np.random.default_rng([run.seed, visit])
            error = self._learn_shard(self._shards.states(order[visit]), visit, len(order), rng)
            if not math.isfinite(error):
                raise DparseError(
                    f"{_TITLE}: training diverged; lower compact.matrix_rate and the other rates"
                )
            if (visit + 1) % shard_count == 0:
                heading = f"{_TITLE}, pass {(visit + 1) // shard_count}/{self._settings.passes}"
                run.log(f"{heading}: {error:.1%} of the variance unexplained")
        readout = AffineMap(as_array(self._readout.weight).T.copy(), as_array(self._readout.bias))
        return self._start._replace(arrays=self._network.arrays()), readout

    def _learn_shard(self, shard: Shard, visit: int, visits: int, rng: np.random.Generator) -> float:
        """Learns from each sentence once. Returns the mean loss, which is the only wait for the device."""
        batches = shuffled_batches(shard.lengths, self._settings.batch_words, rng)
        losses = []
        with _sharing_threads(self._parts):
            for step, chosen in enumerate(batches):
                sentences = [_retyped(shard.sentences[number], rng) for number in chosen]
                done = (visit + step / len(batches)) / visits
                losses.append(self._learn(sentences, shard.targets(chosen), step, done))
        return torch.stack(losses).mean().item()

    def _learn(self, sentences: list[Sequence[str]], targets: Array, step: int, done: float) -> Tensor:
        words = self._find_rows(sentences)
        distinct, places = np.unique(words.rows, return_inverse=True)
        rows = to_device(distinct.astype(np.int64), self._device)
        used = self._table.index_select(0, rows).requires_grad_()
        words = words._replace(rows=places.reshape(words.rows.shape))
        loss, of_table, *of_weights = self._loss_and_gradients(words, used, targets)

        self._adam.step(self._weights, of_weights, done)
        share = share_of_peak(done, self._settings.warm_up)
        self._muon.step(step, share * self._settings.matrix_rate)
        self._rms_prop.step(rows, of_table, share * self._settings.table_rate)
        return loss

    def _loss_and_gradients(self, words: WordRows, table: Tensor, targets: Array) -> list[Tensor]:
        """Returns the mean squared error, and its gradients by the table and by each of the weights."""
        starts = np.append(0, words.lengths.cumsum())

        def of_part(sentences: Array) -> list[Tensor]:
            own = slice(starts[sentences[0]], starts[sentences[-1] + 1])
            part = WordRows(words.rows[own], words.shares[own], words.lengths[sentences])
            found = self._readout(self._network(part, table))
            errors = functional.mse_loss(found, to_device(targets[own], self._device), reduction="sum")
            loss = errors / targets.size
            return [loss.detach(), *torch.autograd.grad(loss, [table, *self._weights])]

        parts = cut(np.arange(len(words.lengths)), words.lengths, math.ceil(starts[-1] / self._parts))
        by_part = in_threads(of_part, parts, self._parts)
        return [sum(others, first) for first, *others in zip(*by_part, strict=True)]

    def _checkpoint(self, visit: int) -> Tensors:
        tensors = {str(number): as_array(tensor) for number, tensor in enumerate(self._changing)}
        return tensors | prefixed(self._adam.state(), "adam.") | {"visit": np.array([visit])}

    @torch.no_grad()
    def _restore(self, run: Run) -> int:
        """Restores the state in which an earlier run stopped. Returns how many shards it had learned."""
        tensors = run.checkpoints.load(_TITLE)
        if not tensors:
            return 0
        for number, tensor in enumerate(self._changing):
            tensor.copy_(torch.tensor(tensors[str(number)]))
        self._adam.restore(section(tensors, "adam."))
        visit = int(tensors["visit"][0])
        run.log(f"{_TITLE}: resumed in pass {visit // len(self._shards) + 1}")
        return visit
