"""The DBN's settings, and the sizes that it chooses for itself."""

from typing import Literal, NamedTuple

from dparse_nlp.adapters.protocol import AdapterSettings
from dparse_nlp.features.settings import Amount, Count, Dropout, Rate, Settings, Size

TaskName = Literal["tagger", "parser", "predicates", "senses", "verb_roles", "other_roles"]


class Schedule(Settings, frozen=True):
    """One stage of learning. It ends after `epochs`, or `max_samples` if that comes first."""

    epochs: Size = 5
    max_samples: Size = 0  # 0 chooses by device.
    batch: Count = 128
    learning_rate: Rate = 0.05


class DbnSettings(AdapterSettings, frozen=True):
    hidden: Size = 256
    learning_rate: Rate = 0.004
    epochs: Size = 5
    # Replace the raw features, as the paper does, rather than add to them.
    latent_only: bool = False
    tasks: tuple[TaskName, ...] = ("parser", "verb_roles", "other_roles")
    splitting: Literal["s1", "s2", "round-robin"] = "round-robin"
    min_count: Count = 3
    # 0 chooses by data and device: m, k, n1 and n2 in the paper.
    features: Size = 0
    groups: Size = 0
    units1: Size = 0
    units2: Size = 0
    # How many features that are off in a whole batch each group reconstructs, at least.
    negatives: Count = 16
    optimizer: Literal["adagrad", "sgd"] = "adagrad"
    momentum: Dropout = 0.9  # For sgd.
    weight_decay: Amount = 0.0
    layer1: Schedule = Schedule(learning_rate=0.3)
    layer2: Schedule = Schedule(learning_rate=0.04)
    fine_tuning: Schedule = Schedule(learning_rate=0.05)


class Budget(NamedTuple):
    """The most that a device is given when the settings leave it open."""

    features: int
    units1: int
    pretraining: int  # Samples for each layer.
    fine_tuning: int


BUDGETS = {
    "cpu": Budget(60_000, 1024, 100_000, 300_000),
    "cuda": Budget(1_200_000, 8192, 3_000_000, 6_000_000),
}


class Sizes(NamedTuple):
    groups: int
    units_per_group: int
    units2: int

    @classmethod
    def choose(cls, features: int, settings: DbnSettings, budget: Budget) -> "Sizes":
        """As in the paper, the second layer is half the first. Groups are smaller, and so cheaper."""
        units1 = settings.units1 or min(max(features // 50, 256), budget.units1)
        groups = max(1, min(settings.groups or units1 // 16, features, units1))
        return cls(groups, units1 // groups, settings.units2 or max(1, units1 // 2))
