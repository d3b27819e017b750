"""Overlays and figures."""
