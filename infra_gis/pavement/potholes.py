"""A hollow as a pothole: its rim, the surface that the rim spans, and what lies below that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from infra_gis.geometry.rigid import solve_robustly, spread
from infra_gis.measure.areas import measure_area
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points
from infra_gis.model.survey import Distress
from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask, Window
from infra_gis.pavement.hollows import Hollow
from infra_gis.pavement.road_map import RoadMap

Reader = Callable[[Floats, Floats], tuple[Points, np.ndarray]]
"""From the corners of a box in plan to its points and their numbers in the scan."""

LEAST_ACROSS, LEAST_SPACINGS = 0.05, 3.0
"""A pothole is this many metres across, and this many spacings of the points."""

LEAST_DEPTH = 0.012
"""Metres. ASTM D6433 rates potholes from 13 mm deep, and a measured depth may be a little short."""

HELD = 0.45
OUTLET = 0.12
SOLID = 0.6
ENCLOSED = 0.7
SURE, SURE_OF_ONE = 3.5, 30.0
CLEAR_PER_METRE = 9.0
CLEAR = 9.0
"""Times the unevenness of the rim that a pothole is deep. Cobbles have hollows, but none that stands out."""

WALLS = (0.4, 0.8), (0.08, 0.15)
FLAT = 0.04
"""Gradients: a pothole's wall is steeper than the first, and its rim is where it eases to the second."""

LEAST_EDGE = 0.0015
"""Metres below the rim at which a pothole begins, if noise allows."""

RING, RING_SHARE = 0.025, 0.25
"""The rim is a ring of this many metres, or this share of the pothole's radius."""

RIM_SEEN = 0.5
"""The share of the rim that must have been seen."""

SLENDER, SLENDER_AT_EDGE = 6.0, 2.5
"""A hollow this many times as long as it is wide is a crack or a channel."""

COVER_ACROSS, COVER_DEPTH, COVER_FIT = (0.4, 1.0), 0.03, 0.93
"""A sunken cover is this many metres across and at most this deep. It fills this share of its circle or
rectangle, and its floor is flat."""

PIXELS, FINEST = 200, 0.002
"""At most along a window, and their least size in metres."""

OVERHEAD = 0.12
"""Metres above the road beyond which a point is on something else."""

NECK = 0.25
"""A way out of a pothole that is narrower than this share of its width is no part of it."""

ROUNDS = 7
LIP,LIP_SHARE,RUN,PLUS=.006,.2,1.5,.5
EASED = 0.25
STEPS = 6


@dataclass(frozen=True)
class Pothole:
    """With the numbers of its points. A ``cover`` is a manhole or a grate that has the shape of one."""

    distress: Distress
    numbers: np.ndarray
    cover: bool = False


@dataclass(frozen=True)
class _Patch:
    """Heights about a hollow, above a plane: each pixel's own, filled where it has none, and smoothed."""

    window: Window
    plane: Image
    own: Image
    smooth: Image
    seen: Mask
    within: Mask
    known: Mask
    road: Mask


def _plane(z: Image, known: Mask) -> Image:
    rows, columns = np.nonzero(known)
    every = np.s_[:: len(rows) // 1500 + 1]
    terms = np.column_stack([np.ones(len(rows)), rows / len(z) - 0.5, columns / z.shape[1] - 0.5])[every]
    heights = z[known][every].astype(float)
    middle = np.median(heights)
    level, north, east = solve_robustly(terms, heights - middle, np.ones(len(terms)))[0]
    rows, columns = np.indices(z.shape, sparse=True)
    return (middle + level + north * (rows / len(z) - 0.5) + east * (columns / z.shape[1] - 0.5)).astype("f4")


def _patch(xyz: Floats, window: Window, spacing: float, road: Mask) -> _Patch:
    index, count = window.index(xyz), window.shape[0] * window.shape[1]

    def binned(values: Floats, chosen: Mask | slice) -> Image:
        counts = np.bincount(index[chosen], minlength=count)
        means = np.bincount(index[chosen], values[chosen], count) / np.where(counts, counts, np.nan)
        return means.reshape(window.shape).astype(np.float32)

    z = binned(xyz[:, 2], np.s_[:])
    plane = _plane(z, np.isfinite(z) & (road | ~road[np.isfinite(z)].any()))
    above = xyz[:, 2] - plane.ravel()[index]
    z = binned(above, above < np.where(road.ravel()[index], OVERHEAD, 0))
    known, reach = np.isfinite(z), max(spacing / window.size, 1.0)
    own = grids.fill(np.where(known, z, grids.mean_near(z, known, 0.6 * reach)))
    middle = cv2.medianBlur(own, 3)
    stray = np.abs(own - middle) > 0.01 + 2 * cv2.morphologyEx(middle, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    own, seen = np.where(stray, middle, own), grids.close(known, 1.5 * reach)
    within = grids.without_holes(grids.close(seen, 0.08 * min(window.shape)))
    return _Patch(window, plane, own, grids.blur(own, 0.9 * reach), seen, within, known, road)


def _ring(mask: Mask, size: float) -> tuple[Mask, float]:
    away, width = grids.distance_to(mask), max(RING / size, RING_SHARE * _radius(mask), 2.5)
    return (away > 1.5) & (away <= 1.5 + width), width


def _radius(mask: Mask) -> float:
    return float(np.sqrt(np.count_nonzero(mask) / np.pi))


def _span(patch: _Patch, mask: Mask) -> Image | None:
    """The surface that the rim spans."""
    ring, width = _ring(mask, patch.window.size)
    if (ring := ring & patch.seen).sum() < 12:
        return None
    plane = _plane(patch.smooth, ring)
    off = patch.smooth - plane
    sound = ring & (np.abs(off) <= 3 * spread(off[ring]) + 1e-4)
    return plane + grids.fill(grids.mean_near(off, sound, min(1.5 * width, 12)), sound)


def _trunk(mask: Mask, core: Mask) -> Mask:
    """Without the cracks and gullies that lead out of it."""
    inside = grids.distance_to(~mask)
    neck = NECK * float(inside[core].max(initial=0))
    return mask & grids.grow(grids.touching(inside > neck, core & (inside > neck)), 1.6 * neck + 1)


def _edge(depths: Image, mask: Mask, size: float, least: float) -> Mask:
    """Climb the wall until it eases, and return what lies below that level."""
    deepest = float(np.quantile(depths[mask], 0.98))
    core = mask & (depths > 0.7 * deepest)
    levels = np.geomspace(0.5 * deepest, min(least, 0.3 * deepest), STEPS)
    found, wall = mask, 0.0
    for number, level in enumerate(levels):
        below = _trunk(grids.without_holes(grids.touching(depths > level, core)), core)
        if number:
            gradient = (levels[number - 1] - level) / max((_radius(below) - _radius(found)) * size, 1e-6)
            wall = min(max(wall, gradient), 1.0)
            if gradient < max(FLAT, EASED * wall):
                break
        found = below
    return found


def _trace(patch: _Patch, mask: Mask) -> tuple[Mask, Image] | None:
    """The outline and the surface over it, once each agrees with the other."""
    noise = spread((patch.smooth - grids.blur(patch.smooth, 3))[patch.seen])
    mask = grids.grow(mask, 0.3 * _radius(mask) + 1) & patch.within
    for _ in range(ROUNDS):
        if (surface := _span(patch, mask)) is None:
            return None
        before, depths = mask, (surface - patch.smooth) * patch.within
        if np.quantile(depths[mask], 0.98) < LEAST_DEPTH / 3:
            return None
        mask = _edge(depths, mask, patch.window.size, max(LEAST_EDGE, 3 * noise))
        if (mask != before).sum() < 0.03 * mask.sum():
            break
    return (mask, surface) if mask.any() else None


def _walled_in(patch: _Patch, mask: Mask, lower: Mask, deepest: float) -> bool:
    """Whether its lower half is a compact bowl that would hold water, unlike a gutter or a crack's fork."""
    size, ring = patch.window.size, _ring(mask, patch.window.size)[0]
    rim, wall = ring & patch.seen, lower & ~grids.shrink(lower, 1)
    if rim.sum() < max(RIM_SEEN * ring.sum(), 12) or grids.shrink(patch.within, 2)[wall].mean() < ENCLOSED:
        return False
    pixels = cv2.findNonZero(lower.view(np.uint8))
    short, long = sorted(cv2.minAreaRect(pixels)[1])
    if long > (SLENDER if patch.road[ring].mean() > 0.9 else SLENDER_AT_EDGE) * (short + 1):
        return False
    level = patch.smooth - _plane(patch.smooth, rim)
    water = _trunk((level < np.quantile(level[mask], 0.02) + HELD * deepest) & patch.within, lower)
    if water[ring & ~grids.shrink(ring | grids.grow(mask, 2), 1.5)].any() or patch.road[rim].mean() < ENCLOSED:
        return False
    slopes = grids.slope(grids.blur(level, max(_radius(lower) / 12, 0.5))) / size
    steep = np.interp(2 * _radius(lower) * size, *WALLS)
    hull = cv2.contourArea(cv2.convexHull(pixels))
    return bool(
        np.quantile(slopes[wall], 0.25) > steep and lower.sum() > SOLID * hull
    )


def _stands_out(patch: _Patch, mask: Mask, lower: Mask, deepest: float) -> bool:
    """Whether it is far deeper than the road about it is uneven, and than its points are noisy."""
    size, about = patch.window.size, patch.known & ~grids.grow(mask, 2)
    reach = np.clip(0.5 * _radius(mask), 0.03 / size, 0.06 / size) + 1
    trend = grids.mean_near(patch.smooth, about, reach)
    uneven, noise = (spread((image - trend)[about]) for image in (patch.smooth, patch.own))
    points = max(np.count_nonzero(patch.known & lower), 1)
    by_road = (CLEAR + CLEAR_PER_METRE * 2 * _radius(mask) * size) * uneven
    return bool(deepest > max(by_road, (SURE + SURE_OF_ONE / np.sqrt(points)) * noise))


def _is_cover(mask: Mask, depths: Image, across: float, deepest: float) -> bool:
    if not (COVER_ACROSS[0] < across < COVER_ACROSS[1] and deepest < COVER_DEPTH):
        return False
    pixels = cv2.findNonZero(mask.view(np.uint8))
    frame = min(np.pi * cv2.minEnclosingCircle(pixels)[1] ** 2, np.prod(cv2.minAreaRect(pixels)[1]))
    return bool(mask.sum() > COVER_FIT * frame and np.median(depths[mask]) > 0.6 * deepest)


def _measure(patch: _Patch, mask: Mask, surface: Image, spacing: float) -> tuple[Distress, Mask, bool] | None:
    window, depths, own = patch.window, surface - patch.smooth, surface - patch.own
    level = min(LIP_SHARE * float(depths[mask].max()), LIP)
    certain = mask & (depths > level)
    wall = np.median(grids.slope(depths)[certain & ~grids.shrink(certain, 1)])
    mask = mask & grids.grow(certain, RUN * level / max(wall, 1e-6) + PLUS)
    body = grids.close(mask & (own > 0.4 * depths), 1)
    body = grids.without_holes(grids.touching(body, depths > 0.7 * depths[mask].max()))
    if not body.any():
        return None
    top = patch.plane + surface
    north, east = (float(np.mean(slope[body])) / window.size for slope in np.gradient(top))
    upright = 1 / np.sqrt(1 + north**2 + east**2)
    level, middle = top[body].mean(), np.argwhere(body)[:, ::-1].mean(0)

    def place(pixels: Floats) -> Floats:
        return np.column_stack(
            [window.place(pixels), level + (pixels - middle) @ (east, north) * window.size]
        )

    area = measure_area(body, place)
    across, thickest = 2 * np.sqrt(area.area / np.pi), 2 * grids.distance_to(~body).max() * window.size
    floor = grids.blur(own, np.clip(_radius(body) / 9, max(0.8 * spacing / window.size, 0.8), 3))
    deepest = float(floor[body & patch.seen].max(initial=0) * upright)
    narrow = across < max(0.9 * LEAST_ACROSS, LEAST_SPACINGS * spacing) or thickest < 0.6 * LEAST_ACROSS
    if narrow or area.area > SLENDER * thickest**2 or deepest < LEAST_DEPTH:
        return None
    hidden = 1 - patch.seen[body].mean()
    shape = shapely.get_parts(area.geometry)
    distress = Distress(
        "pothole",
        shape[0] if len(shape) == 1 else area.geometry,
        length_m=area.length,
        width_m=area.width,
        area_m2=area.area,
        depth_m=deepest,
        volume_m3=float(own[grids.grow(body, 1.5)].sum() * window.size**2),
        note=f"{hidden:.0%} of it was not seen, so it may be deeper." if hidden > 0.1 else None,
    )
    return distress, body, _is_cover(body, depths, across, deepest)


def examine(hollow: Hollow, read: Reader, road: RoadMap, spacing: float) -> Pothole | None:
    """The pothole that a hollow is part of, if it is one. ``spacing`` is that of the points there."""
    low, high = hollow.xy.min(0) - hollow.cell / 2, hollow.xy.max(0) + hollow.cell / 2
    for reach in (0.6, 1.5, 3.5):
        margin = min(reach * float((high - low).max()), 0.5 * reach + 0.3) + 4 * RING + 6 * spacing
        size = max(spacing, FINEST, float((high - low).max() + 2 * margin) / PIXELS)
        window = Window.about(low - margin, high + margin, size)
        points, numbers = read(window.low, window.high)
        if len(points) < 30:
            return None
        patch, seed = _patch(points.xyz, window, spacing, road.mask(window)), np.zeros(window.shape, bool)
        seed.flat[window.index(hollow.xy)] = True
        if (traced := _trace(patch, grids.grow(seed, 0.7 * hollow.cell / size))) is None:
            return None
        mask, surface = traced
        ring = int(_ring(mask, size)[1]) + 2
        if mask[ring:-ring, ring:-ring].sum() == mask.sum():
            break
    depths = (surface - patch.smooth) * patch.within
    deepest = float(np.quantile(depths[mask], 0.98))
    lower = grids.without_holes(mask & (depths > deepest / 2))
    if not 0 < HELD * deepest < hollow.depth or not _walled_in(patch, mask, lower, deepest):
        return None
    if not _stands_out(patch, mask, lower, deepest):
        return None
    if (measured := _measure(patch, mask, surface, spacing)) is None:
        return None
    distress, body, cover = measured
    index = window.index(points.xyz)
    below = points.xyz[:, 2] < (patch.plane + surface).ravel()[index] + LEAST_DEPTH
    return Pothole(distress, numbers[body.ravel()[index] & below], cover)


