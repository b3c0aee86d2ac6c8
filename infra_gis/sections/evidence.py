"""Points on the edge of a section, and how far they lie from a template's edges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from infra_gis.model.sheet import Array

FACING_PENALTY = 40.0
"""Square pixels added to a point's distance from an edge at right angles to its own, and more if opposite.
It keeps a point from the wrong face of a thin web."""


def normals_of(along: Array) -> Array:
    """Outward unit normals of edges that have material on their left."""
    return along[:, ::-1] * (1, -1) / np.maximum(np.hypot(*along.T), 1e-12)[:, None]


@dataclass(frozen=True)
class Evidence:
    """Edge points with y up, their outward normals, and the length of edge that each stands for."""

    points: Array
    normals: Array
    weights: Array

    @classmethod
    def along(cls, outline: Geometry, spacing: float) -> Evidence:
        """Points at even steps round every ring of an outline."""
        parts = []
        for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(outline))):
            xy = shapely.get_coordinates(ring)
            run = np.r_[0, np.cumsum(np.hypot(*np.diff(xy, axis=0).T))]
            count = max(4, int(run[-1] / spacing))
            steps = np.linspace(0, run[-1], 2 * count + 1)
            xy = np.c_[np.interp(steps, run, xy[:, 0]), np.interp(steps, run, xy[:, 1])]
            parts.append(cls(xy[1::2], normals_of(np.diff(xy[::2], axis=0)), np.full(count, run[-1] / count)))
        return cls.joined(*parts)

    @classmethod
    def on_edges(cls, starts: Array, ends: Array, spacing: float, corner: float = 2.0) -> Evidence:
        """The middles of even stretches of some edges, clear of the corners, where two lines run together."""
        lengths = np.hypot(*(ends - starts).T)
        clear = (lengths - 2 * np.minimum(corner, 0.3 * lengths)) * (lengths > 1.2)
        counts = np.ceil(clear / spacing).astype(int)
        edge = np.repeat(np.arange(len(counts)), counts)
        order = np.arange(len(edge)) - np.repeat(np.cumsum(counts) - counts, counts)
        shares = 0.5 + ((order + 0.5) / counts[edge] - 0.5) * clear[edge] / lengths[edge]
        along = (ends - starts)[edge]
        return cls(starts[edge] + shares[:, None] * along, normals_of(along), clear[edge] / counts[edge])

    @classmethod
    def exactly_on(cls, outline: Geometry) -> Evidence:
        """Points on every edge of a polygon, in which a short edge has nearly as much say as a long one."""
        rings = [
            shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.orient_polygons(outline))
        ]
        starts, along = (
            np.vstack([ring[:-1] for ring in rings]),
            np.vstack([np.diff(ring, axis=0) for ring in rings]),
        )
        shares = np.linspace(0.06, 0.94, 6)[:, None, None]
        weights = np.sqrt(np.hypot(*along.T)) * np.minimum(1, np.hypot(*along.T) / 2)
        points = (starts + shares * along).reshape(-1, 2)
        return cls(points, np.tile(normals_of(along), (len(shares), 1)), np.tile(weights, len(shares)))

    def where(self, chosen: NDArray[np.bool_] | slice) -> Evidence:
        return Evidence(self.points[chosen], self.normals[chosen], self.weights[chosen])

    def times(self, weight: float) -> Evidence:
        return Evidence(self.points, self.normals, self.weights * weight)

    @classmethod
    def joined(cls, *parts: Evidence) -> Evidence:
        fields = zip(*((part.points, part.normals, part.weights) for part in parts), strict=True)
        return cls(*(np.concatenate(field) for field in fields))


@dataclass(frozen=True)
class Matches:
    """For each point: its edge, the share along that of the nearest place, and the way from there."""

    edges: NDArray[np.intp]
    shares: Array
    directions: Array
    distances: Array


def match(evidence: Evidence, starts: Array, ends: Array) -> Matches:
    """Pair each point with the nearest edge that faces its way."""
    lengths = np.hypot(*(ends - starts).T)
    live = np.flatnonzero(lengths > 1e-3)
    normals = normals_of((ends - starts)[live])
    tangents, anchors, lengths = normals[:, ::-1] * (-1, 1), starts[live], lengths[live]
    points = np.c_[evidence.points, np.ones(len(evidence.points))].astype(np.float32)

    def offsets(axes: Array) -> NDArray[np.float32]:
        return points @ np.c_[axes, -(axes * anchors).sum(axis=1)].T.astype(np.float32)

    along = offsets(tangents)
    along -= along.clip(0, lengths.astype(np.float32))
    cost = np.square(along, out=along) + np.square(offsets(normals))
    cost -= evidence.normals.astype(np.float32) @ (FACING_PENALTY * normals.T).astype(np.float32)
    best = cost.argmin(axis=1)

    offset = evidence.points - anchors[best]
    run = (offset * tangents[best]).sum(axis=1)
    within = run.clip(0, lengths[best])
    offset -= within[:, None] * tangents[best]
    directions = normals[best]
    beyond = np.abs(run - within) > 1e-6
    directions[beyond] = offset[beyond] / np.hypot(*offset[beyond].T)[:, None]
    return Matches(live[best], within / lengths[best], directions, (offset * directions).sum(axis=1))
