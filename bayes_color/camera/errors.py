"""Faults of the hardware. The rig reports them and tries again."""


class CameraError(OSError):
    """The camera, its cable or its video failed. The message says what to check."""


class PictureError(CameraError):
    """Video arrives, but it does not show the exposure that was set."""


class RefusedError(CameraError):
    """The camera understood a request and will not carry it out."""
