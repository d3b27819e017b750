import functools

import pytest

from bayes_color.evaluation.measures import Confusion
from bayes_color.io.dataset import Dataset
from bayes_color.materials import MaterialOptions, classify
from bayes_color.materials.training import train

FORCED = MaterialOptions(detect_unknown=False)


@functools.cache
def trained(root):
    frames = Dataset(root)
    return train(frames, frames.classes, frames.camera)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("site", "test", "most_error", "most_unknown_error"),
    [
        ("carpark", "test", 0.0034, 0.046),
        ("chamonix", "test", 0.011, 0.1),
        ("street", "test", 0.05, 0.15),
        ("street", "dusk", 0.07, 0.25),
    ],
)
def test_real_sites_beat_the_peers_figures(real_data, site, test, most_error, most_unknown_error):
    frames, forced, usual = Dataset(real_data / site / test), Confusion(), Confusion()
    scene = trained(real_data / site / "train")
    for frame in frames:
        for confusion, options in ((forced, FORCED), (usual, MaterialOptions())):
            confusion.add(frame.labels, classify(scene, frame.radiance, options).materials)
    assert forced.error() < most_error
    assert usual.unknown_error() < most_unknown_error
