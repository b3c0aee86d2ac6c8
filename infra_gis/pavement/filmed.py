"""What a surface from video needs: its heights are blurred, and wrong where its frames were mismatched."""

from __future__ import annotations

import numpy as np

from infra_gis.model import distress_types as types
from infra_gis.model.scan import Points
from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask
from infra_gis.pavement.rims import Patch, radius, ring_about

SURE, WIDE = 5.0, 30.0
"""Times the stated noise that a pothole is deep, and the points across from which that is enough. Near points
share their errors, so a narrower hollow rests on few of them, and must be deeper in proportion."""

RATED_ACROSS, RATED_DEPTH = types.POTHOLE_DIAMETERS_M[0], 0.013
"""Metres: the least pothole that ASTM D6433 rates."""

CRACK_SPACING = 0.0065
"""Metres between points. Blur spreads a crack over two, and beyond this the grain hides a narrow one."""

TINTS = 0.1, 0.05
"""Logarithms of brightness, and of red over blue, by which asphalt seldom differs from that beside it."""

SECONDED = 0.6
"""The share of the usual depth that a wide hollow needs to stand out, if its colour differs too.

Much of the unevenness that it must exceed is noise, which evens out over so wide a floor.
"""

RIM_REACH = 0.9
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


def least_depth(across: float, spacing: float, noise: float) -> float:
    """Of a pothole that is told from noise. All are in metres.

    >>> [round(least_depth(across, 0.008, 0.003), 3) for across in (0.05, 0.1, 0.5)]
    [inf, 0.036, 0.015]
    """
    return SURE * noise * max(WIDE * spacing / across, 1) if across >= LEAST_ACROSS * spacing else np.inf


def is_noisy(spacing: float, noise: float) -> bool:
    """Whether the least rated pothole is lost in a video's noise. A laser shares no noise, so it has 0."""
    return bool(noise and least_depth(RATED_ACROSS, spacing, noise) > RATED_DEPTH)


def hidden(spacing: float, noise: float) -> dict[str, str]:
    """The kinds of which one that deducts from the PCI could be missed, each with the reason."""
    reasons = {}
    if spacing > CRACK_SPACING:
        reasons["crack"] = f"from video they need a point every {CRACK_SPACING * 1e3:g} mm"
    if is_noisy(spacing, noise):
        reasons["pothole"] = (
            f"with {noise * 1e3:.1f} mm of noise and a point every {spacing * 1e3:.0f} mm, "
            "this video misses some that deduct from the PCI"
        )
    return reasons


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
    across = max(2 * radius(body) * size, LEAST_ACROSS * spacing)
    if across < WIDE * spacing and is_noisy(spacing, patch.shared):
        return True  # So noisy a video has narrow mismatches of any depth, as along a shadow's edge.
    least = least_depth(across, spacing, patch.shared)
    return bool(narrow or rise > HIGHEST * deepest or deepest < least)


def is_seconded(patch: Patch, points: Points, mask: Mask, spacing: float) -> bool:
    """Whether a wide hollow in a video differs from its rim in colour, as a bared base does."""
    window = patch.window
    wide = 2 * radius(mask) * window.size >= WIDE * spacing
    if points.colour is None or not (wide and patch.shared):
        return False
    rim = ring_about(grids.grow(mask, 0.2 * radius(mask)), window.size)[0]
    inside, about = (points.colour[part.ravel()[window.index(points.xyz)]] for part in (mask, rim))
    if not (len(inside) and len(about)):
        return False
    red, green, blue = np.log((inside.mean(0) + 5) / (about.mean(0) + 5))
    return bool(abs(green) > TINTS[0] or abs(red - blue) > TINTS[1])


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
