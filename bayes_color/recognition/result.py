"""What is known about one frame."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials import Light, SceneLabels
from bayes_color.objects import Detection
from bayes_color.recognition.validity import Validity


@dataclass(frozen=True)
class Event:
    """One change. Those of the whole view have no zone and no detection."""

    kind: str
    zone: str = ""
    detection: Detection | None = None


@dataclass(frozen=True)
class Occupancy:
    """How full a zone is.

    Attributes:
        occupied: A thing has appeared in it and not left, or things cover half of it.
        share: Of its pixels, those that known objects and unknown regions cover.
        count: The things that have appeared in it and not left.
    """

    name: str
    occupied: bool
    share: float
    count: int


@dataclass(frozen=True, eq=False)
class Result:
    """Label images, (H, W) uint8 each, and what was found in them.

    In a label image, 0 is none of the known classes and 255 is "cannot tell".

    Attributes:
        confidence: The probability, 0-255, that the material label is right; with no scene model,
            that the object label is.
        detections: Known objects in the order of attention, then regions of no known material.
        validity: Whether the camera could see. If not, every label is 255.
        notes: What the user should know about how this frame was treated.
        scene_labels: The scene model's own answer, from which a stream starts its next frame.
        events: In a stream, what has appeared or left. A blind frame has none.
        rejected: Candidates under their object's threshold. They have no pixels in `objects`.
        zones: In a stream with zones, how full each is. None while that cannot be told.
    """

    materials: np.ndarray
    lights: np.ndarray
    objects: np.ndarray
    confidence: np.ndarray
    detections: tuple[Detection, ...] = ()
    illumination: tuple[Light, ...] = ()
    validity: Validity = Validity.OK
    notes: tuple[str, ...] = ()
    scene_labels: SceneLabels | None = None
    events: tuple[Event, ...] = ()
    rejected: tuple[Detection, ...] = ()
    zones: tuple[Occupancy, ...] | None = ()

    @classmethod
    def blind(cls, shape: tuple[int, int], validity: Validity) -> "Result":
        """The result of a frame in which nothing can be told."""
        materials, lights, objects = np.full((3, *shape), UNLABELLED, np.uint8)
        return cls(materials, lights, objects, np.zeros(shape, np.uint8), validity=validity)

    def without_materials_in(self, black: np.ndarray) -> "Result":
        """Say "cannot tell" for known materials in an area where only the prior could choose."""
        is_guess = (black & (self.materials != UNKNOWN)) * np.uint8(UNLABELLED)
        materials, confidence = self.materials | is_guess, self.confidence & ~is_guess
        return replace(self, materials=materials, confidence=confidence)


@dataclass(frozen=True)
class ClassNames:
    """The names of ids 1, 2, ... in each label image."""

    materials: tuple[str, ...] = ()
    lights: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
