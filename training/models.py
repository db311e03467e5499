"""Linear models with a ridge penalty, and their predictions for examples that they were not fitted to."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
# From the predictions for some examples to their summed loss, and its gradient.
Loss = Callable[[Floats], tuple[float, Floats]]

FOLDS = 6


@dataclass(frozen=True)
class Linear:
    weights: Floats
    bias: float

    def __call__(self, features: Floats) -> Floats:
        return np.asarray(features @ self.weights + self.bias)


@dataclass(frozen=True)
class Problem:
    """Examples, each from a repository, and the loss of any subset of them."""

    repositories: list[str]
    loss: Callable[[Flags], Loss]

    def fit(self, features: Floats, penalty: Floats | float, among: Flags | None = None) -> Linear:
        """The last axis of `features` is weighed. The penalty on each weight is in its feature's own units."""
        among = np.ones(len(features), bool) if among is None else among
        loss = self.loss(among)
        rows = features[among].reshape(-1, features.shape[-1])
        mean = rows.mean(0)
        scale = np.broadcast_to(penalty, mean.shape) ** -0.5
        rows = (rows - mean) * scale

        def objective(parameters: Floats) -> tuple[float, Floats]:
            weights, bias = parameters[:-1], parameters[-1]
            value, slopes = loss((rows @ weights + bias).reshape(-1, *features.shape[1:-1]))
            gradient = np.append(slopes.ravel() @ rows + weights, slopes.sum())
            return value + float(weights @ weights) / 2, gradient

        found = minimize(objective, np.zeros(len(mean) + 1), jac=True, method="L-BFGS-B").x
        weights = found[:-1] * scale
        return Linear(weights, float(found[-1] - weights @ mean))

    def cross_predict(self, features: Floats, penalty: Floats | float) -> Floats:
        """Each example's prediction by a model that has seen nothing from its repository."""
        folds = np.array([hashlib.sha256(name.encode()).digest()[1] % FOLDS for name in self.repositories])
        predictions = np.zeros(features.shape[:-1])
        for fold in np.unique(folds):
            predictions[folds == fold] = self.fit(features, penalty, folds != fold)(features[folds == fold])
        return predictions


def standardised(features: Floats, penalty: float) -> Floats:
    """A penalty that treats measures alike whatever their units."""
    return np.asarray(penalty * (features.reshape(-1, features.shape[-1]).var(0) + 1e-6))


def binary(targets: Floats, weights: Floats) -> Loss:
    """Logistic regression towards probabilities."""

    def loss(odds: Floats) -> tuple[float, Floats]:
        return float(weights @ (np.logaddexp(0, odds) - targets * odds)), weights * (expit(odds) - targets)

    return loss


def choice(right: Flags) -> Loss:
    """A softmax over each row, in which any `right` answer will do."""

    def loss(odds: Floats) -> tuple[float, Floats]:
        right_odds = np.where(right, odds, -np.inf)
        total, right_total = logsumexp(odds, 1, keepdims=True), logsumexp(right_odds, 1, keepdims=True)
        return float((total - right_total).sum()), np.exp(odds - total) - np.exp(right_odds - right_total)

    return loss


def pairs(better: NDArray[np.intp], worse: NDArray[np.intp], weights: Floats) -> Loss:
    """Bradley and Terry's model of which of two is preferred."""

    def loss(odds: Floats) -> tuple[float, Floats]:
        value, slopes = binary(np.ones(len(weights)), weights)(odds[better] - odds[worse])
        return value, np.asarray(np.bincount(better, slopes, len(odds)) - np.bincount(worse, slopes, len(odds)))

    return loss


def added(first: Loss, second: Loss) -> Loss:
    def loss(odds: Floats) -> tuple[float, Floats]:
        (a, a_slopes), (b, b_slopes) = first(odds), second(odds)
        return a + b, a_slopes + b_slopes

    return loss
