import contextlib

import pytest

from bayes_color.camera import CameraSettings
from bayes_color.camera.errors import CameraError, RefusedError
from bayes_color.camera.visca.control import ViscaControl
from bayes_color.io.profile_file import load_profile
from bayes_color.sim.emulator import firmware as f


@pytest.fixture
def make_control(evi330):
    def make(**settings):
        # A slow shutter is allowed only to lengthen the time-outs, for a loaded machine.
        settings = CameraSettings(port=evi330.port, longest_exposure=0.25, **settings)
        control = ViscaControl(settings, load_profile("evi-330"))
        return stack.enter_context(contextlib.closing(control))

    with contextlib.ExitStack() as stack:
        yield make


def connect(control):
    """Connect as the rig does: a reply that was late on a loaded machine costs one more try."""
    for _ in range(10):
        try:
            return control.connect()
        except RefusedError:
            raise
        except CameraError:
            continue
    return control.connect()


@pytest.mark.slow
def test_it_locks_the_camera_and_puts_it_back(evi330, make_control):
    registers = evi330.firmware.registers
    registers |= {f.POWER: 3, f.BACKLIGHT: 2}
    found = dict(registers)
    control = make_control(zoom=0x120, focus=0x3000, white_balance="indoor")
    connect(control)
    control.set("shutter", 0x1B)
    locked = {f.POWER: 2, f.EXPOSURE_MODE: 3, f.WHITE_BALANCE: 1, f.FOCUS_MODE: 3, f.BACKLIGHT: 3}
    assert registers == found | locked | {f.ZOOM: 0x120, f.FOCUS: 0x3000, f.SHUTTER: 0x1B}
    control.restore()
    assert registers == found


def test_a_reset_that_was_not_announced_is_noticed_and_undone(evi330, make_control):
    evi330.firmware.registers[f.ZOOM] = 77
    control = make_control()
    connect(control)
    locked = dict(evi330.firmware.registers)
    control.verify()
    evi330.firmware.reset()
    with pytest.raises(CameraError, match="exposure mode changed"):
        control.verify(quickly=True)
    connect(control)
    assert evi330.firmware.registers == locked


def test_what_a_model_lacks_is_tolerated_and_listed(evi330, make_control):
    evi330.firmware.lacks |= {f.GAIN, f.ZOOM, f.BACKLIGHT}
    evi330.firmware.deaf_to |= {f.VERSION, f.WHITE_BALANCE, f.IRIS}
    control = make_control()
    profile = connect(control)
    assert profile.iris and not profile.gain
    assert evi330.firmware.registers[f.WHITE_BALANCE] == 2
    assert control.model_id is None
    assert {"gain", "sharpening"} <= set(control.details["lacks"].split(", "))
    assert {"iris", "white balance"} <= set(control.details["not read back"].split(", "))


def test_a_camera_without_manual_exposure_is_refused(evi330, make_control):
    evi330.firmware.lacks.add(f.EXPOSURE_MODE)
    with pytest.raises(RefusedError, match="no manual exposure"):
        connect(make_control())


def test_a_zoom_past_the_end_of_the_lens_is_named(make_control):
    with pytest.raises(RefusedError, match="zoom to 5000"):
        connect(make_control(zoom=5000))
