"""A survey in plan, as the shapes of an SVG map."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.model.frame import Floats
from infra_gis.model.survey import (
    AT_CAMERA,
    IN_IMAGE,
    NOWHERE,
    ON_SURFACE,
    Component,
    Coverage,
    Distress,
    Survey,
)
from infra_gis.report.limits import Limits
from infra_gis.report.parts import Map, Shape, Table
from infra_gis.report.plane import FINE, WIDTH, Geometries, View, path_of, scale_bar, thinned
from infra_gis.report.summaries import counted
from infra_gis.report.tables import distress_row, kind_swatch, lay_out, worst_first

SPECK = 5
"""Pixels. A smaller distress gets a dot."""

SPECKS = 5
"""Dots for the distresses that a table leaves out, to each row that it may have."""

LABELS, LONGEST_LABEL, LETTER = 30, 24, 7
"""Labels on a map, the letters of one, and the pixels across a letter."""

CONTEXT = 0.25
"""Of a survey's size: how much of the shapes about it shows before the map is zoomed out."""

SHAPE_COLOUR = "#8a97a6"


def _finite(shapes: Sequence[shapely.Geometry]) -> NDArray[np.bool_]:
    return np.isfinite(shapely.bounds(np.array(shapes, dtype=object))).all(-1)


def _on_map(things: Sequence[Distress | Coverage | Component]) -> NDArray[np.bool_]:
    placed = np.array([one.placed not in (IN_IMAGE, NOWHERE) for one in things], dtype=bool)
    return placed & _finite([one.geometry for one in things])


def _covered(survey: Survey, part: Coverage) -> tuple[str, Shape]:
    style, legend = ("seen", "Surveyed") if part.surveyed else ("unseen", "Could not be surveyed")
    if part.surveyed and part.looked_for and set(part.looked_for) != set(survey.looked_for):
        style, legend = "partly", "Surveyed for some kinds only"
    if part.placed == AT_CAMERA:
        legend = "Camera position" if part.surveyed else "Camera position, photo not surveyed"
    return style, Shape(": ".join(filter(None, [legend, part.source, part.note])), part.geometry, legend)


def _ground(figure: Map) -> list[tuple[str, Shape]]:
    """What lies under the distresses, from the bottom up, each with its class in the style sheet."""
    ground, shapes = [], list(compress(figure.shapes, _finite([one.geometry for one in figure.shapes])))
    if survey := figure.survey:
        parts = sorted(
            compress(survey.coverage, _on_map(survey.coverage)), key=lambda part: not part.surveyed
        )
        ground = [_covered(survey, part) for part in parts]
        for one in compress(survey.components, _on_map(survey.components)):
            shapes.append(Shape(one.kind.replace("_", " "), one.geometry, "Component"))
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


def _labels(texts: Sequence[str], places: Floats) -> list[tuple[str, float, float]]:
    """The first that have room."""
    kept: list[tuple[str, float, float]] = []
    for text, (x, y) in zip(texts, (places / FINE).round(3).tolist(), strict=True):
        reaches = ((LETTER * (len(text) + len(other) + 2) / 2, u, v) for other, u, v in kept)
        if all(abs(x - u) > reach or abs(y - v) > 2 * LETTER for reach, u, v in reaches):
            kept.append((text, x, y))
        if len(kept) == LABELS:
            break
    return kept


def _specks(kinds: Sequence[str], places: Floats, most: int) -> list[tuple[str, str]]:
    """For each colour, a dot at one distress in each square that holds any, on as fine a grid as can be."""
    names, codes = np.unique(kinds, return_inverse=True)
    side, kept = 1, np.arange(len(kinds))
    while len(kept) > max(most, len(names)):
        x, y = (places[kept] // (side := 2 * side)).astype(np.int64).T
        kept = kept[np.unique((x * WIDTH * FINE + y) * len(names) + codes[kept], return_index=True)[1]]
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


class _Sheet:
    """One map. ``listed`` are the distresses that it shares with its table, and ``rest`` its others."""

    def __init__(self, figure: Map, limits: Limits):
        self.figure, self.limits = figure, limits
        self.found = found = figure.survey.distresses if figure.survey else ()
        self.ids, order = figure.ids or range(1, len(found) + 1), np.array(worst_first(found), dtype=int)
        on_road = any(one.pci_code for one in found)
        rows = [distress_row(self.ids[at], found[at], on_road=on_road) for at in order[: limits.rows]]
        title = "Distresses" if figure.title == Map.title else f"Distresses: {figure.title}"
        self.table = lay_out(Table(title, rows, total=len(found)), limits.rows)
        shows, ground = _on_map(found), _ground(figure)
        self.listed, self.rest = (part[shows[part]] for part in np.split(order, [limits.rows]))
        self.ground = _merged(ground) if len(ground) > limits.rows else ground
        shapes = [one.geometry for _, one in self.ground] + [found[at].geometry for at in self.listed]
        self.shapes = np.array(shapes, dtype=object)
        self.others = shapely.get_coordinates(shapely.centroid([found[at].geometry for at in self.rest]))

    def extent(self) -> Floats:
        """Points that the view must hold."""
        own = np.array([style != "shape" for style, _ in self.ground] + [True] * len(self.listed), dtype=bool)
        points = np.vstack([shapely.get_coordinates(self.shapes[own]), self.others])
        about = shapely.get_coordinates(self.shapes[~own])
        if len(points) and (room := CONTEXT * np.ptp(points, axis=0).max()):
            about = about[((about > points.min(0) - room) & (about < points.max(0) + room)).all(1)]
        return np.vstack([points, about])

    def _marks(self, shapes: Geometries, places: Floats) -> list[tuple[Any, ...]]:
        """The worst last, so that they lie on top. A small one has the place of its dot."""
        bounds = shapely.bounds(shapes)
        small = np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T) < SPECK * FINE
        dots = [place if dot else None for place, dot in zip(places.astype(int).tolist(), small, strict=True)]
        return [
            (self.ids[at], kind_swatch(self.found[at].kind), path_of(shape), shape.area > 0, dot)
            for at, shape, dot in zip(self.listed, shapes, dots, strict=True)
        ][::-1]

    def _notes(self, error_m: float) -> list[str]:
        notes = [f"Outlines are simplified by up to {error_m:.2g} m."] * bool(error_m)
        if count := len(self.rest):
            notes.append(
                f"The {count:,} distresses that the table leaves out are small dots, merged where close."
            )
        if count := len(self.found) - len(self.listed) - len(self.rest):
            notes.append(f"Not shown, for want of a position: {counted(count, 'distress', 'distresses')}.")
        if any(one.placed == AT_CAMERA for one in self.found):
            notes.append("What a photo with only a camera position shows is drawn at the camera.")
        return notes

    def draw(self, view: View) -> dict[str, Any]:
        figure, ground, kinds = self.figure, self.ground, [self.found[at].kind for at in self.rest]
        shapes, tolerance = thinned(shapely.transform(self.shapes, view.steps), 1.0, self.limits.vertices)
        shapes = shapely.orient_polygons(shapes)  # so that holes are empty and overlaps are filled
        marked = shapes[len(ground) :]
        places = shapely.get_coordinates(shapely.point_on_surface(marked))
        named = [at for at, (_, one) in enumerate(ground) if one.geometry.geom_type == "Point"][::-1]
        texts = [str(self.ids[at]) for at in self.listed] + [
            ground[at][1].name[:LONGEST_LABEL] for at in named
        ]
        frame = figure.survey.frame if figure.survey else figure.frame
        return {
            "title": figure.title,
            "size": (view.width, view.height),
            "is_half": view.width < WIDTH,
            "fine": FINE,
            "ground": [
                (style, one, path_of(shape), shapely.get_dimensions(one.geometry))
                for (style, one), shape in zip(ground, shapes, strict=False)
            ],
            "keys": list(
                dict.fromkeys((style, one.legend, one.colour) for style, one in ground if one.legend)
            ),
            "kinds": list(
                map(kind_swatch, dict.fromkeys([self.found[at].kind for at in self.listed] + kinds))
            ),
            "marks": self._marks(marked, places),
            "specks": _specks(kinds, view.steps(self.others), SPECKS * self.limits.rows) if kinds else [],
            "labels": _labels(texts, np.vstack([places, shapely.get_coordinates(shapes[named])])),
            "is_survey": figure.survey is not None,
            "metres": view.metres,
            "bar": scale_bar(view.metres) if _has_scale(figure) else None,
            "turn": round(math.degrees(view.turn), 2),
            "crs": frame.crs.name if frame and frame.crs else None,
            "notes": self._notes(tolerance / FINE * view.metres * (tolerance > 1)),
        }


def draw_maps(figure: Map, limits: Limits) -> list[tuple[dict[str, Any] | None, dict[str, Any]]]:
    """The earlier map and this one, in one view, each with its table. An empty map is None."""
    sheets = [_Sheet(one, limits) for one in (figure.earlier, figure) if one]
    shown = [sheet.extent() for sheet in sheets if len(sheet.shapes)]
    view = View(np.vstack(shown), paired=len(shown) > 1, is_low=figure.survey is None) if shown else None
    return [(sheet.draw(view) if view and len(sheet.shapes) else None, sheet.table) for sheet in sheets]
