"""The hdr_node executable."""

from bayes_color.ros.hdr_stage import HdrStage
from bayes_color.ros.runner import run_node


def main() -> None:
    run_node("hdr_node", HdrStage)
