"""Builds the messages that describe the ground."""

import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from bayes_color.ground import GroundProjection
from bayes_color.msg import DetectedObjects, GroundObject, GroundObjects
from bayes_color.ros.conversions.images import with_data
from bayes_color.ros.runtime.camera_pose import Placement

_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate("xyz")
]


def cloud_message(points: np.ndarray, header: Header) -> PointCloud2:
    """A cloud of (N, 3) points, or an organised one of (H, W, 3), which may hold NaN."""
    is_organised = points.ndim == 3
    height, width = points.shape[:2] if is_organised else (1, len(points))
    message = PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=_FIELDS,
        point_step=12,
        row_step=12 * width,
        is_dense=not is_organised,
    )
    return with_data(message, np.asarray(points, "<f4"))


def ground_objects_message(
    found: DetectedObjects, projection: GroundProjection, camera: Placement
) -> GroundObjects:
    """Where each detection's foot is. One that cannot be placed is left out."""
    message = GroundObjects(header=found.header, valid=found.valid, validity=found.validity)
    for detection in found.objects:
        if foot := projection.foot((detection.x, detection.y, detection.width, detection.height)):
            x, y, z = camera.in_frame(foot[0]).tolist()
            place = {"position": Point(x=x, y=y, z=z), "range": foot[1]}
            message.objects.append(GroundObject(detection=detection, **place))
    return message
