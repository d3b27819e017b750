"""Events, zones and clocks, on boxes that are put into the simulated site."""

import itertools
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from bayes_color.boxes import Boxes
from bayes_color.io import load_scene, save_scene
from bayes_color.io.site_map_store import SiteMapStore
from bayes_color.labels import LabelledFrame
from bayes_color.materials.training import train
from bayes_color.objects.acquisition import acquire
from bayes_color.objects.windows.search import WindowSearch
from bayes_color.recognition import Recognizer, Stream
from bayes_color.recognition.stream.clock import Clock
from bayes_color.recognition.stream.events import EventRules
from bayes_color.recognition.stream.zones import Zone

RED, BLUE = (3, 0.4, 0.3), (0.3, 0.6, 3)


@pytest.fixture(scope="module")
def light(taught_site):
    return taught_site.site.render(11.0, 7, overcast=True, cars=False, objects=False).irradiance


@pytest.fixture(scope="module")
def shoot(taught_site, light):
    """A frame with a 30x22 box at each (x, y) or (x, y, colour)."""

    def shoot(*boxes, base=light):
        scene = base.copy()
        for x, y, *colour in boxes:
            scene[y : y + 22, max(x, 0) : x + 30] = np.median(base) * np.float32(*colour or [RED])
        return taught_site.camera.linearize(taught_site.expose(scene))

    return shoot


@pytest.fixture
def stream(taught_site):
    return Stream(Recognizer(taught_site.scene))


def told(result):
    return [(event.kind, round(event.detection.centroid[0], -1)) for event in result.events]


def test_joining_and_parting_a_row_raise_only_their_own_events(stream, shoot):
    a, b, c = (85, 130), (115, 130), (145, 130)
    rows = [(), (a,), (a, c), (a, b, c), (a, c), (c,), ()]
    results = [stream.recognize(shoot(*row), 300 * n) for n, row in enumerate(rows)]
    assert len(results[3].detections) == 1
    assert [*map(told, results[1:])] == [
        [("appeared", 100)],
        [("appeared", 160)],
        [("appeared", 130)],
        [("left", 130)],
        [("left", 100)],
        [("left", 160)],
    ]


def test_things_that_came_together_leave_with_the_last(stream, shoot):
    a, b = (85, 130), (115, 130)
    rows = [(), (a, b), (b,), (b,), ()]
    kinds = [
        [e.kind for e in stream.recognize(shoot(*r), 300 * n).events] for n, r in enumerate(rows)
    ]
    assert kinds == [[], ["appeared"], [], [], ["left"]]


@pytest.mark.parametrize("hindrance", ["a parked thing", "a post", "a missed frame"])
def test_a_moving_thing_keeps_its_id(stream, shoot, hindrance):
    parked, results = [(150, 140)] * (hindrance == "a parked thing"), []
    for n in range(70):
        x = 20 + 6 * (n - 30)
        is_there = n >= 30 and not (hindrance == "a missed frame" and n == 50)
        frame = shoot(*parked, *[(x, 130, BLUE)] * is_there)
        if hindrance == "a post":
            frame.mean[:, 140:175] = shoot().mean[:, 140:175]
        results.append(stream.recognize(frame, n / 10))
    first, last = (max(r.detections, key=lambda d: -d.box[1]) for r in (results[32], results[-1]))
    assert first.track_id == last.track_id and last.box[0] > 240
    assert [e.kind for r in results for e in r.events] == ["appeared"] * (1 + len(parked))


def test_a_parked_thing_that_drives_off_leaves_once(stream, shoot):
    places = [100] * 30 + [*range(100, 320, 4)] + [400] * 15
    events = [
        e for n, x in enumerate(places) for e in stream.recognize(shoot((x, 130)), n / 10).events
    ]
    assert [event.kind for event in events] == ["appeared", "left"]


def test_a_lamp_raises_no_event_but_a_white_or_orange_thing_does(taught_site, shoot, light):
    spot = np.zeros(light.shape[:2], np.float32)
    cv2.circle(spot, (160, 140), 5, 1, -1)
    glow = cv2.GaussianBlur(spot, (0, 0), 4)[..., None] * np.float32([8, 4, 1.5])
    lamp = shoot(base=light + np.median(light) * (8 * spot[..., None] + glow))
    for frame, count in (
        (lamp, 0),
        (shoot((9, 130, (4, 4, 4))), 1),
        (shoot((9, 130, (4, 1, 0.2))), 1),
    ):
        stream = Stream(Recognizer(taught_site.scene))
        stream.recognize(shoot(), 0)
        result = stream.recognize(frame, 300)
        assert (len(result.detections), len(result.events)) == (1, count)


def test_a_change_is_named_where_attention_misses_it(taught_site, shoot, monkeypatch):
    places = [(30 + 40 * n, 120 + 7 * n) for n in range(6)]
    frames = [
        LabelledFrame(str(x), shoot((x, y)), boxes=Boxes([[x, y, x + 30, y + 22]], [1]))
        for x, y in places
    ]
    objects, _ = acquire(frames, ["crate"], taught_site.camera, "none")
    monkeypatch.setattr(WindowSearch, "classify", lambda *_: iter(()))
    assert not Recognizer(objects=objects).recognize(shoot((100, 140))).detections
    found = Recognizer(taught_site.scene, objects).recognize(shoot((100, 140), (200, 130, BLUE)))
    assert [(d.name, round(d.box[0], -1)) for d in found.detections] == [
        ("crate", 100),
        ("unknown", 200),
    ]


def test_zones_say_how_full_they_are(stream, shoot, light):
    texts = (
        "bay: 80,120 139,120 139,163 80,163",
        "lane: 200,120 300,120 300,160",
        "far: 900,0 999,0 999,9",
    )
    stream.rules = EventRules(tuple(map(Zone.parse, texts)))
    stream.recognize(shoot(), 0)
    result = stream.recognize(shoot((95, 130)), 300)
    bay, lane = result.zones
    assert (bay.name, bay.occupied, bay.count) == ("bay", True, 1)
    assert bay.share == pytest.approx(30 * 22 / (60 * 44), abs=0.1)
    assert (lane.occupied, lane.share, lane.count) == (False, 0, 0)
    assert result.notes == ("the zone 'far' lies outside the 320x240 frame",)
    assert stream.recognize(replace(shoot(), mean=0 * light), 600).zones is None
    assert not stream.recognize(shoot(), 900).zones[0].occupied


def test_a_material_that_comes_and_goes_is_kept_and_is_no_event(
    taught_site, shoot, light, tmp_path
):
    frames = [LabelledFrame(str(n), shoot(), taught_site.site.training_patches()) for n in range(9)]
    for frame, x in zip(frames, (30, 130, 230), strict=False):
        labels = frame.labels.copy()
        labels[130:152, x : x + 30] = 3
        frames.append(LabelledFrame(f"sheet{x}", shoot((x, 130, BLUE)), labels))
    names = (*taught_site.scene.classes, "tarpaulin")
    scene, _ = train(frames, names, taught_site.camera, backbone="none")
    stream = Stream(Recognizer(scene), adapt_hours=0.1)
    for n in range(12):
        result = stream.recognize(shoot(*[(80, 130, BLUE)] * (n % 8 > 1)), 300 * n)
        assert result.events == result.detections == ()
    assert (result.materials[132:150, 82:108] == 3).mean() > 0.9
    # A map in which it has been blended with the rest is mended when it is read.
    save_scene(tmp_path / "scene.npz", scene)
    store, site = SiteMapStore(tmp_path, tmp_path / "scene.npz"), stream.recognizer.scene.site_map
    store.save(replace(scene, site_map=replace(site, materials=site.materials + 1e-4)))
    assert not load_scene(store.path).site_map.transient.any()
    assert store.load(scene).site_map.transient.tolist() == [False, False, False, True]


CLOCKS = {
    "steady": lambda n: n / 10,
    "jitter": lambda n: n / 10 - 0.101 * (n % 3 == 2),
    "glitches": lambda n: 1e9 + n / 10 - 3600 * (n % 5 == 4),
    "set back": lambda n: 1e9 + n / 10 - 3600 * (n > 8),
    "constant": lambda n: 0,
    "whole seconds": lambda n: n // 10,
}


@pytest.mark.parametrize("stamp", CLOCKS.values(), ids=CLOCKS)
def test_time_passes_at_its_true_rate(stamp):
    clock = Clock()
    steps = [clock.step(stamp(n)) for n in range(301)]
    assert min(steps) >= 0 and sum(steps) == pytest.approx(30, abs=0.25)


def test_the_time_of_arrival_stands_in_for_stamps_that_stand_still():
    clock = Clock()
    assert [clock.step(0, arrival) for arrival in (7, 307, 607)] == [0, 300, 300]


@pytest.mark.parametrize("stamp", CLOCKS.values(), ids=CLOCKS)
def test_any_clock_gives_one_event_for_each_change(stream, shoot, stamp):
    frames = [shoot(*[(100, 130)] * (n < 16)) for n in range(30)]
    events = [e for n, f in enumerate(frames) for e in stream.recognize(f, stamp(n)).events]
    assert [(e.kind, e.detection.track_id) for e in events] == [("appeared", 1), ("left", 1)]


@pytest.mark.slow
@pytest.mark.parametrize("buffers", [1, 2, 4])
@pytest.mark.parametrize("clock", ["glitches", "jitter", "constant"])
def test_no_clock_hides_a_frozen_camera(stream, shoot, clock, buffers):
    frames = itertools.cycle([shoot() for _ in range(buffers)])
    states = [stream.recognize(next(frames), CLOCKS[clock](n)).validity for n in range(26)]
    assert states[0] == "ok" and set(states[20:]) == {"frozen"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_events_pair_up_and_nothing_is_lost_whatever_happens(taught_site, shoot, light, seed):
    rng, zone = np.random.default_rng(seed), Zone.parse("west: 0,0 150,0 150,239 0,239")
    rules = EventRules((zone, Zone.parse("all: 0,0 319,0 319,239 0,239")))
    stream = Stream(Recognizer(taught_site.scene, taught_site.objects), rules)
    boxes, seconds, present, maps = np.empty((0, 3), int), 1.7e9, set(), [taught_site.scene]

    def feed(frame, seconds):
        for event in stream.recognize(frame, seconds).events:
            key = event.detection and (event.detection.track_id, event.zone)
            assert (key in present) == (event.kind in ("left", "view_restored"))
            present.symmetric_difference_update([key])
        if stream.recognizer.scene is not maps[-1]:
            assert not any(stream.recognizer.scene is earlier for earlier in maps)
            maps.append(stream.recognizer.scene)

    for _ in range(120):
        boxes[:, 0] += boxes[:, 2]
        boxes = boxes[(rng.random(len(boxes)) > 0.05) & (boxes[:, 0] > 0) & (boxes[:, 0] < 290)]
        if rng.random() < 0.2:
            boxes = np.r_[boxes, [[*rng.integers((0, 100), (280, 170)), rng.choice([0, 5, -8])]]]
        seconds += rng.choice(
            [0.1, 0, -0.001, 300, -7200, 1e6], p=[0.7, 0.1, 0.05, 0.1, 0.03, 0.02]
        )
        base = [light, light[::-1], light[:200], light[..., [1, 1, 1]]][
            rng.choice(4, p=[0.88, 0.04, 0.03, 0.05])
        ]
        feed(shoot(*boxes[:, :2], base=base), seconds)
        if rng.random() < 0.03:
            objects = taught_site.objects if rng.random() < 0.5 else None
            stream.continue_with(Recognizer(stream.recognizer.scene, objects))
    for n in range(1, 5):
        feed(shoot(), seconds + 10 * n)
    assert not present and len(maps) > 2


@pytest.mark.slow
def test_memory_is_bounded_with_constant_stamps(stream, shoot):
    rng, sizes = np.random.default_rng(0), []
    tracemalloc.start()
    for _ in range(3):
        for _ in range(40):
            stream.recognize(shoot(*rng.integers((0, 100), (280, 170), (3, 2))), 0)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] < sizes[1] + 300_000
