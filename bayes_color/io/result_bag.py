"""Results as a bag, on the topics of the recognition node."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from bayes_color.io.bags import BagWriter
from bayes_color.io.bags.messages import Package, header_at, image_message
from bayes_color.io.frames import Frame
from bayes_color.io.messages.results import ResultMessages
from bayes_color.io.results import LABEL_IMAGES
from bayes_color.radiance import Radiance
from bayes_color.recognition import ClassNames, Result

_MESSAGES = ResultMessages(Package("bayes_color"))
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 85)


class ResultBag:
    """Writes results frame by frame. Those of a bag keep their header and time of recording."""

    def __init__(self, folder: Path, names: ClassNames, storage: str) -> None:
        self._bag = BagWriter(folder, storage)
        self._unannounced: ClassNames | None = names

    def write(
        self,
        frame: Frame,
        radiance: Radiance,
        result: Result,
        overlay: np.ndarray,
        snapshots: Iterable[bytes],
    ) -> None:
        """Write one frame's messages. The overlay stands in for the snapshots."""
        header, time = header_at(frame.nanoseconds, "camera"), frame.nanoseconds
        if frame.recorded is not None:
            header, time = frame.source.header, frame.recorded
        if self._unannounced:
            classes, self._unannounced = _MESSAGES.classes(self._unannounced, header), None
            self._bag.write("/labels/classes", classes, time, latched=True)
        for kind in LABEL_IMAGES:
            self._bag.write(f"/labels/{kind}", image_message(getattr(result, kind), header), time)
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(overlay, cv2.COLOR_RGB2BGR), _JPEG)[1].ravel()
        picture = Package("sensor_msgs").CompressedImage(header=header, format="jpeg", data=jpeg)
        self._bag.write("/labels/overlay/compressed", picture, time)
        self._bag.write("/objects", _MESSAGES.objects(result, header), time)
        self._bag.write("/illumination", _MESSAGES.illumination(result, header), time)
        for event in result.events:
            self._bag.write("/events", _MESSAGES.event(event, header), time)
        if result.zones != ():
            self._bag.write("/zones", _MESSAGES.zones(result, header), time)

    def close(self) -> None:
        """Finish the bag."""
        self._bag.close()
