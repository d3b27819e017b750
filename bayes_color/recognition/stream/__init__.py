"""Frames in sequence: tracks, events, zones, and a site map that adapts."""

from bayes_color.recognition.stream.stream import ADAPT_HOURS, Stream

__all__ = ["ADAPT_HOURS", "Stream"]
