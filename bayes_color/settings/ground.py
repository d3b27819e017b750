"""The ground stage's parameters, which the commands take too. It needs no ROS."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from bayes_color.errors import InputError
from bayes_color.ground import GroundProjection, Lens, Pose, Terrain
from bayes_color.ground.depth import DEPTH_RANGE
from bayes_color.ground.free_space import MIN_CONFIDENCE
from bayes_color.ground.projection import PITCH_TOLERANCE
from bayes_color.ground.things import MIN_SIZE
from bayes_color.io.formats.images import read_mask
from bayes_color.settings.models import FilePath


class GroundSettings(BaseModel):
    """What is drivable, and where the camera is."""

    model_config = ConfigDict(allow_inf_nan=False)

    drivable: list[str] = Field([], description="The materials that the robot may drive on")
    min_confidence: float = Field(
        MIN_CONFIDENCE, ge=0.5, le=1, description="How sure a drivable pixel must be to be free"
    )
    camera_height: float = Field(
        0.0, ge=0, le=1000, description="Metres above the ground; 0: take the pose from tf"
    )
    camera_pitch: float = Field(0.0, ge=-89, le=90, description="Degrees below the horizon")
    camera_roll: float = Field(0.0, ge=-180, le=180, description="Degrees, right side down")
    ground_frame: str = Field("base_footprint", description="With tf: a frame whose z is up")
    ground_height: float = Field(0.0, description="With tf: the ground's z in that frame")
    rectified: bool = Field(False, description="Whether the images are already rectified")
    pitch_tolerance: float = Field(
        PITCH_TOLERANCE,
        ge=0.04,
        le=0.5,
        description="Limits the range: the share of it by which a degree of pitch may move a point",
    )
    body_mask: FilePath = Field("", description="An image, white where the camera sees the robot")
    point_height: float = Field(
        0.1, ge=0, le=2, description="Metres by which obstacle and free points are lifted"
    )
    min_size: float = Field(
        MIN_SIZE, ge=0, le=10, description="Metres that a thing must be wide or tall to be marked"
    )
    fixed_frame: str = Field(
        "odom", description="Where tf has this frame, two frames must agree on a mark; empty: never"
    )
    max_step: float = Field(
        Terrain.max_step, gt=0, le=2, description="With depth: the metres that the robot can step"
    )
    max_slope: float = Field(
        Terrain.max_slope, ge=0, le=60, description="With depth: the degrees that it can climb"
    )
    clearance: float = Field(
        Terrain.clearance, gt=0, description="With depth: what is more metres up is no obstacle"
    )

    @property
    def terrain(self) -> Terrain:
        """What the robot can drive over and under."""
        return Terrain(self.max_step, self.max_slope, self.clearance)

    @property
    def fixed_pose(self) -> Pose | None:
        """None if the pose is left to tf."""
        angles = self.camera_pitch, self.camera_roll
        return Pose.fixed(self.camera_height, *angles) if self.camera_height else None

    def read_body(self) -> np.ndarray | None:
        """The mask of the robot's body."""
        return read_mask(self.body_mask) if self.body_mask else None

    def project(
        self, lens: Lens, pose: Pose, body: np.ndarray | None, has_depth: bool = False
    ) -> GroundProjection:
        """Level ground, as far as it is trusted."""
        reach = max(pose.trusted_range(self.pitch_tolerance), DEPTH_RANGE * has_depth)
        return GroundProjection(lens, pose, reach, body)

    def drivable_ids(self, materials: Sequence[str]) -> list[int]:
        """The ids of `drivable` among a scene's materials."""
        if missing := set(self.drivable) - set(materials):
            raise InputError(
                f"drivable names {sorted(missing)}, but the scene has {list(materials)}"
            )
        return [materials.index(name) + 1 for name in self.drivable]
