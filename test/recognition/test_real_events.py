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
    for hindrance, share in ({}, 0.85), ({"missing": 5}, 0.85), ({"post_rows": 30}, 0.6):
        cars, kept, _ = measures.score_tracks(scene, **hindrance)
        assert kept >= share * cars > 4
