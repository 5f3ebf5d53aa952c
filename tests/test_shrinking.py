"""bin/shrinking.py, which makes the ready model's encoder from a larger one."""

import runpy
from itertools import combinations
from pathlib import Path

import pytest
import torch

SHRINKING = runpy.run_path(str(Path(__file__).parents[1] / "bin" / "shrinking.py"))


def least_squares(inputs, targets):
    with_ones = torch.cat([inputs, torch.ones(len(inputs), 1)], dim=1)
    return with_ones @ torch.linalg.lstsq(with_ones, targets).solution


def problem(seed, width):
    torch.manual_seed(seed)
    inputs = torch.randn(400, width) + torch.randn(400, 1) + 3
    return inputs, inputs @ torch.randn(width, 3) + torch.randn(400, 3)


@pytest.mark.parametrize("seed", range(5))
def test_the_input_that_goes_is_the_one_that_is_missed_least(seed):
    inputs, targets = problem(seed, 7)
    kept, _, _ = SHRINKING["regression"](inputs, targets, 6)

    def error(columns):
        return (least_squares(inputs[:, list(columns)], targets) - targets).square().sum()

    assert tuple(sorted(kept.tolist())) == min(combinations(range(7), 6), key=error)


def test_the_inputs_that_stay_get_their_least_squares_weights():
    inputs, targets = problem(0, 50)
    kept, weights, bias = SHRINKING["regression"](inputs, targets, 10)
    assert len(kept) == 10
    assert torch.allclose(inputs[:, kept] @ weights + bias, least_squares(inputs[:, kept], targets), atol=0.1)
