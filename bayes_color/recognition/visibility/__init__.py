"""Haze, glare and covers on the lens."""
