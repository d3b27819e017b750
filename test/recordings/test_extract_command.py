import contextlib
import json

import numpy as np
import pytest

from bayes_color.evaluation.sampling import span
from bayes_color.hdr import radiance_of
from bayes_color.io import Dataset, read_photo
from bayes_color.io.bags import BagWriter
from bayes_color.io.bags.messages import Package, header_at, image_message
from bayes_color.io.recordings import find_recordings


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_rare_lights_are_picked_and_blind_frames_are_not(tmp_path, cli, write_bag, taught_site):
    noon = taught_site.site.render(12, 7).irradiance
    photos = [taught_site.expose(noon) for _ in range(20)]
    photos[3], photos[4] = taught_site.photo(6.6)[1], taught_site.photo(12, overcast=True)[1]
    photos[9] = np.zeros_like(photos[9])
    bag = write_bag(tmp_path / "run", photos, stamps=[k * 10**9 for k in range(100, 120)])
    assert "blind frame: dark" in cli("extract", bag, "-n", 3, "-o", tmp_path / "set")
    files = {int(f.stem.split("__")[2][:10]) - 100: f for f in (tmp_path / "set/images").iterdir()}
    assert len(files) == 3 and {3, 4} < set(files) and 9 not in files
    assert files[3].name == "run__cam-image__0000000103_000000000.png"
    assert all(np.array_equal(read_photo(file), photos[k]) for k, file in files.items())


def test_a_choice_covers_clusters_and_extends_a_smaller_one():
    rng = np.random.default_rng(0)
    cluster = rng.choice(5, 500, p=[0.9, 0.04, 0.03, 0.02, 0.01])
    lights = np.eye(5)[cluster] + rng.normal(0, 0.01, (500, 5))
    assert cluster[span(lights, 5)[0]] == 0 and set(cluster[span(lights, 5)]) == set(range(5))
    assert span(lights, 9)[:5] == span(lights, 5)
    assert span(np.ones((4, 3)), 3) == [0]


def test_extracting_again_changes_no_file(tmp_path, cli, write_bag, day):
    bag, dataset = write_bag(tmp_path / "run", day.photos), tmp_path / "set"
    cli("extract", bag, "-n", 2, "-o", dataset)
    (dataset / "classes.txt").write_text("mine\n")
    next((dataset / "images").iterdir()).with_suffix(".json").write_text("my shapes")
    before = contents(dataset)
    assert "Added 3 frames" in cli("extract", bag, "-n", 5, "-o", dataset)
    assert before.items() < contents(dataset).items()

    before = contents(dataset)
    namesake = write_bag(tmp_path / "other/run", [photo[::-1] for photo in day.photos])
    assert "another picture of the same name" in cli("extract", namesake, "-o", dataset, status=1)
    assert before.items() <= contents(dataset).items()


def test_frames_by_name(tmp_path, cli, write_bag, day):
    bag, name = write_bag(tmp_path / "run", day.photos), "run__cam-image__1700000000_200000000"
    (tmp_path / "next.txt").write_text(f"{name}\r\nrun__gone\r\n")
    text = cli("extract", bag, "--frames", tmp_path / "next.txt", "-o", tmp_path / "set", status=1)
    assert "No input has the frame run__gone" in text
    assert np.array_equal(read_photo(tmp_path / f"set/images/{name}.png"), day.photos[2])


def test_a_simulated_bag_of_brackets_is_extracted_and_evaluated(tmp_path, cli, day, taught_site):
    sim, dataset = tmp_path / "sim", tmp_path / "set"
    cli("simulate", "--format", "mcap", "--brackets", "--frames", 3, "--width", 320, "-o", sim)
    cli("extract", sim / "day", "-n", 1, "--camera", sim / "truth/camera.yaml", "-o", dataset)
    (recording,) = find_recordings([sim / "day"])
    recording.open()
    (saved,) = Dataset(dataset)
    (frame,) = (frame for frame in recording.frames() if frame.name == saved.name)
    assert np.allclose(
        saved.radiance.mean, radiance_of(frame.content, taught_site.camera).mean, rtol=1e-4
    )
    assert read_photo(dataset / f"previews/{saved.name}.png").shape == (240, 320, 3)

    cli("evaluate", sim / "day", "--truth", sim / "truth", *day.models, "-o", tmp_path / "report")
    pooled = json.loads((tmp_path / "report/metrics.json").read_text())["pooled"]
    assert pooled["scored_frames"] == 3
    assert max(pooled[key] for key in ("error", "shadow_error", "object_error")) < 0.4


@pytest.mark.parametrize("has_camera", [True, False])
def test_radiance_needs_its_camera_model(tmp_path, cli, day, taught_site, has_camera):
    radiance, header = taught_site.camera.linearize(day.photos[0]), header_at(10**9, "camera")
    mean, variance = (image_message(a, header) for a in (radiance.mean, radiance.variance))
    message = Package("bayes_color").RadianceImage(
        header=header, radiance=mean, variance=variance, camera_id=radiance.camera_id
    )
    with contextlib.closing(BagWriter(tmp_path / "run")) as bag:
        bag.write("/radiance", message, 10**9)
    words = ["extract", tmp_path / "run", "-o", tmp_path / "set"]
    if has_camera:
        cli(*words, "--camera", taught_site.files["scene"])
        assert np.array_equal(Dataset(tmp_path / "set")[0].radiance.variance, radiance.variance)
    else:
        assert "--camera" in cli(*words, status=1)
