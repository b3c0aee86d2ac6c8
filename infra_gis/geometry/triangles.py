"""Triangles in space: points spread over them, the nearest one to a point, and the highest over a place."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from infra_gis.geometry.rigid import unit
from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats

LEAF = 4
"""Triangles at most in a box that is not divided."""

TIE_M = 1e-7
"""Distances that differ by less are equal, as at an edge that two triangles share."""

UPRIGHT = 0.05
"""A face whose normal rises or falls by less is a wall, which a view from above does not show."""


class Samples(NamedTuple):
    """Points, the triangle that each lies on, and the area that each stands for."""

    xyz: Floats
    triangle: Integers
    area: Floats


class Nearest(NamedTuple):
    """For each point: a triangle or -1, the nearest place on it, and the distance, negative behind it."""

    triangle: Integers
    foot: Floats
    distance: Floats


def _steps(counts: Integers) -> tuple[Integers, Floats]:
    """Each item as often as its count says, with the middles of that many equal steps from 0 to 1."""
    item = np.repeat(np.arange(len(counts)), counts)
    return item, (np.arange(len(item)) - (counts.cumsum() - counts)[item] + 0.5) / counts[item]


def spread_over(corners: Floats, spacing: float) -> Samples:
    """Points at most ``spacing`` apart on triangles (n, 3, 3), however thin these are.

    >>> float(spread_over(np.array([[[0, 0, 0], [4, 0, 0], [0, 1, 0.0]]]), 0.1).area.sum().round(9))
    2.0
    """
    sides = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2)
    order = (sides.argmax(1)[:, None] + np.arange(3)) % 3
    a, b, apex = np.take_along_axis(corners, order[..., None], axis=1).transpose(1, 0, 2)
    along = unit(b - a)
    foot = a + along * ((apex - a) * along).sum(1, keepdims=True)
    # The altitude cuts each into two right triangles, which are covered in rows that run beside it.
    tips, feet, rises = np.r_[a, b], np.r_[foot, foot], np.tile(apex - foot, (2, 1))
    base, height = np.linalg.norm(feet - tips, axis=1), np.linalg.norm(rises, axis=1)
    rows = np.ceil(base / spacing).astype(np.int64)
    half, out = _steps(rows)
    counts = np.ceil(out * height[half] / spacing).astype(np.int64)
    row, up = _steps(counts)
    half, out = half[row], out[row]
    xyz = tips[half] + out[:, None] * (feet[half] - tips[half] + up[:, None] * rises[half])
    return Samples(xyz, half % max(len(corners), 1), out * (base * height)[half] / rows[half] / counts[row])


class Triangles:
    """Triangles (n, 3, 3) with an area, in a tree of boxes, and the ``owners`` that they belong to."""

    def __init__(self, corners: Floats, owners: Integers):
        faces = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        real = np.linalg.norm(faces, axis=1) > TIE_M**2
        self.corners, self.owners, self.normals = corners[real], owners[real], unit(faces[real])
        # Boxes along a straight bridge fit its long triangles far better than boxes along the map's axes.
        self._turn = np.eye(3)
        self._turn[:2, :2] = np.linalg.eigh(np.cov(self.corners[..., :2].reshape(-1, 2).T))[1]
        self._turned_normals, self._shown = self.normals @ self._turn, np.abs(self.normals[:, 2]) > UPRIGHT

    @cached_property
    def _tree(self) -> tuple[Floats, Integers, Floats, Integers]:
        turned = np.ascontiguousarray(self.corners @ self._turn)
        return turned, *_build(turned.min(axis=1), turned.max(axis=1))

    def nearest(
        self,
        xyz: Floats,
        reach: float,
        *,
        parallel: tuple[Floats, float] | None = None,
        other_than: Integers | None = None,
    ) -> Nearest:
        """The nearest triangle within ``reach`` of each point.

        Parameters
        ----------
        parallel
            A direction for each point, and the least cosine between it and a triangle's normal, either way.
        other_than
            For each point, an owner whose triangles do not count.
        """
        directions, cosine = parallel or (np.zeros_like(xyz), 0.0)
        skipped = np.full(len(xyz), -1) if other_than is None else other_than
        triangle, foot, distance = _nearest(
            *self._tree,
            self._turned_normals,
            self.owners,
            xyz @ self._turn,
            float(reach),
            directions @ self._turn,
            float(cosine),
            skipped,
        )
        return Nearest(triangle, foot @ self._turn.T, distance)

    def highest(self, xy: Floats) -> tuple[Integers, Floats]:
        """The triangle that is seen from above at each place, and its height. -1 and NaN where none is."""
        return _highest(*self._tree, self._shown, xy[:, :2] @ self._turn[:2, :2])


def _build(low: Floats, high: Floats) -> tuple[Integers, Floats, Integers]:
    """The order of the triangles, and each node's box and range of them. Node k has 2k + 1 and 2k + 2."""
    order, edges, boxes, ranges = np.arange(len(low)), np.array([0, len(low)]), [], []
    while True:
        least, most, starts, counts = low[order], high[order], edges[:-1], np.diff(edges)
        boxes.append(np.stack([np.minimum.reduceat(least, starts), np.maximum.reduceat(most, starts)], 1))
        ranges.append(np.c_[starts, edges[1:]])
        if counts.max() <= LEAF:
            return order, np.concatenate(boxes), np.concatenate(ranges)
        middles, node = least + most, np.repeat(np.arange(len(starts)), counts)
        mean, size = (np.add.reduceat(each, starts) / counts[:, None] for each in (middles, most - least))
        apart = np.sqrt(np.add.reduceat((middles - mean[node]) ** 2, starts)) / (size + 0.05)
        order = order[np.lexsort((middles[np.arange(len(node)), apart.argmax(1)[node]], node))]
        edges = np.sort(np.r_[edges, starts + counts // 2])


Vector = tuple[float, float, float]


@njit(cache=True, inline="always")
def _minus(a: Floats, b: Floats) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@njit(cache=True, inline="always")
def _dot(a: Floats | Vector, b: Floats | Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True)
def _way_out(point: Floats, corners: Floats, normal: Floats, height: float) -> tuple[float, Vector]:
    """How far a point at a height over a triangle's plane is from the triangle, and the way from there."""
    best, way = abs(height), (height * normal[0], height * normal[1], height * normal[2])
    ab, ac = _minus(corners[1], corners[0]), _minus(corners[2], corners[0])
    ap = _minus(point, corners[0])
    u = _dot(ac, ac) * _dot(ap, ab) - _dot(ab, ac) * _dot(ap, ac)
    v = _dot(ab, ab) * _dot(ap, ac) - _dot(ab, ac) * _dot(ap, ab)
    if u > 0 and v > 0 and u + v < _dot(ab, ab) * _dot(ac, ac) - _dot(ab, ac) ** 2:
        return best, way
    best = np.inf
    for side in range(3):
        edge, away = _minus(corners[(side + 1) % 3], corners[side]), _minus(point, corners[side])
        share = min(max(_dot(away, edge) / _dot(edge, edge), 0.0), 1.0)
        gap = away[0] - share * edge[0], away[1] - share * edge[1], away[2] - share * edge[2]
        if _dot(gap, gap) < best:
            best, way = _dot(gap, gap), gap
    return np.sqrt(best), way


@njit(cache=True, inline="always")
def _gap(boxes: Floats, node: int, point: Floats, axes: int) -> float:
    """The square of the distance to a node's box."""
    total = 0.0
    for axis in range(axes):
        total += max(boxes[node, 0, axis] - point[axis], point[axis] - boxes[node, 1, axis], 0.0) ** 2
    return total


@njit(cache=True, nogil=True)
def _nearest(
    corners: Floats,
    order: Integers,
    boxes: Floats,
    ranges: Integers,
    normals: Floats,
    owners: Integers,
    xyz: Floats,
    reach: float,
    directions: Floats,
    cosine: float,
    skipped: Integers,
) -> tuple[Integers, Floats, Floats]:
    found, feet, distances = np.full(len(xyz), -1), xyz.copy(), np.full(len(xyz), np.inf)
    stack = np.empty(128, np.int64)
    for i in range(len(xyz)):
        point, best, squarest, stack[0], depth = xyz[i], reach, -1.0, 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if _gap(boxes, node, point, 3) > (best + TIE_M) ** 2:
                continue
            if 2 * node + 1 < len(boxes):
                later = int(_gap(boxes, 2 * node + 1, point, 3) < _gap(boxes, 2 * node + 2, point, 3))
                stack[depth], stack[depth + 1] = 2 * node + 1 + later, 2 * node + 2 - later
                depth += 2
                continue
            for slot in range(ranges[node, 0], ranges[node, 1]):
                k = order[slot]
                height = _dot(_minus(point, corners[k, 0]), normals[k])
                if abs(height) > best + TIE_M or owners[k] == skipped[i]:
                    continue
                if abs(_dot(directions[i], normals[k])) < cosine:
                    continue
                distance, way = _way_out(point, corners[k], normals[k], height)
                # At a shared edge, only the face that looks most squarely at the point tells its side.
                if distance < best - TIE_M or (distance < best + TIE_M and abs(height) > squarest):
                    best, squarest, found[i] = distance, abs(height), k
                    distances[i] = distance if height >= 0 else -distance
                    for axis in range(3):
                        feet[i, axis] = point[axis] - way[axis]
    return found, feet, distances


@njit(cache=True, nogil=True)
def _highest(
    corners: Floats, order: Integers, boxes: Floats, ranges: Integers, shown: np.ndarray, xy: Floats
) -> tuple[Integers, Floats]:
    found, heights, stack = np.full(len(xy), -1), np.full(len(xy), np.nan), np.empty(128, np.int64)
    for i in range(len(xy)):
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if _gap(boxes, node, xy[i], 2) > TIE_M**2 or boxes[node, 1, 2] < heights[i]:
                continue
            if 2 * node + 1 < len(boxes):
                stack[depth], stack[depth + 1] = 2 * node + 1, 2 * node + 2
                depth += 2
                continue
            for slot in range(ranges[node, 0], ranges[node, 1]):
                k = order[slot]
                if not shown[k]:
                    continue
                b, c = _minus(corners[k, 1], corners[k, 0]), _minus(corners[k, 2], corners[k, 0])
                x, y, twice = (
                    xy[i, 0] - corners[k, 0, 0],
                    xy[i, 1] - corners[k, 0, 1],
                    b[0] * c[1] - b[1] * c[0],
                )
                u, v = (x * c[1] - y * c[0]) / twice, (y * b[0] - x * b[1]) / twice
                height = corners[k, 0, 2] + u * b[2] + v * c[2]
                if min(u, v, 1 - u - v) > -TIE_M and not height <= heights[i]:
                    found[i], heights[i] = k, height
    return found, heights
