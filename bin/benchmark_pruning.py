"""What pruning and rounding the weights to int8 cost: one training run, scored before and after.

python bin/benchmark_pruning.py TRAIN DEV [STAGES]
"""

import sys
from dataclasses import replace
from pathlib import Path

from dparse_nlp.adapters import Run
from dparse_nlp.config import Config
from dparse_nlp.model import RAW
from dparse_nlp.scoring import score
from dparse_nlp.training.data import Data
from dparse_nlp.training.pipeline import Pipeline
from dparse_nlp.training.stages import Stages
from dparse_nlp.training.trainer import Trainer


def main(treebank: str, dev: str, kept: str | None = None) -> None:
    data, config = Data.read([treebank], dev), Config.of()
    data.train, run = [replace(sentence, frames=None) for sentence in data.train], Run(config.core.seed)
    pipeline = Pipeline(config, data, [], run, Stages(Path(kept) if kept else None, resume=True), "cpu")
    model, stored, whole = pipeline.train_raw(), {}, {}
    for task in model.tasks:
        trainer = Trainer([task], pipeline.corpus, RAW, run)
        stored |= trainer.train(task.name, task.settings.epochs)
        whole[task.name] = trainer.sparse[task.name].averaged()
    for name, classifiers in (("float32, unpruned", whole), ("int8, pruned", stored)):
        las = score(data.dev, replace(model, classifiers=classifiers).pipe(data.dev)).las
        weights = sum((classifier.weights != 0).sum() for classifier in classifiers.values())
        print(f"{name}: LAS {las:.2f} with {weights:,} weights")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
