"""A survey in plan, as the shapes of an SVG map."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.model.frame import Floats
from infra_gis.model.survey import AT_CAMERA, IN_IMAGE, NOWHERE, ON_SURFACE, Component, Coverage, Distress
from infra_gis.report.limits import Limits
from infra_gis.report.parts import Map, Shape, Table
from infra_gis.report.summaries import counted
from infra_gis.report.tables import distress_row, kind_swatch, lay_out, worst_first

WIDTH, LEAST_HEIGHT, MOST_HEIGHT, MARGIN, FOOT = 900, 240, 560, 24, 40
"""Pixels of the map, about its content, and more below for the scale bar."""

FINE = 1000
"""Steps of a coordinate to a pixel, which is also as far as the map zooms."""

LEAST_SPAN = 2.0
"""Metres across the map of a single point."""

ELONGATED = 3.0
"""Content this many times as long as wide is turned to lie across the page."""

SPECK = 5
"""Pixels. A smaller distress gets a dot. Those that the table leaves out share one in a square this wide."""

LABELS, LABEL_ROOM = 30, (34, 14)
"""Distresses that get their ID, and the pixels that each keeps free."""

SCALE_BAR = 150
"""Pixels, at most."""

SHAPE_COLOUR = "#8a97a6"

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


class _View:
    """From metres to the steps of the picture, whose y runs down."""

    def __init__(self, points: Floats):
        angle, ratio = long_axis(points)
        self.turn = angle if ratio > ELONGATED else 0.0
        cos, sin = math.cos(self.turn), math.sin(self.turn)
        self._matrix = np.array([[cos, sin], [sin, -cos]])
        turned = points @ self._matrix
        low, high = turned.min(0), turned.max(0)
        room = np.array([WIDTH, MOST_HEIGHT - FOOT]) - 2 * MARGIN
        self.metres = float(((high - low) / room).max()) or LEAST_SPAN / WIDTH
        self.height = max(math.ceil((high - low)[1] / self.metres) + 2 * MARGIN + FOOT, LEAST_HEIGHT)
        self._corner = (low + high) / 2 - np.array([WIDTH, self.height - FOOT]) / 2 * self.metres

    def steps(self, points: Floats) -> Floats:
        return (points @ self._matrix - self._corner) * (FINE / self.metres)


def _thinned(shapes: Geometries, tolerance: float, most: int) -> tuple[Geometries, float]:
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
    if isinstance(shape, shapely.Polygon):
        return list(shapely.get_rings(shape))
    return [line for part in shape.geoms for line in outlines(part)] if hasattr(shape, "geoms") else [shape]


def _path(shape: shapely.Geometry) -> str:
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


def _on_map(things: Sequence[Distress | Coverage | Component]) -> NDArray[np.bool_]:
    shapes = np.array([one.geometry for one in things], dtype=object)
    placed = np.array([one.placed not in (IN_IMAGE, NOWHERE) for one in things], dtype=bool)
    return placed & np.isfinite(shapely.bounds(shapes)).all(-1)


def _ground(figure: Map) -> list[tuple[str, Shape]]:
    """What lies under the distresses, from the bottom up, each with its class in the style sheet."""
    ground, survey = [], figure.survey
    for surveyed in (False, True) if survey else ():
        assert survey
        for part, shows in zip(survey.coverage, _on_map(survey.coverage), strict=True):
            if shows and part.surveyed == surveyed:
                style, legend = ("seen", "Surveyed") if surveyed else ("unseen", "Could not be surveyed")
                if surveyed and part.looked_for and set(part.looked_for) != set(survey.looked_for):
                    style, legend = "partly", "Surveyed for some kinds only"
                name = ": ".join(filter(None, [legend, part.source, part.note]))
                ground.append((style, Shape(name, part.geometry, legend)))
    shapes = [one for one in figure.shapes if not one.geometry.is_empty]
    for part, shows in zip(survey.components, _on_map(survey.components), strict=True) if survey else ():
        shapes += [Shape(part.kind.replace("_", " "), part.geometry, "Component")] * bool(shows)
    return ground + [("shape", one._replace(colour=one.colour or SHAPE_COLOUR)) for one in shapes]


def _merged(ground: Sequence[tuple[str, Shape]]) -> list[tuple[str, Shape]]:
    """One shape for each key, where there are too many to name."""
    groups: dict[tuple[str, str, str | None], list[shapely.Geometry]] = {}
    for style, one in ground:
        groups.setdefault((style, one.legend, one.colour), []).append(one.geometry)
    return [
        (style, Shape(legend, shapely.geometrycollections(shapes), legend, colour))
        for (style, legend, colour), shapes in groups.items()
    ]


def _labels(numbers: Sequence[int], places: Floats) -> list[tuple[int, int, int]]:
    kept: list[tuple[int, int, int]] = []
    for number, (x, y) in zip(numbers, (places / FINE).round(3).tolist(), strict=True):
        if all(abs(x - u) > LABEL_ROOM[0] or abs(y - v) > LABEL_ROOM[1] for _, u, v in kept):
            kept.append((number, x, y))
        if len(kept) == LABELS:
            break
    return kept


def _specks(kinds: Sequence[str], places: Floats, most: int) -> list[tuple[str, str]]:
    """For each colour, a dot at one distress in each square that holds any."""
    names, codes = np.unique(kinds, return_inverse=True)
    side, kept = SPECK * FINE, np.arange(len(kinds))
    while side == SPECK * FINE or len(kept) > max(most, len(names)):
        x, y = (places[kept] // side).astype(np.int64).T
        kept, side = (
            kept[np.unique((x * WIDTH + y) * len(names) + codes[kept], return_index=True)[1]],
            side * 2,
        )
    dots = (places[kept[codes[kept] == code]].astype(int).tolist() for code in range(len(names)))
    return [
        (kind_swatch(name).colour, "".join(f"M{x} {y}h0" for x, y in own))
        for name, own in zip(names.tolist(), dots, strict=True)
    ]


def _has_scale(figure: Map) -> bool:
    """A raster with a georeference but no CRS may be in any unit."""
    survey = figure.survey
    if survey is None or survey.frame.crs:
        return True
    parts = [part for part in survey.coverage if part.placed == ON_SURFACE]
    return all(part.area_m2 and math.isclose(part.area_m2, part.geometry.area, rel_tol=0.1) for part in parts)


def draw_map(figure: Map, limits: Limits) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    """The map, unless nothing has a place on one, and the table of the worst distresses."""
    found = figure.survey.distresses if figure.survey else ()
    ids, order = figure.ids or range(1, len(found) + 1), np.array(worst_first(found), dtype=int)
    rows = [distress_row(ids[at], found[at]) for at in order[: limits.rows]]
    title = "Distresses" if figure.title == Map.title else f"Distresses: {figure.title}"
    table = lay_out(Table(title, rows, total=len(found)), limits.rows)
    shows, ground = _on_map(found), _ground(figure)
    listed, rest = (part[shows[part]] for part in np.split(order, [limits.rows]))
    ground = _merged(ground) if len(ground) > limits.rows else ground
    shapes = np.array(
        [one.geometry for _, one in ground] + [found[at].geometry for at in listed], dtype=object
    )
    if not len(shapes):
        return None, table
    others = shapely.get_coordinates(shapely.centroid([found[at].geometry for at in rest]))
    view = _View(np.vstack([shapely.get_coordinates(shapes), others]))
    shapes, tolerance = _thinned(shapely.transform(shapes, view.steps), 1.0, limits.vertices)
    paths, marked = [_path(shape) for shape in shapes], shapes[len(ground) :]
    places = shapely.get_coordinates(shapely.point_on_surface(marked))
    bounds = shapely.bounds(marked)
    small = np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T) < SPECK * FINE
    marks = [
        (
            ids[at],
            kind_swatch(found[at].kind),
            path,
            shape.area > 0,
            place.round().astype(int) if dot else None,
        )
        for at, path, shape, place, dot in zip(
            listed, paths[len(ground) :], marked, places, small, strict=True
        )
    ]
    notes = [f"Outlines are simplified by up to {tolerance / FINE * view.metres:.2g} m."] * (tolerance > 1)
    if len(rest):
        notes.append(
            f"The {len(rest):,} distresses that the table leaves out are small dots, merged where close."
        )
    if unplaced := len(found) - int(shows.sum()):
        notes.append(f"Not shown, for want of a position: {counted(unplaced, 'distress', 'distresses')}.")
    if any(one.placed == AT_CAMERA for one in found):
        notes.append("What a photo with only a camera position shows is drawn at the camera.")
    frame = figure.survey.frame if figure.survey else figure.frame
    return {
        "title": figure.title,
        "size": (WIDTH, view.height),
        "fine": FINE,
        "ground": [
            (style, one, path, one.geometry.area > 0)
            for (style, one), path in zip(ground, paths, strict=False)
        ],
        "keys": list(dict.fromkeys((style, one.legend, one.colour) for style, one in ground if one.legend)),
        "kinds": [kind_swatch(kind) for kind in dict.fromkeys(found[at].kind for at in (*listed, *rest))],
        "marks": marks[::-1],
        "specks": _specks([found[at].kind for at in rest], view.steps(others), 5 * limits.rows)
        if len(rest)
        else [],
        "labels": _labels([ids[at] for at in listed], places),
        "is_survey": figure.survey is not None,
        "metres": view.metres,
        "bar": scale_bar(view.metres) if _has_scale(figure) else None,
        "turn": round(math.degrees(view.turn), 2),
        "crs": frame.crs.name if frame and frame.crs else None,
        "notes": notes,
    }, table
