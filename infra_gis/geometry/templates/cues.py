"""Rough measurements of a traced outline, from which a fit starts. Units are pixels of the trace."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon

from infra_gis.model.sheet import Array

SLACK = 1.5
"""Pixels by which a traced edge may wander and still be straight."""


def _first(flags: NDArray[np.bool_]) -> int:
    """The index of the first true flag, or the length."""
    return int(flags.argmax()) if flags.any() else len(flags)


def _raster(rings: list[Array], shape: tuple[int, int]) -> NDArray[np.bool_]:
    image = np.zeros(shape, np.uint8)
    for ring in rings:
        cv2.fillPoly(image, [np.round((ring - 0.5) * 16).astype(np.int32)], 1, shift=4)
    return image > 0


@dataclass(frozen=True)
class Face:
    """A girder's outer face, as its half width at the soffit and at the slab, and the slab's depth there."""

    foot: float
    reach: float
    root: float


class Cues:
    """An outline with its crossfall sheared away, so that rows are depths below the top surface.

    Attributes
    ----------
    origin, slopes
        The top centre of the outline, and the crossfall to each side of it in percent.
    axes
        The girders' axes, from the left edge.
    outer, inner
        By row, the distance from a girder's axis to its face: on the side of the longer cantilever, and
        the median over the sides that face another girder.
    under
        By column, the depth of the first underside.
    voids
        The left, top, right and bottom of each void, left to right.
    """

    def __init__(self, outline: Polygon | MultiPolygon):
        left, bottom, right, top = outline.bounds
        if right - left < 1.5 * (top - bottom):  # a single girder's bulb may be wider than its top
            left, _, right, _ = shapely.clip_by_rect(
                outline, left, top - 0.15 * (top - bottom), right, top
            ).bounds
        self.width = right - left
        polygons = shapely.get_parts(outline)
        shells = [shapely.get_coordinates(p.exterior) * (1, -1) + (-left, top) for p in polygons]
        holes = [shapely.get_coordinates(r) * (1, -1) + (-left, top) for p in polygons for r in p.interiors]
        columns = int(self.width) + 1
        level, falls = self._surface(_raster(shells, (int(top - bottom) + 2, columns)))
        self.origin = ((left + right) / 2, top - level)
        self.slopes = {"crossfall_left": 100 * falls[0], "crossfall_right": 100 * falls[1]}
        for ring in (*shells, *holes):
            run = ring[:, 0] - self.width / 2
            ring[:, 1] -= level + np.abs(run) * np.where(run < 0, *falls)
        solid = _raster(shells, (max(4, int(max(ring[:, 1].max() for ring in shells)) + 2), columns))
        solid[:3] |= not self.is_open
        solid[-1] = False
        self.under = solid.argmin(axis=0) - 0.5
        self._solid = solid
        self.axes = self._axes()
        soffits = len(solid) - solid[::-1, self.axes.astype(int)].argmax(axis=0) - 0.5
        self.depth = max(3.0, float(np.median(soffits)))
        self.outer, self.inner = self._halves()
        self._holes = holes
        self.voids = np.array(sorted((*r.min(axis=0), *r.max(axis=0)) for r in holes)).reshape(-1, 4)

    def _surface(self, solid: NDArray[np.bool_]) -> tuple[float, list[float]]:
        columns = np.flatnonzero(solid.any(axis=0))
        tops, run = solid.argmax(axis=0)[columns] + 0.5, columns + 0.5 - self.width / 2
        self.trough_depth = float(tops[len(tops) // 2])
        self.is_open = self.trough_depth > 0.5 * len(solid) and bool(
            tops[: len(tops) // 2].min() < 4 > tops[len(tops) // 2 :].min()
        )
        if self.is_open:
            return 0.0, [0.0, 0.0]
        terms, weights = np.c_[np.ones_like(run), (-run).clip(0), run.clip(0)], np.ones_like(run)
        for _ in range(4):
            weighted = terms.T * weights
            solution = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(3), weighted @ tops)
            weights = 1 / (1 + (terms @ solution - tops) ** 2)
        return float(solution[0]), solution[1:].tolist()

    def _axes(self) -> Array:
        depth = len(self._solid) - 1
        if self.is_open:
            rows = self._solid[[int((self.trough_depth + depth) / 2)]]
            return np.array([np.flatnonzero(rows[0]).mean() + 0.5 if rows.any() else self.width / 2])
        rows = np.pad(self._solid[int(0.55 * depth) : int(0.85 * depth) + 1], ((0, 0), (1, 1)))
        changes = rows[:, 1:] != rows[:, :-1]
        counts = changes.sum(axis=1)
        if not counts.any():
            return np.array([self.width / 2])
        usual = np.flatnonzero(counts == np.bincount(counts)[1:].argmax() + 1)
        return np.median(np.nonzero(changes[usual])[1].reshape(len(usual), -1, 2).mean(axis=2), axis=0)

    def _halves(self) -> tuple[Array, Array]:
        solid = self._solid[: int(self.depth)]
        if self.is_open:
            solid = (
                np.maximum.accumulate(solid, axis=1) & np.maximum.accumulate(solid[:, ::-1], axis=1)[:, ::-1]
            )
        solid = np.pad(solid, ((0, 0), (1, 1)))
        sides = []
        for column in self.axes.astype(int) + 1:
            sides += [solid[:, column::-1].argmin(axis=1) - 1.0, solid[:, column:].argmin(axis=1) - 1.0]
        self.left_is_longer = self.axes[0] >= self.width - self.axes[-1]
        outer = sides[0 if self.left_is_longer else -1].clip(0.5)
        self.sides = np.array(sides).clip(0.5)
        return outer, np.median(self.sides[1:-1], axis=0) if self.girders > 1 else outer

    @property
    def girders(self) -> int:
        return len(self.axes)

    @cached_property
    def tip(self) -> float:
        """The thickness at the tip of the longer cantilever."""
        under = self.under if self.left_is_longer else self.under[::-1]
        return float(under[2:7].mean())

    def beside(self, start: float, *, inner: bool = False) -> Array:
        """Depths of the underside from ``start`` off a girder's axis, out to the tip or to mid-bay."""
        if inner:
            bay = (self.girders - 1) // 2
            return self.under[int(self.axes[bay] + start) + 1 : int(self.axes[bay : bay + 2].mean()) + 1]
        if self.left_is_longer:
            return self.under[2 : max(0, int(self.axes[0] - start))][::-1]
        return self.under[int(self.axes[-1] + start) + 1 : -2]

    def row_within(self, halves: Array, limit: Array | float) -> int:
        """The first row at which a face has come in to a limit."""
        return _first(halves <= limit + SLACK)

    def neck(self, halves: Array, limit: float) -> int:
        """The same, for a face that may stay wider than the limit because its girder is a thick one."""
        return self.row_within(halves, max(limit, halves[: len(halves) * 2 // 3 + 1].min()))

    @cached_property
    def corner(self) -> tuple[int, float]:
        """The row where the cantilever meets the web, and how many pixels it lies inside their chord."""
        rows = np.arange(min(int(self.tip), len(self.outer) - 2), len(self.outer) - 1)
        halves = self.outer[rows]
        widest = max(self.axes[0], self.width - self.axes[-1])
        run, drop = widest - halves[-1], len(rows)
        inside = ((widest - halves) * drop - (rows - rows[0]) * run) / np.hypot(run, drop)
        return int(rows[inside.argmax()]), float(inside.max())

    @cached_property
    def face(self) -> Face:
        """The straight face below that corner."""
        corner, rows = self.corner[0], np.arange(len(self.outer))
        first, last = (int(corner + share * (rows[-1] - corner)) for share in (0.3, 0.8))
        lower = self.sides[:, [first, last]]
        upper, lower = np.median(lower, axis=0) if self.girders > 1 else self.outer[[first, last]]
        slope = max(0.0, (upper - lower) / max(last - first, 1))
        line = lower + slope * (last - rows)
        root = min(self.row_within(self.outer, line + self.outer[last] - lower), first)
        return Face(float(line[-1]), float(line[root]), float(root))

    @cached_property
    def web(self) -> float:
        """Half the width of the thinnest web."""
        rows = len(self.outer)
        pairs = (self.sides[::2] + self.sides[1::2])[:, rows // 4 : max(rows * 4 // 5, rows // 4 + 1)] / 2
        return float(np.percentile(pairs, 15))

    @property
    def wall(self) -> float:
        """The width of one web of an open U."""
        return float(self._solid[int(self.trough_depth / 2)].sum() / 2)

    @cached_property
    def haunch(self) -> tuple[float, float]:
        """The length and height of the upper corners of the largest void."""
        ring = max((shapely.LinearRing(hole) for hole in self._holes), key=shapely.length)
        x, y = shapely.get_coordinates(shapely.segmentize(ring, 1.0)).T
        length = (np.ptp(x) - np.ptp(x[y < y.min() + 1])) / 2
        return float(length), float(y[(x < x.min() + 1) | (x > x.max() - 1)].min() - y.min())
