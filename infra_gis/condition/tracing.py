"""Centre lines traced from the outline of the surface that was seen."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import ndimage, sparse, spatial

from infra_gis.model.frame import Floats

GAP_M = 3.0
"""Gaps up to twice this are closed: what a parked car hides is still road."""

ISLAND_M2 = 100.0
"""A smaller hole in the surface is a vehicle's shadow, and a larger one an island."""

LEAST_ROAD_M2 = 20.0
"""Surface left over beside a road is a road of its own from this size: a few metres of a lane."""

STRAIGHT_FILL = 0.9
"""An outline that fills this share of its bounding rectangle has no curve worth following."""

STUBBY = 3.0
"""Up to this many widths long, a medial axis shows an outline's corners more than its direction."""


def polygons(geometry: shapely.Geometry) -> list[shapely.Polygon]:
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]


def close_outline(seen: shapely.Geometry) -> shapely.Geometry:
    """The surface with its small gaps and holes filled."""
    rough = shapely.MultiPolygon(polygons(seen)).simplify(min(0.05, np.sqrt(seen.area) / 100))
    grown = rough.buffer(GAP_M, join_style="mitre", mitre_limit=2)
    closed = shapely.union(grown.buffer(-GAP_M, join_style="mitre", mitre_limit=2), seen)
    return shapely.union_all(
        [
            shapely.Polygon(part.exterior, [ring for ring in part.interiors if _is_island(ring)])
            for part in polygons(closed)
        ]
    )


def _is_island(ring: shapely.LinearRing) -> bool:
    return bool(shapely.Polygon(ring).area >= ISLAND_M2)


def trace_roads(outline: shapely.Geometry) -> list[tuple[shapely.LineString, shapely.Geometry]]:
    """Centre lines, largest road first, each with its part of the outline. Together they hold all of it."""
    waiting = sorted(polygons(outline), key=lambda part: part.area)
    lines: list[shapely.LineString] = []
    parts: list[shapely.Geometry] = []
    while waiting:
        part = waiting.pop()
        if parts and part.area < LEAST_ROAD_M2:
            nearest = int(np.argmin(shapely.distance(parts, part)))
            parts[nearest] = parts[nearest].union(part)
            continue
        line, width = _centre_line(part)
        own = part if width is None else part.intersection(line.buffer(width))
        lines.append(line)
        parts.append(own)
        if width is not None:
            left = polygons(part.difference(line.buffer(width)))
            waiting = sorted([*waiting, *left], key=lambda part: part.area)
    return list(zip(lines, parts, strict=True))


def _centre_line(part: shapely.Polygon) -> tuple[shapely.LineString, float | None]:
    """The line, running east or north, and the width if the outline may branch."""
    box = shapely.oriented_envelope(part)
    corners = shapely.get_coordinates(box)[:4]
    if np.hypot(*(corners[1] - corners[0])) > np.hypot(*(corners[2] - corners[1])):
        corners = np.roll(corners, 1, axis=0)
    points, width = np.array([corners[:2].mean(0), corners[2:].mean(0)]), None
    if part.area < STRAIGHT_FILL * box.area and part.area >= LEAST_ROAD_M2:
        path, across = _medial_path(part)
        if shapely.length(shapely.linestrings(path)) > STUBBY * across:
            points, width = _to_the_ends(_smooth(path, across), part, across), across
    east, north = points[-1] - points[0]
    return shapely.LineString(points if east + 0.8 * north > 0 else points[::-1]), width


def _medial_path(part: shapely.Polygon) -> tuple[Floats, float]:
    """The longest path along the middle of an outline, and the usual width along it."""
    step = max(part.area / part.length / 2, 0.1)
    edge = np.unique(shapely.get_coordinates(part.simplify(step / 4).segmentize(step)), axis=0)
    diagram = spatial.Voronoi(edge)
    nodes, ridges = diagram.vertices, np.array(diagram.ridge_vertices)
    inside = np.append(shapely.contains_xy(part, *nodes.T), False)
    first, second = ridges[inside[ridges].all(1)].T
    if not len(first):
        return np.zeros((2, 2)), 0.0
    lengths = np.hypot(*(nodes[first] - nodes[second]).T) + 1e-9
    graph = sparse.csr_array((lengths, (first, second)), shape=(len(nodes),) * 2)
    end = first[np.argmax(spatial.KDTree(edge).query(nodes[first])[0])]
    for _ in range(2):
        distances, before = sparse.csgraph.dijkstra(graph, False, end, return_predecessors=True)
        end = np.argmax(np.where(np.isfinite(distances), distances, -1))
    path = [end]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    return nodes[path], 2 * float(np.median(spatial.KDTree(edge).query(nodes[path])[0]))


def _smooth(path: Floats, width: float) -> Floats:
    """Drop the spurs into the corners at both ends, and average over about a width."""
    line = shapely.LineString(path)
    stations = np.linspace(width, line.length - width, int(4 * line.length / width))
    points = shapely.get_coordinates(shapely.line_interpolate_point(line, stations))
    padded = np.pad(points, ((8, 8), (0, 0)), "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(padded, 2.0, axis=0)[8:-8]


def _to_the_ends(points: Floats, part: shapely.Polygon, width: float) -> Floats:
    """Continue both ends straight to the outline."""
    for _ in range(2):
        direction = points[-1] - points[-3]
        ray = shapely.LineString([points[-1], points[-1] + 2 * width * direction / np.hypot(*direction)])
        points = np.vstack([points, ray.interpolate(ray.intersection(part).length).coords[0]])[::-1]
    return points
