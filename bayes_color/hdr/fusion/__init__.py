"""Merging a bracket into radiance and variance."""
