import cv2
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.neural_network import MLPClassifier

from bayes_color.appearance.evidence import Calibration, assign_folds
from bayes_color.appearance.heads import KernelClassifier, Perceptron
from bayes_color.appearance.normalisation import backbone_input, colour_layout, log_contrast
from bayes_color.appearance.pyramid import Pyramid
from bayes_color.radiance import Radiance

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def image(seed, shape=(96, 128)):
    return np.random.default_rng(seed).uniform(0.1, 1, (*shape, 3)).astype(np.float32)


def test_crops_against_opencv():
    mean = image(0)
    pyramid = Pyramid(Radiance(mean, mean))
    enlarged, halved = pyramid.crops(np.array([[0, 0, 128, 96]]), 128)[0], pyramid.levels[1]
    assert enlarged.transpose(1, 2, 0) == pytest.approx(cv2.resize(mean, (128, 128)), abs=1e-4)
    assert halved == pytest.approx(cv2.resize(mean, (64, 48), interpolation=cv2.INTER_AREA))
    (crop,) = pyramid.crops(np.array([[24, 16, 40, 32]]), 16, context=2)
    assert crop.transpose(1, 2, 0) == pytest.approx(halved[4:20, 8:24])


def test_exposure_is_taken_out_and_a_cast_nearly():
    crops, light = np.ascontiguousarray(image(1, (8, 8)).transpose(2, 0, 1)[None]), image(2)[0, 0]

    def described(gains):
        parts = log_contrast(crops * np.float32(gains)[:, None, None])
        return colour_layout(*parts, light * np.float32(gains)), backbone_input(*parts)

    for plain, darker in zip(described([1, 1, 1]), described([1e-3] * 3), strict=True):
        assert darker == pytest.approx(plain, abs=1e-3)
    assert described([1.3, 1, 0.7])[0] == pytest.approx(described([1, 1, 1])[0], abs=0.12)


def test_calibration_recovers_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    evidence, weights, biases = rng.normal(0, 2, (40000, 2, 3)), [0.4, 1.5, 0], [-1, 0.5]
    chances = softmax(np.c_[np.zeros(40000), evidence @ weights + biases], axis=1)
    labels = (rng.random((40000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    fit = Calibration(np.ones(3), np.zeros(2)).refit(evidence, labels)
    assert np.r_[fit.weights, fit.biases] == pytest.approx(weights + biases, abs=0.1)
    assert fit.posterior(evidence) == pytest.approx(chances[:, 1:], abs=0.08)


def test_folds_are_runs_and_share_out_every_class():
    assert assign_folds([[1]] * 6, 3).tolist() == [0, 0, 1, 1, 2, 2]
    folds = assign_folds([[1]] * 9 + [[2]] * 2 + [[]] * 3, 3)
    assert {*folds[:9]} == {0, 1, 2} and folds[9] != folds[10]


@pytest.mark.parametrize("present", [(0, 2), (0, 1, 3)])
def test_a_perceptron_gives_scikit_learns_odds(present, monkeypatch):
    rng, networks, fit = np.random.default_rng(0), [], MLPClassifier.fit
    labels = rng.choice(present, 500)
    features = np.float32(rng.normal(labels[:, None], 1, (500, 4)))
    monkeypatch.setattr(MLPClassifier, "fit", lambda n, *a: networks.append(n) or fit(n, *a))
    odds = Perceptron.fit_classifier(features, labels, 3)(features)
    chances = softmax(np.c_[np.zeros(500), odds], axis=1)
    assert chances[:, present] == pytest.approx(networks[0].predict_proba(features), abs=1e-4)


def test_the_kernel_classifier_is_unsure_far_from_its_examples():
    rng = np.random.default_rng(0)
    labels = (rng.random(900) < 0.3).astype(int)
    features = np.float32(rng.normal(2 * labels[:, None], 1, (900, 30)))
    none, near, far = KernelClassifier.fit(features, labels, 1)(
        np.float32([[0], [2], [20]]).repeat(30, 1)
    )
    assert none < -4 and near > 4 and far < near / 3
