"""The adapter protocol. Every method has a default that changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.features.samples import Samples
from dparse_nlp.kernels.jit import Array
from dparse_nlp.settings import Amount, Count, Dropout, Rate, Settings, Share, Size

if TYPE_CHECKING:
    import torch

# float32. A tensor only in training, where it carries gradients to the adapter's parameters.
Dense: TypeAlias = "Array | torch.Tensor"


class AdapterSettings(Settings, frozen=True):
    """The settings by which classifiers learn from an adapter's dense output. Subclass it to add more."""

    # Units in the layer that the dense part goes through. 0 is a pure maxent.
    hidden: Size = 0
    dropout: Dropout = 0.0
    learning_rate: Rate = 0.002
    # The share of the steps in which the learning rates rise. Then they fall to zero.
    warm_up: Share = 0.03
    weight_decay: Amount = 0.0
    # 0 leaves each task its own number of epochs.
    epochs: Size = 0
    batch_words: Count = 1000
    # The weight of a second loss, on the dense part alone. Without it the sparse features soon fit
    # the training data, and leave the dense part nothing to learn from.
    dense_loss: Amount = 0.0
    # Scales the sparse weights after training. They fit the treebank's domain more closely than states do.
    sparse_weight: Amount = 1.0
    # The share of the decisions that are learned without their sparse part.
    raw_dropout: Dropout = 0.0
    # The states' weights learn alone, along the gold path, and the raw model's sparse ones are kept.
    dense_only: bool = False
    # How often a stage saves its progress for --resume.
    checkpoint_minutes: Amount = 10.0

    def other_defaults(self) -> dict[str, object]:
        """Returns the defaults that depend on these settings. Whatever the user sets overrides them."""
        return {}


# How an encoder learns a domain, whatever its own rate. Small batches make many steps of few corrections.
ADAPTING_SETTINGS = {"dense_only": True, "batch_words": 400, "learning_rate": 2e-3, "dropout": 0.0}


class Inputs(NamedTuple):
    """A classifier's inputs for some Samples, besides the states at their anchors."""

    sparse: Array | None  # As `Samples.features`.
    dense: Dense | None = None  # [rows, any width]


class Checkpoints:
    """Keeps the progress of one call of `pretrain` or `fit`, for the same call in a later run.

    `settings` is all of the adapter's that bears on the call. The data is taken care of.
    """

    # False where `save` would throw its tensors away.
    are_kept = False

    def load(self, settings: object) -> dict[str, Array] | None:
        """Returns the tensors last saved under equal settings, or None."""
        return None

    def save(self, settings: object, tensors: dict[str, Array]) -> None:
        """Saves the tensors in place of those saved before."""


@dataclass(frozen=True)
class Run:
    """The seed, log, progress bars and checkpoints of a training run."""

    seed: int = 0
    log: Callable[[str], None] = lambda _: None
    # Wraps a sequence in a progress bar with a title.
    track: Callable[[Sequence[Any], str], Iterable[Any]] = lambda steps, _: steps
    checkpoints: Checkpoints = Checkpoints()  # noqa: RUF009 (it has no state)


class Adapter:
    """The base class of adapters. `dparse adapters` shows the first line of a subclass's docstring."""

    Settings: ClassVar[type[AdapterSettings]] = AdapterSettings
    needs_unlabeled: ClassVar[bool] = False
    # Whether `dparse adapt` tunes it, through `for_adapting`. Otherwise its states stay as they are.
    has_tunable_encoder: ClassVar[bool] = False
    # For each word of corrections it then rehearses up to so many, if the general text has that many.
    rehearsed_per_corrected: ClassVar[float] = 1.0
    # Named sets of its settings, for `--set NAME.preset=...`.
    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {}

    def __init__(self, settings: AdapterSettings, device: str = "cpu") -> None:
        # The model file records these as they stand after training, so sizes chosen then can go here.
        self.settings = settings
        self.device = device

    @property
    def parsing_batch_words(self) -> int:
        """The size of a batch in parsing. A larger one is quicker, and its states take more memory."""
        return 4096

    def check(self) -> None:
        """Raises DparseError, before any training, if the settings cannot work."""

    def named_tasks(self) -> Collection[str]:
        """Returns the tasks that the settings mention, so that a misspelt one is refused before training."""
        return ()

    def adapts(self, task: str) -> bool:
        """Tells whether to retrain this task. The others keep their raw classifier."""
        return True

    def pretrain(self, source: Sequence[Sentence], target: Sequence[Sentence], run: Run) -> None:
        """Learns from both domains' words. The source sentences have their annotation."""

    def fit(self, task: str, samples: Iterable[Samples], run: Run) -> None:
        """Learns from both domains' decisions. The stream may be read again, and comes in a new order."""

    def encode(self, sentences: Sequence[Sequence[str]], training: bool = False) -> Dense | None:
        """Returns a state for each word, [words, any width]. All tasks get the states at their anchors."""
        return None

    def transform(self, task: str, samples: Samples, training: bool = False) -> Inputs:
        """Returns the sparse and dense inputs of the task's classifier for these samples."""
        return Inputs(samples.features)

    def parameters(self, task: str) -> list[torch.nn.Parameter]:
        """Returns the parameters to tune with the task's classifier. Tasks that share any train jointly."""
        return []

    def learning_rates(self) -> dict[torch.nn.Parameter, float]:
        """Returns the peak rates of the parameters that do not take `settings.learning_rate`."""
        return {}

    def for_adapting(self) -> Adapter:
        """Returns a copy of a tunable encoder, with the settings for learning a domain."""
        raise NotImplementedError

    def finish(self) -> None:
        """Converts the adapter to the form that a model stores, once tuning has ended."""

    def tensors(self) -> dict[str, Array]:
        """Returns all that the adapter has learned."""
        return {}

    def load(self, tensors: dict[str, Array]) -> None:
        """Restores what `tensors` gave. Raises ValueError or KeyError if the tensors do not fit."""
