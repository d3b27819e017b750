"""Checking a sample of a bracket against a camera model, before it is fused."""
