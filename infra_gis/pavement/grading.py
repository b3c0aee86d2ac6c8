"""A survey of measured cracks and potholes becomes one of distresses with their codes and severities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import shapely

from infra_gis.model import distress_types as types
from infra_gis.model.road import Road
from infra_gis.model.survey import Distress, Survey
from infra_gis.pavement import crack_grades, depressions, patterns, ruts
from infra_gis.pavement.heights import Heights
from infra_gis.pavement.relief import Relief
from infra_gis.pavement.roughness import measure_roughness
from infra_gis.pavement.strips import Strip, nearest_strip

CRACKED = ("crack", "alligator_crack", "block_crack")
DEFORMED = ("rutting", "depression")

COARSEST = 0.2
"""Metres across a cell of heights. A rut needs four across it."""

ROUGHEST = 0.003
"""Metres of unevenness beyond which noise or rough paving hides the shallowest rut and depression."""

LEAST_SIZES = {
    "crack_length_m": crack_grades.LEAST_LENGTH,
    "pattern_area_m2": patterns.LEAST_AREA,
    "pothole_diameter_m": types.POTHOLE_DIAMETERS_M[0],
    "rut_length_m": ruts.LEAST_LENGTH,
    "depression_area_m2": depressions.LEAST_AREA,
}
"""Below which nothing is deducted."""


def grade(
    survey: Survey, roads: Sequence[Road], heights: Heights | None, *, roughness: bool = True
) -> Survey:
    """Tell the kinds of cracking apart, add ruts and depressions, and give each a code and a severity.

    What is too small to count keeps its row and has no severity. What is not on asphalt has no code either.
    The facts gain ``least_sizes`` and, with heights and ``roughness``, ``iri``: a record for each lane and
    100 m.
    """
    seen = shapely.union_all([shapely.force_2d(part.geometry) for part in survey.coverage])
    strips = [strip for road in roads if (strip := Strip.of(road, seen, bounded=heights is not None))]
    potholes = [_pothole(each) for each in survey.distresses if each.kind == "pothole"]
    ironwork = [shapely.force_2d(component.geometry) for component in survey.components]
    holes = [shapely.force_2d(each.geometry) for each in potholes]
    cracked = [each for each in survey.distresses if each.kind == "crack"]
    found = crack_grades.grade_cracks(cracked, strips, shapely.union_all([*holes, *ironwork]))
    found += potholes + [each for each in survey.distresses if each.kind not in ("crack", "pothole")]
    facts: dict[str, object] = {"least_sizes": LEAST_SIZES}
    deformed = None
    if heights and heights.cell <= COARSEST:
        deformed = _deformations(strips, heights, holes, ironwork)
        if roughness:
            facts["iri"] = [asdict(each) for strip in strips for each in measure_roughness(strip, heights)]

    def widened(kinds: Sequence[str]) -> tuple[str, ...]:
        shaped = deformed is not None and "pothole" in kinds
        return tuple(dict.fromkeys([*kinds, *CRACKED * ("crack" in kinds), *DEFORMED * shaped]))

    return replace(
        survey,
        distresses=[_on_its_surface(each, strips) for each in (*found, *(deformed or ()))],
        coverage=[
            replace(part, looked_for=part.looked_for and widened(part.looked_for)) for part in survey.coverage
        ],
        looked_for=widened(survey.looked_for),
        facts={**survey.facts, **facts},
    )


def _pothole(found: Distress) -> Distress:
    area = found.geometry.area if found.area_m2 is None else found.area_m2
    return replace(found, pci_code=types.POTHOLE, severity=types.pothole_severity(area, found.depth_m or 0))


def _deformations(
    strips: Sequence[Strip], heights: Heights, holes: list[shapely.Geometry], ironwork: list[shapely.Geometry]
) -> list[Distress] | None:
    """None if they cannot be ruled out: no road is long and wide enough, or one is too uneven."""
    large = [
        strip
        for strip in strips
        if np.ptp(strip.span) >= ruts.LEAST_LENGTH
        and np.median(strip.right - strip.left) >= ruts.STRAIGHTEDGE
    ]
    found: list[Distress] = []
    rated = []
    for strip in large:
        relief = Relief.of(strip, heights)
        if strip.road.surface != types.ASPHALT or not np.isfinite(relief.unevenness):
            continue
        rated.append(relief.unevenness <= ROUGHEST)
        if not rated[-1]:
            continue
        troughs, fill = ruts.find_ruts(relief)
        others = [*holes, *(each.geometry for each in troughs)]
        for each in (*troughs, *depressions.find_depressions(relief.raised(fill), others, ironwork)):
            if nearest_strip(strips, shapely.get_coordinates(each.geometry.point_on_surface())[0]) is strip:
                found.append(each)  # where roads meet, both see it
    return found if rated and all(rated) else None


def _on_its_surface(distress: Distress, strips: Sequence[Strip]) -> Distress:
    if all(strip.road.surface == types.ASPHALT for strip in strips):
        return distress
    strip = nearest_strip(strips, shapely.get_coordinates(distress.geometry.centroid)[0])
    return (
        distress
        if strip and strip.road.surface == types.ASPHALT
        else replace(distress, pci_code=None, severity=None)
    )
