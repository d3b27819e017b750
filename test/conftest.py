import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

# The tests keep every core busy, and these pools' spinning would then treble the cost of training.
# NumPy reads this when it is first imported.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

REAL_DATA = Path(os.environ.get("BAYES_COLOR_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which is not part of the project."""
    if not REAL_DATA.is_dir():
        pytest.skip("no real data sets: set BAYES_COLOR_DATA to their folder")
    return REAL_DATA


@pytest.fixture(scope="session")
def backbone():
    """The default backbone to stride 16, whose weights are not part of the project."""
    from bayes_color.appearance.weights import DEFAULT, load_backbone

    return load_backbone() or pytest.skip(f"no weights for {DEFAULT}: see docs/backbone.md")


@pytest.fixture(scope="session")
def code_blocks():
    """The fenced blocks of a page of the docs that are marked with a language."""

    def code_blocks(page, language):
        text = (Path(__file__).parents[1] / page).read_text(encoding="utf-8")
        return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)

    return code_blocks


@pytest.fixture(scope="session")
def tutorial(code_blocks):
    """Runs a page's `bash` blocks in one shell, and returns the output. `sh` blocks are not run."""

    def tutorial(page, folder):
        script = "".join(code_blocks(page, "bash"))
        assert script
        run = subprocess.run(
            ["bash", "-exo", "pipefail", "-c", script],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert run.returncode == 0, run.stdout
        return run.stdout

    return tutorial


@pytest.fixture(scope="session")
def taught_site(tmp_path_factory):
    """A small simulated site, models taught on it, and `photo(hour, ...)` of another day."""
    import numpy as np

    from bayes_color.hdr import fuse
    from bayes_color.io import save_objects, save_scene
    from bayes_color.labels import LabelledFrame
    from bayes_color.materials.training import train
    from bayes_color.objects.acquisition import acquire
    from bayes_color.sim import recording
    from bayes_color.sim.sensor import Sensor
    from bayes_color.sim.site import Site

    site, sensor, rng = Site((240, 320)), Sensor(), np.random.default_rng(0)
    camera = sensor.camera_model()

    def frames(moments, objects):
        for moment in moments:
            view = site.render(moment.hour, moment.day, overcast=moment.overcast, objects=objects)
            radiance = fuse(recording.take_bracket(view.irradiance, sensor, rng), camera)
            labels = view.objects if objects else site.training_patches()
            yield LabelledFrame(moment.name, radiance, labels)

    def photo(hour, day=7, **contents):
        view = site.render(hour, day, **contents)
        return view, expose(view.irradiance)

    def expose(irradiance):
        return sensor.expose(irradiance, 0.15 / np.median(irradiance), rng=rng)

    scene, _ = train([*frames(recording.TRAINING_MOMENTS, False)], site.materials, camera)
    objects, _ = acquire([*frames(recording.OBJECT_MOMENTS, True)], site.objects, camera, "none")
    folder = tmp_path_factory.mktemp("taught_site")
    files = {"scene": folder / "scene.npz", "objects": folder / "objects.yaml"}
    save_scene(files["scene"], scene)
    save_objects(files["objects"], objects)
    return SimpleNamespace(
        site=site,
        sensor=sensor,
        camera=camera,
        scene=scene,
        objects=objects,
        files=files,
        photo=photo,
        expose=expose,
    )


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, checks its exit status, and returns what it printed."""
    from bayes_color.cli.main import main

    def cli(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["bayes-color", *map(str, words)])
        with pytest.raises(SystemExit) as exit_:
            main()
        text = "".join(capsys.readouterr())
        assert exit_.value.code == status, text
        return text

    return cli


@pytest.fixture(scope="session")
def encode_video():
    """RGB frames as packets of H.264 or another codec, each with its frame's index."""
    import av

    def encode_video(photos, codec="libx264", key_interval=4, b_frames=0):
        encoder = av.CodecContext.create(codec, "w")
        encoder.height, encoder.width = photos[0].shape[:2]
        encoder.pix_fmt, encoder.gop_size, encoder.max_b_frames = "yuv420p", key_interval, b_frames
        encoder.options = {"crf": "10", "sc_threshold": "0", "x265-params": "log-level=none"}
        packets = []
        for index, photo in enumerate(photos):
            frame = av.VideoFrame.from_ndarray(photo, "rgb24")
            frame.pts = index
            packets += encoder.encode(frame)
        return [(packet.pts, bytes(packet)) for packet in packets + encoder.encode(None)]

    return encode_video


@pytest.fixture(scope="session")
def browser():
    """Chromium under Playwright. With REQUIRE_BROWSER set, as in CI, its absence is a failure."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("needs Chromium")
    from playwright.sync_api import sync_playwright

    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[offline])
