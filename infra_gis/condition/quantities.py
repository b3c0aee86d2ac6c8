"""A graded Survey as the quantities in each sample unit, over the surface that was seen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import shapely

from infra_gis.condition.severities import at_the_extreme
from infra_gis.model import distress_types as types
from infra_gis.model.distress_types import AREA, ASPHALT, LENGTH, POTHOLE, TYPES
from infra_gis.model.pci import METRIC, Inspection, Record
from infra_gis.model.road import Network, SampleUnit
from infra_gis.model.survey import Coverage, Distress, Survey

LEAST_SHARE = 0.4
"""Of a unit, seen for a distress type to count as assessed: one lane of two passes, and one of three not."""

LEAST_SEEN_M2 = 10.0
"""On less, one pothole takes a density off the end of its curve: it is a close-up, and no sample."""

OUTSIDE_SHARE = 0.1
"""The user is told when this much of the surface, or of a distress, lies in no unit."""


def seen_surface(coverage: Iterable[Coverage]) -> shapely.Geometry:
    """The plan of what was surveyed, less what is marked as not surveyed."""
    shapes: dict[bool, list[shapely.Geometry]] = {True: [], False: []}
    for part in coverage:
        shapes[part.surveyed].append(in_plan(part.geometry))
    seen = shapely.union_all(shapes[True])
    return seen.difference(shapely.union_all(shapes[False])) if shapes[False] else seen


def in_plan(geometry: shapely.Geometry) -> shapely.Geometry:
    return shapely.make_valid(shapely.force_2d(geometry), method="structure")


def surface_factor(coverage: Iterable[Coverage]) -> float:
    """The area on the surface for each square metre in plan."""
    parts = [(part.area_m2, part.geometry.area) for part in coverage if part.surveyed and part.area_m2]
    surface, plan = np.reshape(parts, (-1, 2)).sum(0)
    return float(surface / plan) if plan else 1.0


def locate_distresses(survey: Survey, network: Network) -> Survey:
    """Give each distress its section as ``asset``, its unit as ``element``, and its middle's chainage."""
    if not (survey.distresses and network.roads):
        return survey
    middles = np.array([_middle(in_plan(distress.geometry)) for distress in survey.distresses])
    found, within = shapely.STRtree([unit.geometry for unit in network.units]).query(middles, "intersects")
    units = {index: network.units[unit] for index, unit in zip(found.tolist(), within, strict=True)}
    sections = np.array([units[index].section_id if index in units else "" for index in range(len(middles))])
    distances = np.array([shapely.distance(road.centre, middles) for road in network.roads])
    own = np.array([sections == road.id for road in network.roads])
    nearest = np.where(own | ~own.any(0), distances, np.inf).argmin(0)
    placed = list(survey.distresses)
    for number, road in enumerate(network.roads):
        chosen = np.flatnonzero((nearest == number) & ~shapely.is_empty(middles))
        for index, station, offset in zip(
            chosen.tolist(), *road.locate(shapely.get_coordinates(middles[chosen])), strict=True
        ):
            unit = units.get(index)
            placed[index] = replace(
                placed[index],
                asset=unit.section_id if unit else road.id,
                element=unit.sample_id if unit else None,
                station_m=round(float(station), 3),
                offset_m=round(float(offset), 3),
            )
    return replace(survey, distresses=tuple(placed))


def _middle(shape: shapely.Geometry) -> shapely.Point:
    if shapely.get_dimensions(shape) == 1:
        return shapely.line_interpolate_point(shape, 0.5, normalized=True)
    return shape.centroid if shape.intersects(shape.centroid) else shape.representative_point()


def inspect_units(
    survey: Survey, units: Sequence[SampleUnit], factor: float
) -> tuple[list[Inspection], list[str]]:
    """Each unit's inspection, and notes. ``factor`` is the survey's ``surface_factor``."""
    totals, outside = _quantities(survey.distresses, units)
    extremes = [[at_the_extreme(one, sign) for one in survey.distresses] for sign in (-1, 1)]
    others = [_quantities(each, units)[0] for each in extremes if each != list(survey.distresses)]
    seen = seen_surface(survey.coverage)
    areas, by_code = _areas_in(units, seen) * factor, _areas_by_code(survey, units, factor)
    sections: Counter[str] = Counter()
    for unit in units:
        sections[unit.section_id] += unit.geometry.area * factor
    date, inspections = survey.surveyed_on.isoformat()[:10] if survey.surveyed_on else "", []
    for index, unit in enumerate(units):
        whole, size = unit.geometry.area * factor, round(float(areas[index]), 4)
        least = max(LEAST_SHARE * whole, LEAST_SEEN_M2)
        looked = {
            code: round(float(area[index]), 4) for code, area in by_code.items() if area[index] >= least
        }
        looked = looked if unit.surface == ASPHALT else {}
        one = Inspection("", "", unit.section_id, unit.sample_id, unit.surface, size, METRIC, unit.additional)
        one.section_size, one.date = round(sections[unit.section_id], 4), date
        one.assessed, one.note = frozenset(looked), "" if looked else _why_unrated(unit, size, whole)
        one.records = _records(totals[index], looked, size) if unit.surface == ASPHALT else []
        if looked:
            one.extremes = tuple(
                _records(each[index], looked, size) for each in others if each[index] != totals[index]
            )
        inspections.append(one)
    notes = []
    if outside:
        notes.append(
            f"{outside} distress(es) lie partly or wholly outside the sample units, and count only inside."
        )
    if (left := seen.area * factor - areas.sum()) > OUTSIDE_SHARE * seen.area * factor:
        notes.append(f"{left:.0f} m² of the surface seen lies in no sample unit.")
    return inspections, notes


def _why_unrated(unit: SampleUnit, seen: float, whole: float) -> str:
    if unit.surface != ASPHALT:
        return f"Sensors give a PCI only on asphalt, and this is {unit.surface}."
    if seen < LEAST_SHARE * whole:
        return f"Too little seen: {seen / whole:.0%} of the unit."
    if seen < LEAST_SEEN_M2:
        return f"Too little seen: {seen:.1f} m²."
    return "No distress type was looked for on enough of the unit."


def _areas_in(units: Sequence[SampleUnit], surface: shapely.Geometry) -> np.ndarray:
    """The area of a surface in each unit. Clipping first keeps a long road's outline out of each overlay."""
    near = [shapely.clip_by_rect(surface, *unit.geometry.buffer(1).bounds) for unit in units]
    return shapely.area(
        shapely.intersection([in_plan(part) for part in near], [unit.geometry for unit in units])
    )


def _areas_by_code(survey: Survey, units: Sequence[SampleUnit], factor: float) -> dict[int, np.ndarray]:
    """The area of each unit on which each distress type was looked for."""
    listed = [types.assessed_codes(part.looked_for or survey.looked_for) for part in survey.coverage]
    measured: dict[tuple[bool, ...], np.ndarray] = {}
    areas = {}
    for code in sorted(frozenset().union(*listed)):
        key = tuple(
            code in codes or not part.surveyed for part, codes in zip(survey.coverage, listed, strict=True)
        )
        if key not in measured:
            parts = (part for part, used in zip(survey.coverage, key, strict=True) if used)
            measured[key] = _areas_in(units, seen_surface(parts)) * factor
        areas[code] = measured[key]
    return areas


def _quantities(
    distresses: Sequence[Distress], units: Sequence[SampleUnit]
) -> tuple[list[dict[tuple[int, str], float]], int]:
    """Each unit's quantities by code and severity, and the number of distresses that reach outside."""
    tree, outside = shapely.STRtree([unit.geometry for unit in units]), 0
    totals: list[dict[tuple[int, str], float]] = [{} for _ in units]
    for distress in distresses:
        code = distress.pci_code
        if code is None or (distress.severity is None and TYPES[code].has_severity):
            continue
        key = code, (distress.severity or "") if TYPES[code].has_severity else ""
        shape = in_plan(distress.geometry)
        if code == POTHOLE:
            quantity = types.pothole_count(distress.area_m2 or 0)
            shape = shape if quantity > 1 else _middle(shape)
        else:
            quantity = (distress.length_m if TYPES[code].measure == LENGTH else distress.area_m2) or 0.0
        hit = tree.query(shape, "intersects")
        shares = _size(shapely.intersection(shape, tree.geometries[hit]), shape) / _size(shape, shape)
        outside += bool(shares.sum() < 1 - OUTSIDE_SHARE)
        for index, share in zip(hit, shares / max(shares.sum(), 1), strict=True):
            totals[index][key] = totals[index].get(key, 0.0) + quantity * float(share)
    return totals, outside


def _size(parts: np.ndarray, like: shapely.Geometry) -> np.ndarray:
    return (shapely.get_num_coordinates, shapely.length, shapely.area)[shapely.get_dimensions(like)](parts)


def _records(totals: dict[tuple[int, str], float], looked: dict[int, float], size: float) -> list[Record]:
    """An outline may span holes in the surface seen, but no distress covers more than was seen."""
    records = []
    for (code, severity), quantity in sorted(
        totals.items(), key=lambda row: (row[0][0], "LMH".find(row[0][1]))
    ):
        seen = looked.get(code, size)
        covered = sum(value for (other, _), value in totals.items() if other == code)
        if looked and TYPES[code].measure == AREA and covered > seen:
            quantity *= seen / covered
        if quantity := round(quantity, 4):
            records.append(Record(code, severity, quantity, None if seen == size else seen))
    return records
