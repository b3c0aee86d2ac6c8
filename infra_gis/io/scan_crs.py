"""Settling a scan's Frame from what its file states and what the user adds."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from pyproj import CRS
from pyproj.database import get_units_map

from infra_gis.errors import InputError, UsageError
from infra_gis.io import crs as systems
from infra_gis.io.crs import SAME_UNIT, label
from infra_gis.model.frame import Floats, Frame

ELLIPSOIDAL = "ellipsoidal"

NEAR_ZERO = 1000.0
"""Metres within which coordinates keep their origin, since even single precision serves there."""

EARTH_SHELL = (6.34e6, 6.40e6)
"""Metres from the Earth's centre between which all land lies."""

NEEDLE = 500.0
"""Ratio of height to width that no scan has, unless its width is in degrees."""


class Unit(NamedTuple):
    """A unit by pyproj's name, and the metres in it (radians, for an angle)."""

    name: str
    size: float

    @classmethod
    def of(cls, crs: CRS, axis: int = 0) -> Unit:
        info = crs.axis_info[axis]
        if crs.is_geographic and axis == 0:
            degrees = math.isclose(info.unit_conversion_factor, math.radians(1))
            return cls("degree" if degrees else info.unit_name, info.unit_conversion_factor)
        return cls.sized(info.unit_conversion_factor, info.unit_name)

    @classmethod
    def sized(cls, metres: float, name: str = "unit") -> Unit:
        """The unit of this size, which files spell in many ways."""
        return next(
            (unit for unit in UNITS if math.isclose(unit.size, metres, rel_tol=1e-7)), cls(name, metres)
        )

    @classmethod
    def coded(cls, code: int | None) -> Unit | None:
        """The unit of length with an EPSG code."""
        return _coded_units().get(str(code)) if code else None

    def differs(self, other: Unit) -> bool:
        return not math.isclose(self.size, other.size, rel_tol=SAME_UNIT)


METRE = Unit("metre", 1.0)

UNITS = {
    METRE: r"m|met(re|er)s?",
    Unit("centimetre", 0.01): r"cm|centimet(re|er)s?",
    Unit("millimetre", 0.001): r"mm|millimet(re|er)s?",
    Unit("foot", 0.3048): r"(international|intl?|i)?(ft|foot|feet)",
    Unit("US survey foot", 1200 / 3937): r"(us|ussurvey|survey|uss|s)(ft|foot|feet)|(ft|foot|feet)us",
    Unit("inch", 0.0254): r"in|inch(es)?",
}
"""Each unit, and how users spell it."""


@cache
def _coded_units() -> dict[str, Unit]:
    units = get_units_map("EPSG", "linear").values()
    return {unit.code: Unit.sized(unit.conv_factor, unit.name) for unit in units}


def parse_unit(text: str) -> Unit:
    """Read the unit that a user typed.

    >>> parse_unit("Feet").size, parse_unit("us-ft").name
    (0.3048, 'US survey foot')
    """
    for unit, spelling in UNITS.items():
        if re.fullmatch(spelling, re.sub(r"[\s._-]", "", text.lower())):
            return unit
    raise UsageError(f"--unit {text!r} is not a known unit; give m, cm, mm, ft, us-ft or in")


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
        parts = [
            part.source_crs if part.is_bound else part
            for part in (crs.source_crs if crs.is_bound and crs.source_crs else crs).sub_crs_list or [crs]
        ]
        first, vertical = parts[0], next((part for part in parts if part.is_vertical), None)
        heights = cls()
        if vertical:
            heights = cls(height_system=height_name(vertical), vertical_unit=Unit.of(vertical))
        elif len(first.axis_info) == 3 and not first.is_engineering:
            heights = cls(height_system=ELLIPSOIDAL, vertical_unit=Unit.of(first, 2))
        if first.is_geocentric:
            return replace(heights, crs=first, unit=Unit.of(first))
        if first.is_projected or first.is_geographic:
            return replace(heights, crs=systems.horizontal_part(first), unit=Unit.of(first))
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


def settle(stated: Stated, given: Stated, sample: Floats) -> Settled:
    """The Frame of a file with these points. What it states wins over what the user gives."""
    centre = np.quantile(sample, 0.5, axis=0, method="nearest")
    stated = stated.checked(centre)
    notes = [*stated.notes, *_contradictions(stated, given)]
    crs = stated.crs or given.crs
    if crs and not can_hold(crs, centre):
        raise UsageError(f"its coordinates cannot be in {label(crs)}; give the --crs that they are in")
    known = stated.unit or given.unit or (Unit.of(crs) if crs else None)
    if not crs and not given.unit and _looks_like_degrees(sample):
        raise InputError(
            "its coordinates look like degrees but it states no CRS; give --crs, such as EPSG:4326"
        )
    if not known:
        notes.append("it states no unit, so metres are assumed; give --unit if that is wrong.")
    unit = METRE if not known or (crs and crs.is_geographic) else known
    vertical = stated.vertical_unit or (None if stated.unit or given.unit else given.vertical_unit)
    if (
        not vertical
        and given.vertical_unit
        and stated.unit
        and given.crs
        and not stated.unit.differs(Unit.of(given.crs))
    ):
        vertical = given.vertical_unit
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


def _looks_like_degrees(sample: Floats) -> bool:
    spread = np.ptp(sample, axis=0)
    inside = (np.abs(sample[:, :2]) <= [360, 90]).all() and np.abs(sample[0, :2]).max() > spread[
        :2
    ].max() * 10
    return bool(inside and spread[:2].min() > 0 and spread[2] > NEEDLE * spread[:2].max())


def _is_curved(crs: CRS, centre: Floats, notes: list[str]) -> bool:
    if not crs.is_projected:
        return True
    xy = centre[:2]
    if not (np.isfinite(systems.to_degrees(crs, xy[np.newaxis])).all() and systems.is_in_area(crs, xy)):
        notes.append(f"it lies outside the area that {label(crs)} is meant for: check the CRS.")
        return False
    return not systems.is_true_to_ground(crs, xy)
