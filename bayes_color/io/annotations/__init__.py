"""Labels as annotation tools save them, read as label images and boxes."""

from bayes_color.io.annotations.class_lists import read_classes, write_classes
from bayes_color.io.annotations.folder import Annotations

__all__ = ["Annotations", "read_classes", "write_classes"]
