"""The camera_node executable."""

from bayes_color.ros.camera_stage import CameraStage
from bayes_color.ros.runner import run_node


def main() -> None:
    run_node("camera_node", CameraStage)
