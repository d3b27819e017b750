import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.objects import ObjectDatabase, ObjectFinder, Search


def names(found):
    return [detection.name for detection in found.detections]


def test_where_gives_the_same_answer_from_fewer_candidates(finder, still_life):
    everything = finder.find(still_life.radiance)
    for expected in everything.detections:
        found = finder.find(still_life.radiance, Search(where=expected.name))
        assert [(d.name, d.box) for d in found.detections] == [(expected.name, expected.box)]
        assert 0 < found.candidates_classified < everything.candidates_classified


def test_where_does_not_settle_for_an_object_that_shares_a_colour(studio, finder):
    radiance = studio.shoot([("flag", (100, 90, 60, 44))])
    assert not finder.find(radiance, Search(where="kite")).detections


@pytest.mark.parametrize("count", [1, 3, 50])
def test_n_best_is_the_start_of_the_full_sequence(finder, still_life, count):
    everything = finder.find(still_life.radiance).detections
    assert finder.find(still_life.radiance, Search(n_best=count)).detections == everything[:count]


def test_the_probability_floor(finder, still_life):
    chances = sorted(d.probability for d in finder.find(still_life.radiance).detections)
    floor = (chances[1] + chances[2]) / 2
    kept = finder.find(still_life.radiance, Search(min_probability=floor)).detections
    assert 4 <= len(kept) < 6 and min(d.probability for d in kept) >= floor


def test_a_spent_time_budget_still_gives_the_first_object(finder, still_life):
    first = finder.find(still_life.radiance).detections[:1]
    found = finder.find(still_life.radiance, Search(time_budget=1e-9))
    assert found.detections == first


def test_the_environment_limits_objects_and_lights(finder, still_life):
    search = Search(objects=("lime", "kite"), illuminants=("noon", "sky"))
    found = finder.find(still_life.radiance, search)
    assert {(d.name, d.label) for d in found.detections} == {("lime", 2), ("kite", 5)}


def test_nothing_is_labelled_outside_the_mask(finder, still_life):
    mask = np.zeros(still_life.radiance.shape, bool)
    mask[:85, :163] = True
    found = finder.find(still_life.radiance, Search(mask=mask))
    assert sorted(names(found)) == ["lime", "tomato"]
    assert not found.labels[~mask].any() and not found.confidence[~mask].any()
    assert not finder.find(still_life.radiance, Search(mask=mask & False)).detections


def test_forcing_names_a_stranger_too(finder, still_life):
    found = finder.find(still_life.radiance, Search(force=True))
    assert found.labels[195, 55] > 0
    for label, (x, y, _, _) in enumerate(still_life.boxes.values(), start=1):
        assert found.labels[y + 20, x + 10] == label


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "tomatoe"}, "no object 'tomatoe'.*tomato"),
        ({"objects": ["lemon"]}, "no object 'lemon'"),
        ({"illuminants": "neon"}, "no illuminant 'neon'.*tungsten"),
        ({"where": "lime", "objects": ["plum"]}, "not among"),
        ({"mask": np.ones((10, 20))}, "20x10.*320x240"),
        ({"mask": np.ones((240, 320, 3))}, "height x width"),
        ({"n_best": -1}, "n_best"),
        ({"min_probability": 50}, "0 to 1"),
        ({"time_budget": np.nan}, "time_budget"),
    ],
)
def test_a_bad_search_is_refused(finder, still_life, options, message):
    with pytest.raises(InputError, match=message):
        finder.find(still_life.radiance, Search(**options))


def test_an_empty_database_is_refused(still_life):
    with pytest.raises(InputError, match="acquire"):
        ObjectFinder(ObjectDatabase()).find(still_life.radiance)
