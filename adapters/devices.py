"""Where an adapter's network runs."""

from dparse_nlp.errors import DparseError


def choose_device(wanted: str) -> str:
    """The device for "cpu", "cuda" or "auto". Only the first spares the import of torch."""
    if wanted == "cpu":
        return "cpu"
    import torch

    if wanted == "cuda" and not torch.cuda.is_available():
        raise DparseError(
            "--device cuda: PyTorch finds no CUDA device; install its CUDA build, or use --device cpu"
        )
    return "cuda" if torch.cuda.is_available() else "cpu"
