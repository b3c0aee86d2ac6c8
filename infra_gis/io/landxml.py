"""Alignments in LandXML, of any version or namespace."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import parse
from pyproj import CRS

from infra_gis.errors import InputError
from infra_gis.io.alignment_choice import Candidate
from infra_gis.io.alignment_crs import Georeference, georeference, height_system
from infra_gis.io.crs import SAME_UNIT, stated_crs
from infra_gis.io.files import LARGEST_MODEL, check_size
from infra_gis.io.landxml_plan import REMEDY, Points, attribute, numbers, plan_elements, read_plan
from infra_gis.model.alignment import Alignment
from infra_gis.model.frame import Floats
from infra_gis.model.plan import ROUNDING_M
from infra_gis.model.profile import Profile, Pvi
from infra_gis.model.stationing import StationEquation, Stationing

METRES = {
    "millimeter": 0.001,
    "centimeter": 0.01,
    "meter": 1.0,
    "metre": 1.0,
    "kilometer": 1000.0,
    "inch": 0.0254,
    "foot": 0.3048,
    "feet": 0.3048,
    "ussurveyfoot": 1200 / 3937,
    "mile": 1609.344,
    "miles": 1609.344,
}

CRS_ATTRIBUTES = (
    "epsgCode",
    "ogcWktCode",
    "horizontalCoordinateSystemName",
    "horizontalDatum",
    "name",
    "desc",
)
"""Where programs put the CRS, the most reliable first."""

PVI_TAGS = ("PVI", "ParaCurve", "UnsymParaCurve", "CircCurve")


def find_alignments(path: Path) -> list[Candidate]:
    """One candidate for each alignment, or for each of its design profiles where it has several."""
    root = _parse(path)
    candidates = []
    for element in filter(plan_elements, root.iter("Alignment")):
        name = element.get("name", "")
        profiles = [each for each in element.iterfind("Profile/ProfAlign") if len(_pvi_elements(each)) > 1]
        for profile in profiles or (None,):
            names = [name] if profile is None else [name, f"{name}/{profile.get('name', '')}"]
            candidates.append(Candidate(names, partial(_read, root, element, profile)))
    return candidates


def _parse(path: Path) -> Element:
    check_size(path, LARGEST_MODEL)
    try:
        root: Element = parse(path).getroot()
    except DefusedXmlException:
        raise InputError("it declares XML entities, which are refused; export it without a DOCTYPE") from None
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"it is not readable XML ({error}); export it again as LandXML in UTF-8") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _read(root: Element, element: Element, design: Element | None, name: str, given: CRS | None) -> Alignment:
    points = Points(
        {point.get("name"): point for point in root.iter("CgPoint") if (point.text or "").strip()}
    )
    elements = plan_elements(element)
    reference = _georeference(root, points.vertices(elements[0])[0], given)
    plan = read_plan(elements, points, reference)
    length, notes = float(plan.breaks[-1]), reference.notes
    stated = attribute(element, "length", 0.0) * reference.unit
    if stated and abs(stated - length) > ROUNDING_M:
        notes += (
            f"The file states a length of {stated:.3f} m; stations follow its geometry, {length:.3f} m.",
        )
    start = attribute(element, "staStart", attribute(elements[0], "staStart", 0.0))
    internal = Stationing(start, unit=reference.unit)
    alignment = Alignment(name, reference.frame, plan, None, _stationing(element, internal, length), notes)
    try:
        return (
            alignment if design is None else replace(alignment, profile=_profile(design, internal, alignment))
        )
    except InputError as error:
        return replace(alignment, profile_fault=str(error))


def _georeference(root: Element, start: Floats, given: CRS | None) -> Georeference:
    units = next((each.attrib for each in root.iterfind(".//Units/*") if "linearUnit" in each.attrib), None)
    if units is None:
        raise InputError('it states no unit; add <Units><Metric linearUnit="meter"/></Units> or <Imperial>')
    unit = _metres(units["linearUnit"])
    vertical_unit = _metres(units.get("elevationUnit", units["linearUnit"]))
    if math.isclose(vertical_unit, unit, rel_tol=SAME_UNIT):
        vertical_unit = unit  # elevationUnit has one word for both feet
    system = next((each.attrib for each in root.iter("CoordinateSystem")), {})
    texts = [system.get(key) for key in CRS_ATTRIBUTES]
    stated = stated_crs(*texts)
    datum = system.get("verticalCoordinateSystemName") or system.get("verticalDatum")
    reference = georeference(start, unit, vertical_unit, stated, given, height_system(stated, given, datum))
    return reference.noting_unknown(*texts)


def _metres(unit: str) -> float:
    if unit.strip().lower() not in METRES:
        raise InputError(f"its unit {unit!r} is unknown; export it in metres or feet")
    return METRES[unit.strip().lower()]


def _stationing(alignment: Element, internal: Stationing, length: float) -> Stationing:
    stationing = internal
    equations = alignment.findall(".//StaEquation")
    for element in sorted(equations, key=lambda each: attribute(each, "staInternal", math.inf)):
        last = stationing.regions[-1]
        back = attribute(element, "staBack", math.nan)
        by_back = last.distance + abs(back - last.station) * internal.unit
        by_internal = (attribute(element, "staInternal", math.nan) - internal.start) * internal.unit
        distance = by_back if math.isnan(by_internal) else by_internal
        if math.isnan(distance) or (distance > ROUNDING_M and abs(by_back - distance) > 2 * ROUNDING_M):
            raise InputError(f"a <StaEquation>'s staInternal and staBack are missing or disagree; {REMEDY}")
        if distance < length:
            increasing = element.get("staIncrement") != "decreasing"
            equation = StationEquation(distance, attribute(element, "staAhead"), increasing)
            stationing = stationing.with_equation(equation)
    return stationing


def _pvi_elements(design: Element) -> list[Element]:
    return [element for element in design if element.tag in PVI_TAGS]


def _profile(design: Element, internal: Stationing, alignment: Alignment) -> Profile:
    """Profile stations are internal ones: they run on from the start, through any equation."""
    unit = internal.unit
    pvis: list[Pvi] = []
    for element in _pvi_elements(design):
        station, height = numbers(element, element.text, 2)[:2]
        place = (station - internal.start) * unit, height * alignment.frame.vertical_unit
        pvi = Pvi(*place, *(abs(size) * unit for size in _curve_sizes(element)))
        if pvis and math.dist(pvis[-1][:2], place) <= ROUNDING_M and not (any(pvi[2:]) and any(pvis[-1][2:])):
            pvis[-1] = pvi if any(pvi[2:]) else pvis[-1]  # one point, written twice
        else:
            pvis.append(pvi)
    shown_end = (alignment.station_at(alignment.length) - internal.start) * unit
    if abs(pvis[-1].distance - shown_end) <= ROUNDING_M < abs(pvis[-1].distance - alignment.length):
        raise InputError(
            "the profile's stations follow the station equations; export it with internal stations"
        )
    return Profile.through(pvis)


def _curve_sizes(element: Element) -> tuple[float, float, float]:
    """The length in, the length out and the radius."""
    if element.tag == "ParaCurve":
        half = attribute(element, "length") / 2
        return half, half, 0.0
    if element.tag == "UnsymParaCurve":
        return attribute(element, "lengthIn"), attribute(element, "lengthOut"), 0.0
    return 0.0, 0.0, attribute(element, "radius") if element.tag == "CircCurve" else 0.0
