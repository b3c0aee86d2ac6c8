"""Moving an inventory sideways onto a surface whose place on the map is only known to some metres."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.condition.tracing import trace_roads
from infra_gis.model.frame import Floats

STEP = 4.0
"""Metres between the places along the surface at which it is compared."""

EVEN, NEAREST = 20.0, 30
"""Metres over which the move is evened out, as a receiver's error changes slowly; and the places that is."""

FARTHEST = 15.0
"""Metres. A greater error comes from a clock, and lies along the road: a street so far aside is another."""


def onto_surface(
    shapes: Sequence[shapely.Geometry], widths: Sequence[float | None], seen: shapely.Geometry, error: float
) -> tuple[list[shapely.Geometry], float]:
    """The shapes after the least move that puts the surface within them, and its greatest size in metres.

    They are polygons, or centre lines with ``widths``. Nothing moves by more than ``error`` or `FARTHEST`.

    >>> line = shapely.LineString([(0, 5), (40, 5)])
    >>> (moved,), most = onto_surface([line], [6.0], shapely.box(0, -2, 40, 2), 8.0)
    >>> round(moved.centroid.y, 2), round(most, 2)
    (1.0, 4.0)
    >>> onto_surface([line], [6.0], shapely.box(0, 50, 40, 54), 100.0)[1]
    0.0
    """
    if widths:
        lines, wide = list(shapes), np.array([width or 0 for width in widths])
    else:
        traced = trace_roads(shapely.union_all(shapely.make_valid(shapes)))
        lines, wide = (
            [line for line, _ in traced],
            np.array([part.area / line.length for line, part in traced]),
        )
    if not lines:
        return list(shapes), 0.0
    tree = shapely.STRtree(lines)
    parts = (_misses(line, part.area / line.length, tree, wide) for line, part in trace_roads(seen))
    places, misses = map(np.vstack, zip(*parts, strict=True))
    if not (kept := np.hypot(*misses.T) <= min(error, FARTHEST)).any():
        return list(shapes), 0.0
    near, misses = KDTree(places[kept]), misses[kept]

    def move(xy: Floats) -> Floats:
        apart, which = near.query(xy, range(1, min(NEAREST, near.n) + 1))
        weights = np.exp(-(((apart - apart[:, :1]) / EVEN) ** 2) / 2)[..., None]
        return (weights * misses[which]).sum(1) / weights.sum(1)

    moved = shapely.transform(shapely.segmentize(shapes, STEP), lambda xy: xy + move(xy))
    return list(moved), float(np.hypot(*move(near.data).T).max())


def _misses(
    centre: shapely.LineString, width: float, tree: shapely.STRtree, widths: Floats
) -> tuple[Floats, Floats]:
    """Places along the surface, and the step across it by which the nearest road would have to move there."""
    along = np.linspace(0, centre.length, int(centre.length / STEP) + 2)
    ends = shapely.get_coordinates(centre.interpolate(along))
    places, across = (ends[1:] + ends[:-1]) / 2, np.diff(ends, axis=0)[:, ::-1] * (1, -1)
    across /= np.hypot(*across.T)[:, None]
    nearest = tree.nearest(points := shapely.points(places))
    feet = shapely.get_coordinates(shapely.shortest_line(points, tree.geometries[nearest]))[1::2]
    offsets, slack = ((places - feet) * across).sum(1), np.maximum(widths[nearest] - width, 0) / 2
    return places, (offsets - offsets.clip(-slack, slack))[:, None] * across
