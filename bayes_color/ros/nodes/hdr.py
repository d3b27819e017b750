"""Fuses brackets into radiance and variance."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from pydantic import Field
from std_msgs.msg import Header

from bayes_color.hdr import Bracket, CameraModel, fuse_with_report, warm_up
from bayes_color.hdr.fusion.pipeline import Fusion
from bayes_color.io.messages.radiance import decode_bracket
from bayes_color.io.models import recorded_camera
from bayes_color.msg import ExposureBracket, RadianceImage
from bayes_color.ros.conversions.images import radiance_message
from bayes_color.ros.runtime import memory
from bayes_color.ros.runtime.preview import PreviewPublisher
from bayes_color.ros.runtime.runner import run_node
from bayes_color.ros.runtime.self_calibration import SelfCalibration
from bayes_color.ros.runtime.stage import FrameStage
from bayes_color.settings.models import FilePath, ModelSettings


class HdrSettings(ModelSettings):
    """With no model file at all, the node calibrates itself."""

    calibration_file: FilePath = Field(
        "", description="Where self-calibration is kept; empty: $ROS_HOME/bayes_color/<node>/"
    )


class HdrStage(FrameStage):
    """Runs `fuse`."""

    name = "hdr"
    Settings = HdrSettings
    live = frozenset(ModelSettings.model_fields)
    _camera_for: Callable[[Bracket], CameraModel]

    def configure(self, settings: HdrSettings) -> None:
        self.prepare(settings)()
        self._radiance = self.advertise_result(RadianceImage, "radiance")
        warm_up()
        self._preview = PreviewPublisher(self, "radiance/preview")

    def prepare(self, settings: HdrSettings, changed: Collection[str] = ()) -> Callable[[], None]:
        if model_file := settings.camera or settings.scene or settings.objects:
            camera = recorded_camera(model_file)
            return lambda: setattr(self, "_camera_for", lambda _: camera)
        own = SelfCalibration(Path(settings.calibration_file or self.state_folder / "camera.yaml"))
        return lambda: setattr(self, "_camera_for", own.camera_for)

    def start(self) -> None:
        if self.is_first:
            self.subscribe_large(ExposureBracket, "bracket", lambda m: m.images, self.submit)
        super().start()

    def condense(self, frame: Any) -> Fusion:
        bracket = frame if isinstance(frame, Bracket) else _unpack(frame)
        return fuse_with_report(bracket, self._camera_for(bracket))

    def process(self, fusion: Fusion, header: Header) -> str:
        radiance = fusion.radiance
        self.pass_on(radiance, header, self._radiance, radiance_message)
        self._preview.show(radiance, header)
        return "; ".join(fusion.warnings)


def _unpack(message: ExposureBracket) -> Bracket:
    """Decode a message and empty it, since its caller holds it during the fusion."""
    is_large, bracket = memory.is_large(message.images), decode_bracket(message)
    message.images = []
    if is_large:
        memory.give_back()
    return bracket


def main() -> None:
    run_node("hdr_node", HdrStage)
