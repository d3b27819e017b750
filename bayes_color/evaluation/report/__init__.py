"""An evaluation as files: ``metrics.json`` and a page that needs nothing else."""

from bayes_color.evaluation.report.folder import ReportFolder

__all__ = ["ReportFolder"]
