"""Where a hollow's rim runs, and the surface that would span it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.geometry.rigid import solve_robustly, spread
from infra_gis.model.frame import Floats
from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask, Window

RING, RING_SHARE = 0.025, 0.25
"""The rim is a ring of this many metres, or this share of the hollow's radius."""

FLAT, EASED = 0.04, 0.25
"""A wall ends where it eases to this gradient, or to this share of its steepest."""

TERRACE = 0.15, 0.005
"""Beyond a shelf, a wall of this gradient and this many metres high still belongs to the hollow."""

LEAST_EDGE = 0.0015
"""Metres below the rim at which a hollow begins, if noise allows."""

NECK = 0.25
"""A way out of a hollow that is narrower than this share of its width is no part of it."""

OVERHEAD = 0.12
"""Metres above the road beyond which a point is on something else."""

SPIKE = 0.01
"""Metres by which a lone pixel must miss its neighbours, beyond their own spread, to be a stray return."""

BORDER = 3.5
"""Pixels along the edge of a scan that stay rim, so that a closely cropped pothole has one."""

EVENED, MOST_EVENED = 0.001, 4.0
"""Shared error is smoothed over one point for each so many metres of it, up to this many points."""

FEWEST = 12
"""Pixels of rim that fix a surface."""

SETTLED = 0.03
"""The share of an outline's area that may still change in its last round."""

LEVELS, ROUNDS = 6, 16
"""Steps in which a wall is climbed, and the most times that rim and surface are found from each other."""


@dataclass(frozen=True)
class Patch:
    """Heights about a hollow, above a plane: each pixel's own, filled where it has none, and smoothed.

    Attributes
    ----------
    known, seen, within
        The pixels with a point; those and the small gaps between; and all inside the scan's edge.
    shared
        Metres of error that neighbouring points have in common, as in a surface from video.
    """

    window: Window
    plane: Image
    own: Image
    smooth: Image
    seen: Mask
    within: Mask
    known: Mask
    road: Mask
    shared: float


def fit_plane(z: Image, known: Mask) -> Image:
    rows, columns = np.nonzero(known)
    every = np.s_[:: len(rows) // 800 + 1]
    terms = np.column_stack([np.ones(len(rows)), rows / len(z) - 0.5, columns / z.shape[1] - 0.5])[every]
    heights = z[known][every].astype(float)
    middle = np.median(heights)
    level, north, east = solve_robustly(terms, heights - middle, np.ones(len(terms)))[0]
    rows, columns = np.arange(len(z))[:, None], np.arange(z.shape[1])
    return (middle + level + north * (rows / len(z) - 0.5) + east * (columns / z.shape[1] - 0.5)).astype("f4")


def read_patch(xyz: Floats, window: Window, spacing: float, road: Mask, shared: float = 0.0) -> Patch:
    index, count = window.index(xyz), window.shape[0] * window.shape[1]

    def binned(values: Floats, chosen: Mask | slice) -> Image:
        counts = np.bincount(index[chosen], minlength=count)
        means = np.bincount(index[chosen], values[chosen], count) / np.where(counts, counts, np.nan)
        return means.reshape(window.shape).astype(np.float32)

    z = binned(xyz[:, 2], np.s_[:])
    plane = fit_plane(z, np.isfinite(z) & (road | ~road[np.isfinite(z)].any()))
    above = xyz[:, 2] - plane.ravel()[index]
    z = binned(above, above < np.where(road.ravel()[index], OVERHEAD, 0))
    known, reach = np.isfinite(z), max(spacing / window.size, 1.0)
    own = grids.fill(np.where(known, z, grids.mean_near(z, known, 0.6 * reach)))
    middle = cv2.medianBlur(own, 3)
    stray = np.abs(own - middle) > SPIKE + 2 * cv2.morphologyEx(middle, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    own, seen = np.where(stray, middle, own), grids.close(known, 1.5 * reach)
    within = grids.shrink(grids.without_holes(grids.close(seen, 0.08 * min(window.shape))), BORDER)
    smooth = grids.blur(own, 0.9 * max(reach, min(shared / EVENED, MOST_EVENED) * spacing / window.size))
    return Patch(window, plane, own, smooth, seen, within, known, road, shared)


def ring_about(mask: Mask, size: float) -> tuple[Mask, float]:
    away, width = grids.distance_to(mask), max(RING / size, RING_SHARE * radius(mask), 2.5)
    return (away > 1.5) & (away <= 1.5 + width), width


def radius(mask: Mask) -> float:
    return float(np.sqrt(np.count_nonzero(mask) / np.pi))


def _span(patch: Patch, mask: Mask) -> Image | None:
    """The surface that the rim spans."""
    ring, width = ring_about(mask, patch.window.size)
    if (ring := ring & patch.seen).sum() < FEWEST:
        return None
    plane = fit_plane(patch.smooth, ring)
    off = patch.smooth - plane
    sound = ring & (np.abs(off) <= 3 * spread(off[ring]) + 1e-4)
    return plane + grids.fill(grids.mean_near(off, sound, min(1.5 * width, 12)), sound)


def trunk(mask: Mask, core: Mask) -> Mask:
    """Without the cracks and gullies that lead out of it."""
    inside = grids.distance_to(~mask)
    neck = NECK * float(inside[core].max(initial=0))
    return mask & grids.grow(grids.touching(inside > neck, core & (inside > neck)), 1.6 * neck + 1)


def fits(mask: Mask, margin: int) -> bool:
    """Whether it keeps this many pixels from the sides of its window."""
    return np.count_nonzero(mask[margin:-margin, margin:-margin]) == np.count_nonzero(mask)


def _edge(depths: Image, mask: Mask, within: Mask, size: float, least: float) -> Mask:
    """Climb the wall until it eases, and return what lies below that level."""
    deepest = float(np.quantile(depths[mask], 0.98))
    core = mask & (depths > 0.7 * deepest)
    levels = np.geomspace(0.5 * deepest, min(least, 0.3 * deepest), LEVELS)
    below = [trunk(grids.without_holes(grids.touching(depths > level, core)), core) for level in levels]
    gradients = -np.diff(levels) / np.maximum(np.diff([radius(part) for part in below]) * size, 1e-6)
    eased = gradients < np.maximum(FLAT, EASED * np.maximum.accumulate(gradients.clip(0, 1)))
    closed = np.array([fits(part, 1) and within[grids.grow(part, 1)].mean() > 0.99 for part in below[1:]])
    outer = np.flatnonzero((gradients > TERRACE[0]) & (levels[:-1] > TERRACE[1]) & closed)
    eased[: outer.max(initial=-1) + 1] = False
    return below[int(np.append(eased, True).argmax())]


def trace_rim(patch: Patch, mask: Mask) -> list[tuple[Mask, Image]]:
    """The outline and the surface over it after each round, until they agree. Empty if the hollow fades."""
    scatter = spread((patch.own - patch.smooth)[patch.known])
    noise = min(spread((patch.smooth - grids.blur(patch.smooth, 3))[patch.seen]), scatter / 2)
    mask, rounds = grids.grow(mask, 0.3 * radius(mask) + 1) & patch.within, []
    for _ in range(ROUNDS):
        if not mask.any() or (surface := _span(patch, mask)) is None:
            break
        before, depths = mask, (surface - patch.smooth) * patch.within
        if np.quantile(depths[mask], 0.98) < 2 * LEAST_EDGE:
            return []
        mask = _edge(
            depths, mask, patch.within, patch.window.size, max(LEAST_EDGE, 3 * noise, 2 * patch.shared)
        )
        rounds += [(mask, surface)] * bool(mask.any())
        if (mask != before).sum() < SETTLED * mask.sum():
            break
    return rounds
