import http.server
import threading

import pytest
from mjpeg_server import mjpeg_server

from bayes_color.camera import CameraSettings
from bayes_color.camera.errors import CameraError
from bayes_color.camera.video import StreamClock, video_source
from bayes_color.sim.emulator import Fault


def test_a_stream_gives_true_brackets_and_is_reconnected(start_rig):
    session = start_rig(serve=mjpeg_server, max_delay=1.0)
    session.next_bracket()
    with session.camera.fault(Fault.GRABBER):
        session.wait_for_status("error", "127.0.0.1")
    session.next_bracket()
    assert session.mislabelled() == []


@pytest.mark.parametrize("real_period", [0.033, 0.04, 0.1])
def test_a_backlog_is_not_dated_to_the_present(real_period):
    """The stream claims 25 frames a second, as FFmpeg does of any MJPEG."""
    clock, now = StreamClock(0.0), 0.0
    for index in range(1, 200):
        now += 2.0 if index == 50 else 0.0
        arrived = index * real_period
        received = max(now, arrived) + 0.001
        stamp = clock.stamp(index * 0.04, now, received)
        now = received
        assert stamp <= min(received, arrived + 0.5)
        if index == 50:
            assert stamp < arrived + 0.05
    assert stamp == received


def test_bad_sources_are_named_without_their_passwords(tmp_path):
    with pytest.raises(CameraError, match="missing"):
        video_source(CameraSettings(video=str(tmp_path / "video9"))).open()
    (tmp_path / "text").write_text("not a device")
    with pytest.raises(CameraError, match="not a V4L2 capture device"):
        video_source(CameraSettings(video=str(tmp_path / "text"))).open()
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://me:secret@127.0.0.1:{server.server_port}/video?key=secret"
        with pytest.raises(CameraError, match="cannot open the stream") as raised:
            video_source(CameraSettings(video=url)).open()
    assert "secret" not in str(raised.value)
