import numpy as np
import pytest
from sklearn import metrics as sk

from bayes_color.evaluation.ranking import (
    Ranking,
    average_precision,
    level_of,
    precision_recall_curve,
)


def ranked(probabilities, is_right):
    return Ranking(zip(map(level_of, probabilities), map(bool, is_right), strict=True))


def sample(count, spread):
    rng = np.random.default_rng(0)
    is_right = rng.random(count) < 0.3
    return 1 / (1 + np.exp(-spread * rng.normal(1.5 * is_right))), is_right


@pytest.mark.parametrize("spread", [0.5, 5], ids=["timid", "near 0 and 1"])
def test_ap_is_scikit_learn_s_times_the_share_that_has_a_candidate(spread):
    probabilities, is_right = sample(3000, spread)
    theirs, ranking = (
        sk.average_precision_score(is_right, probabilities),
        ranked(probabilities, is_right),
    )
    assert average_precision(ranking, is_right.sum()) == pytest.approx(theirs, abs=2e-3)
    assert average_precision(ranking, 2 * is_right.sum()) == pytest.approx(theirs / 2, abs=1e-3)


def test_equal_probabilities_share_a_threshold_as_in_scikit_learn():
    probabilities, is_right = sample(300, 3)
    probabilities = probabilities.round(1)
    ranking, labelled = ranked(probabilities, is_right), is_right.sum()
    theirs = sk.average_precision_score(is_right, probabilities)
    assert average_precision(ranking, labelled) == pytest.approx(theirs)
    curve = precision_recall_curve(ranking, labelled)
    for threshold, precision, recall in zip(*curve.values(), strict=True):
        is_taken = probabilities >= round(threshold, 1)
        assert precision == pytest.approx(sk.precision_score(is_right, is_taken), abs=1e-6)
        assert recall == pytest.approx(sk.recall_score(is_right, is_taken), abs=1e-6)


def test_many_candidates_take_bounded_room():
    probabilities, is_right = sample(50_000, 10)
    ranking = ranked(probabilities, is_right)
    curve = precision_recall_curve(ranking, is_right.sum())
    assert len(ranking) < 8300 and len(curve["recall"]) <= 102 and curve["recall"][-1] == 1


def test_ap_is_zero_with_no_candidates_and_undefined_with_no_labels():
    assert average_precision(Ranking(), 3) == 0
    assert precision_recall_curve(Ranking(), 3)["recall"] == []
    assert average_precision(ranked([0.9], [False]), 0) is None
