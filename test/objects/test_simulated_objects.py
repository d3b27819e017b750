import numpy as np
import pytest
from tabletop import Shot, Tabletop

from bayes_color.evaluation.detections import match_objects
from bayes_color.objects import ObjectFinder
from bayes_color.recognition import Recognizer


def test_boxes_are_scored_by_id_and_overlap():
    truth = ((1, (0, 0, 10, 10)), (2, (20, 0, 10, 10)), (3, (40, 0, 10, 10)))
    found = [(1, (3, 0, 10, 10)), (1, (0, 0, 10, 10)), (2, (24, 0, 10, 10)), (1, (40, 0, 10, 10))]
    assert Shot(None, None, None, truth).score(found) == (1, 3, 2)


def test_shaded_shapes_in_clutter_between_two_lights():
    table = Tabletop(16, seed=20)
    finder = ObjectFinder(table.teach())
    scores = []
    for shot in map(table.scene, range(10)):
        scores.append(shot.score([(d.label, d.box) for d in finder.find(shot.radiance).detections]))
    right, false, missed = np.sum(scores, axis=0)
    assert 2 * right / (2 * right + false + missed) > 0.8
    assert sum(len(finder.find(table.scene(n, []).radiance).detections) for n in range(6)) <= 2


@pytest.mark.parametrize("with_scene", [False, True])
@pytest.mark.parametrize(
    ("hour", "overcast", "shade"),
    [(7, False, 1), (9, False, 1), (12, False, 1), (16.5, False, 1), (11, True, 1), (10, False, 0)],
    ids=["low sun", "morning", "noon", "afternoon", "overcast", "shadow"],
)
def test_the_sites_objects_and_nothing_else(
    taught_site, monkeypatch, hour, overcast, shade, with_scene
):
    site = taught_site.site
    if not shade:
        visibility, lane = site._sun_visibility, np.ones(site.shape, np.float32)
        lane[100:150, :170] = 0
        monkeypatch.setattr(site, "_sun_visibility", lambda *ray: visibility(*ray) * lane)
    recognizer = Recognizer(taught_site.scene if with_scene else None, taught_site.objects)
    for objects in (True, False):
        view, photo = taught_site.photo(hour, overcast=overcast, objects=objects)
        matches = match_objects(
            view.objects, recognizer.recognize(recognizer.camera.linearize(photo))
        )
        assert {verdict for _, verdict in matches} == ({"right", "found"} if objects else set())
