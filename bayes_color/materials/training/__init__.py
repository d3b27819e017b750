"""Learning a scene model from frames."""

from bayes_color.materials.training.report import TrainingReport
from bayes_color.materials.training.scene import train

__all__ = ["TrainingReport", "train"]
