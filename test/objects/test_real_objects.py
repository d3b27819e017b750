"""Real robots' frames, held a little under the figures in the docs."""

import numpy as np
import pytest
from real_figures import database_of, f1_of

from bayes_color.io import Dataset
from bayes_color.objects import ObjectFinder

# Just under the lowest of four random draws, since another CPU's rounding acts as another draw.
LEAST_F1 = {"barrel": 0.89, "buoys": 0.82, "cones": 0.70}


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAST_F1)
def test_found_in_other_places_and_not_among_other_things(real_data, backbone, name):
    database = database_of(name, backbone)
    assert f1_of(database, name) >= LEAST_F1[name]
    finder = ObjectFinder(database)
    others = (Dataset(real_data / other / "test")[::3] for other in LEAST_F1 if other != name)
    assert np.mean([len(finder.find(f.radiance).detections) for fs in others for f in fs]) < 0.1


@pytest.mark.slow
def test_with_no_backbone_the_colour_under_the_light_tells_the_barrel(real_data):
    assert f1_of(database_of("barrel", "none"), "barrel") >= 0.88
