"""Flagged points and pixels as lines and areas, with their sizes on the surface."""
