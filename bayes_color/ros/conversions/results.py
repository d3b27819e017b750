"""Builds the messages that describe a result."""

from typing import Any

from std_msgs.msg import Header

from bayes_color import msg
from bayes_color.io.messages.results import ResultMessages
from bayes_color.labels import UNKNOWN
from bayes_color.recognition import ClassNames, Result

try:
    from vision_msgs import msg as vision
except ImportError:
    # The ROS 2 wheels lack it; its two topics are then left out.
    vision = None

ours = ResultMessages(msg)


def label_info_message(names: ClassNames, header: Header) -> Any:
    """The material ids as a vision_msgs/LabelInfo. Unknown is a class, so that it has a cost."""
    classes = [
        vision.VisionClass(class_id=label, class_name=name)
        for label, name in enumerate(("unknown", *names.materials), start=UNKNOWN)
    ]
    return vision.LabelInfo(header=header, class_map=classes)


def detection_array_message(result: Result, header: Header) -> Any:
    """The detections as a vision_msgs/Detection2DArray."""
    array = vision.Detection2DArray(header=header)
    for detection in result.detections:
        entry = vision.Detection2D(header=header, id=str(detection.track_id or ""))
        x, y, width, height = map(float, detection.box)
        entry.bbox.center.position.x, entry.bbox.center.position.y = x + width / 2, y + height / 2
        entry.bbox.size_x, entry.bbox.size_y = width, height
        for name, probability in ((detection.name, detection.probability), *detection.runners_up):
            hypothesis = vision.ObjectHypothesis(class_id=name, score=float(probability))
            entry.results.append(vision.ObjectHypothesisWithPose(hypothesis=hypothesis))
        array.detections.append(entry)
    return array
