"""What moved out of the surface's plane: folds, spalls and bulges, and objects that came or went."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.blobs import FEWEST_CELLS, Blob, grow_blob, take_out
from infra_gis.change.fields import ROUGH, Surface
from infra_gis.change.folds import BESIDE, Fold, join_folds, trace_fold
from infra_gis.change.pursuit import pursue
from infra_gis.change.pyramid import BUMP_SCORE, Pyramid, Seed
from infra_gis.geometry.rigid import solve_robustly, spread
from infra_gis.model.frame import Floats

LEAST_DEPTH = 0.003
"""Metres. Range differs by about this much between instruments on a dark or wet surface."""

EDGE = 0.15
"""Of its depth: where a spall or a bulge is first outlined."""

CONTRAST = 6.0
"""Times that an area must be deeper than the surface around it is restless."""

WIDE = 0.4
"""Metres between nodes, beyond which two hinges can pass for a faint bump, so that it must be clearer."""

POCKET = 0.15
"""Metres, as a radius. Within it, a change must be a quarter of the relief that was there before."""

RELIEF = 0.15
"""Of a change's depth. Where the earlier surface had more relief than this, a new view may explain it."""

MIXED = 0.45
"""Of its depth. Only on the rim do a cell's points scatter so far, unless they lie on two surfaces."""

FAINTLY = 1e-4
"""The weight left to the cells of a crack."""

OBJECT_HEIGHT = 0.06
"""Metres. What stands further out than this, with steep sides, was put there."""

FLUSH = 0.35
"""Of its height: how far from the surface to either side the top of a filling may lie."""

HEADINGS = 36
"""So that one runs along any crease to within a tenth of an area's radius."""


@dataclass
class Shapes:
    """``hidden`` are objects that stand on the surface in only one epoch."""

    folds: list[Fold] = field(default_factory=list)
    areas: list[tuple[Blob, float]] = field(default_factory=list)
    hidden: list[Blob] = field(default_factory=list)


def least_depth(surface: Surface) -> float:
    return max(LEAST_DEPTH, 1.5 * surface.roughness, 6 * surface.distortion)


def _fills_a_hole(blob: Blob, deep: np.ndarray, ring: np.ndarray) -> bool:
    """Whether the earlier surface dipped there along every line. Along a crease it does not."""
    chart, undone = blob.chart, []
    u, v = (index - index[deep].mean() for index in (chart.rows, chart.columns))
    for angle in np.arange(HEADINGS) * np.pi / HEADINGS:
        along = u * np.cos(angle) + v * np.sin(angle)
        lane = np.abs(v * np.cos(angle) - u * np.sin(angle)) < max(1, 0.25 * blob.radius / chart.pixel)
        ends, middle = ring & lane, deep & lane
        if not (middle.any() and (along[ends] < 0).any() and (along[ends] > 0).any()):
            return False
        level = np.polyval(np.polyfit(along[ends], chart.heights[ends], 1), along[middle])
        undone.append(np.median((level - chart.heights[middle]) / blob.depths[middle]))
    return bool(abs(min(undone) - 1) < FLUSH)


def _smoothed_over(blob: Blob) -> bool:
    """Whether the earlier surface was the uneven one: an object has gone, or a hole has been filled."""
    chart, ring = blob.chart, blob.band(blob.chart.pixel, 5 * blob.chart.pixel + 0.5 * blob.radius)
    if ring.sum() < 12:
        return False
    u, v = ((index - index[ring].mean()) / (index[ring].std() + 1) for index in (chart.rows, chart.columns))
    rows = np.column_stack([np.ones_like(u), u, v, u * u, u * v, v * v])
    relief = chart.heights - rows @ solve_robustly(rows[ring], chart.heights[ring], np.ones(ring.sum()))[0]
    deep = blob.inside & (blob.depths > blob.peak / 2)
    undone = np.median(-blob.sign * relief[deep] / blob.depths[deep]) if deep.any() else 0
    # The corner of a pier stands out too, but so does the rest of that corner, in the ring.
    even = np.percentile(np.abs(relief[ring]), 97) < 0.3 * blob.peak
    return undone > 0.65 and (even or (blob.sign > 0 and _fills_a_hole(blob, deep, ring)))


def _is_old_relief(surface: Surface, blob: Blob) -> bool:
    """Whether it is no more than a groove, a pocket or an edge that is seen from another side."""
    deep, beside = blob.deep, blob.depths[blob.band(-np.inf, 3 * blob.chart.pixel)]
    if len(deep) < 0.3 * blob.inside.sum() or (beside < -0.4 * blob.peak).sum() > 0.25 * len(deep):
        return True
    uneven = np.subtract(*np.percentile(blob.chart.heights[blob.inside], [95, 5]))
    if blob.radius < POCKET and uneven > 0.01 + 4 * blob.peak:
        return True
    # An edge that hides what lies behind it misleads the cells beside it too, but only in a narrow strip.
    compact = surface.cells.areas[deep].sum() < 2 * np.pi * blob.radius**2
    stout = compact and blob.stoutness(surface) >= 1.8 and len(deep) >= 3 * FEWEST_CELLS
    own, later = surface.cells.scatter[deep].T - ROUGH * surface.roughness
    relief = own if stout else np.maximum(own, surface.relief[deep])
    plain = (relief < RELIEF * blob.peak) & (later < MIXED * blob.peak)
    return bool(plain.sum() < max(FEWEST_CELLS, 0.6 * len(deep)))


def _stands_still(surface: Surface, blob: Blob) -> bool:
    """Whether it lies where most of its chart does, and stands out only from damage beside it."""
    shifts = blob.sign * surface.shift.values[blob.cells]
    others = shifts[~blob.inside] - np.median(shifts[~blob.inside])
    apart = np.percentile(shifts[blob.inside], 75) - np.median(shifts[~blob.inside])
    return bool(apart < 0.25 * blob.peak and blob.peak > 3 * spread(others))


def _is_object(blob: Blob) -> bool:
    if blob.sign > 0 and (blob.peak > 0.7 * blob.radius or blob.peak > OBJECT_HEIGHT + 0.3 * blob.radius):
        return True
    if np.percentile(blob.depths[blob.inside], 90) > 2 * blob.radius:
        return True  # No ray reaches the bottom of such a hole: it is the side of something that has gone.
    # Only an area with surface all round shows how it meets that surface.
    width = np.clip(0.3 * blob.radius / blob.chart.pixel, 1.1, 2.5) if blob.enclosed > 0.9 else 2.5
    rim = blob.depths[blob.band(-width * blob.chart.pixel, 0)]
    return (blob.sign > 0 and np.median(rim) > OBJECT_HEIGHT) or _smoothed_over(blob)


def _is_opening(surface: Surface, blob: Blob, folds: KDTree) -> bool:
    """Whether it is only a place where rays go deep into a hinge that has opened."""
    distances = folds.query(surface.cells.xyz[blob.cells[blob.inside]])[0]
    return blob.sign < 0 and blob.radius < 3 * blob.chart.pixel and np.median(distances) < BESIDE


def find_shapes(surface: Surface, pyramid: Pyramid, cracked: np.ndarray) -> Shapes:
    """``cracked`` marks the cells of cracks. They start no spall, but may turn out to be the rim of one."""
    pyramid.blank(np.flatnonzero(cracked), FAINTLY)
    shapes = Shapes()

    def examine(seed: Seed) -> tuple[Floats, bool]:
        level = pyramid.levels[seed.level]
        if seed.heading is not None:
            fold, places = trace_fold(surface, pyramid, seed)
            if fold:
                shapes.folds.append(fold)
                pyramid.cut(fold.line, fold.aside)
            return places, fold is not None
        centre = level.nodes.xyz[seed.node][None]
        wide = level.spacing > WIDE and seed.level > pyramid.base + 1
        if abs(seed.size) < least_depth(surface) / 2 or (wide and abs(seed.score) < 2 * BUMP_SCORE):
            return centre, False
        blob = grow_blob(surface, pyramid, seed, EDGE)
        if blob is None or blob.peak < max(least_depth(surface), CONTRAST * blob.unrest):
            return centre, False
        if cracked[blob.deep].sum() > 0.7 * len(blob.deep) and blob.stoutness(surface) < 2.5:
            return centre, False
        if _is_old_relief(surface, blob) or _stands_still(surface, blob):
            return centre, False
        if _is_object(blob):
            shapes.hidden.append(blob)
        else:
            shapes.areas.append((blob, blob.peak / max(least_depth(surface), CONTRAST * blob.unrest)))
        return take_out(surface, pyramid, blob, 1.5 * blob.chart.pixel + 0.3 * blob.radius), True

    pursue(pyramid, examine)
    shapes.folds = join_folds(shapes.folds)
    if shapes.folds:
        lines = KDTree(np.vstack([fold.line for fold in shapes.folds]))
        shapes.areas = [
            (blob, score) for blob, score in shapes.areas if not _is_opening(surface, blob, lines)
        ]
    return shapes
