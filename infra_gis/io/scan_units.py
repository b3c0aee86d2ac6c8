"""The units of a scan's coordinates, as files state them and users type them."""

from __future__ import annotations

import math
import re
from functools import cache
from typing import NamedTuple

from pyproj import CRS
from pyproj.database import get_units_map

from infra_gis.errors import UsageError
from infra_gis.io.crs import SAME_UNIT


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

    @classmethod
    def spelled(cls, text: str) -> Unit | None:
        """The unit that a user or a file names."""
        word = re.sub(r"[\s._-]", "", text.lower())
        return next((unit for unit, spelling in UNITS.items() if re.fullmatch(spelling, word)), None)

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
    if unit := Unit.spelled(text):
        return unit
    raise UsageError(f"--unit {text!r} is not a known unit; give m, cm, mm, ft, us-ft or in")
