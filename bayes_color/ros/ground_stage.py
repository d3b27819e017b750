"""Projects labels onto the ground, as the clouds that Nav2's layers read."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from pydantic import BaseModel, ConfigDict, Field
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from bayes_color.errors import InputError
from bayes_color.ground import GroundProjection, Lens, Pose, find_free_space, warm_up
from bayes_color.ground.free_space import MIN_CONFIDENCE
from bayes_color.ground.projection import PITCH_TOLERANCE
from bayes_color.io.image_messages import image_array
from bayes_color.io.images import read_mask
from bayes_color.labels import UNLABELLED
from bayes_color.msg import DetectedObjects, GroundObjects, LabelClasses
from bayes_color.ros import kernel_cache, qos
from bayes_color.ros.camera_pose import TfPoses
from bayes_color.ros.ground_messages import cloud_message, ground_objects_message
from bayes_color.ros.handover import Labels
from bayes_color.ros.model_settings import FilePath
from bayes_color.ros.stage import FrameStage
from bayes_color.ros.stamp_join import StampJoin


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


class GroundStage(FrameStage):
    """Runs `find_free_space`."""

    name = "ground"
    Settings = GroundSettings
    live = frozenset(GroundSettings.model_fields) - {"ground_frame", "ground_height"}

    def configure(self, settings: GroundSettings) -> None:
        self._tf: TfPoses | None = None
        self._info: CameraInfo | None = None
        self._classes: list[str] | None = None
        self._reach: dict[str, float] = {}
        self.prepare(settings)()
        self._points, self._obstacles, self._free = (
            self.advertise(PointCloud2, f"ground/{name}")
            for name in ("points", "obstacles", "free")
        )
        objects = self.advertise(GroundObjects, "ground/objects")
        self._images = StampJoin(lambda *images: self.submit(images, images[0].header))
        self._objects = StampJoin(lambda *pair: objects.publish(ground_objects_message(*pair)))
        if self.is_first:
            names = self.node.create_subscription(
                LabelClasses, "labels/classes", self._take_classes, qos.LATCHED
            )
            self.on_close(lambda: self.node.destroy_subscription(names))
        kernel_cache.load(warm_up, "ground")

    def prepare(self, settings: GroundSettings) -> Callable[[], None]:
        body = read_mask(settings.body_mask) if settings.body_mask else None
        if not settings.camera_height and self._tf is None:
            self._tf = TfPoses(self.node, settings.ground_frame, settings.ground_height)
            self.on_close(self._tf.close)

        @functools.lru_cache(1)
        def project(lens: Lens, pose: Pose) -> GroundProjection:
            return GroundProjection(lens, pose, pose.trusted_range(settings.pitch_tolerance), body)

        def apply() -> None:
            with self.between_frames:
                self._settings, self._project = settings, project

        return apply

    def start(self) -> None:
        self.subscribe(CameraInfo, "camera_info", lambda info: setattr(self, "_info", info))
        self.subscribe(DetectedObjects, "objects", functools.partial(self._objects.add, 0))
        if self.is_first:
            for side, topic in enumerate(("labels/materials", "labels/confidence")):
                self.subscribe(Image, topic, functools.partial(self._images.add, side))
        super().start()

    def process(self, frame: Any, header: Header) -> str:
        labels = frame if isinstance(frame, Labels) else self._decode(*frame)
        settings, projection = self._settings, self._projection(header)
        if strangers := set(settings.drivable) - set(labels.classes):
            raise InputError(
                f"drivable names {sorted(strangers)}, but the scene has {labels.classes}"
            )
        drivable = [labels.classes.index(name) + 1 for name in settings.drivable]
        space = find_free_space(
            projection, labels.materials, labels.confidence, drivable, settings.min_confidence
        )
        self._reach = {"blind range (m)": space.blind_range, "range (m)": projection.max_range}
        warning = "" if drivable else "nothing is free: the parameter drivable is empty"
        if labels.materials.min() == UNLABELLED:
            warning = "the camera is blind"
        if self._points.get_subscription_count():
            self._points.publish(cloud_message(space.points, header))
        self._free.publish(
            cloud_message(projection.lifted(space.free, settings.point_height), header)
        )
        # An empty marking cloud would pass for "all clear". Without one, Nav2's layer goes stale.
        if len(space.obstacles) or len(space.free):
            lifted = projection.lifted(space.obstacles, settings.point_height)
            self._obstacles.publish(cloud_message(lifted, header))
        else:
            warning = warning or "no ground in range is surely free or an obstacle"
        self._objects.add(1, projection, header)
        return warning

    def report(self) -> DiagnosticStatus:
        status = super().report()
        status.values += [KeyValue(key=k, value=f"{v:.2f}") for k, v in self._reach.items()]
        return status

    def _take_classes(self, message: LabelClasses) -> None:
        # Labels that wait were made with the old ids.
        self._images.clear()
        with self.between_frames:
            self.discard_waiting()
            self._classes = list(message.materials)

    def _decode(self, *images: Image) -> Labels:
        if self._classes is None:
            raise InputError("nothing has come on labels/classes yet")
        if any(image.encoding not in ("mono8", "8UC1") for image in images):
            raise InputError(f"labels must be mono8, not {[image.encoding for image in images]}")
        materials, confidence = (image_array(image, 1, np.uint8)[..., 0] for image in images)
        return Labels(materials, confidence, self._classes)

    def _projection(self, header: Header) -> GroundProjection:
        settings = self._settings
        if self._info is None:
            raise InputError("nothing has come on camera_info yet")
        lens = _same_lens(Lens.from_camera_info(self._info, settings.rectified))
        if settings.camera_height:
            pose = Pose.fixed(settings.camera_height, settings.camera_pitch, settings.camera_roll)
        else:
            assert self._tf is not None
            pose = self._tf.at(header)
        return self._project(lens, pose)


@functools.lru_cache(1)
def _same_lens(lens: Lens) -> Lens:
    """The last lens if this one equals it, since that one has worked out its rays."""
    return lens
