"""GeoTIFF keys, in which LAS files before version 1.4 state their CRS."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from pyproj import CRS
from pyproj.crs import CoordinateOperation, Datum, GeographicCRS, ProjectedCRS
from pyproj.exceptions import CRSError

from infra_gis.io import crs as systems
from infra_gis.io.scan_crs import ELLIPSOIDAL, Stated
from infra_gis.io.scan_units import METRE, Unit

Keys = dict[int, float]

MODEL, GEOGRAPHIC, DATUM = 1024, 2048, 2050
PROJECTED, PROJECTION, METHOD, UNIT, UNIT_SIZE = 3072, 3074, 3075, 3076, 3077
VERTICAL, VERTICAL_DATUM, VERTICAL_UNIT = 4096, 4098, 4099

PROJECTED_MODEL, GEOCENTRIC_MODEL = 1, 3
USER_DEFINED = 32767
IN_DOUBLES = 34736
ELLIPSOIDS = range(5001, 5034)
"""Values of the vertical key that stand for heights above an ellipsoid."""

OLD_DATUMS, DATUM_TO_CRS = range(6001, 6905), 2000
"""These datums have a geographic CRS whose code is so much less than their own."""

METHODS = {1: "tmerc", 8: "lcc", 9: "lcc", 10: "laea", 11: "aea", 16: "sterea", 18: "cass"}
"""PROJ's names for the methods that the keys spell out in full."""

PARAMETERS = {
    "lat_1": (3078, 3081),
    "lat_2": (3079,),
    "lat_0": (3085, 3081, 3089),
    "lon_0": (3084, 3080, 3088),
    "x_0": (3086, 3082, 3090),
    "y_0": (3087, 3083, 3091),
    "k_0": (3092, 3093),
}
"""The keys in which programs put each of PROJ's parameters."""


def parse_geokeys(directory: bytes, doubles: bytes) -> Keys:
    """The keys that have a number for a value."""
    rows = np.frombuffer(directory, "<u2", len(directory) // 8 * 4).reshape(-1, 4)[1:].tolist()
    numbers = np.frombuffer(doubles, "<f8", len(doubles) // 8).tolist()
    keys: Keys = {key: value for key, where, _, value in rows if where == 0}
    return keys | {
        key: numbers[at] for key, where, _, at in rows if where == IN_DOUBLES and at < len(numbers)
    }


def from_geokeys(keys: Keys) -> Stated:
    """What the keys state. The key for the unit overrides the unit that a CRS's code implies."""
    unit = Unit.coded(_code(keys, UNIT))
    if not unit and 0 < keys.get(UNIT_SIZE, 0) < math.inf:
        unit = Unit.sized(keys[UNIT_SIZE])
    try:
        plan = Stated.of(_horizontal(keys, unit))
    except CRSError:
        plan = Stated()
    if plan.crs and plan.crs.is_projected and unit:
        plan = replace(plan, crs=systems.in_unit(plan.crs, *unit), unit=unit)
    if not plan.crs:
        unread = keys.get(PROJECTED) or keys.get(METHOD)
        plan = Stated(unit=unit, notes=("its GeoTIFF keys give no known CRS.",) if unread else ())
    heights = _heights(keys)
    return replace(
        plan,
        height_system=heights.height_system or plan.height_system,
        vertical_unit=Unit.coded(_code(keys, VERTICAL_UNIT)) or heights.vertical_unit or plan.vertical_unit,
    )


def _code(keys: Keys, key: int) -> int | None:
    return int(keys[key]) if 0 < keys.get(key, 0) < USER_DEFINED else None


def _horizontal(keys: Keys, unit: Unit | None) -> CRS | None:
    if code := _code(keys, PROJECTED):
        return CRS.from_epsg(code)
    if code := _code(keys, GEOGRAPHIC):
        base = CRS.from_epsg(code)
    elif code := _code(keys, DATUM):
        base = (
            CRS.from_epsg(code - DATUM_TO_CRS)
            if code in OLD_DATUMS
            else GeographicCRS(datum=Datum.from_epsg(code))
        )
    else:
        return None
    if code := _code(keys, PROJECTION):
        return _projected(base, CoordinateOperation.from_epsg(code))
    if method := METHODS.get(_code(keys, METHOD) or 0):
        # False eastings belong in the file's unit, but some programs write metres. A known CRS decides.
        readings = [_projected(base, _conversion(keys, method, size)) for size in ((unit or METRE).size, 1.0)]
        readings = [systems.in_unit(crs, *(unit or METRE)) for crs in readings]
        return next((CRS.from_epsg(code) for crs in readings if (code := crs.to_epsg())), readings[0])
    if keys.get(MODEL) == GEOCENTRIC_MODEL:
        return base if base.is_geocentric else None
    return None if keys.get(MODEL) == PROJECTED_MODEL or keys.get(METHOD) else CRS(base)


def _conversion(keys: Keys, method: str, metres: float) -> CoordinateOperation | None:
    values = {name: keys[key] for name, places in PARAMETERS.items() for key in places[::-1] if key in keys}
    values |= {name: values.get(name, 0) * metres for name in ("x_0", "y_0")}
    text = " ".join(f"+{name}={value!r}" for name, value in values.items())
    return CRS(f"+proj={method} {text} +ellps=GRS80").coordinate_operation


def _projected(base: CRS, conversion: CoordinateOperation | None) -> CRS:
    return CRS(ProjectedCRS(conversion, f"{base.name} / user-defined", geodetic_crs=base).to_wkt())


def _heights(keys: Keys) -> Stated:
    """Old programs put the code of a datum or an ellipsoid where that of a vertical CRS belongs."""
    for code in filter(None, (_code(keys, VERTICAL), _code(keys, VERTICAL_DATUM))):
        if code in ELLIPSOIDS:
            return Stated(height_system=ELLIPSOIDAL)
        with suppress(CRSError):
            if "Vertical" in (datum := Datum.from_epsg(code)).type_name:
                return Stated(height_system=datum.name)
        with suppress(CRSError):
            if (stated := Stated.of(CRS.from_epsg(code))).height_system:
                return stated
    return Stated()
