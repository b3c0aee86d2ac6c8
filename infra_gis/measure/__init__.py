"""Masks to lines and areas, measured on the surface."""
