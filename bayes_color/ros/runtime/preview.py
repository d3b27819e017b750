"""A topic of pictures for people."""

from collections.abc import Callable

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from bayes_color.draw.tone_map import tone_map, warm_up
from bayes_color.radiance import Radiance
from bayes_color.ros.conversions.images import image_message
from bayes_color.ros.runtime.stage import Stage


class PreviewPublisher:
    """Tone-mapped radiance, computed only while someone subscribes."""

    def __init__(self, stage: Stage, topic: str) -> None:
        self._publisher = stage.advertise(Image, topic)
        warm_up()

    def show(
        self,
        radiance: Radiance,
        header: Header,
        draw: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> None:
        """Publish the radiance, with whatever `draw` makes of its picture."""
        if self._publisher.get_subscription_count():
            self._publisher.publish(image_message(draw(tone_map(radiance)), header))
