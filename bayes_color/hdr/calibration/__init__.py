"""Recovering a camera model from brackets: levels, response and noise."""
