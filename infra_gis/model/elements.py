"""A structure as the elements of its IFC model, and the condition of each."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from infra_gis.model.bridge import Mesh
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.road import Road
from infra_gis.model.stationing import Stationing
from infra_gis.model.survey import Distress

SLIVER_M = 1e-6
"""The grid that outlines in plan are joined on, so that neighbouring triangles leave no gap."""


@dataclass(frozen=True)
class Element:
    """One solid part. ``name`` is unique in its structure.

    In its IFC file, ``id`` is its GlobalId, ``kind`` its class and ``entity`` its number.
    """

    id: str
    name: str
    kind: str
    mesh: Mesh
    entity: int = 0

    @property
    def corners(self) -> Floats:
        """(n, 3, 3): its triangles."""
        return self.mesh.points[self.mesh.triangles]

    @cached_property
    def outline(self) -> shapely.Geometry:
        """In plan."""
        faces = shapely.polygons(self.corners[..., :2])
        return shapely.union_all(faces[shapely.area(faces) > SLIVER_M], grid_size=SLIVER_M)


@dataclass(frozen=True)
class Structure:
    """The elements of one model, in metres from the origin of ``frame``.

    Attributes
    ----------
    axis, stationing
        The line in plan that stations and offsets are measured along, and the stations of its chainage.
    aligned
        Whether that line is an alignment of the model, and not just its long axis.
    to_model
        4 x 4: from the frame to the model's own coordinates and unit.
    """

    name: str
    frame: Frame
    elements: tuple[Element, ...]
    axis: Road
    stationing: Stationing
    aligned: bool
    to_model: Floats
    notes: tuple[str, ...] = ()

    def locate(self, xy: Floats) -> tuple[Floats, Floats]:
        """The station of points, in metres, and their offset to the right."""
        along, right = self.axis.locate(xy)
        return np.array([self.stationing.station_at(each) for each in along]) * self.stationing.unit, right


@dataclass(frozen=True)
class ElementStates:
    """One AASHTO element on one date, in whole units. The three states, undetermined and unseen add up.

    Attributes
    ----------
    number
        The AASHTO element number, or None where the user gave none.
    unit
        ``ft2``, ``ft`` or ``each``.
    at_least_2
        The part of ``undetermined`` that is known to be in state 2 or 3.
    """

    surveyed_on: datetime.date | None
    element: str
    global_id: str
    number: int | None
    unit: str
    total: int
    state_1: int
    state_2: int
    state_3: int
    undetermined: int
    unseen: int
    at_least_2: int
    note: str


class Feature(NamedTuple):
    """The part of a distress that lies on one element.

    ``corners`` are (n, 3, 3) triangles just off the surface, and none where its place is not known. ``share``
    is how much of the distress that is. ``state`` is its condition state in words, and ``defect`` its code.
    """

    label: str
    distress: Distress
    element: Element
    surveyed_on: datetime.date | None
    corners: Floats
    share: float
    state: str
    defect: int | None


@dataclass(frozen=True)
class ElementTotals:
    """What one date's surveys found on one element: amounts by the names that the IFC gives them."""

    element: Element
    surveyed_on: datetime.date | None
    states: list[ElementStates] = field(default_factory=list)
    amounts: Mapping[str, float] = field(default_factory=dict)
