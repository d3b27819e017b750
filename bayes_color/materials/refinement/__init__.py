"""From cells to pixels: spatial coherence, and guided upsampling."""
