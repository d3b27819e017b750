"""What the rig needs of a camera's controls, whichever protocol reaches them."""

from typing import Protocol

from bayes_color.camera.profile import Profile, Table


class CameraControl(Protocol):
    """Sets a camera's exposure and holds all else still. Every method may raise `CameraError`."""

    @property
    def model_id(self) -> int | None:
        """What the camera calls itself, if it says."""

    @property
    def details(self) -> dict[str, str]:
        """Facts about the connected camera, for diagnostics."""

    def connect(self) -> Profile:
        """Lock the automatic controls. Returns the profile with the tables that this camera has."""

    def set(self, table: Table, code: int) -> float:
        """Set a code and read it back. Returns the monotonic time by which it was carried out."""

    def verify(self, quickly: bool = False) -> None:
        """Check that all is still as it was set. Quick checks may each cover only a part."""

    def restore(self) -> None:
        """Put back what the first `connect` found, reconnecting if need be."""

    def close(self) -> None:
        """Let go of the connection. Never raises."""
