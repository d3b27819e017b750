"""The former name of the image quality check."""

from bayes_color.recognition.quality import check_quality as glance_at

__all__ = ["glance_at"]
