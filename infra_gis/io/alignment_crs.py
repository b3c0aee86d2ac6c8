"""Settling an alignment's Frame from what its file states and what the user adds."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import CRSError, ProjError

from infra_gis.errors import InputError, UsageError
from infra_gis.model.frame import Floats, Frame

SAME_UNIT = 1e-5
"""Relative difference within which units are one: the two feet differ by 2e-6, and programs mix them up."""

MAX_DISTORTION = 0.005
"""Relative error of length in a usable CRS: national grids reach 0.003, Web Mercator is never below 0.006."""

AREA_MARGIN_DEGREES = 3.0
"""How far outside its area of use a CRS may serve: countries stretch one zone over their whole territory."""

WGS84 = "EPSG:4326"


@dataclass(frozen=True)
class Georeference:
    """A Frame, the metres in one unit of the file's coordinates, and what was assumed to get them."""

    frame: Frame
    unit: float
    notes: tuple[str, ...]

    def local(self, xy: ArrayLike) -> Floats:
        """Turn the file's eastings and northings into metres from the origin."""
        return self.frame.from_source(np.asarray(xy) * (self.unit / self.frame.horizontal_unit))

    def noting_unknown(self, *texts: str | None) -> Georeference:
        """Add a note where the file names a CRS but none is in use."""
        named = next(filter(None, texts), None)
        if self.frame.crs or not named:
            return self
        note = f"The file's CRS, {named[:60]!r}, is not a known projected one: give it with --crs."
        return replace(self, notes=(*self.notes, note))


def parse_crs(text: str) -> CRS:
    """Read the CRS that a user typed."""
    try:
        crs = CRS.from_user_input(text.strip())
    except CRSError:
        raise UsageError(f"--crs {text!r} is not a known CRS; give a code such as EPSG:25832") from None
    if not (crs.is_projected or crs.is_geographic):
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


def check_agreement(stated: CRS | None, given: CRS | None) -> None:
    """Refuse a `--crs` that contradicts the file."""
    if (
        stated
        and given
        and not stated.equals(given)
        and (not stated.to_epsg() or label(stated) != label(given))
    ):
        raise UsageError(
            f"it states {label(stated)} but --crs gives {label(given)}; leave out or correct --crs"
        )


def height_system(stated: CRS | None, given: CRS | None, datum: str | None = None) -> str | None:
    """The name of the height system, from the file's CRS, its vertical datum, or the user's compound CRS."""
    own, typed = vertical_part(stated) or stated_crs(datum), vertical_part(given)
    check_agreement(own if own and own.is_vertical else None, typed)
    known = typed or own
    return label(known) if known else (datum or "").strip() or None


def is_true_to_ground(crs: CRS, xy: Floats) -> bool:
    """Whether a CRS shows the ground at a point at its true size, and not mirrored."""
    if not crs.is_projected:
        return False
    lon, lat = to_degrees(crs, xy + np.array([[0, 0], [1, 0], [0, 1]]) / unit_of(crs)).T
    azimuths, _, metres = Geod(ellps="WGS84").inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])
    steps = metres * np.array([np.sin(np.radians(azimuths)), np.cos(np.radians(azimuths))])
    if not np.isfinite(steps).all() or np.linalg.det(steps) <= 0:
        return False
    return bool(np.abs(np.linalg.svd(steps, compute_uv=False) - 1).max() <= MAX_DISTORTION)


def to_degrees(crs: CRS, points: Floats) -> Floats:
    """Longitudes and latitudes, (n, 2)."""
    return project(points, crs, CRS(WGS84))


def project(points: Floats, source: CRS, target: CRS) -> Floats:
    """Move (n, 2) points to another CRS, east before north in both. What cannot be moved is infinite."""
    try:
        transformer = Transformer.from_crs(source, target, always_xy=True)
    except ProjError:
        raise InputError(
            f"{label(source)} cannot be transformed to {label(target)}; use another projected CRS"
        ) from None
    return np.column_stack(transformer.transform(*points.T.tolist()))


def georeference(
    start: Floats,
    unit: float,
    vertical_unit: float,
    stated: CRS | None,
    given: CRS | None,
    heights: str | None,
) -> Georeference:
    """Settle the Frame of map coordinates that begin at `start` and have `unit` metres to the unit."""
    notes = []
    if not np.isfinite(start).all():
        raise InputError("its first point is not a finite number; export the alignment again")
    if given and not given.is_projected:
        raise UsageError(
            f"its coordinates are lengths but {label(given)} is in degrees; give a projected --crs"
        )
    if stated and not stated.is_projected:
        stated = None
    stated, given = (horizontal_part(crs) if crs else None for crs in (stated, given))
    check_agreement(stated, given)
    crs = stated or given
    crs_unit = unit_of(crs) if crs else unit
    if not math.isclose(unit, crs_unit, rel_tol=SAME_UNIT):
        notes.append(
            f"Coordinates are converted from units of {unit:.9g} m to the CRS's of {crs_unit:.9g} m."
        )
    else:
        if not math.isclose(unit, crs_unit):
            notes.append(f"The file's unit of {unit:.9g} m is taken to be the CRS's of {crs_unit:.9g} m.")
        vertical_unit = crs_unit if math.isclose(vertical_unit, unit) else vertical_unit
        unit = crs_unit
    start = start * (unit / crs_unit)
    if crs:
        notes += _doubts(crs, start)
    east, north = np.round(start).tolist()
    return Georeference(Frame(crs, heights, (east, north, 0.0), crs_unit, vertical_unit), unit, tuple(notes))


def _doubts(crs: CRS, xy: Floats) -> list[str]:
    lon, lat = to_degrees(crs, xy[np.newaxis])[0].tolist()
    if crs.area_of_use:
        west, south, east, north = crs.area_of_use.bounds
        width, margin = (east - west) % 360 or 360, AREA_MARGIN_DEGREES
        if not (
            south - margin <= lat <= north + margin and (lon - west + margin) % 360 <= width + 2 * margin
        ):
            return [f"The alignment lies outside the area that {label(crs)} is meant for: check the CRS."]
    if not is_true_to_ground(crs, xy):
        return [
            f"{label(crs)} distorts or mirrors the ground here; lengths are taken as the file gives them."
        ]
    return []
