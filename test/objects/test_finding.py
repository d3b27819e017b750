import cv2
import numpy as np
import pytest

from bayes_color.objects import ObjectFinder, Search
from bayes_color.radiance import Radiance


def assert_found(found, things, tolerance=3):
    boxes = sorted((d.name, d.box) for d in found.detections)
    assert [name for name, _ in boxes] == sorted(name for name, _ in things)
    for name, box in things:
        assert min(np.abs(np.subtract(box, b)).max() for n, b in boxes if n == name) <= tolerance


@pytest.mark.parametrize("seed", range(8))
def test_any_mixture_of_the_lights_at_any_exposure(studio, finder, still_life, seed):
    rng = np.random.default_rng(seed)
    light = rng.dirichlet([0.5] * 3) @ np.array([*studio.lights.values()]) * rng.uniform(0.15, 1)
    assert_found(finder.find(studio.shoot(still_life.things, light)), still_life.boxes.items())


def test_two_lights_mixing_across_the_frame(studio, finder, still_life):
    across = np.linspace(0, 1, 320)[:, None]
    light = across * studio.lights["sky"] + (1 - across) * studio.lights["tungsten"]
    assert_found(finder.find(studio.shoot(still_life.things, light)), still_life.boxes.items())


@pytest.mark.parametrize("light", ["noon", "tungsten", "sky"])
@pytest.mark.parametrize("table", ["grey", "white", "black", "cyan"])
def test_each_object_alone_on_any_table(studio, finder, light, table):
    for name in studio.objects:
        if table not in studio.objects[name]:
            things = [(name, (120, 90, 66, 50))]
            assert_found(finder.find(studio.shoot(things, light, table=table)), things)


@pytest.mark.parametrize(
    "box",
    [(150, 110, 12, 12), (0, 0, 60, 50), (0, 90, 40, 60), (40, 30, 240, 180), (20, 100, 280, 12)],
    ids=["tiny", "corner", "edge", "huge", "thin"],
)
def test_any_size_and_place(studio, finder, box):
    assert_found(finder.find(studio.shoot([("tomato", box)])), [("tomato", box)])


@pytest.mark.parametrize("shape", [(60, 80), (481, 643), (1080, 1920)])
def test_any_frame_size(studio, finder, shape):
    things = [("flag", (shape[1] // 3, shape[0] // 3, shape[1] // 4, shape[0] // 4))]
    assert_found(finder.find(studio.shoot(things, "sky", shape=shape)), things)


def test_a_ring_keeps_its_hole(studio, finder):
    albedo = studio.albedo([])
    cv2.circle(albedo, (160, 120), 50, studio.paints["green"], 16)
    found = finder.find(studio.camera.linearize(studio.photo(albedo)))
    assert_found(found, [("lime", (102, 62, 117, 117))])
    assert found.labels[120, 160] == 0


def test_copies_are_found_apart(studio, finder):
    things = [("tomato", (20 + 56 * i, 30, 48, 40)) for i in range(5)]
    things += [("flag", (20 + 70 * i, 130, 60, 40)) for i in range(4)]
    assert_found(finder.find(studio.shoot(things, "tungsten")), things)


def test_objects_that_touch_are_found_apart(studio, finder):
    names = ("tomato", "lime", "plum", "flag")
    things = [(name, (40 + 60 * i, 90, 60, 50)) for i, name in enumerate(names)]
    assert_found(finder.find(studio.shoot(things)), things)


def test_a_shared_colour_alone_is_neither_of_its_objects(studio, finder, still_life):
    things = [*still_life.things, (("blue",), (120, 175, 40, 40))]
    assert_found(finder.find(studio.shoot(things)), still_life.boxes.items())


@pytest.mark.parametrize("light", ["noon", "tungsten", "sky"])
def test_nothing_is_found_among_strangers(studio, finder, light):
    paints = [("cyan",), ("white",), ("black",), ("cyan", "yellow")]
    things = [(paint, (15 + 75 * i, 90, 60, 50)) for i, paint in enumerate(paints)]
    found = finder.find(studio.shoot(things, light))
    assert not found.detections and not found.labels.any()


def test_creases_and_highlights_leave_no_holes_and_start_no_objects(studio, finder):
    things = [("tomato", (30, 60, 100, 100)), ("lime", (180, 60, 100, 100))]
    albedo = studio.albedo(things)
    albedo[60:160, 78:83] *= 0.02
    albedo[100:104, 45:70] *= 0.02
    y, x = np.indices(albedo.shape[:2])
    for centre in ((230, 100), (160, 205)):
        albedo += 3 * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / 60)[..., None]
    found = finder.find(studio.camera.linearize(studio.photo(albedo, noise=0.01)))
    assert_found(found, things)
    assert (found.labels[63:157, 33:127] == 1).all() and (found.labels[63:157, 183:277] == 2).all()


@pytest.mark.parametrize("radius", [25, 100])
def test_a_shaded_ball_is_one_object(studio, finder, radius):
    y, x = (np.indices((240, 320)) - np.array([120, 160])[:, None, None]) / radius
    inside, albedo = x**2 + y**2 < 1, studio.albedo([])
    facing = 0.5 * x - 0.3 * y + 0.8 * np.sqrt((1 - x**2 - y**2).clip(0))
    albedo[inside] = (0.15 + facing.clip(0))[inside, None] * studio.paints["red"]
    found = finder.find(studio.camera.linearize(studio.photo(albedo)))
    # The darkest limb is all edge, and is left out.
    assert_found(found, [("tomato", (160 - radius, 120 - radius, 2 * radius, 2 * radius))], 5)


def test_an_object_half_in_a_shadow_is_one_object(studio, finder, still_life):
    light = np.ones((240, 320, 3))
    light[:, :38] = 0.3 * np.array(studio.lights["sky"])
    found = finder.find(studio.shoot(still_life.things, cv2.blur(light, (5, 5))))
    assert_found(found, still_life.boxes.items())


def test_colour_is_not_trusted_where_the_variance_is_large(finder, still_life):
    mean, variance = still_life.radiance.mean, still_life.radiance.variance.copy()
    variance[:80, :100] = 1
    names = {d.name for d in finder.find(Radiance(mean, variance)).detections}
    assert names == {*still_life.boxes} - {"tomato"}


def test_an_object_taught_under_one_light_is_found_under_the_others(studio, still_life):
    lessons = [(name, light) for name in studio.objects for light in studio.lights]
    lessons = [(n, light) for n, light in lessons if n not in ("lime", "flag") or light == "sky"]
    found = ObjectFinder(studio.teach(lessons)).find(studio.shoot(still_life.things, "tungsten"))
    assert_found(found, still_life.boxes.items())


@pytest.mark.parametrize("light", ["noon", "tungsten", "sky"])
def test_one_object_and_one_light_are_enough_for_daylight(studio, light):
    finder, things = ObjectFinder(studio.teach([("lime", "noon")])), [("lime", (50, 60, 70, 50))]
    stranger = (("blue",), (200, 60, 70, 50))
    assert_found(finder.find(studio.shoot([*things, stranger], light)), things)


def test_a_detection_agrees_with_the_label_image(finder, still_life):
    found = finder.find(still_life.radiance)
    for order, detection in enumerate(found.detections, start=1):
        y, x = np.nonzero(found.labels == detection.label)
        assert finder.database.names[detection.label - 1] == detection.name
        assert (detection.order, detection.area) == (order, len(x))
        assert detection.centroid == pytest.approx((x.mean(), y.mean()))
        assert detection.box == (x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1)
        assert found.labels[detection.attention_point[::-1]] == detection.label
        assert (found.confidence[y, x] == round(255 * detection.probability)).all()
        chances = [detection.probability, *(chance for _, chance in detection.runners_up)]
        assert chances == sorted(chances, reverse=True) and sum(chances) <= 1 + 1e-9


def test_twins_share_the_probability(database, still_life):
    twin = database.objects[0].model_copy(update={"name": "cherry"})
    finder = ObjectFinder(database.model_copy(update={"objects": (*database.objects, twin)}))
    (detection,) = (d for d in finder.find(still_life.radiance).detections if d.label in (1, 7))
    name, chance = detection.runners_up[0]
    assert {detection.name, name} == {"tomato", "cherry"}
    assert chance == pytest.approx(detection.probability) == pytest.approx(0.5, abs=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (2, 500), (500, 1), (50, 70)])
@pytest.mark.parametrize("kind", ["black", "white", "noise", "nan", "negative"])
def test_frames_with_nothing_to_see(studio, finder, shape, kind):
    codes = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    if kind in ("black", "white"):
        codes[:] = 255 * (kind == "white")
    radiance = studio.camera.linearize(codes)
    if kind in ("nan", "negative"):
        radiance = Radiance(radiance.mean * (np.nan if kind == "nan" else -1), radiance.variance)
    assert not finder.find(radiance).detections
    assert finder.find(radiance, Search(force=True)).labels.shape == shape
