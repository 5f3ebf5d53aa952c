"""L2-regularised logistic regression, with the penalty chosen on dev."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from dparse_nlp.features.kernels import Array

_PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.01)


def fit_logistic(
    train: tuple[csr_array, Array], dev: tuple[csr_array, Array], labels: int, log: Callable[[str], None]
) -> Array:
    """[features + 1, labels]: the weights, and below them the biases."""

    def log_probabilities(weights: Array, features: csr_array) -> Array:
        result: Array = log_softmax(features @ weights[:-1] + weights[-1], axis=1)
        return result

    features, answers = train[0], np.eye(labels)[train[1]]

    def objective(flat: Array, penalty: float) -> tuple[float, Array]:
        weights = flat.reshape(-1, labels)
        logs = log_probabilities(weights, features)
        errors = np.exp(logs) - answers
        gradient = np.vstack([features.T @ errors + penalty * weights[:-1], errors.sum(0)])
        return penalty / 2 * np.square(weights[:-1]).sum() - (logs * answers).sum(), gradient.ravel()

    weights = np.zeros((features.shape[1] + 1, labels))
    fits: list[tuple[float, Array]] = []
    for penalty in _PENALTIES:  # Each fit starts from the one before.
        weights = minimize(objective, weights.ravel(), (penalty,), "L-BFGS-B", jac=True).x.reshape(-1, labels)
        loss = -log_probabilities(weights, dev[0])[np.arange(len(dev[1])), dev[1]].mean()
        log(f"logistic regression, penalty {penalty:g}: dev loss {loss:.3f}")
        fits.append((loss, weights))
    return min(fits, key=lambda fit: fit[0])[1]
