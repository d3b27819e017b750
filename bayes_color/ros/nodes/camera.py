"""Publishes a camera's brackets, and its ordinary frames between them."""

import contextlib
import time
import traceback
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from pydantic import Field
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from bayes_color.camera import CameraRig, CameraSettings
from bayes_color.hdr import Bracket
from bayes_color.io.formats.camera_info import load_camera_info
from bayes_color.io.profile_file import load_profile
from bayes_color.msg import ExposureBracket
from bayes_color.ros.conversions.images import bracket_message, image_message
from bayes_color.ros.runtime import health, memory
from bayes_color.ros.runtime.runner import run_node
from bayes_color.ros.runtime.stage import Stage
from bayes_color.settings.models import FilePath

_LEVELS = {"ok": health.OK, "warn": health.WARN, "error": health.ERROR}
_RESTART_SECONDS = 1.0


class CameraStageSettings(CameraSettings):
    """The rig's settings, and those that only a node needs."""

    frame_id: str = Field("camera_optical", description="The camera's optical frame")
    camera_info_file: FilePath = Field(
        "", description="A ROS lens calibration (YAML); empty: camera_info says uncalibrated"
    )
    simulate: bool = Field(
        False, description="Drive an emulated camera over the simulated site, not port and video"
    )
    sim_seed: int = Field(0, ge=0, description="The site, as in `bayes-color simulate --seed`")
    sim_day: int = Field(7, ge=0, description="The day at the start; 0 to 6 are trained on")
    sim_hour: float = Field(10.0, ge=0, le=24, description="The solar hour at the start")
    sim_step: float = Field(0.0, ge=0, le=24, description="Simulated hours between brackets")


class CameraStage(Stage):
    """Runs a `CameraRig`."""

    name = "camera"
    Settings = CameraStageSettings

    def configure(self, settings: CameraStageSettings) -> None:
        # A stream's size is not known until its first bracket is in memory.
        memory.expect_frames(large=True)
        self._frame_id = settings.frame_id
        self._info = CameraInfo()
        if settings.camera_info_file:
            self._info = CameraInfo(**load_camera_info(settings.camera_info_file))
        profile = load_profile(settings.profile)
        self._simulation = video = None
        if settings.simulate:
            self._simulation = self._simulate(settings, profile)
            settings = settings.model_copy(update={"port": self._simulation.emulator.port})
            video = self._simulation.emulator.video
        self._brackets = self.advertise_result(ExposureBracket, "bracket")
        self._images = self.advertise(Image, "image_raw")
        self._infos = self.advertise(CameraInfo, "camera_info")
        self._rig = CameraRig(settings, profile, self._publish_bracket, self._publish_frame, video)
        self._crash = ""
        self.serve(Trigger, "trigger", self._trigger)

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._rig.run(self.stopping)
            except Exception as error:
                if self._crash != repr(error):
                    self.log.error(traceback.format_exc())
                self._crash = repr(error)
                self.stopping.wait(_RESTART_SECONDS)

    def report(self) -> DiagnosticStatus:
        status = self._rig.status
        if self._crash:
            return health.status(health.ERROR, self._crash, status.values)
        return health.status(_LEVELS[status.level], status.message, status.values)

    def _simulate(self, settings: CameraStageSettings, profile: Any) -> Any:
        # A real rig should not pay for importing the renderer.
        from bayes_color.sim.emulator.site_camera import SimulatedCamera
        from bayes_color.sim.site import Site

        site = Site((settings.height, settings.width), settings.sim_seed)
        simulation = SimulatedCamera(
            site, profile, settings.sim_day, settings.sim_hour, settings.sim_step
        )
        resources = contextlib.ExitStack()
        resources.enter_context(simulation.emulator)
        self.on_close(resources.close)
        return simulation

    def _trigger(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        status = self._rig.status
        if not self.is_running:
            response.message = "the node is not active"
            return response
        self._rig.trigger()
        response.success = status.level != "error"
        response.message = "a bracket follows" if response.success else status.message
        return response

    def _publish_bracket(self, bracket: Bracket, taken: float) -> None:
        header = self._header(taken)
        self._publish_info(bracket.frames[0], header)
        if bracket.stack.nbytes > memory.LARGE_BYTES:
            self.backpressure.make_room()
        else:
            memory.expect_frames(large=False)
        self.pass_on(bracket, header, self._brackets, bracket_message)
        self._crash = ""
        if self._simulation:
            self._simulation.advance()

    def _publish_frame(self, frame: np.ndarray, taken: float) -> None:
        header = self._header(taken)
        self._publish_info(frame, header)
        if self._images.get_subscription_count():
            self._images.publish(image_message(frame, header))

    def _publish_info(self, frame: np.ndarray, header: Header) -> None:
        self._info.header = header
        if not self._info.k[0]:
            self._info.height, self._info.width = frame.shape[:2]
        self._infos.publish(self._info)

    def _header(self, taken: float) -> Header:
        age = round(1e9 * (time.monotonic() - taken))
        stamp = Time(nanoseconds=max(self.node.get_clock().now().nanoseconds - age, 0))
        return Header(stamp=stamp.to_msg(), frame_id=self._frame_id)


def main() -> None:
    run_node("camera_node", CameraStage)
