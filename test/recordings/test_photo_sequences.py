import json
import time
from pathlib import Path

import pytest
from PIL import Image

from bayes_color.errors import InputError
from bayes_color.io import read_photo, write_image
from bayes_color.io.bags import bags_in
from bayes_color.io.bags.messages import deserialize
from bayes_color.io.photo_times import photo_times

NOON = 1717156800  # 2024-05-31 12:00:00 UTC


@pytest.fixture(autouse=True)
def two_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("2024-05-31_14_00_00", 0),
        ("IMG_20240531_140007", 7),
        ("PXL_20240531_140001250", 1.25),
        ("cam2-2024-05-31T12-00-00Z", 0),
        ("Shot 2024-05-31 at 14.01.00", 60),
        ("202405311430", 1800),
        ("1717156800.5", 0.5),
        ("frame_1717156800250", 0.25),
        ("bag__camera__1717156801_500000000", 1.5),
    ],
)
def test_times_in_names(name, seconds):
    assert photo_times({name: Path(name)}) == {name: NOON * 10**9 + int(seconds * 1e9)}


def test_exif_times_order_photos_and_a_missing_one_is_named(tmp_path):
    files = {name: tmp_path / f"{name}.jpg" for name in ("a", "b", "c10", "c9")}
    tags = {
        "a": {0x9003: "2024:05:31 14:00:05"},
        "b": {0x9003: "2024:05:31 07:00:00", 0x9011: "-05:00"},
    }
    for name, path in files.items():
        exif = Image.Exif()
        exif.update(tags.get(name, {}))
        Image.new("RGB", (8, 8)).save(path, exif=exif)
    times = photo_times({name: files[name] for name in "ab"})
    assert [*times.items()] == [("b", NOON * 10**9), ("a", (NOON + 5) * 10**9)]
    assert photo_times({name: files[name] for name in ("c10", "c9")}) == {"c9": 0, "c10": 10**9}
    with pytest.raises(InputError, match=r"2 of 4 photos have no time.*c9\.jpg"):
        photo_times(files)


@pytest.fixture
def stills(taught_site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    light = taught_site.site.render(11.0, 7, cars=False, objects=False).irradiance
    for minute in range(4):
        photo = taught_site.expose(light)
        photo[130:152, 100:130] = (230, 30, 30) if minute in (1, 2) else photo[130:152, 100:130]
        write_image(f"stills/2024-05-31_14-0{minute}.png", photo)
    Path("rig.yaml").write_text(
        f"recognition_node:\n  ros__parameters:\n    scene: {taught_site.files['scene']}\n"
        "    zones: ['<b>gate: 80,120 150,120 150,170 80,170']\n    port: /dev/ttyUSB0\n"
    )


def test_recognize_takes_the_nodes_parameters_and_keeps_snapshots(stills, cli):
    cli("recognize", "stills", "--sequence", "--params", "rig.yaml", "-o", "out")
    lines = [*map(json.loads, Path("out/detections.jsonl").read_text().splitlines())]
    events = [event for line in lines for event in line["events"]]
    assert [(e["kind"], e["zone"], e["time"]) for e in events] == [
        ("appeared", "<b>gate", "2024-05-31 14:01:00+02:00"),
        ("left", "<b>gate", "2024-05-31 14:03:00+02:00"),
    ]
    assert [line["zones"][0]["occupied"] for line in lines] == [False, True, True, False]
    red, green, _ = read_photo(Path("out", events[0]["snapshot"]))[120, 160]
    assert red > 200 > 60 > green
    assert "add --sequence" in cli("recognize", "stills", "--params", "rig.yaml", "-o", "lone")
    cli(
        "recognize", "stills", "--sequence", "--params", "rig.yaml", "--format", "mcap", "-o", "bag"
    )
    zones = [deserialize(m) for m in bags_in(Path("bag"))[0].messages("/zones", pytest.fail)]
    assert [(m.valid, m.zones[0].count) for m in zones] == [(True, n) for n in (0, 1, 1, 0)]


def test_the_report_has_a_timeline(stills, cli):
    text = cli("evaluate", "stills", "--sequence", "--params", "rig.yaml", "-o", "report")
    assert "Events in stills: 1 appeared, 1 left" in text
    page = Path("report/index.html").read_text()
    assert page.count('alt="A snapshot"') == 2 and "2024-05-31 14:03:00+02:00" in page
    assert "&lt;b&gt;gate" in page and "<b>gate" not in page
