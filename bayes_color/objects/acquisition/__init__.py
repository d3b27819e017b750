"""Teaching objects: from labelled frames, or from a backdrop shot and an object shot."""

from bayes_color.objects.acquisition.backdrop import acquire_object
from bayes_color.objects.acquisition.dataset import acquire
from bayes_color.objects.acquisition.report import Report

__all__ = ["Report", "acquire", "acquire_object"]
