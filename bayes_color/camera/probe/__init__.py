"""Checking a camera against its profile: its identity, its delays and its exposure ratios."""
