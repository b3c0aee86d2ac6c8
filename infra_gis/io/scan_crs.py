"""Settling a scan's Frame from what its file states and what the user adds."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

import numpy as np
from pyproj import CRS

from infra_gis.errors import InputError, UsageError
from infra_gis.io import crs as systems
from infra_gis.io.crs import label
from infra_gis.io.scan_units import METRE, Unit
from infra_gis.model.frame import Floats, Frame

ELLIPSOIDAL = "ellipsoidal"

NO_UNIT = "it states no unit, so metres are assumed; give --unit if that is wrong."

NEAR_ZERO = 1000.0
"""Metres within which coordinates keep their origin, since even single precision serves there."""

EARTH_SHELL = (6.34e6, 6.40e6)
"""Metres from the Earth's centre between which all land lies."""

NEEDLE = 500.0
"""Ratio of height to width that no scan has, unless its width is in degrees."""


@dataclass(frozen=True)
class Stated:
    """What a file, or the user, says of some coordinates. None is what is not said."""

    crs: CRS | None = None
    unit: Unit | None = None
    height_system: str | None = None
    vertical_unit: Unit | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, crs: CRS | None) -> Stated:
        """Take apart a CRS of any kind."""
        if crs is None:
            return cls()
        parts = [_unbound(part) for part in _unbound(crs).sub_crs_list or [crs]]
        first, vertical = parts[0], next((part for part in parts if part.is_vertical), None)
        heights = cls()
        if vertical:
            heights = cls(height_system=height_name(vertical), vertical_unit=Unit.of(vertical))
        elif len(first.axis_info) == 3 and not first.is_engineering:
            heights = cls(height_system=ELLIPSOIDAL, vertical_unit=Unit.of(first, 2))
        if first.is_geocentric:
            return replace(heights, crs=first, unit=Unit.of(first))
        if first.is_projected or first.is_geographic:
            return replace(heights, crs=_by_code(systems.horizontal_part(first)), unit=Unit.of(first))
        return replace(heights, unit=Unit.of(first) if first.is_engineering else None)

    @classmethod
    def written(cls, text: str) -> Stated:
        """Read WKT, an EPSG code or a PROJ string, as far as it is usable."""
        text = text.strip("\0\ufeff \t\r\n'\"")
        crs = systems.stated_crs(text)
        if crs or not text:
            return cls.of(crs)
        return cls(notes=(f"its CRS, {' '.join(text.split())[:60]!r}, is not a known one.",))

    def checked(self, point: Floats) -> Stated:
        """Drop a CRS that the coordinates cannot be in."""
        if not self.crs or can_hold(self.crs, point):
            return self
        kind = "geocentric" if self.crs.is_geocentric else "in degrees"
        note = f"its CRS is {kind} but its coordinates are not, so that CRS is ignored."
        heights = None if self.height_system == ELLIPSOIDAL else self.height_system
        unit = self.unit if self.crs.is_geocentric else None
        return Stated(None, unit, heights, self.vertical_unit, (*self.notes, note))


def _unbound(crs: CRS) -> CRS:
    return crs.source_crs if crs.is_bound and crs.source_crs else crs


def _by_code(crs: CRS) -> CRS:
    """The CRS of the code that some WKT cites, unless its numbers say otherwise. Most WKT omits the axes."""
    cited = crs.to_json_dict().get("id", {})
    coded = systems.stated_crs(f"EPSG:{cited['code']}") if cited.get("authority") == "EPSG" else None
    if coded is None or coded.type_name != crs.type_name or Unit.of(coded) != Unit.of(crs):
        return crs
    return coded if _numbers(coded) == _numbers(crs) and coded.ellipsoid == crs.ellipsoid else crs


def _numbers(crs: CRS) -> list[str]:
    parameters = crs.coordinate_operation.params if crs.coordinate_operation else []
    numeric = [(each, float(each.value)) for each in parameters if each.unit_category != "unknown"]
    return sorted(f"{each.name} {value * each.unit_conversion_factor:.10g}" for each, value in numeric)


def height_name(vertical: CRS) -> str | None:
    """A vertical CRS's code, or the name of its datum, or None where it admits to not knowing."""
    datum = vertical.datum.name if vertical.datum else vertical.name
    if "ellipsoid" in f"{datum} {vertical.name}".lower():
        return ELLIPSOIDAL
    if re.match(r"unknown|unnamed|unspecified|undefined|$", datum.lower()):
        return None
    authority = vertical.to_authority()
    return ":".join(authority) if authority else datum


def can_hold(crs: CRS, point: Floats) -> bool:
    size = systems.unit_of(crs)
    if crs.is_geocentric:
        return bool(EARTH_SHELL[0] < np.linalg.norm(point) * size < EARTH_SHELL[1])
    return not crs.is_geographic or bool((np.abs(point[:2]) * size <= [2 * math.pi, math.pi / 2]).all())


def same_crs(first: CRS, second: CRS) -> bool:
    if first.equals(second, ignore_axis_order=True):
        return True
    code = first.to_epsg()
    return code is not None and code == second.to_epsg()


@dataclass(frozen=True)
class Settled:
    """A file's own Frame.

    Attributes
    ----------
    factor
        Units of the frame's CRS in one horizontal unit of the file.
    centre
        A place among its points, in the frame's source coordinates.
    unit_known
        False where metres were assumed.
    """

    frame: Frame
    factor: float
    centre: Floats
    unit_known: bool
    notes: tuple[str, ...]


def settle(stated: Stated, given: Stated, centre: Floats, extent: Floats) -> Settled:
    """The Frame of a file with points about `centre`. What it states wins over what the user gives."""
    stated = stated.checked(centre)
    notes = [*stated.notes, *_contradictions(stated, given)]
    crs = stated.crs or given.crs
    if crs and not can_hold(crs, centre):
        raise UsageError(f"its coordinates cannot be in {label(crs)}; give the --crs that they are in")
    known = stated.unit or given.unit or (Unit.of(crs) if crs else None)
    if not known and _looks_like_degrees(centre, extent):
        raise InputError(
            "its coordinates look like degrees but it states no CRS; give --crs, such as EPSG:4326"
        )
    if not known:
        notes.append(NO_UNIT)
    unit = METRE if not known or (crs and crs.is_geographic) else known
    in_given_crs = given.crs is not None and known is not None and not known.differs(Unit.of(given.crs))
    vertical = stated.vertical_unit or (given.vertical_unit if in_given_crs else None)
    if not vertical and crs and (unit != METRE or crs.is_geographic):
        notes.append(f"it states no unit of height, which is taken to be the {unit.name}.")
    vertical = vertical or unit
    factor = 1.0
    if crs and not crs.is_geographic:
        if unit.differs(Unit.of(crs)):
            factor = unit.size / systems.unit_of(crs)
            notes.append(f"its coordinates are converted from the {unit.name} to the unit of {label(crs)}.")
        unit = Unit.of(crs)
    centre = centre * [factor, factor, 1]
    curved = crs is not None and _is_curved(crs, centre, notes)
    if crs and crs.is_geographic:
        origin = [*np.round(centre[:2], 5), np.round(centre[2])]
    else:
        far = crs or np.abs(centre * [unit.size, unit.size, vertical.size]).max() > NEAR_ZERO
        origin = list(np.round(centre) if far else np.zeros(3))
    east, north, up = (float(value) + 0.0 for value in origin)
    heights = stated.height_system or given.height_system
    frame = Frame(crs, heights, (east, north, up), unit.size, vertical.size, curved)
    return Settled(frame, factor, centre, known is not None, tuple(notes))


def _contradictions(stated: Stated, given: Stated) -> list[str]:
    pairs = []
    if stated.crs and given.crs and not same_crs(stated.crs, given.crs):
        pairs.append((label(stated.crs), "--crs", label(given.crs)))
    if stated.height_system and given.height_system not in (None, stated.height_system):
        pairs.append((f"heights in {stated.height_system}", "--crs", str(given.height_system)))
    if stated.unit and given.unit and stated.unit.differs(given.unit):
        pairs.append((f"the unit {stated.unit.name}", "--unit", given.unit.name))
    return [
        f"it states {own}, which is used although {option} gives {other}." for own, option, other in pairs
    ]


def _looks_like_degrees(centre: Floats, extent: Floats) -> bool:
    fits = (np.abs(centre[:2]) <= [360, 90]).all() and np.abs(centre[:2]).max() > 1
    return bool(fits and extent[:2].min() > 0 and extent[2] > NEEDLE * extent[:2].max())


def _is_curved(crs: CRS, centre: Floats, notes: list[str]) -> bool:
    if not crs.is_projected:
        return True
    xy = centre[:2]
    if not (np.isfinite(systems.to_degrees(crs, xy[np.newaxis])).all() and systems.is_in_area(crs, xy)):
        notes.append(f"it lies outside the area that {label(crs)} is meant for: check the CRS.")
        return False
    return not systems.is_true_to_ground(crs, xy)
