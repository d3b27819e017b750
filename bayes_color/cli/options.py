"""Options that the commands on recordings share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer


class Format(str, Enum):
    """How results or frames are stored."""

    PNG = "png"
    MCAP = "mcap"
    SQLITE3 = "sqlite3"


Scene = Annotated[Path | None, typer.Option(help="The scene file from `train`.")]
Objects = Annotated[Path | None, typer.Option(help="The object file from `acquire`.")]
Camera = Annotated[Path | None, typer.Option(help="The camera file; the models record theirs.")]
Backbone = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|PATH|none", help="The network for appearance. [default: mobilenetv3_large]"
    ),
]
NoUnknown = Annotated[
    bool, typer.Option("--no-unknown", help="For scoring: force known labels everywhere.")
]
Colours = Annotated[
    list[str] | None,
    typer.Option(
        "--colour",
        metavar="NAME=COLOUR",
        help="A material's colour in the pictures: hex or a CSS name. Repeat it for others.",
    ),
]
Topics = Annotated[
    list[str] | None,
    typer.Option(
        "--topic", metavar="NAME", help="A bag's image topic. Repeat it if the bags differ."
    ),
]
Params = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The nodes' parameter file. Options override it."),
]
Drivable = Annotated[
    str | None, typer.Option(metavar="NAMES", help="Materials to drive on, separated by commas.")
]
CameraHeight = Annotated[float | None, typer.Option(help="Metres above the ground.")]
CameraPitch = Annotated[float | None, typer.Option(help="Degrees below the horizon.")]
CameraRoll = Annotated[float | None, typer.Option(help="Degrees, right side down.")]
FocalLength = Annotated[float | None, typer.Option(min=1, help="The lens's, in pixels.")]
CameraInfoFile = Annotated[
    Path | None, typer.Option("--camera-info", metavar="FILE", help="A ROS lens calibration.")
]
AsSequence = Annotated[
    bool,
    typer.Option("--sequence", help="Take photos as a sequence, with times from names or EXIF."),
]
