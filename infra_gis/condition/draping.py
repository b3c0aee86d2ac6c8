"""Laying a distress on the surface of a structure's elements."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from infra_gis.geometry.rigid import tangents, unit
from infra_gis.geometry.solids import faces_of
from infra_gis.geometry.triangles import Triangles, spread_over
from infra_gis.geometry.voxels import Integers
from infra_gis.model.bridge import Mesh
from infra_gis.model.elements import Structure
from infra_gis.model.frame import Floats

SPACING_M, MOST_POINTS = 0.01, 20_000
"""Between the points that stand for a distress, unless an area is so large that it would take more."""

PIECE_M = 0.25
"""The pieces that a draped shape is drawn in, so that it follows a crown or a vertical curve."""

LIFT_M, STROKE_M, DOT_M = 0.005, 0.02, 0.1
"""How a shape is drawn for viewers: off the surface, with lines this wide and points this large."""

MOSTLY = 0.5
"""The share of a distress that must be within the tolerance. One that only ends there is not on it."""


class Laid(NamedTuple):
    """Points of a distress on the surface, with each one's element, normal and share of the whole.

    ``corners`` are the triangles that draw it, and ``drawn_on`` their elements.
    """

    xyz: Floats
    owners: Integers
    normals: Floats
    shares: Floats
    corners: Floats
    drawn_on: Integers

    def only(self, points: Integers) -> Laid:
        own = self.xyz[points], self.owners[points], self.normals[points], self.shares[points]
        return Laid(*own, self.corners, self.drawn_on)


def _segments(shape: shapely.Geometry, longest: float) -> Floats:
    """(n, 2, 3): lines in pieces no longer than this, also where they are plumb."""
    lines = [shapely.get_coordinates(line, include_z=True) for line in shapely.get_parts(shape)]
    ends = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
    counts = np.ceil(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / longest).astype(np.int64)
    whole = np.repeat(np.arange(len(ends)), counts)
    steps = (np.arange(len(whole)) - (counts.cumsum() - counts)[whole])[:, None] + [0, 1]
    return ends[whole, :1] + (steps / counts[whole, None])[..., None] * (ends[whole, 1:] - ends[whole, :1])


def _triangles(shape: shapely.Geometry, draped: bool) -> Floats:
    """(n, 3, 3): an area, divided in the plane that it lies in."""
    xyz = shapely.get_coordinates(shape, include_z=True)
    middle = xyz.mean(axis=0)
    axes = np.eye(3) if draped else np.linalg.eigh(np.cov(xyz.T))[1][:, ::-1]
    flat = shapely.transform(shape, lambda points: (points - middle) @ axes, include_z=True)
    flat = shapely.make_valid(flat, method="structure", keep_collapsed=False)
    if draped and not flat.is_empty:
        left, bottom, right, top = flat.bounds
        side = max(PIECE_M, np.sqrt(flat.envelope.area / 400))
        x, y = np.meshgrid(np.arange(left, right, side), np.arange(bottom, top, side))
        flat = shapely.get_parts(shapely.intersection(flat, shapely.box(x, y, x + side, y + side)).ravel())
        flat = flat[shapely.area(flat) > 0]
    pieces = shapely.get_parts(shapely.constrained_delaunay_triangles(flat))
    corners = np.nan_to_num(shapely.get_coordinates(pieces, include_z=True)).reshape(-1, 4, 3)[:, :3]
    return corners @ axes.T + middle


@dataclass(frozen=True)
class Surface:
    """A structure's faces, and how far from them a distress may lie."""

    structure: Structure
    tolerance: float

    @cached_property
    def faces(self) -> Triangles:
        return faces_of(self.structure.elements)

    @cached_property
    def _plan(self) -> shapely.Geometry:
        return shapely.union_all([each.outline for each in self.structure.elements]).buffer(-0.001)

    def gap(self, shape: shapely.Geometry) -> float:
        """Metres from the structure: in plan, or from the middle of a shape with heights."""
        if not shape.has_z:
            return float(shape.distance(self._plan))
        xyz = shapely.get_coordinates(shape, include_z=True)
        return float(np.median(np.abs(self.faces.nearest(xyz, np.inf).distance)))

    def _land(self, xyz: Floats, draped: bool, reach: float) -> tuple[Integers, Floats]:
        """Each point's triangle or -1, and its place on it."""
        if not draped:
            return self.faces.nearest(xyz, reach)[:2]
        xy = xyz[:, :2].copy()
        if reach and len(beside := np.flatnonzero(self.faces.highest(xy)[0] < 0)):
            ways = shapely.shortest_line(self._plan, shapely.points(xy[beside]))
            near = shapely.length(ways) <= reach
            xy[beside[near]] = shapely.get_coordinates(ways[near])[::2]
        triangle, height = self.faces.highest(xy)
        return triangle, np.c_[xy, height]

    def _outward(self, triangles: Integers, draped: bool) -> Floats:
        """What is seen from above looks up, whichever way an open surface was wound."""
        normals = self.faces.normals[triangles]
        return normals * np.sign(normals[:, 2:]) if draped else normals

    def _drawn(self, pieces: Floats, draped: bool) -> tuple[Floats, Integers]:
        """Triangles just off the surface, for pieces of one, two or three points, and their elements."""
        triangle, xyz = self._land(pieces.reshape(-1, 3), draped, self.tolerance)
        middle = self._land(pieces.mean(axis=1), draped, self.tolerance)[0]
        kept = (triangle.reshape(pieces.shape[:2]) >= 0).all(axis=1) & (middle >= 0)
        normals, owners = self._outward(middle[kept], draped), self.faces.owners[middle[kept]]
        xyz = xyz.reshape(pieces.shape)[kept] + LIFT_M * normals[:, None]
        if pieces.shape[1] == 3:
            inward = (np.cross(xyz[:, 1] - xyz[:, 0], xyz[:, 2] - xyz[:, 0]) * normals).sum(axis=1) < 0
            return np.where(inward[:, None, None], xyz[:, ::-1], xyz), owners
        width = STROKE_M
        if pieces.shape[1] == 1:
            xyz, width = xyz + tangents(normals)[0][:, None] * [[-DOT_M / 2], [DOT_M / 2]], DOT_M
        start, end = xyz[:, 0], xyz[:, 1]
        left = unit(np.cross(normals, end - start)) * width / 2
        halves = [start - left, end - left, end + left], [start - left, end + left, start + left]
        return np.concatenate([np.stack(half, axis=1) for half in halves]), np.tile(owners, 2)

    def lay(self, shape: shapely.Geometry) -> Laid | None:
        """On the nearest faces or, without heights, on those that are seen from above. None if too far."""
        draped, shape = not shape.has_z, shapely.force_3d(shape)
        pieces = shapely.get_coordinates(shape, include_z=True)[:, None]
        weights: Floats
        xyz, weights = pieces[:, 0], np.ones(len(pieces))
        if shapely.get_dimensions(shape) == 2 and len(triangles := _triangles(shape, draped)):
            area = Mesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3)).area
            pieces = triangles
            xyz, _, weights = spread_over(triangles, max(SPACING_M, np.sqrt(area / MOST_POINTS)))
        elif shapely.get_dimensions(shape) == 1 and len(short := _segments(shape, SPACING_M)):
            pieces = _segments(shape, PIECE_M)
            xyz, weights = short.mean(axis=1), np.linalg.norm(short[:, 1] - short[:, 0], axis=1)
        shares = weights / weights.sum()
        triangle, feet = self._land(xyz, draped, 0.0 if draped else self.tolerance)
        over = draped and (triangle >= 0).any()
        if draped and not over and shape.distance(self._plan) <= self.tolerance:
            triangle, feet = self._land(xyz, draped, self.tolerance)
        on = triangle >= 0
        if not over and shares[on].sum() < MOSTLY:
            return None
        owners, normals = self.faces.owners[triangle[on]], self._outward(triangle[on], draped)
        return Laid(feet[on], owners, normals, shares[on], *self._drawn(pieces, draped))
