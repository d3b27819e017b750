import numpy as np
import pytest

from bayes_color.evaluation.detections import match_objects
from bayes_color.labels import UNKNOWN
from bayes_color.materials import Light, SceneLabels
from bayes_color.materials.model import SHADOW
from bayes_color.objects import ObjectFinder
from bayes_color.recognition import Recognizer
from bayes_color.sim.tabletop import Shot, Tabletop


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
    assert 2 * right / (2 * right + false + missed) > 0.87
    assert sum(len(finder.find(table.scene(n, []).radiance).detections) for n in range(6)) <= 1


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


def test_the_scenes_shadow_and_materials_move_the_probability(studio, finder):
    things = [
        ("tomato", (40, 90, 50, 50)),
        ("flag", (200, 40, 60, 44)),
        ("kite", (200, 150, 60, 44)),
    ]
    shade, light = 0.2 * np.array(studio.lights["sky"]), np.ones((240, 320, 3))
    light[:, :140] = shade
    radiance = studio.shoot(things, light)
    is_ground = (studio.albedo(things) == np.float32(studio.paints["grey"])).all(axis=2)
    lights = np.where(light[..., 0] < 1, SHADOW + 1, 1).astype(np.uint8)
    illumination = Light("sun", 0.6, (1, 1, 1)), Light("shadow", 0.4, tuple(shade))

    def doubt(materials):
        labels = (
            materials if materials is None else SceneLabels(materials, lights, lights, illumination)
        )
        (tomato,) = (d for d in finder.find(radiance, None, labels).detections if d.label == 1)
        return 1 - tomato.probability

    told = doubt(np.where(is_ground, 1, UNKNOWN).astype(np.uint8))
    assert told < doubt(None)
    assert told < doubt(np.ones((240, 320), np.uint8))
