"""Builds the messages that describe a result."""

from typing import Any

from std_msgs.msg import Header

from bayes_color import msg
from bayes_color.labels import UNKNOWN
from bayes_color.objects import Detection
from bayes_color.recognition import ClassNames, Event, Result, Validity

try:
    from vision_msgs import msg as vision
except ImportError:
    # The ROS 2 wheels lack it; its two topics are then left out.
    vision = None


def detection_message(detection: Detection) -> msg.DetectedObject:
    """One detection."""
    x, y, width, height = map(int, detection.box)
    return msg.DetectedObject(
        name=detection.name,
        label=int(detection.label),
        probability=float(detection.probability),
        runner_up_names=[name for name, _ in detection.runners_up],
        runner_up_probabilities=[float(probability) for _, probability in detection.runners_up],
        x=x,
        y=y,
        width=width,
        height=height,
        centroid_x=float(detection.centroid[0]),
        centroid_y=float(detection.centroid[1]),
        area=int(detection.area),
        attention_x=int(detection.attention_point[0]),
        attention_y=int(detection.attention_point[1]),
        order=int(detection.order),
        track_id=int(detection.track_id),
    )


def objects_message(result: Result, header: Header) -> msg.DetectedObjects:
    """The detections, with whether the camera could see."""
    return msg.DetectedObjects(
        header=header,
        valid=result.validity is Validity.OK,
        validity=str(result.validity),
        objects=[detection_message(detection) for detection in result.detections],
    )


def illumination_message(result: Result, header: Header) -> msg.Illumination:
    """The lights."""
    lights = [
        msg.Light(name=light.name, share=float(light.share), colour=[*map(float, light.colour)])
        for light in result.illumination
    ]
    return msg.Illumination(header=header, lights=lights)


def event_message(event: Event, header: Header) -> msg.Event:
    """One event."""
    message = msg.Event(header=header, kind=event.kind, zone=event.zone)
    if event.detection:
        message.detection = detection_message(event.detection)
    return message


def classes_message(names: ClassNames, header: Header) -> msg.LabelClasses:
    """The names of the ids."""
    return msg.LabelClasses(
        header=header,
        materials=list(names.materials),
        lights=list(names.lights),
        objects=list(names.objects),
    )


def label_info_message(names: ClassNames, header: Header) -> Any:
    """The ids of labels/materials as a vision_msgs/LabelInfo. Unknown is a class, so it can cost."""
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
