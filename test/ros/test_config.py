"""The files in config/ against the nodes."""

from pathlib import Path

import yaml

from bayes_color.ros.nodes import pipeline

CONFIG = Path(__file__).parents[2] / "config"


def test_the_parameter_file_holds_every_default():
    stages = ("CameraStage", "HdrStage", "RecognitionStage", "GroundStage")
    models = [pipeline.PipelineSettings, *(getattr(pipeline, s).Settings for s in stages)]
    fields = {name: field for model in models for name, field in model.model_fields.items()}
    written = yaml.safe_load((CONFIG / "parameters.yaml").read_text())["/**"]["ros__parameters"]
    assert {name: [] if value == [""] else value for name, value in written.items()} == {
        name: field.default for name, field in fields.items()
    }
    assert all(field.description for field in fields.values())
