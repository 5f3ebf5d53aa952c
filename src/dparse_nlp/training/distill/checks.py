"""Refuses, before any work, a teacher that cannot be distilled, and warns of what distilling will not use."""

import warnings
from typing import cast

from dparse_nlp.adapters.compact.settings import CompactSettings
from dparse_nlp.adapters.encoder.settings import EncoderSettings
from dparse_nlp.adapters.encoder.tuned import TunedEncoder
from dparse_nlp.corpora.layers import FRAMES, LAYERS
from dparse_nlp.errors import DparseError, DparseWarning
from dparse_nlp.pipeline.config import Config, core_defaults, leaves
from dparse_nlp.pipeline.model import Model
from dparse_nlp.training.data import Data
from dparse_nlp.training.pseudo_labels import LayerSet

_HOW_TO_GET_A_TEACHER = (
    "name one with --teacher: `en-large` for English, or a model that `dparse train --adapter encoder` wrote"
)
NEEDS_TEACHER = (
    f"--adapter compact learns from a larger model's analysis of raw text; {_HOW_TO_GET_A_TEACHER}. "
    "Name the text with --unlabeled FILE, a million words or more"
)
# The other settings outside the adapter's belong to the components, which are the teacher's.
_USED_SETTINGS = ("adapter", "seed", "no_srl", "teaching.roles", "teaching.teacher_share")


def is_distilled(config: Config) -> bool:
    """Whether the config's adapter is made by distilling, and not by the training pipeline."""
    return isinstance(config.adapter, CompactSettings)


def check_distilling(teacher: Model, config: Config, data: Data) -> None:
    """Raises DparseError if no student of this teacher can have this config and learn this treebank."""
    if (kind := teacher.config.core.adapter) != "encoder":
        raise DparseError(
            f"--adapter compact needs a teacher whose adapter is encoder, not {kind}; {_HOW_TO_GET_A_TEACHER}"
        )
    hidden = teacher.adapter.settings.hidden
    if config.adapter.hidden not in (0, hidden):
        raise DparseError(
            f"the student starts with the teacher's classifiers, which have {hidden} hidden units; "
            "leave out compact.hidden"
        )
    if name := cast(CompactSettings, config.adapter).pieces_from:
        TunedEncoder(EncoderSettings(name=name, depth=1)).check()
    wanted = LayerSet.of_treebank(data.train, adds_roles=False).layers
    if config.core.no_srl:
        wanted -= {FRAMES}
    if lacking := wanted - LayerSet.of_model(teacher).layers:
        titles = ", ".join(layer.title for layer in LAYERS if layer in lacking)
        raise DparseError(
            f"the treebank has {titles}, which the teacher does not predict; "
            "train the teacher on this treebank" + (", or add --no-srl" if lacking == {FRAMES} else "")
        )
    _warn_of_unused(teacher, config, data)


def _warn_of_unused(teacher: Model, config: Config, data: Data) -> None:
    sides = zip(leaves(config.core), leaves(core_defaults()), leaves(teacher.config.core), strict=True)
    unused = [
        key
        for (key, _, value), (*_, default), (*_, teachers) in sides
        if key not in _USED_SETTINGS and value not in (default, teachers)
    ]
    unused += ["--lexicon" for file in data.files if file["use"] == "lexicon"]
    for name in unused:
        message = f"{name} has no effect with --adapter compact; give it when you train the teacher"
        warnings.warn(message, DparseWarning, stacklevel=3)
