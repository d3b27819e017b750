"""The pipeline_node executable: the stages in one process, handing arrays over directly."""

from typing import Literal

from pydantic import Field
from rclpy.node import Node

from bayes_color.ros.nodes.camera import CameraStage
from bayes_color.ros.nodes.ground import GroundStage
from bayes_color.ros.nodes.hdr import HdrStage
from bayes_color.ros.nodes.recognition import RecognitionStage
from bayes_color.ros.runtime import parameters
from bayes_color.ros.runtime.runner import run_node
from bayes_color.ros.runtime.stage import Stage
from bayes_color.ros.runtime.stage_node import NodeSettings
from bayes_color.settings.ground import GroundSettings


class PipelineSettings(NodeSettings):
    """Which stages run. The ground stage does if `drivable` names a material."""

    first_stage: Literal["camera", "hdr", "recognition"] = Field(
        "camera", description="camera drives the rig; the others read their usual topics"
    )


def _choose_stages(node: Node) -> list[type[Stage]]:
    stages: list[type[Stage]] = [CameraStage, HdrStage, RecognitionStage]
    first = [stage.name for stage in stages].index(node.get_parameter("first_stage").value)
    return stages[first:] + [GroundStage] * bool(parameters.read(node, GroundSettings).drivable)


def main() -> None:
    stages = (CameraStage, HdrStage, RecognitionStage, GroundStage)
    run_node("pipeline_node", *stages, settings=PipelineSettings, choose=_choose_stages)
