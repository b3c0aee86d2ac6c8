"""Shapes in metres as the whole numbers of an SVG picture."""

from __future__ import annotations

import math

import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.model.frame import Floats

WIDTH, HALF_WIDTH = 900, 444
"""Pixels across a map, and across each of two that stand side by side."""

LEAST_HEIGHT, LOW_HEIGHT, MOST_HEIGHT = 200, 340, 560
"""Pixels of a map's height: at least, at most without a survey, and at most."""

MARGIN, FOOT = 40, 20
"""Pixels about a map's content, and more below it for the scale bar."""

FINE = 1000
"""Steps of a coordinate to a pixel, which is also as far as a map zooms."""

LEAST_SPAN = 2.0
"""Metres across the map of a single point."""

ELONGATED = 3.0
"""Content this many times as long as wide is turned to lie across the page."""

SCALE_BAR = 150
"""Pixels, at most."""

Geometries = NDArray[np.object_]


def long_axis(points: Floats) -> tuple[float, float]:
    """The angle from x, within a quarter turn, along which points spread, and how elongated they are."""
    hull = shapely.convex_hull(shapely.multipoints(points[:: len(points) // 20_000 + 1, :2]))
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(hull))[:3], axis=0)
    lengths = np.hypot(*sides.T)
    if not lengths.any():
        return 0.0, 1.0
    x, y = sides[lengths.argmax()]
    ratio = lengths.max() / lengths.min() if len(lengths) > 1 and lengths.min() else math.inf
    return (math.atan2(y, x) + math.pi / 2) % math.pi - math.pi / 2, float(ratio)


class View:
    """From metres to the steps of the picture, whose y runs down."""

    def __init__(self, points: Floats, *, paired: bool, is_low: bool):
        angle, ratio = long_axis(points)
        self.turn = angle if ratio > ELONGATED else 0.0
        self.width = HALF_WIDTH if paired and ratio <= ELONGATED else WIDTH
        height = LOW_HEIGHT if is_low else MOST_HEIGHT
        cos, sin = math.cos(self.turn), math.sin(self.turn)
        self._matrix = np.array([[cos, sin], [sin, -cos]])
        turned = points @ self._matrix
        low, high = turned.min(0), turned.max(0)
        room = np.array([self.width, height - FOOT]) - 2 * MARGIN
        self.metres = float(((high - low) / room).max()) or LEAST_SPAN / self.width
        self.height = max(math.ceil((high - low)[1] / self.metres) + 2 * MARGIN + FOOT, LEAST_HEIGHT)
        self._corner = (low + high) / 2 - np.array([self.width, self.height - FOOT]) / 2 * self.metres

    def steps(self, points: Floats) -> Floats:
        return (points @ self._matrix - self._corner) * (FINE / self.metres)


def thinned(shapes: Geometries, tolerance: float, most: int) -> tuple[Geometries, float]:
    """The shapes with at most so many vertices if that can be, and the tolerance that it took.

    A shape that falls below the tolerance becomes a point.
    """
    while True:
        thin = shapely.simplify(shapes, tolerance, preserve_topology=False)
        if (lost := shapely.is_empty(thin)).any():
            thin[lost] = shapely.simplify(shapely.boundary(shapes[lost]), tolerance, preserve_topology=False)
        if (lost := shapely.is_empty(thin) | shapely.is_missing(thin)).any():
            thin[lost] = shapely.centroid(shapes[lost])
        if shapely.get_num_coordinates(thin).sum() <= max(most, 5 * len(shapes)):
            return thin, tolerance
        if tolerance > np.ptp(shapely.get_coordinates(shapes), axis=0).max():
            return shapely.convex_hull(thin), tolerance
        tolerance *= 4


def outlines(shape: shapely.Geometry) -> list[shapely.Geometry]:
    """Its rings, lines and points."""
    if isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
        return list(shapely.get_rings(shapely.get_parts(shape)))
    return [line for part in shape.geoms for line in outlines(part)] if hasattr(shape, "geoms") else [shape]


def path_of(shape: shapely.Geometry) -> str:
    pieces = []
    for line in outlines(shape):
        if len(points := np.rint(shapely.get_coordinates(line)).astype(np.int64)):
            moves = " ".join(map(str, np.diff(points, axis=0).ravel().tolist())) or "0 0"
            pieces.append(f"M{points[0, 0]} {points[0, 1]}l{moves}")
    return "".join(pieces)


def scale_bar(metres_per_pixel: float) -> tuple[float, str]:
    """The pixels and the label of the longest round length that fits.

    >>> scale_bar(0.1), scale_bar(20), scale_bar(0.002)
    ((100.0, '10 m'), (100.0, '2 km'), (100.0, '0.2 m'))
    """
    most = SCALE_BAR * metres_per_pixel
    power = 10 ** math.floor(math.log10(most))
    length = max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9))
    return round(length / metres_per_pixel, 2), f"{length / 1e3:g} km" if length >= 1e3 else f"{length:g} m"
