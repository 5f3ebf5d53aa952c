"""What the adapters need to know about a GPU."""

from functools import cache

import torch
from torch import Tensor

from dparse_nlp.features.kernels import Array


def sent(array: Array, device: str | torch.device) -> Tensor:
    """The array on the device. A plain copy would make the host wait for all that a GPU has queued."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cpu":
        return tensor
    if tensor.numel():
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0) and torch.version.hip is None
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return device.type == "cpu" and supported is not None and bool(supported())
