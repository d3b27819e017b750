"""Objects that were taught from boxes: proposals, their evidence and their classification."""
