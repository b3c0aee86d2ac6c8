"""Roads, their chainage, and the sample units that they are rated in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from infra_gis.model.distress_types import ASPHALT
from infra_gis.model.frame import Floats

if TYPE_CHECKING:
    from scipy.spatial import KDTree
from infra_gis.model.survey import Distress

TRACED = "road-"
"""With a number, the ID of a road that no inventory names."""

STEP_M = 0.5
"""The longest piece that a centre line is searched in. Two parts of one road are never this close."""


@dataclass(frozen=True)
class Road:
    """One unbroken centre line of a pavement section, in plan, in the survey's Frame.

    Chainage runs along the line from ``start_m``. An offset is positive to the right. Both continue straight
    past the ends. Roads that share an ``id`` are one section.

    Attributes
    ----------
    width_m
        From edge to edge, or None where nobody stated it.
    derived
        Whether the line was traced from the surface seen, whose edges need not be the pavement's.

    Examples
    --------
    >>> road = Road("A", shapely.LineString([(0, 0), (10, 0), (10, 10)]))
    >>> np.column_stack(road.locate([(4, -1), (9, 5)])).tolist()
    [[4.0, 1.0], [15.0, -1.0]]
    >>> road.place(15, -1).tolist()
    [9.0, 5.0]
    """

    id: str
    centre: shapely.LineString
    width_m: float | None = None
    surface: str = ASPHALT
    start_m: float = 0.0
    derived: bool = False

    @property
    def end_m(self) -> float:
        return self.start_m + float(self.centre.length)

    @cached_property
    def _tree(self) -> KDTree:
        from scipy.spatial import KDTree

        return KDTree(self._pieces[0])

    def locate(self, xy: ArrayLike) -> tuple[Floats, Floats]:
        """The chainage and the offset of points, (..., 2) or (..., 3)."""
        points = np.asarray(xy, dtype=np.float64)[..., :2]
        starts, tangents, stations = self._pieces
        last, lengths = len(tangents) - 1, np.diff(stations)
        nearest = self._tree.query(points)[1]
        piece = np.clip(np.stack([nearest - 1, nearest]), 0, last)
        away, tangent = points - starts[piece], tangents[piece]
        along = (away * tangent).sum(-1)
        across = away[..., 0] * tangent[..., 1] - away[..., 1] * tangent[..., 0]
        foot = along.clip(np.where(piece == 0, -np.inf, 0), np.where(piece == last, np.inf, lengths[piece]))
        station, offset = stations[piece] + foot, np.copysign(np.hypot(across, along - foot), across)
        first = np.abs(offset[0]) <= np.abs(offset[1])
        return np.where(first, station[0], station[1]), np.where(first, offset[0], offset[1])

    def place(self, station: ArrayLike, offset: ArrayLike = 0.0) -> Floats:
        """The points, (..., 2), at chainages and offsets."""
        starts, tangents, stations = self._pieces
        piece = self._piece(station)
        along, across = (np.asarray(station) - stations[piece])[..., None], np.asarray(offset)[..., None]
        return starts[piece] + along * tangents[piece] + across * tangents[piece][..., ::-1] * (1, -1)

    def direction(self, station: ArrayLike) -> Floats:
        """Unit vectors, (..., 2), towards higher chainage."""
        return self._pieces[1][self._piece(station)]

    def _piece(self, station: ArrayLike) -> np.ndarray:
        return np.searchsorted(self._pieces[2][1:-1], np.asarray(station, dtype=np.float64), side="right")

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats, Floats]:
        """The vertices, the direction of each piece, and the chainage of each vertex."""
        line = shapely.remove_repeated_points(shapely.force_2d(self.centre), 1e-9)
        vertices = shapely.get_coordinates(line.segmentize(STEP_M))
        steps = np.diff(vertices, axis=0)
        lengths = np.hypot(*steps.T)
        return vertices, steps / lengths[:, None], self.start_m + np.append(0.0, lengths.cumsum())


@dataclass(frozen=True)
class SampleUnit:
    """A piece of a section that gets one PCI: polygons in plan, and its chainages where they are known."""

    section_id: str
    sample_id: str
    geometry: shapely.Geometry
    surface: str = ASPHALT
    additional: bool = False
    start_m: float | None = None
    end_m: float | None = None


@dataclass(frozen=True)
class Network:
    """The roads that a survey touches, their sample units, and what the user should know of them."""

    roads: Sequence[Road]
    units: Sequence[SampleUnit]
    notes: Sequence[str] = ()


class Written(NamedTuple):
    """How a distress stood when it was written, so that a user's later edit shows."""

    kind: str
    pci_code: int | None
    severity: str | None
    length_m: float | None
    width_m: float | None
    area_m2: float | None
    depth_m: float | None
    plan_size: float

    @classmethod
    def of(cls, distress: Distress) -> Written:
        values = (getattr(distress, name) for name in cls._fields[:-1])
        return cls._make([*values, distress.geometry.area or distress.geometry.length])


class Edited(NamedTuple):
    """A distress as a GIS left it, where it is for a message, and how it was written, unless it is new."""

    label: str
    distress: Distress
    before: Written | None
