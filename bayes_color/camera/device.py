"""A camera's controls and its video, opened, checked and put back together."""

import logging

from bayes_color.camera.control import CameraControl
from bayes_color.camera.errors import CameraError
from bayes_color.camera.picture import Picture
from bayes_color.camera.profile import Profile
from bayes_color.camera.settings import CameraSettings
from bayes_color.camera.uvc import UvcControl
from bayes_color.camera.v4l2 import Control, HeldControls
from bayes_color.camera.video import VideoSource, video_source
from bayes_color.camera.visca.control import ViscaControl
from bayes_color.errors import InputError

_log = logging.getLogger(__name__)
# A source whose clock stands still must not hold us for ever.
_MOST_FRAMES_AT_ONE_TIME = 300


class Device:
    """One camera. Leaving its ``with`` block restores it.

    Attributes:
        profile: After `connect`, the profile with the tables that this camera has.
        max_delay: The most seconds that the video may lag behind a command.
    """

    def __init__(
        self, settings: CameraSettings, profile: Profile, video: VideoSource | None = None
    ) -> None:
        self.profile = profile
        self._video = video or video_source(settings)
        self.max_delay = max(settings.max_delay or self._video.max_delay, 1.5 * profile.delay)
        controls = self._video.controls
        self._video_controls = HeldControls(controls) if controls else None
        self._shape: tuple[int, ...] | None = None
        self.control: CameraControl
        if profile.control == "visca":
            self.control = ViscaControl(settings, profile)
        elif controls:
            self.control = UvcControl(settings, profile, controls)
        else:
            raise InputError("a webcam's video must be its V4L2 device, such as /dev/video0")

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, *_: object) -> None:
        parts: list[CameraControl | HeldControls] = [self.control]
        parts += [self._video_controls] if self._video_controls else []
        for part in parts:
            try:
                part.restore()
            except CameraError as error:
                _log.warning("The camera could not be put back as it was: %s", error)
        self.close()

    def connect(self) -> None:
        """Start the video and lock the camera."""
        self._shape = None
        self._video.open()
        if self._video_controls:
            # A grabber's own gain control would undo each change of exposure.
            self._video_controls.lock(Control.AUTOGAIN, 0)
            self._video_controls.lock(Control.CHROMA_AGC, 0)
        # Some webcams reset their controls when they start to stream.
        self._video.grab()
        self.profile = self.control.connect()

    def verify(self, quickly: bool = False) -> None:
        """Check that the controls are still as they were set, as in `CameraControl.verify`."""
        self.control.verify(quickly)
        if self._video_controls:
            self._video_controls.verify()

    def close(self) -> None:
        """Let go of the port and the video, so that either can be unplugged and return."""
        self.control.close()
        self._video.close()

    def grab(self) -> float:
        """Take a frame without decoding it. Returns its time."""
        return self._video.grab()

    def picture(self, not_before: float = 0.0) -> Picture:
        """The next frame that was captured at this time or later."""
        latest, stalled = 0.0, 0
        while (captured := self.grab()) < not_before:
            stalled = stalled + 1 if captured <= latest else 0
            if stalled > _MOST_FRAMES_AT_ONE_TIME:
                raise CameraError("the video's clock has stopped")
            latest = max(latest, captured)
        return self.retrieve(captured)

    def retrieve(self, captured: float) -> Picture:
        """Decode the frame that was last grabbed."""
        rgb = self._video.retrieve()
        self._shape = self._shape or rgb.shape
        if rgb.shape != self._shape:
            raise CameraError("the video changed its size")
        return Picture(rgb, captured)
