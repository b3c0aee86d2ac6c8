"""What a job can put in its report. These hold data only; `write_report` draws them."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

from shapely import Geometry

from infra_gis.model.bridge import Mesh
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Distress, Survey


class Link(NamedTuple):
    """A cell that leads to a file, by its path from the report's folder, or else to a chapter."""

    text: str
    file: str | None = None


class Swatch(NamedTuple):
    """A cell with a spot of colour before its text. ``rank`` sorts it."""

    text: str
    colour: str
    rank: float | None = None


Row = Mapping[str, object]
"""Cells by heading: text, numbers, None, a Link or a Swatch. Text such as ``≤ 1,200.5`` sorts as a number."""


@dataclass(frozen=True)
class Table:
    """Rows, the most important first, of ``total`` if there are more. A long table is cut, and says so."""

    title: str
    rows: Sequence[Row]
    note: str = ""
    total: int | None = None


class Shape(NamedTuple):
    """A named polygon, line or point under a map's distresses. Shapes that share a ``legend`` share a key.

    A point is labelled with its name, where there is room.
    """

    name: str
    geometry: Geometry
    legend: str = ""
    colour: str | None = None


@dataclass(frozen=True)
class Map:
    """A survey in plan, with the table of its distresses. Without a survey, it shows only ``shapes``.

    Attributes
    ----------
    frame
        Of the shapes, where there is no survey. With a CRS the map has a north arrow.
    ids
        Of the distresses, where they do not count from 1.
    earlier
        A map in the same frame, which stands beside this one and moves with it.
    """

    survey: Survey | None = None
    title: str = "Map"
    _: KW_ONLY
    shapes: Sequence[Shape] = ()
    frame: Frame | None = None
    ids: Sequence[int] | None = None
    earlier: Map | None = None


class Solid(NamedTuple):
    """A named mesh. Solids that share a ``legend`` share a key."""

    name: str
    mesh: Mesh
    legend: str = ""
    colour: str | None = None


@dataclass(frozen=True)
class Model:
    """A 3D view that can be turned. Distresses are in the solids' frame, and those with heights show."""

    solids: Sequence[Solid]
    distresses: Sequence[Distress] = ()
    title: str = "3D view"


class Span(NamedTuple):
    """A sample unit's stretch of road."""

    start_m: float
    end_m: float
    pci: float | None
    is_bound: bool


@dataclass(frozen=True)
class Strips:
    """The PCI along the chainage: a strip for each section, or for each date of one."""

    rows: Mapping[str, Sequence[Span]]
    title: str = "PCI along the road"


class Reading(NamedTuple):
    """A PCI on one day. A line joins only those that ``assessed`` the same distress types; None is all."""

    day: datetime.date
    pci: float
    assessed: frozenset[int] | None = None


@dataclass(frozen=True)
class History:
    """The PCI of each section over time."""

    series: Mapping[str, Sequence[Reading]]
    title: str = "PCI over time"


Figure = Map | Model | Strips | History


@dataclass(frozen=True)
class Chapter:
    """One subject of a report, such as an asset. Its fields are those of `write_report`."""

    title: str
    _: KW_ONLY
    findings: Sequence[str] = ()
    not_assessed: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    facts: Mapping[str, str | Link] = field(default_factory=dict)
    notes: Sequence[str] = ()
