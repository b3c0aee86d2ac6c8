"""An element as AASHTO counts it: a sheet of square feet, a row of feet, or one piece.

Each is a region in a plane, in which a distress takes up a shape, so that overlaps are plain geometry.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from infra_gis.condition.aashto import AREA, EACH, FOOT_M, LENGTH, OTHER, WEARING, Category
from infra_gis.geometry.solids import SLOPE, faces_of, long_axis
from infra_gis.geometry.triangles import Triangles, spread_over
from infra_gis.geometry.voxels import Integers
from infra_gis.model.elements import Element, Structure
from infra_gis.model.frame import Floats
from infra_gis.model.road import STEP_M, Road

UNITS = {
    **dict.fromkeys(("IfcSlab", "IfcCourse", "IfcPavement", "IfcCovering"), AREA),
    **dict.fromkeys(("IfcBeam", "IfcMember", "IfcWall", "IfcRailing", "IfcKerb", "IfcFooting"), LENGTH),
}
"""What an element with no number is counted in, by how its IFC class starts. Any other is one piece."""

PARALLEL = np.cos(np.radians(20))
"""An element whose long axis is within this of the alignment follows it, also round a curve."""

GIRDERS = range(102, 147)
"""The numbers of girders, trusses and arches, which follow it even where they are wider than long."""

FLANGE_M = 0.6
"""In a one-piece section, an underside within this of the top is the deck's, as is an edge within half."""

PROBE_M = 0.1
"""Between the places where a deck is tested for what stands on it: less than a kerb's width."""

HAIR_M = 1e-4
"""Rounding of coordinates, which must not leave a sliver between two shapes that meet."""


@dataclass(frozen=True)
class Member:
    """One AASHTO element within an IFC element."""

    structure: Structure
    index: int
    category: Category

    @property
    def element(self) -> Element:
        return self.structure.elements[self.index]

    @cached_property
    def solid(self) -> tuple[Triangles, float]:
        """Its element's faces, and that element's greatest depth."""
        faces, points = faces_of([self.element]), self.element.mesh.points
        return faces, float(np.nanmax(faces.highest(points)[1] - points[:, 2]))

    @cached_property
    def _line(self) -> tuple[Road, float, float]:
        """Its own middle line, and the chainages at which that enters and leaves it."""
        xy, road = self.element.mesh.points[:, :2], self.structure.axis
        own, (along, right) = long_axis(xy), road.locate(xy)
        lengthwise = abs(own.direction(0.0) @ road.direction((along.min() + along.max()) / 2)) > PARALLEL
        lengthwise |= self.category.unit == AREA or self.category.number in GIRDERS
        if self.structure.aligned and lengthwise and np.ptp(along) > FOOT_M:
            steps = np.linspace(along.min(), along.max(), int(np.ptp(along) / STEP_M) + 2)
            own = Road("axis", shapely.LineString(road.place(steps, (right.min() + right.max()) / 2)))
        inside = shapely.get_coordinates(own.centre & self.element.outline)
        ends = own.locate(inside)[0] if len(inside) else np.zeros(1)
        if np.ptp(ends) > own.centre.length / 2:
            return own, float(ends.min()), float(ends.max())
        return own, 0.0, own.centre.length

    @cached_property
    def region(self) -> shapely.Geometry:
        """All of it. An area of `scale` there is one unit."""
        if self.category.unit == AREA:
            return self.element.outline
        return shapely.box(
            0, 0, 1 if self.category.unit == EACH else (self._line[2] - self._line[1]) / FOOT_M, 1
        )

    @property
    def scale(self) -> float:
        return FOOT_M**2 if self.category.unit == AREA else 1.0

    def _feet(self, xy: Floats) -> Floats:
        """(n, 2): feet along it from its start, and from its left edge."""
        line, start, _ = self._line
        along, right = line.locate(xy)
        return np.c_[along - start, right - self._left] / FOOT_M

    @cached_property
    def _left(self) -> float:
        return float(self._line[0].locate(self.element.mesh.points)[1].min())

    def _squares(self, xy: Floats) -> shapely.Geometry:
        """The square feet that points lie in."""
        line, start, _ = self._line
        squares = np.unique(np.floor(self._feet(xy)), axis=0)
        feet = shapely.coverage_union_all(shapely.box(*squares.T, *(squares.T + 1)))
        laid = shapely.transform(feet, lambda at: line.place(*(at * FOOT_M + (start, self._left)).T))
        return shapely.make_valid(laid, method="structure")

    def taken_by(self, xyz: Floats, normals: Floats, outline: shapely.Geometry | None) -> shapely.Geometry:
        """What a distress with these points takes up. ``outline`` is that of an area, and None for a line.

        A line takes each whole foot or square foot that it touches. An area takes its own size, and at
        least one unit.
        """
        if self.category.unit == EACH:
            return self.region
        if self.category.unit == LENGTH:
            length = self.region.area
            along = self._feet(xyz)[:, 0].clip(0, length - HAIR_M)
            if outline is None:
                feet = np.unique(np.floor(along))
                return shapely.union_all(shapely.box(feet, 0, feet + 1, 1)) & self.region
            size = max(np.ceil(np.ptp(along)), 1.0)
            first = max(min((along.min() + along.max() - size) / 2, length - size), 0.0)
            return shapely.box(first, 0, first + size, 1) & self.region
        if outline is None or np.abs(normals[:, 2]).mean() < SLOPE:
            return self._squares(xyz) & self.region
        own = shapely.make_valid(shapely.force_2d(outline), method="structure") & self.region
        return own if own.area >= self.scale else self._squares(np.median(xyz, axis=0)[None]) & self.region

    def within(self, plan: shapely.Geometry) -> shapely.Geometry:
        """The part of it that lies under polygons in plan."""
        if self.category.unit == AREA:
            return plan & self.region
        parts = [part for part in shapely.get_parts(plan & self.element.outline) if part.area]
        if self.category.unit == EACH:
            return self.region if parts else shapely.Polygon()
        spans = [self._feet(shapely.get_coordinates(part))[:, 0] for part in parts]
        return shapely.union_all([shapely.box(span.min(), 0, span.max(), 1) for span in spans]) & self.region

    def open_to_the_sky(self, faces: Triangles) -> shapely.Geometry:
        """Its plan, less that of the elements that stand over it."""
        tops = faces.corners[(faces.owners == self.index) & (np.abs(faces.normals[:, 2]) > SLOPE)]
        highest = faces.highest(spread_over(tops, PROBE_M).xyz)[0]
        above = set(faces.owners[highest[highest >= 0]].tolist()) - {self.index}
        return self.region - shapely.union_all([self.structure.elements[each].outline for each in above])


def members_of(structure: Structure, index: int, categories: Sequence[Category]) -> list[Member]:
    """From the top down: a wearing surface, a deck, and what carries it."""
    kind = structure.elements[index].kind
    unit = next((unit for start, unit in UNITS.items() if kind.startswith(start)), EACH)
    ordered = sorted(categories, key=lambda each: (each.material != WEARING, each.unit != AREA))
    return [Member(structure, index, each) for each in ordered or [Category(None, unit, OTHER)]]


def share_out(members: Sequence[Member], xyz: Floats, normals: Floats) -> Integers:
    """The member of one element that each point on it belongs to, or -1 beneath a lone wearing surface."""
    top, wears = normals[:, 2] > SLOPE, members[0].category.material == WEARING
    if len(members) == 1:
        return np.where(top | (not wears), 0, -1)
    faces, depth = members[0].solid
    below = faces.highest(xyz - PROBE_M / 10 * normals)[1] - xyz[:, 2]
    flange = ~(below > min(FLANGE_M, depth / 2) * np.where(normals[:, 2] < -SLOPE, 1, 0.5))
    return np.where(flange, np.where(top, 0, int(wears)), len(members) - 1)
