"""A superstructure: sections laid out along an alignment, and the solids that follow."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infra_gis.model.alignment import Alignment
from infra_gis.model.frame import Floats
from infra_gis.model.section import Section, Shape

Indices = NDArray[np.intp]

Table = tuple[tuple[float, float], ...]
"""Distances in rising order, each with a value: linear between them, and held beyond the first and last."""

NOT_VERIFIED = "Derived from a drawing; not verified as built."


class Support(NamedTuple):
    """A vertical plane through the alignment at which a span ends.

    `skew` is degrees from square, anticlockwise seen from above: positive puts the right edge ahead.
    """

    distance: float
    skew: float = 0.0


class PlacedSection(NamedTuple):
    """A section, and its shape in metres, at a distance along the alignment."""

    distance: float
    section: Section
    shape: Shape


@dataclass(frozen=True)
class Bridge:
    """What is built, and where. Distances are metres along the alignment's plan.

    Attributes
    ----------
    identity
        Text that is the same for the same bridge whatever its dimensions; identifiers derive from it.
    supports
        The start, the supports between and the end, in rising order.
    sections
        In rising order; their parameters change linearly from one to the next.
    tables
        Parameters that follow their own table in place of the sections' values.
    offset
        Metres from the alignment to the top centre of the deck: to the right, and up.
    mirror
        Whether the sections are drawn looking from the end back to the start.
    assumptions
        Each value that no input gave, by its subject.
    """

    name: str
    identity: str
    alignment: Alignment
    supports: tuple[Support, ...]
    sections: tuple[PlacedSection, ...]
    tables: Mapping[str, Table] = field(default_factory=dict)
    offset: tuple[float, float] = (0.0, 0.0)
    mirror: bool = False
    material: str = "Concrete"
    assumptions: Mapping[str, str] = field(default_factory=dict)

    @property
    def start(self) -> float:
        return self.supports[0].distance

    @property
    def end(self) -> float:
        return self.supports[-1].distance

    def material_of(self, role: str) -> str:
        """What the deck or the girders are made of."""
        steel = role == "girder" and self.sections[0].shape.template.startswith("steel")
        return "Steel" if steel else self.material

    def station(self, distance: float) -> str:
        """The station at a distance, as text; beyond the alignment, that of its nearer end."""
        station = self.alignment.station_at(min(max(distance, 0.0), self.alignment.length))
        return f"{round(station, 3) + 0.0:.10g}"

    def table_text(self, name: str) -> str:
        """A parameter's table in words, such as ``1.2 at 230; 2 at 260``."""
        if len(self.tables[name]) == 1:
            return f"{self.tables[name][0][1]:g} throughout"
        return "; ".join(f"{value:g} at {self.station(distance)}" for distance, value in self.tables[name])


@dataclass(frozen=True)
class Mesh:
    """A closed surface: points (n, 3), and triangles (m, 3) that are anticlockwise seen from outside."""

    points: Floats
    triangles: Indices

    @cached_property
    def volume(self) -> float:
        a, b, c = (self.points - self.points.mean(axis=0))[self.triangles.T]
        return float((a * np.cross(b, c)).sum() / 6)

    @property
    def area(self) -> float:
        a, b, c = self.points[self.triangles.T]
        return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)


@dataclass(frozen=True)
class Member:
    """The deck or one girder over one span, in the alignment's frame.

    Attributes
    ----------
    span
        Counted from 1.
    length
        Along the line through the centroids of its sections.
    plan_area
        Between its left and right edges.
    section_area
        None where it changes along the bridge.
    """

    name: str
    role: Literal["deck", "girder"]
    span: int
    mesh: Mesh
    length: float
    plan_area: float
    section_area: float | None
