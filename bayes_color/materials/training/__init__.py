"""Learning a scene model from frames."""

from bayes_color.materials.training.preparation import Preparation, prepare
from bayes_color.materials.training.report import TrainingReport
from bayes_color.materials.training.scene import calibrate, fit, train

__all__ = ["Preparation", "TrainingReport", "calibrate", "fit", "prepare", "train"]
