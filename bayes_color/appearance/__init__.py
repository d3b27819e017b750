"""Learned appearance: features from a small frozen network."""

from bayes_color.appearance.backbone import Backbone
from bayes_color.appearance.weights import load_backbone

__all__ = ["Backbone", "load_backbone"]
