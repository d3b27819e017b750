"""Events and tracks on real frames, by the measures of the benchmark."""

import importlib
from pathlib import Path

import pytest

from bayes_color.io import Dataset
from bayes_color.materials.training import train

pytestmark = pytest.mark.slow


@pytest.fixture
def measures(real_data, backbone, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("roof_events_accuracy")


def test_the_car_parks_events_are_true(real_data, measures):
    training, test = (Dataset(real_data / "carpark" / name) for name in ("train", "test"))
    counts = measures.score_events(train(training, training.classes, training.camera)[0], test)
    assert counts["false left"] <= 0.1 * counts["left"]
    assert counts["raised"] >= 0.95 * counts["arrivals"] > 50
    assert counts["appeared in empty frames"] <= 4


def test_cars_keep_their_ids_through_missed_frames_and_behind_a_bar(measures):
    scene = measures.highway_scene()
    for hindrance, share in ({}, 0.85), ({"missing": 5}, 0.85), ({"post_rows": 30}, 0.6):
        cars, kept, _ = measures.score_tracks(scene, **hindrance)
        assert kept >= share * cars > 4
