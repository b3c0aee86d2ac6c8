"""What a surface from video needs: its heights are blurred, and wrong where its frames were mismatched."""

from __future__ import annotations

import numpy as np

from infra_gis.model.scan import Points
from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask, Window
from infra_gis.pavement.rims import radius

SURE = 6.0
"""Times the stated noise that a pothole is deep. Near points share their errors, so more are no help."""

RIM_REACH = 1.2
"""Points. Blur lowers a rim by as much as its wall falls over this many."""

LEAST_ACROSS = 10.0
"""Points across a pothole. A smaller hollow is one patch of grain, which may have been mismatched."""

ABOUT, HIGHEST = 0.12, 0.45
"""Metres about a pothole, and the share of its depth that the ground there may rise. Mismatches go both
ways, and potholes only down."""

PAINT, GRAIN, SPILL = 0.3, 0.6, 25.0
"""Paint is this much brighter than the road, as a logarithm, and has under this share of its grain, so
nothing on it can be matched. A hollow of fewer points across than the last may come from paint beside it."""

TONE_BLUR = 2.0
"""Points across the image of a hairline."""


def within_rim(depths: Image, body: Mask, spacing: float) -> Mask:
    """A hollow without the skirt that blur gives it. ``spacing`` is in pixels."""
    deepest = float(np.quantile(depths[body], 0.98))
    lower = grids.without_holes(body & (depths > deepest / 2))
    fall = np.median(grids.slope(depths)[lower & ~grids.shrink(lower, 1)])
    return grids.without_holes(grids.touching(body & (depths > RIM_REACH * spacing * fall), lower) | lower)


def is_mismatch(depths: Image, body: Mask, road: Mask, size: float, spacing: float) -> bool:
    """``depths`` are below the surface that the rim spans. No camera sees into a hole deeper than wide."""
    deepest, thickest = float(depths[body].max()), 2 * float(grids.distance_to(~body).max()) * size
    rise = -float(depths[grids.grow(body, ABOUT / size) & road].min(initial=0))
    return thickest < max(LEAST_ACROSS * spacing, deepest) or rise > HIGHEST * deepest


def is_paint(points: Points, window: Window, body: Mask, road: Mask, spacing: float) -> bool:
    if points.colour is None:
        return False
    tone = np.full(window.shape, np.nan, np.float32)
    tone.flat[window.index(points.xyz)] = np.log(points.colour.mean(1) + 5)
    if not (about := road & np.isfinite(tone) & ~body).any():
        return False
    tone = grids.fill(tone)
    bright, grain = tone > np.quantile(tone[about], 0.3) + PAINT, np.abs(tone - grids.blur(tone, 1.5))
    inner = grids.shrink(bright, 2)
    small = 2 * radius(body) * window.size < SPILL * spacing
    touched = (inner & grids.grow(body, 5)).any() if small else inner[body].mean() > 0.4
    return bool(
        touched and np.quantile(grain[inner], 0.25) < GRAIN * np.quantile(grain[about & ~bright], 0.25)
    )


def unblurred(width: float, spacing: float) -> float:
    """A crack's width, from that of its image at half its darkness.

    >>> [round(unblurred(width, 4.0), 1) for width in (8, 10, 20)]
    [4.0, 7.9, 19.6]
    """
    return max(float(np.cbrt(width**3 - (TONE_BLUR * spacing) ** 3)), spacing)
