"""A mask of pixels as an outline on the surface, with its length, width, area, depth and volume."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import contourpy
import numpy as np
import shapely

from infra_gis.model.frame import Floats

Place = Callable[[Floats], Floats]
"""From (n, 2) columns and rows, which are whole at pixel centres, to (n, 2) or (n, 3) metres."""

LEANS = (0.0, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56)
"""Metres sideways for each metre of height. An outline on a wall leans by the least that is valid in plan."""


@dataclass(frozen=True)
class Area:
    """``length`` and ``width`` are the sides of the smallest rectangle about it, laid on the surface."""

    geometry: shapely.Geometry
    area: float
    length: float
    width: float
    depth: float | None = None
    volume: float | None = None


def outline(mask: np.ndarray) -> shapely.MultiPolygon:
    """The edge of a mask, in columns and rows.

    >>> outline(np.ones((2, 3), bool)).bounds
    (-0.5, -0.5, 2.5, 1.5)
    """
    padded = np.pad(mask, 1).astype(float)
    shapes = zip(*contourpy.contour_generator(z=padded, fill_type="OuterOffset").filled(0.5, 2), strict=True)
    rings = [np.split(points - 1, offsets[1:-1]) for points, offsets in shapes]
    return shapely.MultiPolygon([shapely.Polygon(outer, holes) for outer, *holes in rings])


def _in_space(place: Place, pixels: Floats) -> Floats:
    points = place(pixels)
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))


def _laid(shape: shapely.Geometry, place: Place, normal: Floats) -> shapely.Geometry:
    """A shape in pixels, on the surface. Where the surface stands upright it leans, to enclose some plan."""
    points = place(shapely.get_coordinates(shape))
    if points.shape[1] == 2:
        return shapely.transform(shape, lambda _: points)
    sideways = np.append(normal[:2] * (-1 if normal[2] >= 0 else 1), 0)
    for lean in LEANS:
        leant = points + lean * (points[:, 2:] - points[:, 2].mean()) * sideways
        laid = shapely.set_coordinates(shapely.force_3d(shape), leant)
        if laid.is_valid and laid.area > 1e-4 * laid.length**2 * shape.area / shape.length**2:
            return laid
    return laid.convex_hull


def _span(place: Place, start: Floats, end: Floats) -> float:
    return float(np.linalg.norm(np.diff(place(np.linspace(start, end, 9)), axis=0), axis=1).sum())


def measure_area(mask: np.ndarray, place: Place, depths: Floats | None = None) -> Area:
    """Measure a mask that has at least one pixel. ``depths`` is an image of metres off the sound surface.

    >>> area = measure_area(np.ones((10, 20), bool), lambda pixels: 0.1 * pixels, np.full((10, 20), 0.5))
    >>> [round(size, 3) for size in (area.length, area.width, area.area, area.volume)]
    [2.0, 1.0, 2.0, 1.0]
    """
    pixels = np.argwhere(mask)[:, ::-1].astype(float)
    across, down = (
        _in_space(place, pixels + step) - _in_space(place, pixels - step) for step in np.eye(2) / 2
    )
    faces = np.cross(across, down)
    areas = np.linalg.norm(faces, axis=1)
    edge = outline(mask)
    corners = shapely.get_coordinates(shapely.oriented_envelope(edge))
    middles = (corners[:-1] + corners[1:]) / 2
    width, length = sorted(_span(place, middles[side], middles[side + 2]) for side in (0, 1))
    shape = shapely.segmentize(edge.simplify(0.4), 6)
    geometry = _laid(shape, place, faces.sum(0) / np.linalg.norm(faces.sum(0)))
    if depths is None:
        return Area(geometry, float(areas.sum()), length, width)
    deepest, volume = float(depths[mask].max()), float(depths[mask] @ areas)
    return Area(geometry, float(areas.sum()), length, width, max(deepest, 0.0), max(volume, 0.0))
