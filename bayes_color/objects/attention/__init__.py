"""Where to look first: colour tables, and the places that they single out."""
