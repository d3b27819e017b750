"""The colour model of objects and of their background."""
