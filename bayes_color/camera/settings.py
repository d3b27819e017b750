"""What a user chooses about the rig. Each field is a parameter of the camera node."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from bayes_color.limits import MAX_EXPOSURES


class CameraSettings(BaseModel):
    """Where the camera is, how it is locked, and when it takes brackets."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    profile: str = Field(
        default="evi-330",
        min_length=1,
        description="The camera: evi-330, evi-d30, evi-d31, evi-d70, uvc (a webcam), or a file",
    )
    port: str = Field(
        default="/dev/ttyUSB0",
        min_length=1,
        description="The VISCA serial port, or a pyserial URL. A webcam needs none",
    )
    baud_rate: int = Field(default=9600, ge=1200, le=115_200, description="The serial line's speed")
    address: int = Field(
        default=1, ge=1, le=7, description="The camera's place in a VISCA daisy chain"
    )
    video: str = Field(
        default="/dev/video0",
        min_length=1,
        description="The V4L2 grabber or webcam, or the URL of a live stream",
    )
    video_input: int = Field(
        default=-1, ge=-1, le=63, description="The grabber's input socket; -1 leaves it as it is"
    )
    width: int = Field(default=640, ge=16, le=8192, description="The width asked of a V4L2 device")
    height: int = Field(
        default=480, ge=16, le=6000, description="The height asked of a V4L2 device"
    )
    max_delay: float = Field(
        default=0.0,
        ge=0,
        le=30,
        description="The most seconds that the video may lag; 0: 0.6 for a device, 3 for a stream",
    )
    schedule: Literal["continuous", "interval", "trigger"] = Field(
        default="continuous", description="When to take brackets: continuous, interval or trigger"
    )
    interval: float = Field(
        default=300.0,
        ge=1,
        le=86_400,
        description="Seconds from one bracket's start to the next, on the interval schedule",
    )
    exposures: int = Field(default=14, ge=2, le=MAX_EXPOSURES, description="Exposures in a bracket")
    fewest_exposures: bool = Field(
        default=False, description="Take only the exposures that the scene needs, 2 stops apart"
    )
    longest_exposure: float = Field(
        default=0.02, ge=0.0002, le=0.25, description="The slowest shutter to use, in seconds"
    )
    frame_rate: float = Field(
        default=30.0,
        ge=0.1,
        le=120,
        description="The most ordinary frames a second between brackets",
    )
    white_balance: Literal["outdoor", "indoor"] = Field(
        default="outdoor",
        description="The fixed white balance: outdoor (5800 K) or indoor (3200 K)",
    )
    zoom: int = Field(
        default=-1, ge=-1, le=0xFFFF, description="The zoom position; -1 holds it where it is found"
    )
    focus: int = Field(
        default=-1,
        ge=-1,
        le=0xFFFF,
        description="The focus position; -1 holds it where it is found",
    )
