"""Recognises radiance, or an ordinary camera's images."""

import functools
import time
from collections.abc import Callable, Collection
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from bayes_color.draw.object_text import describe_evidence
from bayes_color.draw.palette import parse_colours
from bayes_color.errors import InputError
from bayes_color.hdr import radiance_of
from bayes_color.io.messages.radiance import decode_content, stamp_seconds
from bayes_color.io.messages.video import PacketDecoder, is_packet
from bayes_color.io.site_map_store import SiteMapStore
from bayes_color.materials import SceneModel
from bayes_color.msg import RadianceImage
from bayes_color.radiance import Radiance
from bayes_color.recognition import Recognizer, Result, Stream, Validity
from bayes_color.ros.conversions.frame_types import INPUTS, VIDEO_PACKAGES
from bayes_color.ros.conversions.results import ours
from bayes_color.ros.handover import FrameLabels
from bayes_color.ros.runtime import kernel_cache
from bayes_color.ros.runtime.result_publisher import ResultPublisher
from bayes_color.ros.runtime.runner import run_node
from bayes_color.ros.runtime.stage import FrameStage
from bayes_color.settings.recognition import RecognitionSettings
from bayes_color.srv import FindObject
from bayes_color.topics import TRANSPORTS

_SAVE_SECONDS = 600
# A lost packet of video costs all frames up to the next key frame.
_PACKETS_KEPT = 30
# More packets without a frame than a decoder holds back to reorder them.
_MOST_REORDERED = 4


class RecognitionStage(FrameStage):
    """Runs a `Stream`, and answers *Where* about its latest frame."""

    name = "recognition"
    Settings = RecognitionSettings
    live = frozenset(RecognitionSettings.model_fields) - {"input"}

    def configure(self, settings: RecognitionSettings) -> None:
        self._stream: Stream | None = None
        self._latest: tuple[Radiance, Result, Header] | None = None
        self._trained: Recognizer | None = None
        self._saved: SceneModel | None = None
        self._store: SiteMapStore | None = None
        self._evidence: dict[str, str] = {}
        self._video, self._without_frame = PacketDecoder(Header), 0
        if settings.input not in ("auto", *INPUTS):
            package = VIDEO_PACKAGES[settings.input][0]
            raise InputError(f"the input {settings.input} needs the ROS package {package}")
        apply = self.prepare(settings)
        self._publisher = ResultPublisher(self)
        apply()
        self.serve(FindObject, "find_object", self._find_object)
        self.serve(Trigger, "reset_site_map", self._reset_site_map)
        self.on_close(self._save_site_map)
        self.backpressure.before_large.append(lambda: setattr(self, "_latest", None))

    def prepare(
        self, settings: RecognitionSettings, changed: Collection[str] = ()
    ) -> Callable[[], None]:
        rules, current = settings.event_rules(), self._trained
        trained = settings.load_recognizer(current, changed)
        colours = parse_colours(settings.colours, trained.names.materials)
        scene, objects = trained.scene, trained.objects
        has_new_scene = not current or scene is not current.scene
        if not current or has_new_scene or objects is not current.objects:
            models = {"materials": scene, "objects": objects}
            kernel_cache.load(trained.warm_up, *(part for part in models if models[part]))
        # A replayed bag must neither depend on the rig's saved map nor change it.
        is_replay = self.node.get_parameter("use_sim_time").value
        store = self._store
        if has_new_scene:
            is_kept = scene and scene.site_map and not is_replay
            store = SiteMapStore(self.state_folder, settings.scene) if is_kept else None
        evidence = {"object evidence": describe_evidence(objects)} if objects else {}
        evidence |= {"material evidence": scene.describe_evidence()} if scene else {}

        def apply() -> None:
            with self.between_frames:
                stream = self._stream or Stream(trained)
                adapted = stream.recognizer.scene
                if has_new_scene:
                    self._save_site_map()
                    adapted = self._saved = store.load(scene) if store and scene else scene
                if stream.recognizer.names != trained.names:
                    self._latest = None
                stream.continue_with(trained.with_scene(adapted) if adapted else trained)
                stream.rules, stream.adapt_hours = rules, settings.adapt_hours
                stream.frozen_seconds = settings.patience_with_repeats(is_replay)
                self._stream, self._trained, self._store = stream, trained, store
                self._settings, self._evidence, self._colours = settings, evidence, colours
                now = Header(stamp=self.node.get_clock().now().to_msg())
                self._publisher.announce(trained.names, now)

        return apply

    def start(self) -> None:
        for name, message_type in INPUTS.items() if self.is_first else ():
            if self._settings.input in ("auto", name):
                topic = self._transport_topic(name) if name in TRANSPORTS else name
                receive = functools.partial(self._receive, self.node.resolve_topic_name(topic))
                if message_type is RadianceImage:
                    self.subscribe_large(message_type, topic, _both_images, receive)
                elif name in TRANSPORTS:
                    lose = {"depth": _PACKETS_KEPT, "on_missed": lambda _: self._video.lose()}
                    self.subscribe(message_type, topic, receive, **lose)
                else:
                    self.subscribe(message_type, topic, receive)
        super().start()

    def process(self, frame: Any, header: Header) -> str:
        assert self._stream is not None
        self._latest = None
        recognizer = self._stream.recognizer
        content = frame if isinstance(frame, Radiance) else decode_content(frame)
        radiance = radiance_of(content, recognizer.camera)
        result = self._stream.recognize(radiance, stamp_seconds(header), time.monotonic())
        self._latest = (radiance, result, header)
        if self.downstream:
            classes = list(recognizer.names.materials)
            self.downstream.submit(
                FrameLabels(result.materials, result.confidence, classes), header
            )
        self._publisher.publish(result, header)
        self._publisher.show(radiance, result, self._settings.draw_attention, self._colours, header)
        if time.monotonic() > self._next_save:
            self._save_site_map()
        if result.validity is not Validity.OK:
            return f"blind: {result.validity}"
        return "; ".join(result.notes)

    def report(self) -> DiagnosticStatus:
        status = super().report()
        status.values.extend(KeyValue(key=key, value=text) for key, text in self._evidence.items())
        return status

    def _save_site_map(self) -> None:
        self._next_save = time.monotonic() + _SAVE_SECONDS
        scene = self._stream.recognizer.scene if self._stream else None
        if self._store and scene and scene is not self._saved:
            self._store.save(scene)
            self._saved = scene

    def _reset_site_map(self, request: Any, response: Any) -> Any:
        assert self._stream is not None and self._trained is not None
        scene = self._trained.scene
        if scene is None or scene.site_map is None:
            response.message = "the scene has no site map"
            return response
        with self.between_frames:
            self._stream.continue_with(self._trained)
            self._saved = scene
            if self._store:
                self._store.forget()
        response.success, response.message = True, "the site map is as trained"
        return response

    def _transport_topic(self, transport: str) -> str:
        """``image/compressed`` or the like, which follows ``image`` unless it is remapped too."""
        name, resolve = f"image/{transport}", self.node.resolve_topic_name
        is_remapped = resolve(name) != resolve(name, only_expand=True)
        return name if is_remapped else f"{resolve('image')}/{transport}"

    def _receive(self, topic: str, message: Any, arrival: float = 0.0) -> None:
        for other in [s for s in self.subscriptions if s.topic != topic]:
            self.subscriptions.remove(other)
            other.close()
        if not self.subscriptions:
            return
        try:
            # Every packet of video is decoded, though only the newest frame is recognised.
            frames = self._video.decode(message) if is_packet(message) else [message]
        except InputError as error:
            self.refuse(error)
            return
        self._without_frame = 0 if frames else self._without_frame + 1
        if self._without_frame > _MOST_REORDERED:
            self.refuse(InputError("the video waits for a key frame"))
        for frame in frames:
            self.submit(frame, arrival=arrival)

    def _find_object(self, request: Any, response: Any) -> Any:
        assert self._stream is not None
        self.backpressure.wait_for(lambda: self._latest)
        with self.between_frames:
            latest, recognizer = self._latest, self._stream.recognizer
        if latest is None or not self.is_running:
            response.message = "there is no frame to search"
            return response
        radiance, result, response.header = latest
        if result.validity is not Validity.OK:
            response.message = f"the camera is blind: {result.validity}"
            return response
        try:
            copies = recognizer.where(request.name, radiance)
        except InputError as error:
            response.message = str(error)
            return response
        response.found, response.objects = bool(copies), [*map(ours.detection, copies)]
        response.message = "" if copies else f"{request.name} is not in view"
        return response


def _both_images(message: RadianceImage) -> list[Image]:
    return [message.radiance, message.variance]


def main() -> None:
    run_node("recognition_node", RecognitionStage)
