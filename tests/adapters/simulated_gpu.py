"""A stand-in for a CUDA device. It computes on the CPU, and refuses what a real one would."""

import contextlib
import warnings

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from dparse_nlp.adapters import devices

CUDA = torch.device("cuda", 0)
# These need a value, or the size of their result, from the device.
WAITING = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__repr__"}
WAITING |= {"nonzero", "unique", "bincount", "repeat_interleave", "masked_select"}
INDEXING = {"__getitem__", "__setitem__"}
# These may be given tensors of both devices.
CROSSING = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


class DeviceError(AssertionError):
    pass


def _owner(tensor):
    """What carries the mark. Views and Parameters share their storage."""
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def _is_on_gpu(tensor):
    return getattr(_owner(tensor), "is_on_gpu", False)


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def _marked(result):
    for tensor in _tensors(result):
        _owner(tensor).is_on_gpu = True
    return result


def _is_cuda(device):
    return torch.device(device).type == "cuda"


class SimulatedGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.operations = 0
        self.waits = 0  # How often the host would have waited for the device's queue.

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = options or {}
        name = function.__name__
        if name == "__get__":
            name = getattr(function.__self__, "__name__", name)
        if name in ("device", "is_cuda", "is_cpu") and _tensors(arguments) and _is_on_gpu(arguments[0]):
            return {"device": CUDA, "is_cuda": True, "is_cpu": False}[name]
        if name == "pin_memory":
            return arguments[0].clone()
        if name in ("to", "cpu", "cuda"):
            return self._move(name, *arguments, **options)
        if options.get("device") is not None:
            return self._create(function, arguments, options)
        return self._compute(name, function, arguments, options)

    def _move(self, name, tensor, *arguments, copy=False, **options):
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(
            *(arguments if name == "to" else [name]), **options
        )
        to_gpu = _is_on_gpu(tensor) if device is None else _is_cuda(device)
        crosses = to_gpu != _is_on_gpu(tensor)
        self.waits += crosses and not non_blocking
        real_device = "cpu" if to_gpu else device or tensor.device
        moved = tensor.to(real_device, dtype or tensor.dtype, copy=copy or crosses)
        return _marked(moved) if to_gpu else moved

    def _create(self, function, arguments, options):
        device = options["device"]
        if function in (torch.tensor, torch.as_tensor):
            if isinstance(arguments[0], Tensor):
                return self._move("to", arguments[0], device, options.get("dtype"))
            return self._move("to", function(*arguments, **options | {"device": "cpu"}), device)
        if _is_cuda(device):
            return _marked(function(*arguments, **options | {"device": "cpu"}))
        return function(*arguments, **options)

    def _compute(self, name, function, arguments, options):
        tensors = _tensors([arguments, options])
        if not any(map(_is_on_gpu, tensors)):
            return function(*arguments, **options)
        self.operations += 1
        if name in ("numpy", "__array__"):
            raise DeviceError("a tensor on the GPU cannot become an array")
        if name in CROSSING:
            self.waits += name == "copy_" and not all(map(_is_on_gpu, tensors))
            return function(*arguments, **options)
        on_host = [tensor for tensor in tensors if tensor.dim() and not _is_on_gpu(tensor)]
        if name in INDEXING and _is_on_gpu(arguments[0]):
            indexes = [part for part in tree_leaves(arguments[1]) if hasattr(part, "dtype")]
            self.waits += any(
                not isinstance(part, Tensor) or part.dtype == torch.bool or not _is_on_gpu(part)
                for part in indexes
            )
        elif on_host:
            raise DeviceError(f"{name} was given tensors of both the GPU and the CPU")
        self.waits += name in WAITING
        return _marked(function(*arguments, **options))


@contextlib.contextmanager
def simulated_gpu(capability=(9, 0)):
    """Within it, "cuda" names a `SimulatedGpu`. Its autocast is the CPU's."""
    autocast = torch.autocast
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*without cuDNN")
        patch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
        patch.setattr(torch, "autocast", lambda device, *rest, **options: autocast("cpu", *rest, **options))
        patch.setattr("dparse_nlp.training.train.choose_device", lambda wanted: wanted)
        devices.has_bfloat16.cache_clear()
        try:
            with SimulatedGpu() as gpu:
                yield gpu
        finally:
            devices.has_bfloat16.cache_clear()
