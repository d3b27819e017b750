"""A UVC webcam as a `CameraControl`."""

import time

from bayes_color.camera.errors import RefusedError
from bayes_color.camera.profile import Profile, Table
from bayes_color.camera.settings import CameraSettings
from bayes_color.camera.v4l2 import Control, Controls, HeldControls

MANUAL_EXPOSURE = 1
CODES_PER_SECOND = 10_000
_KELVINS = {"outdoor": 5800, "indoor": 3200}
_BY_TABLE = {
    "shutter": Control.EXPOSURE_ABSOLUTE,
    "iris": Control.IRIS_ABSOLUTE,
    "gain": Control.GAIN,
}


class UvcControl:
    """Locks a webcam, sets its exposure and puts it back."""

    model_id: int | None = None

    def __init__(self, settings: CameraSettings, profile: Profile, controls: Controls) -> None:
        self._settings, self._profile = settings, profile
        self._held = HeldControls(controls)

    @property
    def details(self) -> dict[str, str]:
        """The controls that the webcam lacks."""
        return {"lacks": ", ".join(sorted(control.label for control in self._held.lacking))}

    def connect(self) -> Profile:
        """Lock exposure, gain, white balance, zoom and focus, to the same values each time."""
        held, settings = self._held, self._settings
        times = held.controls.range(Control.EXPOSURE_ABSOLUTE)
        if times is None:
            raise RefusedError(
                f"{settings.video} has no exposure time control, so it cannot bracket; "
                "for a camera on a grabber, choose a VISCA profile"
            )
        # Each mode precedes its values, which drivers ignore or refuse while it is automatic.
        held.lock(Control.EXPOSURE_AUTO, MANUAL_EXPOSURE)
        held.lock(Control.EXPOSURE_AUTO_PRIORITY, 0)
        held.lock(Control.BACKLIGHT_COMPENSATION, 0)
        held.lock(Control.SHARPNESS, 0)
        held.lock(Control.AUTO_WHITE_BALANCE, 0)
        held.lock(Control.WHITE_BALANCE_TEMPERATURE, _KELVINS[settings.white_balance])
        held.lock(Control.FOCUS_AUTO, 0)
        held.lock(Control.ZOOM_ABSOLUTE, settings.zoom if settings.zoom >= 0 else None)
        held.lock(Control.FOCUS_ABSOLUTE, settings.focus if settings.focus >= 0 else None)
        # UVC gives gain no unit. Its default is the same on every run, which a trained scene needs.
        if not self._profile.gain and (gains := held.controls.range(Control.GAIN)):
            held.lock(Control.GAIN, gains.default)
        codes = times._replace(maximum=min(times.maximum, CODES_PER_SECOND)).allowed()
        speeds = {code: CODES_PER_SECOND / code for code in codes if code > 0}
        return self._profile.model_copy(update={"shutter": self._profile.shutter or speeds})

    def set(self, table: Table, code: int) -> float:
        """Set a code and read it back."""
        self._held.hold(_BY_TABLE[table], code)
        return time.monotonic()

    def verify(self, quickly: bool = False) -> None:
        """Read back all that is held."""
        self._held.verify()

    def restore(self) -> None:
        """Put back what was found."""
        self._held.restore()

    def close(self) -> None:
        """Do nothing, since the device is opened for each call."""
