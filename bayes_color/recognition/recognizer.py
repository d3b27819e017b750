"""One frame through the scene model and the object database."""

import copy
import functools
from dataclasses import replace

import cv2
import numpy as np

from bayes_color._native.threads import concurrently
from bayes_color.boxes import corners_of
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials import MaterialOptions, SceneLabels, SceneModel, classify, warm_up
from bayes_color.objects import Detection, FoundObjects, ObjectDatabase, ObjectFinder, Search
from bayes_color.objects.decision import Decisions
from bayes_color.radiance import Radiance, check_is_radiance
from bayes_color.recognition.quality import check_quality, check_values
from bayes_color.recognition.result import ClassNames, Result
from bayes_color.recognition.unknown_regions import unknown_regions
from bayes_color.recognition.validity import Validity
from bayes_color.recognition.visibility.assessment import (
    Visibility,
    assess_visibility,
    map_structure,
)
from bayes_color.recognition.visibility.assessment import warm_up as warm_up_visibility
from bayes_color.recognition.visibility.occlusion import Structure
from bayes_color.recognition.visibility.veil import dark_level


class Recognizer:
    """Labels frames, each on its own. See `Stream` for video.

    Attributes:
        camera: The camera model that the models were trained through.
        names: What the ids in a result mean.
    """

    def __init__(
        self,
        scene: SceneModel | None = None,
        objects: ObjectDatabase | None = None,
        *,
        options: MaterialOptions | None = None,
        search: Search | None = None,
        no_unknown: bool = False,
    ) -> None:
        """Either model may be left out.

        Args:
            options: Priors on materials and lights.
            search: Which objects to look for, where, and when to stop.
            no_unknown: For scoring: force a known material on every pixel and the best known
                object on every region, even in a frame where the camera is blind. No veil is
                removed.
        """
        if not (
            isinstance(scene, SceneModel | None) and isinstance(objects, ObjectDatabase | None)
        ):
            raise InputError("a Recognizer takes what load_scene and load_objects return")
        cameras = [model.camera for model in (scene, objects) if model is not None]
        if not cameras:
            raise InputError("nothing to recognise: give a scene model, an object database or both")
        if cameras[0].id != cameras[-1].id:
            raise InputError(
                f"the scene was trained through camera model {cameras[0].id} and the objects "
                f"through {cameras[-1].id}; teach both with the same --camera"
            )
        self.scene, self.objects, self.no_unknown = scene, objects, no_unknown
        self.camera: CameraModel = cameras[0]
        self.names = ClassNames(
            materials=tuple(scene.classes) if scene is not None else (),
            lights=tuple(scene.lights) if scene is not None else (),
            objects=tuple(objects.names) if objects is not None else (),
        )
        self._finder = ObjectFinder(objects) if objects is not None else None
        # The search for objects runs beside the backbone, and needs a core of its own.
        self._backbone_threads = 1 if self._finder else 0
        self._usual_dark = dark_level(scene) if scene is not None else 0.0
        self._map_structure = map_structure(scene) if scene is not None else None
        self._use(options or MaterialOptions(), search or Search())

    def with_scene(self, scene: SceneModel) -> "Recognizer":
        """A copy that uses an adapted version of its scene."""
        other = copy.copy(self)
        other.scene = scene
        return other

    def with_settings(self, options: MaterialOptions, search: Search) -> "Recognizer":
        """A copy that uses the same models with other priors and another search."""
        other = copy.copy(self)
        other._use(options, search)
        return other

    def warm_up(self) -> None:
        """Compile the kernels, so that no frame has to wait for that."""
        if self.scene is not None:
            warm_up(self.scene, self._backbone_threads)
            warm_up_visibility()
        if self._finder is not None:
            self._finder.warm_up()

    def recognize(
        self, radiance: Radiance, previous: SceneLabels | None = None, hour: float | None = None
    ) -> Result:
        """Label a frame. A `Stream` passes the frame before it, and its time of day.

        Raises:
            InputError: The radiance is from another camera model, or holds NaN.
        """
        self._check(radiance)
        quality, visibility = concurrently(
            lambda: check_quality(radiance), lambda: self._assess(radiance, self._map_structure)
        )
        if quality.validity is not Validity.OK and not self.no_unknown:
            return Result.blind(radiance.shape, quality.validity)
        if self.scene is None:
            assert self._finder is not None
            return self._combine(radiance.shape, None, self._finder.find(radiance, self.search))
        if visibility is None:
            return Result.blind(radiance.shape, Validity.COVERED)
        labels, decisions = concurrently(
            lambda: self._label_materials(radiance, visibility, previous, hour),
            lambda: self._finder and self._finder.attend(radiance, self.search),
        )
        if labels is None:
            return Result.blind(radiance.shape, Validity.COVERED)
        if labels.light_is_strange and not self.no_unknown:
            return Result.blind(radiance.shape, Validity.STRANGE_LIGHT)
        found = decisions and self._name_changes(radiance, labels, decisions)
        result = self._combine(radiance.shape, labels, found)
        black = None if self.no_unknown else quality.black_areas(radiance.shape)
        return result if black is None else result.without_materials_in(black)

    def where(self, name: str, radiance: Radiance) -> list[Detection]:
        """Each copy of one object, the most probable first."""
        if self._finder is None:
            raise InputError("there is no object database")
        self._check(radiance)
        found = self._finder.find(radiance, replace(self.search, where=name))
        return sorted(found.detections, key=lambda detection: -detection.probability)

    def check_camera(self, camera_id: str) -> None:
        """Refuse a camera model whose colours the models do not know."""
        if camera_id and camera_id != self.camera.id:
            raise InputError(
                f"the radiance comes from camera model {camera_id}, but the models were trained "
                f"through {self.camera.id}; use the camera that they record, or train again"
            )

    def _check(self, radiance: Radiance) -> None:
        check_is_radiance(radiance)
        self.check_camera(radiance.camera_id)
        check_values(radiance)

    def _assess(self, radiance: Radiance, site_map: Structure | None) -> Visibility | None:
        if self.no_unknown or self.scene is None:
            return Visibility(radiance)
        return assess_visibility(radiance, self._usual_dark, site_map)

    def _label_materials(
        self,
        radiance: Radiance,
        visibility: Visibility,
        previous: SceneLabels | None,
        hour: float | None,
    ) -> SceneLabels | None:
        """Classify what can be seen of the scene. Returns None if nothing can."""
        assert self.scene is not None
        options = replace(self.options, hour=hour) if self.options.hour is None else self.options
        label = functools.partial(classify, self.scene, backbone_threads=self._backbone_threads)
        labels = label(visibility.radiance, options, previous)
        if not labels.view_changed:
            return visibility.applied_to(labels)
        # The assessment relied on a site map that this frame does not match.
        if (unmapped := self._assess(radiance, None)) is None:
            return None
        if unmapped.radiance is not radiance:
            labels = label(unmapped.radiance, options, previous)
        return unmapped.applied_to(labels)

    def _name_changes(
        self, radiance: Radiance, labels: SceneLabels, decisions: Decisions
    ) -> FoundObjects:
        """End the search with what differs from a site map, even where attention did not go."""
        if (
            self._finder
            and self._finder.model
            and labels.changed is not None
            and not self.no_unknown
        ):
            boxes = [region.box for region in unknown_regions(labels, decisions.result())]
            self._finder.classify_boxes(radiance, decisions, corners_of(boxes))
        return decisions.result()

    def _use(self, options: MaterialOptions, search: Search) -> None:
        self.options = replace(options, detect_unknown=False) if self.no_unknown else options
        self.search = replace(search, force=True) if self.no_unknown else search
        if self.scene is not None:
            self.options.material_weights(self.scene)
            self.options.light_weights(self.scene)
        elif self.options.material_priors or self.options.light_priors:
            raise InputError("priors on materials and lights need a scene model")
        if self._finder is not None:
            self._finder.prepare(self.search)
        elif self.search.where or self.search.objects or self.search.illuminants:
            raise InputError("a search for objects needs an object database")

    def _combine(
        self, shape: tuple[int, int], labels: SceneLabels | None, found: FoundObjects | None
    ) -> Result:
        detections, rejected = (found.detections, found.rejected) if found else ((), ())
        if labels is None:
            assert found is not None
            materials, lights = np.full((2, *shape), UNLABELLED, np.uint8)
            return Result(
                materials, lights, found.labels, found.confidence, detections, rejected=rejected
            )
        materials, confidence = labels.materials, labels.confidence
        if not self.no_unknown:
            if found and detections:
                # A green bin is no lawn, and a robot must not take a grey one for the road.
                is_missed = (found.labels != UNKNOWN) & (materials != UNKNOWN)
                materials = materials * ~is_missed
                confidence = cv2.copyTo(
                    found.confidence, is_missed.view(np.uint8), confidence.copy()
                )
            if self.search.where is None:
                detections += tuple(unknown_regions(labels, found))
        return Result(
            materials,
            labels.lights,
            found.labels if found else np.zeros(shape, np.uint8),
            confidence,
            detections,
            tuple(labels.illumination),
            notes=tuple(labels.notes),
            scene_labels=labels,
            rejected=rejected,
        )
