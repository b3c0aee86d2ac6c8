"""How a scanned structure compares with its model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infra_gis.model.frame import Floats

AS_DRAWN, DEPARTURE, SURFACING, PARAPET, OBJECT, DISTANT, NOT_SCANNED = range(7)
STATUSES = ("as_drawn", "departure", "surfacing", "parapet", "object", "distant", "not_scanned")
"""What a scan shows of a drawn face, by its number. Those from surfacing to distant hide the face."""

TOP, UNDERSIDE, LEFT, RIGHT, END, LEDGE = range(6)
FACES = ("top", "underside", "left side", "right side", "end", "ledge")
"""The ways in which a face can look. A top is open to the sky, and a ledge looks up but is not."""


@dataclass(frozen=True)
class Misplacement:
    """How far the whole structure lies from where it is drawn, in metres at its middle.

    A shift is None where the scan does not fix it, or where no one motion explains what the scan shows.

    Attributes
    ----------
    turn_deg
        In plan, anticlockwise.
    greatest_m
        The most that the motion moves any part.
    one_sided
        The shifts that rest on faces that all look one way, so that a thicker member would look the same.
    """

    along_m: float | None = None
    right_m: float | None = None
    up_m: float | None = None
    turn_deg: float | None = None
    tilt_deg: float | None = None
    greatest_m: float = 0.0
    one_sided: tuple[str, ...] = ()


@dataclass(frozen=True)
class Region:
    """A connected part of one face. Distances are positive outward, and exclude the misplacement.

    ``kind`` is one of the ``STATUSES``. ``distance_m`` is the median and ``greatest_m`` the extreme.
    """

    id: int
    kind: str
    element: str
    face: str
    station_from_m: float
    station_to_m: float
    offset_m: float
    area_m2: float
    distance_m: float | None
    greatest_m: float | None


@dataclass(frozen=True)
class ElementAreas:
    """An element's exposed surface by what the scan shows of it."""

    element: str
    as_drawn_m2: float
    departing_m2: float
    hidden_m2: float
    not_scanned_m2: float


class Skin(NamedTuple):
    """A structure's exposed surface in cells of about ``size`` metres, with their element and face."""

    xyz: Floats
    normals: Floats
    areas: Floats
    owners: np.ndarray
    faces: np.ndarray
    size: float


class Compared(NamedTuple):
    """For each cell of a skin or point of a scan: metres outward or NaN, a status, and a region or 0."""

    distances: Floats
    statuses: np.ndarray
    regions: np.ndarray
