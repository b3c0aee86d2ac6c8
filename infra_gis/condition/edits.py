"""Distresses that a user has corrected in a GIS, measured and graded again where the edit calls for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import shapely

from infra_gis.condition.quantities import in_plan
from infra_gis.condition.severities import can_grade, grade
from infra_gis.errors import InputError
from infra_gis.model import distress_types as types
from infra_gis.model.distress_types import AREA, KIND_CODES, LENGTH, POTHOLE, TYPES
from infra_gis.model.road import Edited, Written
from infra_gis.model.survey import Distress

SAME_SIZE = 1e-5
"""Relative. A shape whose size in plan differs by less has only been saved again."""

_COVERING = (types.ALLIGATOR, types.BLOCK, types.PATCH)
"""Single cracks inside these areas are not counted again."""


def apply_edits(features: Sequence[Edited], factor: float) -> tuple[list[Distress], list[str]]:
    """The distresses with codes, severities and sizes that follow the edits, and notes.

    ``factor`` is the area on the surface for each square metre in plan.
    """
    distresses, changed = [], []
    for label, distress, before in features:
        now = Written.of(distress)
        reshaped = before is None or not math.isclose(now.plan_size, before.plan_size, rel_tol=SAME_SIZE)
        if reshaped or (before and before[:-1] != now[:-1]):
            try:
                distress = regraded(distress, before, reshaped, factor)
            except ValueError as error:
                raise InputError(f"{label}: {error}") from None
            changed.append(distress)
        distresses.append(distress)
    return counted_once(distresses, changed)


def counted_once(whole: Sequence[Distress], changed: Sequence[Distress]) -> tuple[list[Distress], list[str]]:
    """The distresses less the cracks inside the cracked areas and patches among the ``changed``; notes."""
    distresses = list(whole)
    notes = [f"{len(changed)} distress(es) were added or changed in a GIS, and count as edited."] * bool(
        changed
    )
    if unrated := sum(one.severity is None for one in changed):
        notes.append(f"{unrated} of them have no severity, and deduct nothing.")
    if drawn := [one for one in changed if one.pci_code in _COVERING and one.severity and one.geometry.area]:
        cover = shapely.union_all([in_plan(one.geometry) for one in drawn])
        distresses = [_outside(distress, cover) for distress in whole]
        if covered := sum(new is not old for new, old in zip(distresses, whole, strict=True)):
            notes.append(
                f"{covered} crack(s) count only outside the cracked areas and patches that were edited."
            )
    return distresses, notes


def regraded(distress: Distress, before: Written | None, reshaped: bool, factor: float) -> Distress:
    """One pavement distress after an edit. A ValueError says what it lacks."""
    if distress.geometry.is_empty:
        raise ValueError("has no shape; draw it, or delete it")
    code = _code(distress, before)
    if code is None:
        return replace(distress, pci_code=None, severity=None)
    sized = _measured(replace(distress, pci_code=code), before is not None and reshaped, factor)
    if not TYPES[code].has_severity:
        return replace(sized, severity=distress.severity or types.LOW)
    if before is None or code != before.pci_code:
        if not (distress.severity or can_grade(sized)):
            raise ValueError(f"{TYPES[code].name} has no severity; set L, M or H")
        return sized if distress.severity else replace(sized, severity=grade(sized))
    resized = (sized.width_m, sized.depth_m) != (before.width_m, before.depth_m)
    resized |= code == POTHOLE and sized.area_m2 != before.area_m2
    counted = before.severity is not None or code in types.DEPTHS_M
    if distress.severity == before.severity and resized and counted and can_grade(sized):
        return replace(sized, severity=grade(sized))
    return sized


def _code(distress: Distress, before: Written | None) -> int | None:
    """The code that was typed, unless only the kind was changed."""
    code, fitting = distress.pci_code, KIND_CODES.get(distress.kind, ())
    rekinded = before is not None and distress.kind != before.kind and code == before.pci_code
    if code is None and before and not rekinded and (before.pci_code or not distress.severity):
        return None
    if code is None or (rekinded and code not in fitting):
        if not fitting:
            raise ValueError(
                f"the kind {distress.kind!r} is no pavement distress; set its PCI code, or delete it"
            )
        return fitting[0]
    if code not in types.CODES[types.ASPHALT]:
        raise ValueError(f"unknown distress code {code}; set an asphalt code from 1 to 20")
    return code


def _measured(distress: Distress, reshaped: bool, factor: float) -> Distress:
    """A stored or typed size holds until the shape changes. Then the shape is measured."""
    assert distress.pci_code
    (name, measure, _), shape = TYPES[distress.pci_code], in_plan(distress.geometry)
    field, dimension = ("length_m", 1) if measure == LENGTH else ("area_m2", 2)
    size = getattr(distress, field)
    if shapely.get_dimensions(shape) == dimension and (reshaped or size is None):
        size = shape.length if measure == LENGTH else shape.area * factor
    if size is None and measure in (LENGTH, AREA):
        remedy = f"draw it in distress_{'lines' if measure == LENGTH else 'areas'}, or fill in {field}"
        raise ValueError(f"{name} is measured by its {measure}; {remedy}")
    if negative := [key for key in (field, "width_m", "depth_m") if (getattr(distress, key) or 0) < 0]:
        raise ValueError(f"its {negative[0]} is negative; correct it")
    return replace(distress, length_m=size) if measure == LENGTH else replace(distress, area_m2=size)


def _outside(distress: Distress, cover: shapely.Geometry) -> Distress:
    shape = distress.geometry
    if distress.pci_code not in KIND_CODES["crack"] or not (distress.length_m and distress.severity):
        return distress
    if shapely.get_dimensions(shape) != 1 or not shape.intersects(cover):
        return distress
    rest = shape.difference(cover)
    if rest.is_empty:
        return replace(distress, severity=None)
    return replace(distress, geometry=rest, length_m=distress.length_m * rest.length / shape.length)
