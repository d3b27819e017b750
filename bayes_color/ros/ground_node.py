"""The ground_node executable."""

from bayes_color.ros.ground_stage import GroundStage
from bayes_color.ros.runner import run_node


def main() -> None:
    run_node("ground_node", GroundStage)
