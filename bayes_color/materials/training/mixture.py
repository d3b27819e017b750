"""EM for Gaussian mixtures."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

# Fewer cannot support the covariance of a component.
_SAMPLES_PER_COMPONENT = 50


def gaussian_mixture(features: np.ndarray, components: int, floor: float) -> GaussianMixture:
    """A mixture fitted to (N, D) features. `floor` is added to every variance."""
    mixture = GaussianMixture(components, reg_covar=floor, tol=3e-3, max_iter=40, random_state=0)
    with warnings.catch_warnings():
        # A mixture that is nearly converged, or has duplicate points, serves as well.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return mixture.fit(features)


def fit_mixture(features: np.ndarray, components: int, floor: float) -> np.ndarray:
    """(N, components) responsibilities, or fewer columns if the samples support fewer."""
    components = min(components, len(features) // _SAMPLES_PER_COMPONENT)
    if components < 2:
        return np.ones((len(features), 1))
    responsibilities = gaussian_mixture(features, components, floor).predict_proba(features)
    return responsibilities[:, responsibilities.sum(axis=0) >= 1]
