"""Model-labelled text, for self-training and for a teacher's lessons."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.corpora.sentence import EMPTY, Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.parser.projectivity import plain
from dparse_nlp.pipeline.model import Model
from dparse_nlp.srl.examples import is_annotated

_LENGTH_BAND = 5


def require_same_scheme(teacher: Model, treebank: Sequence[Sentence]) -> None:
    """A teacher from another annotation scheme would teach labels that the treebank calls wrong."""
    assert teacher.parser
    frames = [frame for sentence in treebank for frame in sentence.frames or ()]
    layers = {
        "relations": ([d for s in treebank for d in s.deprels], map(plain, teacher.parser.actions.labels)),
        "UPOS tags": ([t for s in treebank for t in s.upos], (upos for upos, _ in teacher.tagger.spec.tags)),
        "XPOS tags": ([t for s in treebank for t in s.xpos], (xpos for _, xpos in teacher.tagger.spec.tags)),
    }
    if teacher.labeler:
        roles = (role for cell in teacher.labeler.spec.cells for role in cell)
        layers["roles"] = [argument.role for frame in frames for argument in frame.arguments], roles
    for name, (labels, taught) in layers.items():
        known, used = set(taught), [label for label in labels if label != EMPTY]
        if 2 * sum(label in known for label in used) < len(used):
            raise DparseError(
                f"the teacher does not know most of the treebank's {name}; train it on the same kind of data"
            )


def label(model: Model, text: Sequence[Sentence], share: float, run: Run) -> list[Sentence]:
    """The model's analyses of the `share` of the text that it is surest of."""
    batches = run.track(list(model.batches(text)), "labeling the text")
    labelled = [sentence for batch in batches for sentence in model.pipe(batch)]
    confidence = [np.mean(sentence.confidence or 0) for sentence in labelled]
    # Sentences compete with others of their length, or only the short ones would be chosen.
    bands, sureness = np.array([len(sentence) // _LENGTH_BAND for sentence in labelled]), np.array(confidence)
    kept = np.zeros(len(labelled), bool)
    for band in np.unique(bands):
        members = np.flatnonzero(bands == band)
        kept[members[np.argsort(-sureness[members], kind="stable")[: int(np.ceil(share * len(members)))]]] = (
            True
        )
    return [labelled[i] for i in np.flatnonzero(kept)]


def in_layers_of(treebank: Sequence[Sentence], labelled: Sequence[Sentence]) -> list[Sentence]:
    """Drop the layers that the treebank lacks: the student learns the treebank's job, and no other."""
    lacking = [n for n in ("lemmas", "upos", "xpos") if all(set(getattr(s, n)) == {EMPTY} for s in treebank)]
    semantic = any(sentence.frames and is_annotated(sentence) for sentence in treebank)
    kept = [replace(sentence, frames=sentence.frames if semantic else None) for sentence in labelled]
    for sentence in kept:
        for name in lacking:
            setattr(sentence, name, [EMPTY] * len(sentence))
    return kept
