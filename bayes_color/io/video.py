"""Frames of video, as a player shows them."""

import av
import numpy as np


def picture(frame: av.VideoFrame) -> np.ndarray:
    """A decoded frame as (H, W, 3) RGB."""
    return frame.to_ndarray(format="rgb24")
