"""What a surface from video needs: its heights are blurred, and wrong where its frames were mismatched."""

from __future__ import annotations

import numpy as np

from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask

RIM_REACH = 2.0
"""Points. Blur lowers a rim by as much as its wall falls over this many."""

LEAST_ACROSS = 10.0
"""Points across a pothole. A smaller hollow is one patch of grain, which may have been mismatched."""

ABOUT, HIGHEST = 0.12, 0.45
"""Metres about a pothole, and the share of its depth that the ground there may rise. Mismatches go both
ways, and potholes only down."""

TONE_BLUR = 2.0
"""Points across the image of a hairline."""


def within_rim(depths: Image, body: Mask, spacing: float) -> Mask:
    """A hollow without the skirt that blur gives it. ``spacing`` is in pixels."""
    deepest = float(np.quantile(depths[body], 0.98))
    lower = grids.without_holes(body & (depths > deepest / 2))
    fall = np.median(grids.slope(depths)[lower & ~grids.shrink(lower, 1)])
    return grids.without_holes(grids.touching(body & (depths > RIM_REACH * spacing * fall), lower) | lower)


def is_mismatch(depths: Image, body: Mask, road: Mask, size: float, spacing: float) -> bool:
    """``depths`` are below the surface that the rim spans. No camera sees a floor that is deeper than wide."""
    deepest, thickest = float(depths[body].max()), 2 * float(grids.distance_to(~body).max()) * size
    rise = -float(depths[grids.grow(body, ABOUT / size) & road].min(initial=0))
    return thickest < max(LEAST_ACROSS * spacing, deepest) or rise > HIGHEST * deepest


def unblurred(width: float, spacing: float) -> float:
    """A crack's width, from that of its image at half its darkness.

    >>> [round(unblurred(width, 4.0), 1) for width in (8, 10, 20)]
    [4.0, 7.9, 19.6]
    """
    return max(float(np.cbrt(width**3 - (TONE_BLUR * spacing) ** 3)), spacing)
