"""From recordings to a report: frames to label, measures against the truth, and their page."""
