"""Whether the camera can see at all."""

from enum import Enum


class Validity(str, Enum):
    """Whether a frame can be trusted, and if not, why."""

    OK = "ok"
    DARK = "dark"
    OVEREXPOSED = "overexposed"
    COVERED = "covered"
    MONOCHROME = "monochrome"
    FROZEN = "frozen"
    STRANGE_LIGHT = "strange_light"

    def __str__(self) -> str:
        return self.value
