"""Real sites, held just under the figures in the docs."""

import pytest
from real_figures import MOVING, confusion_of, scene_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("site", "most_error", "most_unknown_error"),
    [("carpark", 0.002, 0.011), ("chamonix", 0.0005, 0.01)],
)
def test_fixed_cameras(real_data, backbone, site, most_error, most_unknown_error):
    scene = scene_of(f"{site}/train")
    assert confusion_of(scene, f"{site}/test", no_unknown=True).error() < most_error
    assert confusion_of(scene, f"{site}/test").unknown_error() < most_unknown_error


@pytest.mark.parametrize(
    ("name", "teaching", "least_iou"),
    [
        ("street", "street/train", 0.855),
        ("dusk", "street/train", 0.825),
        ("trail", "trail/scribbles", 0.66),
        ("water", "water/train", 0.88),
    ],
)
def test_moving_cameras(real_data, backbone, name, teaching, least_iou):
    assert confusion_of(scene_of(teaching), MOVING[name]).mean_iou() > least_iou
