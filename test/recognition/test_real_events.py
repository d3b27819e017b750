"""Events and tracks on real frames, by the measures of the benchmark."""

import pytest
import roof_events_accuracy as measures
from real_figures import scene_of

from bayes_color.io import Dataset

pytestmark = pytest.mark.slow


def test_the_car_parks_events_are_true(real_data, backbone):
    test = Dataset(real_data / "carpark/test")
    counts = measures.score_events(scene_of("carpark/train"), test)
    assert counts["false left"] <= 0.07 * counts["left"]
    assert counts["raised"] >= 0.95 * counts["arrivals"] > 50
    assert counts["appeared in empty frames"] <= 4


def test_cars_keep_their_ids_through_missed_frames_and_behind_a_bar(real_data, backbone):
    scene = measures.highway_scene()
    cars, kept, _ = measures.score_tracks(scene)
    assert kept == cars >= 8
    # Which cars touch, and so may swap ids, turns on a few pixels: the two cases are pooled.
    scores = measures.score_tracks(scene, missing=5), measures.score_tracks(scene, post_rows=30)
    cars, kept, _ = map(sum, zip(*scores, strict=True))
    assert kept >= 0.75 * cars >= 12
