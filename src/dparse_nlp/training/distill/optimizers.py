"""The optimizers with which a student learns from nothing: one for linear maps, and one for a table."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dparse_nlp.kernels.threads import in_threads

_MOMENTUM = 0.95
# An update costs a third of a step of 1,000 words, so not every step has one.
_STEPS_PER_UPDATE = 2
# The quintic of Keller Jordan's Muon, which drives every singular value to about 1 in five rounds.
_QUINTIC = 3.4445, -4.7750, 2.0315
_ROUNDS = 5
_SQUARES_DECAY = 0.99
_TINY = 1e-12


def orthogonalized(matrix: Tensor) -> Tensor:
    """Returns about U V', for a matrix U S V', by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.square().sum().sqrt() + _TINY)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


class Muon:
    """Momentum, with each matrix's update orthogonalized. It works in float32: few CPUs have bfloat16."""

    def __init__(self, matrices: Sequence[nn.Parameter], weight_decay: float, threads: int = 1) -> None:
        self._matrices = matrices
        self._threads = threads
        self._weight_decay = weight_decay
        # All that a checkpoint must hold of it.
        self.state = [torch.zeros_like(matrix) for matrix in matrices]

    def step(self, number: int, rate: float) -> None:
        """Uses up the matrices' gradients."""

        @torch.no_grad()
        def update(place: int) -> None:
            matrix, momentum = self._matrices[place], self.state[place]
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            if number % _STEPS_PER_UPDATE == 0:
                outputs, inputs = matrix.shape
                direction = orthogonalized(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.mul_(1 - rate * self._weight_decay)
                matrix.sub_(direction, alpha=rate * max(1, outputs / inputs) ** 0.5)
            matrix.grad = None

        in_threads(update, range(len(self._matrices)), self._threads)


class RowRmsProp:
    """RMSprop with one mean square for each row of a table. A step costs nothing for the rows not used."""

    def __init__(self, table: Tensor) -> None:
        self._table = table
        # For each row, its decayed sum of mean squares, and the decayed number of those.
        self.state = [table.new_zeros(len(table), 2)]

    @torch.no_grad()
    def step(self, rows: Tensor, gradient: Tensor, rate: float) -> None:
        """Updates some distinct rows by their gradient, [rows, width]."""
        (history,) = self.state
        squares = gradient.square().mean(1)
        own = _SQUARES_DECAY * history.index_select(0, rows)
        own += torch.stack([squares, torch.ones_like(squares)], 1)
        history.index_copy_(0, rows, own)
        sizes = (own[:, :1] / own[:, 1:]).sqrt() + _TINY
        self._table.index_add_(0, rows, gradient / sizes, alpha=-rate)
