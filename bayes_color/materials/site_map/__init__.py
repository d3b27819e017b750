"""A fixed camera's site map: aligning a frame with it, finding changes, and adapting it."""
