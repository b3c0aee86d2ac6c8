"""Settling an alignment's Frame from what its file states and what the user adds."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from pyproj import CRS

from infra_gis.errors import InputError, UsageError
from infra_gis.io.crs import (
    SAME_UNIT,
    horizontal_part,
    is_in_area,
    is_true_to_ground,
    label,
    stated_crs,
    unit_of,
    vertical_part,
)
from infra_gis.model.frame import Floats, Frame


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
    if not is_in_area(crs, xy):
        return [f"The alignment lies outside the area that {label(crs)} is meant for: check the CRS."]
    if not is_true_to_ground(crs, xy):
        return [
            f"{label(crs)} distorts or mirrors the ground here; lengths are taken as the file gives them."
        ]
    return []
