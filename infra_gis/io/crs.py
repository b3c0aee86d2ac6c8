"""Coordinate reference systems as files state them and users type them."""

from __future__ import annotations

import math
import re
from functools import lru_cache

import numpy as np
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import CRSError, ProjError

from infra_gis.errors import InputError, UsageError
from infra_gis.model.frame import Floats

SAME_UNIT = 1e-5
"""Relative difference within which units are one: the two feet differ by 2e-6, and programs mix them up."""

MAX_DISTORTION = 0.005
"""Relative error of length in a usable CRS: national grids reach 0.003, Web Mercator is never below 0.006."""

AREA_MARGIN_DEGREES = 3.0
"""How far outside its area of use a CRS may serve: countries stretch one zone over their whole territory."""

WGS84 = "EPSG:4326"


def parse_crs(text: str, *, geocentric: bool = False) -> CRS:
    """Read the CRS that a user typed."""
    try:
        crs = CRS.from_user_input(text.strip())
    except CRSError:
        raise UsageError(f"--crs {text!r} is not a known CRS; give a code such as EPSG:25832") from None
    if not (crs.is_projected or crs.is_geographic or (geocentric and crs.is_geocentric)):
        raise UsageError(f"--crs {text!r} has no map coordinates; give a projected CRS such as EPSG:25832")
    return crs


def stated_crs(*texts: str | None) -> CRS | None:
    """The first CRS that a file gives as an EPSG code or as WKT. A bare name is too vague to trust."""
    for text in filter(None, texts):
        code = re.search(r"^\s*(\d+)\s*$|EPSG[\s:_/]*(\d{4,}(?:\+\d+)?)", text, re.IGNORECASE)
        try:
            if re.match(r"\s*[A-Z_]+\[", text):
                return CRS.from_wkt(text)
            if code:
                return CRS.from_user_input(f"EPSG:{code[1] or code[2]}")
        except CRSError:
            continue
    return None


def horizontal_part(crs: CRS) -> CRS:
    """The CRS without its heights and without a datum shift bound to it."""
    flat = crs.to_2d() if len(crs.axis_info) > 2 else crs
    return flat.source_crs if flat.is_bound and flat.source_crs else flat


def vertical_part(*systems: CRS | None) -> CRS | None:
    """The vertical CRS of the first compound CRS."""
    return next((part for crs in systems if crs for part in crs.sub_crs_list if part.is_vertical), None)


def unit_of(crs: CRS) -> float:
    """Metres per unit of a projected or vertical CRS."""
    return crs.axis_info[0].unit_conversion_factor


def label(crs: CRS) -> str:
    """A CRS's code, or its name where it has none."""
    authority = crs.to_authority()
    return ":".join(authority) if authority else crs.name


def _ground_steps(crs: CRS, xy: Floats) -> Floats:
    """Metres east and north on the ground, in two rows, for a metre along each axis of a projected CRS."""
    lon, lat = to_degrees(crs, xy + np.array([[0, 0], [1, 0], [0, 1]]) / unit_of(crs)).T
    azimuths, _, metres = Geod(ellps="WGS84").inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])
    return metres * np.array([np.sin(np.radians(azimuths)), np.cos(np.radians(azimuths))])


def scale_factor(crs: CRS, xy: Floats) -> float:
    """Length on the grid over length on the ellipsoid, at a point of a CRS that is true to the ground."""
    return round(float(np.linalg.det(_ground_steps(crs, xy)) ** -0.5), 8)


def is_true_to_ground(crs: CRS, xy: Floats) -> bool:
    """Whether a CRS shows the ground at a point at its true size, and not mirrored."""
    if not crs.is_projected:
        return False
    steps = _ground_steps(crs, xy)
    if not np.isfinite(steps).all() or np.linalg.det(steps) <= 0:
        return False
    return bool(np.abs(np.linalg.svd(steps, compute_uv=False) - 1).max() <= MAX_DISTORTION)


def utm_zone(longitude: float, latitude: float) -> CRS:
    """
    >>> label(utm_zone(7.0, 51.0)), label(utm_zone(180.0, -17.0))
    ('EPSG:32632', 'EPSG:32701')
    """
    return CRS.from_epsg((32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6))


def to_degrees(crs: CRS, points: Floats) -> Floats:
    """Longitudes and latitudes, (n, 2)."""
    return project(points, crs, CRS(WGS84))


@lru_cache(32)
def _transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def project(points: Floats, source: CRS, target: CRS) -> Floats:
    """Move (n, 2) points to another CRS, east before north in both. What cannot be moved is infinite."""
    try:
        transformer = _transformer(source.srs, target.srs)
    except ProjError:
        raise InputError(
            f"{label(source)} cannot be transformed to {label(target)}; use another projected CRS"
        ) from None
    return np.column_stack(transformer.transform(*points.T.tolist()))


def is_in_area(crs: CRS, xy: Floats, margin: float = AREA_MARGIN_DEGREES) -> bool:
    """Whether a point lies where the CRS is meant to be used, as far as the CRS says."""
    if not crs.area_of_use:
        return True
    lon, lat = to_degrees(crs, xy[np.newaxis])[0].tolist()
    west, south, east, north = crs.area_of_use.bounds
    width = (east - west) % 360 or 360
    return south - margin <= lat <= north + margin and (lon - west + margin) % 360 <= width + 2 * margin


def linear_unit(name: str, metres: float) -> dict[str, object]:
    """A unit of length in PROJJSON."""
    return {"type": "LinearUnit", "name": name, "conversion_factor": metres}


def in_unit(crs: CRS, name: str, metres: float) -> CRS:
    """The same projected or vertical CRS with its coordinates in another unit, by its code if it has one."""
    if math.isclose(unit_of(crs), metres):
        return crs
    description = {key: value for key, value in crs.to_json_dict().items() if key not in ("id", "ids")}
    description["name"] = f"{crs.name} in {name}"
    for axis in description["coordinate_system"]["axis"]:
        axis["unit"] = linear_unit(name, metres)
    changed = CRS.from_json_dict(description)
    code = changed.to_epsg()
    return CRS.from_epsg(code) if code else changed
