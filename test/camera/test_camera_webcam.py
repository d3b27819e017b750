import errno
import fcntl
import struct

import pytest

from bayes_color.camera import CameraRig, CameraSettings
from bayes_color.camera.errors import CameraError
from bayes_color.camera.v4l2 import Control, DeviceControls, HeldControls, Range
from bayes_color.errors import InputError
from bayes_color.io.profile_file import load_profile
from bayes_color.sim.emulator import EmulatedWebcam, Fault


@pytest.mark.slow
def test_a_webcam_brackets_survives_unplugging_and_is_put_back(start_rig):
    found = {}
    session = start_rig(
        true=load_profile("uvc"), brightest=1500, prepare=lambda camera: found.update(camera.values)
    )
    bracket = session.next_bracket()
    assert bracket.exposure_times[[0, -1]] == pytest.approx([0.0003, 0.02], rel=0.1)
    with session.camera.fault(Fault.GRABBER):
        session.wait_for_status("error")
    session.next_bracket()
    session.stop()
    assert session.mislabelled() == []
    assert session.camera.values == found


def test_a_webcam_cannot_be_a_stream():
    settings = CameraSettings(profile="uvc", video="rtsp://127.0.0.1/never-opened")
    with pytest.raises(InputError, match="V4L2 device"):
        CameraRig(settings, load_profile("uvc"), print, print)


def test_a_value_that_the_driver_ignores_or_that_others_change_is_noticed(scene):
    webcam = EmulatedWebcam(lambda: scene)
    held = HeldControls(webcam)
    with pytest.raises(CameraError, match="given exposure_absolute 10 but took 250"):
        held.hold(Control.EXPOSURE_ABSOLUTE, 10)
    held.lock(Control.GAIN, 300)
    assert webcam.values[Control.GAIN] == 255
    webcam.set(Control.GAIN, 7)
    with pytest.raises(CameraError, match="another program"):
        held.verify()


def test_controls_are_laid_out_as_the_kernel_expects(tmp_path, monkeypatch):
    """The numbers and offsets are those that a C compiler gives for linux/videodev2.h."""
    values = {0x009A0902: 156}

    def ioctl(_, request, argument):
        assert len(argument) == request >> 16 & 0x3FFF
        reply, (control, value) = bytearray(argument), struct.unpack_from("Ii", argument)
        if control not in values:
            raise OSError(errno.EINVAL, "Invalid argument")
        if request == 0xC0445624:
            struct.pack_into("iiiiI", reply, 0x28, 3, 2047, 1, 250, 0x10)
        values[control] = value if request == 0xC008561C else values[control]
        struct.pack_into("i", reply, 4, values[control])
        return bytes(reply)

    (tmp_path / "video0").touch()
    monkeypatch.setattr(fcntl, "ioctl", ioctl)
    controls = DeviceControls(str(tmp_path / "video0"))
    assert controls.range(Control.EXPOSURE_ABSOLUTE) == Range(3, 2047, 1, 250)
    assert controls.range(Control.ZOOM_ABSOLUTE) is None
    assert controls.get(Control.EXPOSURE_ABSOLUTE) == 156
    controls.set(Control.EXPOSURE_ABSOLUTE, 39)
    assert values == {0x009A0902: 39}
    with pytest.raises(CameraError, match="gain failed"):
        controls.get(Control.GAIN)
