"""Projects labels onto the ground, as the clouds that Nav2's layers read."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from bayes_color.errors import InputError
from bayes_color.ground import (
    Agreement,
    DepthProjection,
    FreeSpace,
    GroundProjection,
    Lens,
    find_free_space,
    warm_up,
)
from bayes_color.io.messages.images import decode_depth, image_array
from bayes_color.io.messages.radiance import stamp_seconds
from bayes_color.labels import UNLABELLED
from bayes_color.msg import DetectedObjects, GroundObjects, LabelClasses
from bayes_color.ros.conversions.ground import cloud_message, ground_objects_message
from bayes_color.ros.handover import FrameLabels
from bayes_color.ros.runtime import qos
from bayes_color.ros.runtime.camera_pose import CameraPoses, Placement
from bayes_color.ros.runtime.depth_images import DepthImages
from bayes_color.ros.runtime.runner import run_node
from bayes_color.ros.runtime.stage import FrameStage
from bayes_color.ros.runtime.stamp_join import StampJoin
from bayes_color.settings.ground import GroundSettings


class GroundStage(FrameStage):
    """Runs `find_free_space`."""

    name = "ground"
    Settings = GroundSettings
    live = frozenset(GroundSettings.model_fields) - {"ground_frame", "ground_height"}

    def configure(self, settings: GroundSettings) -> None:
        self._poses, self._depths = CameraPoses(self.node), DepthImages()
        self.on_close(self._poses.close)
        self._info: CameraInfo | None = None
        self._classes: list[str] | None = None
        self._facts: dict[str, str] = {}
        self._body: np.ndarray | None = None
        self.prepare(settings, self.live)()
        self._points, self._obstacles, self._free = (
            self.advertise(PointCloud2, f"ground/{name}")
            for name in ("points", "obstacles", "free")
        )
        self._located = self.advertise(GroundObjects, "ground/objects")
        self._images = StampJoin(lambda *images: self.submit(images, images[0].header))
        self._objects = StampJoin(self._publish_objects)
        if self.is_first:
            names = self.node.create_subscription(
                LabelClasses, "labels/classes", self._take_classes, qos.LATCHED
            )
            self.on_close(lambda: self.node.destroy_subscription(names))
        warm_up()

    def prepare(
        self, settings: GroundSettings, changed: Collection[str] = ()
    ) -> Callable[[], None]:
        body = settings.read_body() if "body_mask" in changed else self._body
        project = functools.lru_cache(1)(functools.partial(settings.project, body=body))
        self._poses.listen(settings)

        def apply() -> None:
            with self.between_frames:
                self._settings, self._project, self._agreement = settings, project, Agreement()
                self._body = body

        return apply

    def start(self) -> None:
        self.subscribe(CameraInfo, "camera_info", lambda info: setattr(self, "_info", info))
        self.subscribe(Image, "depth", self._depths.add)
        self.subscribe(DetectedObjects, "objects", functools.partial(self._objects.add, 0))
        if self.is_first:
            for side, topic in enumerate(("labels/materials", "labels/confidence")):
                self.subscribe(Image, topic, functools.partial(self._images.add, side))
        super().start()

    def process(self, frame: Any, header: Header) -> str:
        labels = frame if isinstance(frame, FrameLabels) else self._decode(*frame)
        settings, camera = self._settings, self._poses.at(header, self._settings)
        drivable = settings.drivable_ids(labels.classes)
        projection, warning = self._projection(header, camera)
        space = find_free_space(
            projection, *labels[:2], drivable, settings.min_confidence, settings.min_size
        )
        self._publish_clouds(space, projection, camera, header)
        self._objects.add(1, (projection, camera), header)
        if not drivable:
            return "nothing is free: the parameter drivable is empty"
        if labels.materials.min() == UNLABELLED:
            return "the camera is blind"
        if not (warning or len(space.obstacles) or len(space.free)):
            return "no ground in range is surely free or an obstacle"
        return warning

    def report(self) -> DiagnosticStatus:
        status = super().report()
        status.values += [KeyValue(key=key, value=text) for key, text in self._facts.copy().items()]
        return status

    def _publish_clouds(
        self, space: FreeSpace, projection: GroundProjection, camera: Placement, header: Header
    ) -> None:
        def lifted(points: np.ndarray) -> np.ndarray:
            return camera.in_frame(projection.lifted(points, self._settings.point_height))

        marks = lifted(space.obstacles)
        if camera.to_fixed is not None:
            turn, origin = camera.to_fixed[:2, :3], camera.to_fixed[:2, 3]
            fixed, seconds = marks @ turn.T + origin, stamp_seconds(header)
            marks = marks[self._agreement.confirm(fixed, space.things, origin, seconds)]
        # An empty marking cloud would pass for "all clear". Without one, Nav2's layer goes stale.
        if len(space.obstacles) or len(space.free):
            self._obstacles.publish(cloud_message(marks, header))
        self._free.publish(cloud_message(lifted(space.free), header))
        if self._points.get_subscription_count():
            points = projection.points.copy()
            points[~space.placed] = np.nan
            self._points.publish(cloud_message(camera.in_frame(points), header))

    def _publish_objects(self, found: DetectedObjects, view: tuple) -> None:
        message = ground_objects_message(found, *view)
        self._facts["objects out of range"] = str(len(found.objects) - len(message.objects))
        self._located.publish(message)

    def _take_classes(self, message: LabelClasses) -> None:
        # Labels that wait were made with the old ids.
        self._images.clear()
        with self.between_frames:
            self.discard_waiting()
            self._classes = list(message.materials)

    def _decode(self, *images: Image) -> FrameLabels:
        if self._classes is None:
            raise InputError("nothing has come on labels/classes yet")
        if any(image.encoding not in ("mono8", "8UC1") for image in images):
            raise InputError(f"labels must be mono8, not {[image.encoding for image in images]}")
        materials, confidence = (image_array(image, 1, np.uint8)[..., 0] for image in images)
        return FrameLabels(materials, confidence, self._classes)

    def _projection(self, header: Header, camera: Placement) -> tuple[GroundProjection, str]:
        """Where the frame's pixels lie, and any warning about that."""
        if self._info is None:
            raise InputError("nothing has come on camera_info yet")
        lens = _same_lens(Lens.from_camera_info(self._info, self._settings.rectified))
        depth = self._depths.at(header, is_expected=self._has_depth_topic())
        level = self._project(lens, camera.pose, has_depth=depth is not None)
        self._facts |= {
            "blind range (m)": f"{level.blind_range:.2f}",
            "range (m)": f"{level.max_range:.2f}",
            "placed by": "level ground" if depth is None else "depth",
            "agreement in": "none" if camera.to_fixed is None else self._settings.fixed_frame,
            "image frame": "body" if camera.is_body_frame else "optical",
        }
        if depth is None:
            return level, level.range_warning()
        projection = DepthProjection(level, decode_depth(depth), self._settings.terrain)
        if depth.header.frame_id not in ("", header.frame_id):
            frames = f"'{depth.header.frame_id}', and the image in '{header.frame_id}'"
            return projection, f"depth may not be aligned: it is in {frames}"
        return projection, level.range_warning()

    def _has_depth_topic(self) -> bool:
        """Whether the user has named a depth topic, by remapping it."""
        resolve = self.node.resolve_topic_name
        return bool(resolve("depth") != resolve("depth", only_expand=True))


@functools.lru_cache(1)
def _same_lens(lens: Lens) -> Lens:
    """The last lens if this one equals it, since that one has worked out its rays."""
    return lens


def main() -> None:
    run_node("ground_node", GroundStage)
