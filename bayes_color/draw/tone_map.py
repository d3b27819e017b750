"""Radiance as a picture for a screen."""

import cv2
import numpy as np

from bayes_color.radiance import Radiance


def tone_map(radiance: Radiance) -> np.ndarray:
    """An (H, W, 3) uint8 RGB picture of the radiance."""
    sample = radiance.mean[::8, ::8].mean(axis=2)
    key = np.exp(np.log(sample + 1e-3 * sample.mean() + 1e-20).mean())
    scaled = np.maximum(radiance.mean, 0) * np.float32(0.2 / key)
    return cv2.convertScaleAbs(cv2.sqrt(scaled / (1 + scaled)), alpha=255)
