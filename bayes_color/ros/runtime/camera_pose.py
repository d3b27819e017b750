"""Where the camera is, from the parameters and from tf."""

from typing import Any, NamedTuple

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from bayes_color.errors import InputError
from bayes_color.ground import Pose
from bayes_color.ground.projection import OPTICAL_IN_BODY, is_body_frame
from bayes_color.settings.ground import GroundSettings

try:
    import tf2_ros
except ImportError:
    # The ROS 2 wheels lack it; the pose must then come from parameters.
    tf2_ros = None

_WAIT = Duration(nanoseconds=200_000_000)
# A frame can do without odometry, so it does not wait as long for that.
_SHORT_WAIT = Duration(nanoseconds=40_000_000)


class Placement(NamedTuple):
    """The camera at one image.

    Attributes:
        is_body_frame: Whether the image's frame has x forward and z up, as in some simulators.
        to_fixed: (3, 4) from the image's frame to the fixed one; None if tf does not have it.
    """

    pose: Pose
    is_body_frame: bool
    to_fixed: np.ndarray | None

    def in_frame(self, points: np.ndarray) -> np.ndarray:
        """Optical points, in the axes of the image's frame."""
        return points @ OPTICAL_IN_BODY.T if self.is_body_frame else points


class CameraPoses:
    """Looks the camera up at each image's stamp."""

    def __init__(self, node: Node) -> None:
        self._node, self._newest = node, 0
        self._buffer: Any = None

    def listen(self, settings: GroundSettings) -> None:
        """Start to follow tf, if these settings use it."""
        if tf2_ros is None and not settings.camera_height:
            raise InputError("tf2_ros is not installed; set camera_height and camera_pitch instead")
        if tf2_ros and not self._buffer and (settings.fixed_frame or not settings.camera_height):
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, self._node)

    def at(self, header: Header, settings: GroundSettings) -> Placement:
        """Call it off the executor's thread, as it may wait."""
        stamp = Time.from_msg(header.stamp)
        if self._buffer and stamp.nanoseconds < self._newest - _WAIT.nanoseconds:
            # After a bag loops, tf would refuse the new transforms as old.
            self._buffer.clear()
        self._newest = stamp.nanoseconds
        pose, ground = settings.fixed_pose, settings.ground_frame
        to_ground = self._find(ground, header, Time() if pose else stamp, None if pose else _WAIT)
        to_fixed = None
        if self._find(settings.fixed_frame, header, Time()) is not None:
            to_fixed = self._find(settings.fixed_frame, header, stamp, _SHORT_WAIT)
        upright = to_fixed if to_ground is None else to_ground
        is_body = upright is not None and is_body_frame(header.frame_id, upright[2, :3])
        if pose is None:
            if to_ground is None:
                raise InputError(
                    f"no transform from '{header.frame_id}' to '{ground}' at the image's stamp; "
                    "publish it, or set camera_height and camera_pitch"
                )
            x, y, z = (to_ground[2, :3] @ (OPTICAL_IN_BODY if is_body else np.eye(3))).tolist()
            pose = Pose(float(to_ground[2, 3]) - settings.ground_height, (x, y, z))
        return Placement(pose, is_body, to_fixed)

    def close(self) -> None:
        """Stop listening."""
        if self._buffer:
            self._listener.unregister()

    def _find(
        self, target: str, header: Header, stamp: Time, wait: Duration | None = None
    ) -> np.ndarray | None:
        """The (3, 4) transform from the image's frame. A stamp of zero asks for the latest."""
        if not (self._buffer and target and header.frame_id):
            return None
        try:
            found = self._buffer.lookup_transform(
                target, header.frame_id, stamp, wait or Duration()
            ).transform
        except tf2_ros.TransformException:
            return None
        turn, shift = found.rotation, found.translation
        matrix = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
        return np.c_[matrix, [shift.x, shift.y, shift.z]]
