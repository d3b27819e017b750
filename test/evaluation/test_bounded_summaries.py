import numpy as np
import pytest

from bayes_color.evaluation.gallery import SIZE, Exhibit, Gallery
from bayes_color.evaluation.scorecard import Scorecard
from bayes_color.evaluation.timeline import Timeline
from bayes_color.recognition import ClassNames, Result, Validity

VALUES = np.random.default_rng(0).random(2048)


def test_a_long_timeline_holds_the_means_of_equal_runs():
    timeline = Timeline()
    for index, value in enumerate(VALUES):
        labelled = {"error": 0.25} if index == 20 else {}
        timeline.add("frame", index / 30, {"validity": "ok", "confidence": value, **labelled})
    summary = timeline.summary()
    assert summary["confidence"] == pytest.approx(VALUES.reshape(256, 8).mean(axis=1), abs=1e-5)
    assert summary["error"] == [None, None, 0.25, *[None] * 253]


@pytest.mark.parametrize("gap", [0, 64])
def test_a_gallery_keeps_the_best_frames_apart_and_draws_few(gap):
    gallery, drawn = Gallery(gap), []
    for index, value in enumerate(VALUES):
        gallery.offer(Exhibit(value, index, str(index), []), lambda: drawn.append(1))
    kept = [exhibit.position for exhibit in gallery.exhibits]
    assert len(kept) == SIZE and kept[0] == VALUES.argmax() and len(drawn) < 100
    assert np.diff(sorted(kept)).min() > gap
    assert gap or kept == np.argsort(-VALUES)[:SIZE].tolist()


def test_a_blind_frame_counts_as_wrong_and_times_as_numpy_has_them():
    scorecard = Scorecard(ClassNames(materials=("grass",)), no_unknown=False)
    blind = Result.blind((2, 2), Validity.DARK)
    for value in 100 * VALUES[:201]:
        scorecard.add(blind, {"materials": np.ones((2, 2), np.uint8)}, milliseconds=value)
    summary = scorecard.summary()
    assert (summary["error"], summary["confidence"]) == (1, None)
    expected = np.percentile(100 * VALUES[:201], [50, 95, 100])
    assert list(summary["milliseconds"].values()) == pytest.approx(expected, rel=0.005)
