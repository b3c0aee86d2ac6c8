"""What photos showed, as a road's cracks and potholes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import shapely

from infra_gis.model.distress_types import POTHOLE_DIAMETERS_M
from infra_gis.model.road import SampleUnit
from infra_gis.model.survey import Coverage, Distress, Survey
from infra_gis.pavement.strips import valid

UNCONFIRMED = "Seen only in a photo, where a stain looks alike. It counts once it is given a severity."

SEAM = 0.001
"""Metres by which sample units are widened, so that rounding leaves no gap between two."""

SMALLEST = 0.25
"""Square metres of a part of the coverage."""


def on_surface(found: Sequence[Distress], surface: shapely.Geometry) -> list[Distress]:
    """The parts of cracks that lie on a surface, and the likely potholes whose middles do."""
    shapely.prepare(surface)
    kept = []
    for each in found:
        shape = each.geometry
        if each.kind == "pothole":
            if (each.width_m or 0) >= POTHOLE_DIAMETERS_M[0] and surface.contains(shape.centroid):
                kept.append(replace(each, note=UNCONFIRMED))
        elif surface.covers(shape):
            kept.append(each)
        elif lines := [part for part in shapely.get_parts(shape & surface) if part.length]:
            inside = shapely.MultiLineString(lines)
            kept.append(
                replace(each, geometry=inside, length_m=(each.length_m or 0) * inside.length / shape.length)
            )
    return kept


def within_units(survey: Survey, units: Sequence[SampleUnit]) -> Survey:
    """A photo does not show where the road ends, so only what lies in the sample units is taken for road."""
    road = shapely.union_all(shapely.buffer([unit.geometry for unit in units], SEAM))
    shapes = [(part, valid(part.geometry & road)) for part in survey.coverage]
    coverage = [replace(part, geometry=shape, area_m2=shape.area) for part, shape in shapes if shape.area]
    return (
        replace(survey, distresses=on_surface(survey.distresses, road), coverage=coverage)
        if coverage
        else survey
    )


def with_photo_cracks(survey: Survey, found: Sequence[Distress], shown: shapely.Geometry) -> Survey:
    """Add the cracks of photos that show ``shown`` to the road that a coarse surface model gave."""
    coverage = []
    for part in survey.coverage:
        kinds = part.looked_for or ()
        lit = Coverage(part.geometry & shown, looked_for=("crack", *kinds))
        for piece in (lit, replace(part, geometry=part.geometry - shown)):
            shapes = [shape for shape in shapely.get_parts(piece.geometry) if shape.area >= SMALLEST]
            if shapes:
                area = shapely.MultiPolygon(shapes)
                coverage.append(replace(piece, geometry=area, area_m2=area.area))
    road = shapely.union_all([part.geometry for part in coverage if "crack" in (part.looked_for or ())])
    if road.is_empty:
        return survey
    cracks = on_surface([each for each in found if each.kind == "crack"], road)
    looked_for = ("crack", *survey.looked_for)
    return replace(survey, distresses=[*survey.distresses, *cracks], coverage=coverage, looked_for=looked_for)
