import numpy as np
import pytest
from typer.testing import CliRunner

from bayes_color.camera import CameraSettings
from bayes_color.camera.errors import CameraError
from bayes_color.camera.probe.run import probe
from bayes_color.cli.main import app
from bayes_color.io.profile_file import load_profile, shipped_profiles
from bayes_color.sim.emulator import EmulatedCamera, Fault

KNOWN = {name: load_profile(name) for name in shipped_profiles()}
# A few of the D30's codes, to save time.
SMALL = KNOWN["evi-330"].model_copy(
    update={
        "iris_delay": 0.1,
        "shutter": dict(enumerate([60, 90, 125, 215, 350, 500, 850, 1250, 2000, 3000])),
        "iris": dict(enumerate([11, 8, 5.6, 4])),
        "gain": dict(enumerate([0, 6, 12])),
    }
)

pytestmark = pytest.mark.slow


@pytest.fixture
def scene():
    """Smooth ramps over five stops."""
    stops = np.add.outer(np.linspace(-2, 0, 96), np.linspace(-3, 0, 128))[..., None]
    return (20_000 * 2**stops * [1.0, 0.8, 0.6]).astype(np.float32)


def run_probe(camera, profile):
    return probe(CameraSettings(port=camera.port, max_delay=0.3), profile, KNOWN, camera.video)


def test_a_wrong_code_and_a_wrong_range_are_found_and_corrected(scene):
    speeds = {code: 60 * (n / 60) ** 0.8 for code, n in SMALL.shutter.items()}
    speeds[4] *= 1.25
    true = SMALL.model_copy(update={"shutter": speeds, "field_rate": 50})
    with EmulatedCamera(lambda: scene, true, delay_fields=5) as camera:
        found = dict(camera.firmware.registers)
        report = run_probe(camera, SMALL)
        assert camera.firmware.registers == found
    corrected = report.corrected_profile()
    ratios = np.array([corrected.shutter[code] / speeds[code] for code in speeds])
    assert ratios / np.median(ratios) == pytest.approx(1, abs=0.04)
    assert corrected.iris == pytest.approx(true.iris, rel=0.03)
    assert corrected.gain == pytest.approx(true.gain, abs=0.4)
    assert corrected.assumed == ()
    assert corrected.field_rate == pytest.approx(50)
    assert "shutter table is out" in " ".join(report.problems)


def test_another_model_is_recognised(scene):
    with EmulatedCamera(lambda: scene, KNOWN["evi-d70"]) as camera:
        report = run_probe(camera, KNOWN["evi-330"])
    assert report.problems == ["This is no Sony EVI-330. Use the profile evi-d70."]
    assert "model 040e" in report.facts["camera"]


def test_frozen_video_is_named(scene):
    with (
        EmulatedCamera(lambda: scene, SMALL) as camera,
        camera.fault(Fault.FROZEN_VIDEO),
        pytest.raises(CameraError, match="frozen"),
    ):
        run_probe(camera, SMALL)


def test_the_command_passes_a_true_webcam_and_writes_a_profile_that_loads(tmp_path):
    options = ["--emulate", "--profile", "uvc", "--set", "max_delay=0.3"]
    result = CliRunner().invoke(app, ["probe", *options, "-o", str(tmp_path / "mine.yaml")])
    assert result.exit_code == 0, result.output
    assert "shutter delay" in result.output and "fits the profile" in result.output
    written = load_profile(tmp_path / "mine.yaml")
    assert written.shutter == pytest.approx(
        {code: 1e4 / code for code in written.shutter}, rel=0.05
    )
    assert written.assumed == ("shutter",)
