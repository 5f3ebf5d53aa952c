"""The settings of Yang, Zhuang and Zong (2015), sections 5.1.2 and 5.1.3."""

_UNLIMITED = 10**9


def _schedule(stage: str, epochs: int, batch: int, learning_rate: float) -> dict[str, object]:
    values = {"epochs": epochs, "max_samples": _UNLIMITED, "batch": batch, "learning_rate": learning_rate}
    return {f"{stage}.{key}": value for key, value in values.items()}


_PAPER = {
    "tasks": ("parser", "verb_roles", "other_roles"),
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
    **_schedule("layer1", 30, 100, 0.3),
    **_schedule("layer2", 30, 100, 0.3),
    **_schedule("fine_tuning", 50, 50, 0.1),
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
PRESETS = {
    "paper": _PAPER,
    # Batches of 50 would leave a GPU idle.
    "paper-gpu": _PAPER | {f"{stage}.batch": 2048 for stage in ("layer1", "layer2", "fine_tuning")},
}
