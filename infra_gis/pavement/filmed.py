"""What a surface from video needs: its heights are blurred, and wrong where its frames were mismatched."""

from __future__ import annotations

import numpy as np

from infra_gis.model.scan import Points
from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask
from infra_gis.pavement.rims import Patch, radius

SURE = 5.0
"""Times the stated noise that a pothole is deep. Near points share their errors, so more are no help."""

RIM_REACH = 1.2
"""Points. Blur lowers a rim by as much as its wall falls over this many."""

LEAST_ACROSS = 10.0
"""Points across a pothole. A smaller hollow is one patch of grain, which may have been mismatched."""

FLOOR = 0.7
"""The share of that, and of its depth, which its lower half is seen to be across. A spike has no floor."""

ABOUT, HIGHEST = 0.12, 0.45
"""Metres about a pothole, and the share of its depth that the ground there may rise. Mismatches go both
ways, and potholes only down."""

PAINT, GRAIN, SPILL = 0.3, 0.6, 25.0
"""Paint is this much brighter than the road, as a logarithm, and has under this share of its grain, so
nothing on it can be matched. A hollow of fewer points across than the last may come from paint beside it."""

TONE_BLUR = 2.0
"""Points across the image of a hairline."""


def within_rim(depths: Image, body: Mask, spacing: float, noise: float) -> Mask:
    """A hollow without the skirt that blur and noise give it. ``spacing`` is in pixels."""
    deepest = float(np.quantile(depths[body], 0.98))
    lower = grids.without_holes(body & (depths > deepest / 2))
    fall = np.median(grids.slope(depths)[lower & ~grids.shrink(lower, 1)])
    level = max(RIM_REACH * spacing * fall, 2 * noise)
    return grids.without_holes(grids.touching(body & (depths > level), lower) | lower)


def is_mismatch(patch: Patch, depths: Image, body: Mask, spacing: float) -> bool:
    """``depths`` are below the surface that the rim spans."""
    size, deepest = patch.window.size, float(depths[body].max())
    floor = 2 * float(grids.distance_to(~(body & patch.seen & (depths > deepest / 2))).max()) * size
    rise = -np.quantile(depths[grids.grow(body, ABOUT / size) & ((patch.road & patch.known) | body)], 0.01)
    narrow = floor < FLOOR * max(LEAST_ACROSS * spacing, deepest)
    return bool(narrow or rise > HIGHEST * deepest or deepest < SURE * patch.shared)


def is_paint(patch: Patch, points: Points, body: Mask, spacing: float) -> bool:
    if points.colour is None:
        return False
    window, road = patch.window, patch.road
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
