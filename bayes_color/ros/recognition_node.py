"""The recognition_node executable."""

from bayes_color.ros.recognition_stage import RecognitionStage
from bayes_color.ros.runner import run_node


def main() -> None:
    run_node("recognition_node", RecognitionStage)
