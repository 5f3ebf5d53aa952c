"""Named sets of settings. The paper's are from Yang, Zhuang and Zong (2015), sections 5.1.2 and 5.1.3."""

_UNLIMITED = 10**9


def _schedule(
    stage: str, epochs: int, batch: int, learning_rate: float, max_samples: int = _UNLIMITED
) -> dict[str, object]:
    values = {"epochs": epochs, "max_samples": max_samples, "batch": batch, "learning_rate": learning_rate}
    return {f"{stage}.{key}": value for key, value in values.items()}


_PAPER = {
    "features": 748_598,
    "units1": 7_486,
    "units2": 3_743,
    "semantic.features": 1_074_786,
    "semantic.units1": 10_748,
    "semantic.units2": 5_374,
    "groups": 200,
    "splitting": "s2",
    "min_count": 1,
    "optimizer": "sgd",
    "momentum": 0.9,
    "weight_decay": 0.0001,
    **_schedule("layer1", epochs=30, batch=100, learning_rate=0.3),
    **_schedule("layer2", epochs=30, batch=100, learning_rate=0.3),
    **_schedule("fine_tuning", epochs=50, batch=50, learning_rate=0.1),
    # A maxent over the latent features, with none of our additions.
    "latent_only": True,
    "hidden": 0,
    "dropout": 0,
    "dense_loss": 0,
    "raw_dropout": 0,
    "tune": False,
    "masking": 0,
    "target_share": 0,
}
# Our form, at about the paper's size. A step moves a unit in proportion to its number of inputs, so what
# reads a wide layer learns at a lower rate.
_LARGE = {
    "features": 1_200_000,
    "units1": 8192,
    "learning_rate": 0.0001,
    **_schedule("layer1", epochs=5, batch=1024, learning_rate=0.3, max_samples=3_000_000),
    **_schedule("layer2", epochs=5, batch=1024, learning_rate=0.005, max_samples=3_000_000),
    **_schedule("fine_tuning", epochs=5, batch=1024, learning_rate=0.01, max_samples=6_000_000),
}
PRESETS = {
    "paper": _PAPER,
    # Batches of 50 would leave a GPU idle.
    "paper-gpu": _PAPER | {f"{stage}.batch": 2048 for stage in ("layer1", "layer2", "fine_tuning")},
    "large": _LARGE,
}
