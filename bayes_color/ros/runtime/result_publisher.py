"""The recognition stage's topics."""

from sensor_msgs.msg import Image
from std_msgs.msg import Header

from bayes_color import msg
from bayes_color.draw.overlay import draw_overlay
from bayes_color.draw.palette import Colours
from bayes_color.io.results import LABEL_IMAGES
from bayes_color.radiance import Radiance
from bayes_color.recognition import ClassNames, Result, Validity
from bayes_color.ros.conversions import results
from bayes_color.ros.conversions.images import image_message
from bayes_color.ros.conversions.results import ours, vision
from bayes_color.ros.runtime import qos
from bayes_color.ros.runtime.preview import PreviewPublisher
from bayes_color.ros.runtime.stage import Stage


class ResultPublisher:
    """Publishes results, and the names that explain them."""

    def __init__(self, stage: Stage) -> None:
        self._names = ClassNames()
        self._labels = {kind: stage.advertise(Image, f"labels/{kind}") for kind in LABEL_IMAGES}
        self._overlay = PreviewPublisher(stage, "labels/overlay")
        self._classes = stage.advertise(msg.LabelClasses, "labels/classes", qos.LATCHED)
        self._objects = stage.advertise(msg.DetectedObjects, "objects")
        self._events = stage.advertise(msg.Event, "events", qos.EVERY_MESSAGE)
        self._zones = stage.advertise(msg.Zones, "zones", qos.LATCHED)
        self._illumination = stage.advertise(msg.Illumination, "illumination")
        if vision:
            self._detections = stage.advertise(vision.Detection2DArray, "detections")
            self._label_info = stage.advertise(vision.LabelInfo, "label_info", qos.LATCHED)

    def announce(self, names: ClassNames, header: Header) -> None:
        """Latch the names, if they have changed."""
        if names != self._names:
            self._names = names
            self._classes.publish(ours.classes(names, header))
            if vision:
                self._label_info.publish(results.label_info_message(names, header))

    def publish(self, result: Result, header: Header) -> None:
        """Publish a frame's labels, detections, light, events and zones."""
        for kind, publisher in self._labels.items():
            if publisher.get_subscription_count():
                publisher.publish(image_message(getattr(result, kind), header))
        self._objects.publish(ours.objects(result, header))
        self._illumination.publish(ours.illumination(result, header))
        for event in result.events:
            self._events.publish(ours.event(event, header))
        if result.zones != ():
            self._zones.publish(ours.zones(result, header))
        # This message cannot say "blind", and an empty one would pass for "all clear".
        if vision and result.validity is Validity.OK:
            self._detections.publish(results.detection_array_message(result, header))

    def show(
        self, radiance: Radiance, result: Result, attention: bool, colours: Colours, header: Header
    ) -> None:
        """Publish the overlay, if anyone looks."""
        self._overlay.show(
            radiance,
            header,
            lambda picture: draw_overlay(picture, result, self._names, attention, colours),
        )
