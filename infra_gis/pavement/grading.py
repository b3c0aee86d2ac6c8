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
from infra_gis.pavement.strips import Strip, nearest_strip, valid

CRACKED = ("crack", "alligator_crack", "block_crack")
DEFORMED = ("rutting", "depression")

COARSEST = 0.2
"""Metres across a cell of heights. A rut needs four across it."""

ROUGHEST = 0.003
"""Metres of unevenness beyond which noise or rough paving hides the shallowest rut and depression."""

FILMED = 0.002
"""Metres of noise in a surface from video, beyond which its slow errors may be as deep as a rut."""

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
    The facts gain ``least_sizes``. With heights they gain ``ruts_not_looked_for``, a reason by section, and
    with ``roughness`` also ``iri``, a record for each lane and 100 m. A survey from video has none.
    """
    filmed = bool(survey.facts.get("from_video"))
    seen = shapely.union_all([shapely.force_2d(part.geometry) for part in survey.coverage])
    strips = [strip for road in roads if (strip := Strip.of(road, seen, bounded=heights is not None))]
    potholes = [_pothole(each) for each in survey.distresses if each.kind == "pothole"]
    ironwork = [shapely.force_2d(component.geometry) for component in survey.components]
    holes = [shapely.force_2d(each.geometry) for each in potholes]
    cracked = [each for each in survey.distresses if each.kind == "crack"]
    found = crack_grades.grade_cracks(cracked, strips, shapely.union_all([*holes, *ironwork]))
    found += potholes + [each for each in survey.distresses if each.kind not in ("crack", "pothole")]
    facts: dict[str, object] = {"least_sizes": LEAST_SIZES}
    coverage = [
        replace(part, looked_for=_with_patterns(part.looked_for or ()) or None) for part in survey.coverage
    ]
    survey = replace(survey, coverage=coverage, looked_for=_with_patterns(survey.looked_for))
    if heights and heights.cell <= COARSEST and survey.looked_for:
        paved = [strip for strip in strips if strip.road.surface == types.ASPHALT]
        reasons = {}
        for strip in paved:
            if isinstance(relief := _relief(strip, heights, filmed), str):
                reasons[strip] = relief
            else:
                deformed = _deformations(relief, holes, ironwork)
                found += [each for each in deformed if _strip_of(each, strips) is strip]  # once at a junction
        if len(reasons) < len(paved):
            survey = _with_deformations(survey, shapely.union_all([strip.shape for strip in reasons]))
        facts["ruts_not_looked_for"] = {strip.road.id: reason for strip, reason in reasons.items()}
        if roughness and not filmed:
            facts["iri"] = [
                asdict(each) for strip in strips for each in measure_roughness(strip, heights, holes)
            ]
    found = [_on_its_surface(each, strips) for each in found]
    return replace(survey, distresses=found, facts={**survey.facts, **facts})


def _with_patterns(kinds: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*kinds, *CRACKED * ("crack" in kinds)]))


def _with_deformations(survey: Survey, unrated: shapely.Geometry) -> Survey:
    """Ruts and depressions were looked for wherever potholes were, but for the ``unrated`` roads."""
    coverage = []
    for part in survey.coverage:
        kinds = tuple(part.looked_for or survey.looked_for)
        if not (part.surveyed and "pothole" in kinds):
            coverage.append(replace(part, looked_for=kinds) if part.surveyed else part)
            continue
        pieces = {kinds + DEFORMED: part.geometry}
        if part.geometry.intersects(unrated):
            pieces = {kinds + DEFORMED: valid(part.geometry - unrated), kinds: valid(part.geometry & unrated)}
        for listed, shape in pieces.items():
            if shape.area:
                area = part.area_m2 and part.area_m2 * shape.area / part.geometry.area
                coverage.append(replace(part, geometry=shape, area_m2=area, looked_for=listed))
    looked = any(DEFORMED[0] in (part.looked_for or ()) for part in coverage)
    return replace(survey, coverage=coverage, looked_for=(*survey.looked_for, *DEFORMED * looked))


def _pothole(found: Distress) -> Distress:
    area = found.geometry.area if found.area_m2 is None else found.area_m2
    return replace(found, pci_code=types.POTHOLE, severity=types.pothole_severity(area, found.depth_m or 0))


def _relief(strip: Strip, heights: Heights, filmed: bool) -> Relief | str:
    """Or else why the road's shape cannot show ruts and depressions."""
    if np.ptp(strip.span) < ruts.LEAST_LENGTH or np.median(strip.right - strip.left) < ruts.STRAIGHTEDGE:
        return f"less than {ruts.LEAST_LENGTH:g} m by {ruts.STRAIGHTEDGE:g} m of it was seen"
    if filmed and heights.noise > FILMED:
        return f"its surface from video has more than {FILMED * 1000:g} mm of noise"
    relief = Relief.of(strip, heights)
    if not relief.unevenness <= ROUGHEST:
        return f"its surface or its scan is uneven by more than {ROUGHEST * 1000:g} mm"
    return relief


def _deformations(
    relief: Relief, holes: list[shapely.Geometry], ironwork: list[shapely.Geometry]
) -> list[Distress]:
    troughs, fill = ruts.find_ruts(relief)
    others = [*holes, *(each.geometry for each in troughs)]
    return troughs + depressions.find_depressions(relief.raised(fill), others, ironwork)


def _strip_of(distress: Distress, strips: Sequence[Strip]) -> Strip | None:
    return nearest_strip(strips, shapely.get_coordinates(distress.geometry.centroid)[0])


def _on_its_surface(distress: Distress, strips: Sequence[Strip]) -> Distress:
    strip = _strip_of(distress, strips)
    is_asphalt = strip is None or strip.road.surface == types.ASPHALT
    return distress if is_asphalt else replace(distress, pci_code=None, severity=None)
