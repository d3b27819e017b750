import colorsys

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from bayes_color.draw.palette import label_palette, parse_colours
from bayes_color.errors import InputError


def rgb2lab(image):
    return cv2.cvtColor(np.float32(image / 255), cv2.COLOR_RGB2Lab)


HUES = {"red": (0, 20), "brown": (20, 50), "green": (70, 160), "blue": (190, 240)}


@pytest.mark.parametrize(
    "expected",
    [
        {"water": "blue", "sky": "blue", "grass": "green"},
        {"trail": "brown", "grass": "green", "trees": "green", "Vegetation": "green"},
        {"tallGrass2": "green", "tree_trunk": "brown", "Bushes": "green", "red grass": "red"},
    ],
)
def test_names_give_fitting_hues_in_any_order(expected):
    for names in (["thing", *expected], [*reversed(expected), "thing"]):
        palette = label_palette(names)
        for name, hue in expected.items():
            low, high = HUES[hue]
            assert (
                low <= 360 * colorsys.rgb_to_hsv(*palette[1 + names.index(name)] / 255)[0] <= high
            )


@pytest.mark.parametrize(
    "names",
    [
        ["road", "pavement", "asphalt", "gravel", "concrete", "snow", "ice", "sand", "magenta"],
        ["a", "b", "grass", "lawn", "trees", "bush", "crop", "weed", "water", "sea", "sky"],
        [f"class {number}" for number in range(25)],
    ],
)
def test_no_two_labels_are_alike(names):
    colours = label_palette(names)[[*range(1 + len(names)), 255]]
    assert pdist(rgb2lab(colours[None])[0]).min() > 24


def test_the_most_classes_still_differ():
    assert len(np.unique(label_palette([f"grass {n}" for n in range(254)]), axis=0)) == 256


def test_chosen_colours_are_kept_and_the_others_make_way():
    names = ["grass", "a=b", "Water"]
    green = label_palette(names)[1]
    entries = [f"water = {bytes(green).hex()}", "a=b=Navy", "unknown=#f00"]
    palette = label_palette(names, parse_colours(entries, names))
    assert palette[[0, 2, 3]].tolist() == [[255, 0, 0], [0, 0, 128], green.tolist()]
    assert pdist(rgb2lab(palette[None, [1, 3]])[0])[0] > 24


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("grass", "NAME=COLOUR"),
        ("grass=", "NAME=COLOUR"),
        ("gras=red", "choose among grass, unknown"),
        ("grass=gren", "'gren', given for grass, is no colour"),
        ("grass=#12345", "is no colour"),
    ],
)
def test_bad_colours_are_named(entry, cause):
    with pytest.raises(InputError, match=cause):
        parse_colours([entry], ["grass"])
