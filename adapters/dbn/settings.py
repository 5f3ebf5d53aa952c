"""The DBN's settings, and the sizes that it chooses for itself."""

from collections.abc import Mapping
from typing import ClassVar, Literal, NamedTuple

from msgspec.structs import asdict, replace

from dparse_nlp.adapters.protocol import AdapterSettings
from dparse_nlp.features.settings import Amount, Count, Dropout, Probability, Rate, Settings, Size

TaskName = Literal["tagger", "parser", "predicates", "senses", "verb_roles", "other_roles"]


class Schedule(Settings, frozen=True):
    """One stage of learning. It ends after `epochs`, or `max_samples` if that comes first."""

    epochs: Size = 5
    max_samples: Size = 0  # 0 chooses by device.
    batch: Count = 128
    learning_rate: Rate = 0.05


class Dimensions(Settings, frozen=True):
    """m, n1 and n2 in the paper."""

    features: Size = 0
    units1: Size = 0
    units2: Size = 0


class DbnSettings(AdapterSettings, frozen=True):
    as_before: ClassVar[Mapping[str, object]] = {"target_share": 0}

    learning_rate: Rate = 0.001
    epochs: Size = 6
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
    # For the semantic tasks. 0 takes the size above.
    semantic: Dimensions = Dimensions()
    # Up to this share of `features` is kept for those of the target domain alone, however rare.
    target_share: Probability = 0.4
    # The share of the lexical features that fine-tuning hides from the encoder.
    masking: Probability = 0.0
    # The task's classifier goes on to train the network.
    tune: bool = False
    # How many features that are off in a whole batch each group reconstructs, at least.
    negatives: Count = 16
    optimizer: Literal["adagrad", "sgd"] = "adagrad"
    momentum: Dropout = 0.9  # For sgd.
    weight_decay: Amount = 0.0
    layer1: Schedule = Schedule(learning_rate=0.3)
    layer2: Schedule = Schedule(learning_rate=0.04)
    fine_tuning: Schedule = Schedule(learning_rate=0.05)
    # Of the matrix products; weights stay float32. "auto" is bfloat16 on CUDA.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    # Keep every sample on the device, or extract them anew in each pass. "auto" keeps them on CUDA.
    samples: Literal["auto", "resident", "streamed"] = "auto"
    checkpoint_minutes: Amount = 10.0

    def other_defaults(self) -> dict[str, object]:
        # Without the raw features, the network and the classifier have much more to carry.
        alone = {"hidden": 256, "learning_rate": 0.004, "units1": 1024, "groups": 64, "target_share": 0}
        return dict(alone) if self.latent_only else {}

    def for_task(self, task: str) -> "DbnSettings":
        """What learning this task's network without labels depends on."""
        sizes = {} if task in ("tagger", "parser") else asdict(self.semantic)
        unused = (*AdapterSettings.__struct_fields__, *_NOT_OF_THE_NETWORK)
        defaults = {name: getattr(DbnSettings(), name) for name in unused}
        return replace(self, **defaults, **{name: size for name, size in sizes.items() if size})


_NOT_OF_THE_NETWORK = ("latent_only", "tasks", "semantic", "tune", "checkpoint_minutes")


class Budget(NamedTuple):
    """The most that a device is given when the settings leave it open."""

    features: int
    units1: int
    pretraining: int  # Samples for each layer.
    fine_tuning: int


BUDGETS = {
    "cpu": Budget(60_000, 512, 100_000, 300_000),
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
        groups = max(1, min(settings.groups or units1 // 32, features, units1))
        return cls(groups, units1 // groups, settings.units2 or max(1, units1 // 2))
