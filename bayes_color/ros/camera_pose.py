"""The camera's pose from tf."""

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from bayes_color.errors import InputError
from bayes_color.ground import Pose

try:
    import tf2_ros
except ImportError:
    # The ROS 2 wheels lack it; the pose must then come from parameters.
    tf2_ros = None

_WAIT = Duration(nanoseconds=200_000_000)


class TfPoses:
    """Looks up poses above the plane z = `ground_height` of `ground_frame`."""

    def __init__(self, node: Node, ground_frame: str, ground_height: float) -> None:
        if tf2_ros is None:
            raise InputError("tf2_ros is not installed; set camera_height and camera_pitch instead")
        self._frame, self._ground_height = ground_frame, ground_height
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self._newest = 0

    def at(self, header: Header) -> Pose:
        """The pose at an image's stamp. Call it off the executor's thread, as it may wait."""
        stamp = Time.from_msg(header.stamp)
        if stamp.nanoseconds < self._newest:
            # After a bag loops, tf would refuse the new transforms as old.
            self._buffer.clear()
        self._newest = stamp.nanoseconds
        try:
            found = self._buffer.lookup_transform(self._frame, header.frame_id, stamp, _WAIT)
        except tf2_ros.TransformException as error:
            raise InputError(
                f"no transform from '{header.frame_id}' to '{self._frame}' "
                f"({type(error).__name__}); publish it, or set camera_height and camera_pitch"
            ) from None
        turn, height = found.transform.rotation, found.transform.translation.z
        return Pose.from_transform(height - self._ground_height, (turn.x, turn.y, turn.z, turn.w))

    def close(self) -> None:
        """Stop listening."""
        self._listener.unregister()
