"""Small models on top of fixed features. scikit-learn fits them; they run on NumPy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# The log odds of a class that had no example.
_NEVER = -30.0
# These bound the time that teaching takes.
_HIDDEN_UNITS, _EPOCHS = 96, 8


@dataclass(frozen=True, eq=False)
class Linear:
    """features @ weights + bias."""

    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.bias

    @classmethod
    def of_classifier(cls, fit: Any, count: int) -> "Linear":
        """A fitted logistic regression's scores for labels 0 to `count` - 1, seen or not."""
        table = np.zeros((fit.coef_.shape[1] + 1, count), np.float32)
        table[-1] = _NEVER
        table[:, fit.classes_] = 0
        table[:, fit.classes_[-len(fit.coef_) :]] = np.c_[fit.coef_, fit.intercept_].T
        return cls(table[:-1], table[-1])

    @classmethod
    def fit_ridge(cls, features: np.ndarray, targets: np.ndarray, penalty: float) -> "Linear":
        """Ridge regression."""
        from sklearn.linear_model import Ridge

        ridge = Ridge(penalty).fit(features, targets)
        return cls(ridge.coef_.T, ridge.intercept_)


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A network with one hidden layer."""

    hidden: Linear
    output: Linear

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.output(np.maximum(self.hidden(features), 0))

    @classmethod
    def fit_classifier(cls, features: np.ndarray, labels: np.ndarray, count: int) -> "Perceptron":
        """One that gives the log odds of labels 1 to `count` against label 0."""
        from sklearn.neural_network import MLPClassifier

        network = _train(MLPClassifier, features, labels)
        hidden, output = map(Linear, network.coefs_, network.intercepts_)
        return cls(hidden, _log_odds(output, network.classes_, count))

    @classmethod
    def fit_regressor(cls, features: np.ndarray, targets: np.ndarray) -> "Perceptron":
        """One that gives the targets."""
        from sklearn.neural_network import MLPRegressor

        spread = np.float32(targets.std() + 1e-6)
        network = _train(MLPRegressor, features, targets / spread)
        hidden, output = map(Linear, network.coefs_, network.intercepts_)
        return cls(hidden, Linear(output.weights * spread, output.bias * spread))


@dataclass(frozen=True, eq=False)
class KernelClassifier:
    """Logistic regression on Gaussian similarities to some of the examples (Nystroem's method).

    Unlike a linear head, it grows no surer of what lies far from all that it was taught.
    """

    centres: np.ndarray
    gamma: np.ndarray
    output: Linear

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """The log odds of each label against label 0."""
        return self.output(_similarities(features, self.centres, self._norms, self.gamma))

    @cached_property
    def _norms(self) -> np.ndarray:
        return _squared_norms(self.centres)

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, count: int) -> "KernelClassifier":
        """Fit to labels 0 to `count`. Half of the centres are examples of label 0."""
        from scipy.linalg import cholesky, solve_triangular

        rng, half = np.random.default_rng(0), int(np.clip(20 * count, 300, 1000))
        groups = np.flatnonzero(labels == 0), np.flatnonzero(labels)
        centres = features[np.concatenate([rng.permutation(group)[:half] for group in groups])]
        gamma = np.float32(0.5 / (features.var(axis=0).sum() + 1e-9))
        given = centres, _squared_norms(centres), gamma
        gram = _similarities(centres, *given) + 1e-3 * np.eye(len(centres))
        whitening = np.float32(solve_triangular(cholesky(gram), np.eye(len(centres))))
        mapped = _similarities(features, *given) @ whitening
        mean = mapped.mean(axis=0)
        fit = fit_logistic(mapped - mean, labels, 1 / 30, 40)
        output = Linear(whitening @ fit.coef_.T, fit.intercept_ - fit.coef_ @ mean)
        return cls(centres, np.array(gamma), _log_odds(output, fit.classes_, count))


def fit_logistic(features: np.ndarray, labels: np.ndarray, penalty: float, steps: int) -> Any:
    """scikit-learn's logistic regression, with an L2 penalty against the summed loss."""
    from sklearn.linear_model import LogisticRegression

    # Weights do what the penalty's parameter would, whose name differs between versions.
    weights = np.full(len(labels), 1 / penalty, features.dtype)
    return LogisticRegression(max_iter=steps).fit(features, labels, weights)


def _train(kind: Any, features: np.ndarray, targets: np.ndarray) -> Any:
    """Fit for a fixed number of epochs, without scikit-learn's warning about convergence."""
    settings = {"alpha": 0.05, "learning_rate_init": 3e-3, "random_state": 0}
    sizes = {"hidden_layer_sizes": _HIDDEN_UNITS, "batch_size": min(256, len(features))}
    return kind(max_iter=_EPOCHS, **sizes, **settings).fit(features, targets)


def _squared_norms(features: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", features, features)


def _similarities(
    features: np.ndarray, centres: np.ndarray, norms: np.ndarray, gamma: Any
) -> np.ndarray:
    products = (centres @ features.T).T
    return np.exp(gamma * (2 * products - norms - _squared_norms(features)[:, None]))


def _log_odds(scores: Linear, labels: np.ndarray, count: int) -> Linear:
    """scikit-learn's scores for the labels that it saw, as log odds of labels 1 to `count`."""
    table = np.vstack([scores.weights, scores.bias])
    if len(labels) > 2:
        table = table[:, 1:] - table[:, :1]
    odds = np.zeros((len(table), count), np.float32)
    odds[-1] = _NEVER
    odds[:, labels[1:] - 1] = table
    return Linear(odds[:-1], odds[-1])
