"""The colours of the canonical lights, and the estimate of a frame's light."""
