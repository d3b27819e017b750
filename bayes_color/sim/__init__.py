"""Spectral scenes and an emulated camera, with ground truth."""
