"""Weighs the parts of a ready model's scores against each other: sparse, dense, and the word vectors."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dparse_nlp.adapters.state_cache import FrozenAdapter
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.pipeline.model import Model
from dparse_nlp.training.distill.distiller import adaptable_groups
from dparse_nlp.training.evaluator import ModelEvaluator
from dparse_nlp.training.pipeline import with_sparse_weight
from dparse_nlp.training.trainer import format_metrics

# The weights of the sparse part beside the dense one, of which dev chooses one for each task group.
# With less than the first, pruning would leave nothing of it.
SPARSE_WEIGHTS = (0.3, 0.5, 0.7, 1.0)
REPORTED = ("xpos_accuracy", "las", "sem_f1", "span_f1", "roleset_accuracy")


def balanced(model: Model, dev: Sequence[Sentence], log: Callable[[str], None]) -> Model:
    """Scales each task group's sparse weights by the factor that scores best on dev."""
    frozen = replace(model, adapter=FrozenAdapter(model.adapter))
    evaluators = {
        weight: ModelEvaluator(with_sparse_weight(frozen, weight), dev) for weight in SPARSE_WEIGHTS
    }
    classifiers = dict(model.classifiers)
    for task_group in adaptable_groups(model):
        totals = {
            weight: sum(metric.value for metric in task_group.metrics(evaluator))
            for weight, evaluator in evaluators.items()
        }
        listed = ", ".join(f"{weight} {total:.2f}" for weight, total in totals.items())
        log(f"{task_group.title}, by sparse weight: {listed}")
        best = evaluators[max(totals, key=totals.__getitem__)].model
        classifiers |= {task.name: best.classifiers[task.name] for task in task_group.tasks}
    log(f"balanced: {dev_scores(replace(frozen, classifiers=classifiers), dev)}")
    return replace(model, classifiers=classifiers)


def with_senses_scaled(model: Model, factor: float) -> Model:
    """Scales the scores of the senses' classifier, to which the word vectors add theirs."""
    senses = model.classifiers["senses"]
    dense = senses.dense and replace(senses.dense, output=factor * senses.dense.output).rounded()
    scaled = replace(senses, scale=factor * senses.scale, dense=dense)
    return replace(model, classifiers=model.classifiers | {"senses": scaled})


def dev_scores(model: Model, dev: Sequence[Sentence]) -> str:
    return format_metrics(ModelEvaluator(model, dev).metrics({key: key for key in REPORTED}))
