"""Builds our messages that describe a result, for a topic or for a bag."""

from typing import Any

from bayes_color.objects import Detection
from bayes_color.recognition import ClassNames, Event, Result, Validity


class ResultMessages:
    """Fills the types of `msg`: the generated ``bayes_color.msg``, or its stand-in without ROS."""

    def __init__(self, msg: Any) -> None:
        self._msg = msg

    def detection(self, detection: Detection) -> Any:
        """One detection."""
        x, y, width, height = map(int, detection.box)
        return self._msg.DetectedObject(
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

    def objects(self, result: Result, header: Any) -> Any:
        """The detections, with whether the camera could see."""
        return self._msg.DetectedObjects(
            header=header,
            valid=result.validity is Validity.OK,
            validity=str(result.validity),
            objects=[self.detection(detection) for detection in result.detections],
        )

    def illumination(self, result: Result, header: Any) -> Any:
        """The lights."""
        lights = [
            self._msg.Light(
                name=light.name, share=float(light.share), colour=[*map(float, light.colour)]
            )
            for light in result.illumination
        ]
        return self._msg.Illumination(header=header, lights=lights)

    def event(self, event: Event, header: Any) -> Any:
        """One event."""
        message = self._msg.Event(header=header, kind=event.kind, zone=event.zone)
        if event.detection:
            message.detection = self.detection(event.detection)
        return message

    def zones(self, result: Result, header: Any) -> Any:
        """How full each zone is, if that can be told."""
        zones = [
            self._msg.Zone(name=z.name, occupied=bool(z.occupied), share=z.share, count=z.count)
            for z in result.zones or ()
        ]
        return self._msg.Zones(header=header, valid=result.zones is not None, zones=zones)

    def classes(self, names: ClassNames, header: Any) -> Any:
        """The names of the ids."""
        return self._msg.LabelClasses(
            header=header,
            materials=list(names.materials),
            lights=list(names.lights),
            objects=list(names.objects),
        )
