import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, jaccard_score, recall_score

from bayes_color.evaluation.measures import Confusion


def test_errors_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.choice(np.array([0, 1, 2, 3, 255], np.uint8), 5000, p=[0.2, 0.4, 0.2, 0.1, 0.1])
    given = np.where(rng.random(5000) < 0.7, truth, rng.permutation(truth))
    confusion = Confusion()
    confusion.add(truth[:1000], given[:1000])
    confusion.add(truth[1000:], given[1000:])
    recall = recall_score(truth, given, labels=[1, 2, 3], average="macro")
    assert confusion.error() == pytest.approx(1 - recall)
    labelled = truth != 255
    balanced = balanced_accuracy_score(truth[labelled] == 0, given[labelled] == 0)
    assert confusion.unknown_error() == pytest.approx(1 - balanced)


@pytest.mark.parametrize("present", [[0, 1, 2, 4], [1, 3], [0]])
def test_mean_iou_agrees_with_scikit_learn(present):
    rng = np.random.default_rng(0)
    truth = rng.choice(np.array([*present, 255], np.uint8), 5000)
    guesses = rng.choice(np.array([0, 1, 2, 3, 7, 255], np.uint8), 5000)
    given = np.where(rng.random(5000) < np.linspace(0, 1, 5000), truth, guesses)
    confusion = Confusion()
    confusion.add(truth[:1000], given[:1000])
    confusion.add(truth[1000:], given[1000:])
    labelled = truth != 255
    theirs = jaccard_score(truth[labelled], given[labelled], labels=present, average="macro")
    assert confusion.mean_iou() == pytest.approx(theirs)


def test_mean_iou_of_no_labels_is_undefined():
    assert np.isnan(Confusion().mean_iou())
