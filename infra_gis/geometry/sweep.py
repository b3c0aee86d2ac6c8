"""From a bridge's sections and alignment to one watertight solid for each member and span."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import shapely

from infra_gis.errors import GeometryError
from infra_gis.geometry.loft import Loft, loft_of
from infra_gis.geometry.spine import Spine, refine
from infra_gis.geometry.tube import ON_PLANE_M, Tube
from infra_gis.model.bridge import Bridge, Member, Support
from infra_gis.model.frame import Floats

SHORTEST_EDGE_M = 0.01
"""The least length of a span at any edge of the deck; below it, the span's ends count as crossed."""

AREA_CHANGE_M2 = 1e-6
"""A section whose area changes by less is constant."""


@dataclass(frozen=True)
class _Cut:
    """A support's plane, and the sections from the last wholly behind it to the first wholly ahead."""

    support: Support
    point: Floats
    normal: Floats
    first: int
    last: int

    def crossing(self, paths: Floats) -> Floats:
        """Where the paths (sections, n, 3) of n points meet the plane, in fractional sections."""
        sides = (paths[self.first : self.last + 1] - self.point) @ self.normal
        return np.array([np.interp(0, side, np.arange(self.first, self.last + 1)) for side in sides.T])


def _too_tight(bridge: Bridge, distance: float) -> GeometryError:
    return GeometryError(
        f"near station {bridge.station(distance)} the alignment turns too tightly for the deck's width, so "
        "its inner edge would run backwards; choose other stations, a smoother alignment or another --offset"
    )


def _cut(bridge: Bridge, spine: Spine, support: Support, distances: Floats, edges: Floats) -> _Cut:
    point, normal = spine.plane(support)
    sides = (edges - point) @ normal
    behind = np.flatnonzero((sides < ON_PLANE_M).all(axis=1) & (distances <= support.distance))
    ahead = np.flatnonzero((sides > -ON_PLANE_M).all(axis=1) & (distances >= support.distance))
    if len(behind) and len(ahead) and (np.diff(sides[behind[-1] : ahead[0] + 1], axis=0) > 0).all():
        return _Cut(support, point, normal, int(behind[-1]), int(ahead[0]))
    if not support.skew:
        raise _too_tight(bridge, support.distance)
    raise GeometryError(
        f"at station {bridge.station(support.distance)} a skew of {support.skew:g} degrees does not cut "
        "across the curved deck; give a smaller --skew"
    )


def _spans(bridge: Bridge, spine: Spine, distances: Floats, edges: Floats) -> list[tuple[_Cut, _Cut]]:
    """The cuts at both ends of each span, or an error where an edge runs backwards or two cuts cross."""
    advance = (np.diff(edges, axis=0) * spine.direction(distances[:-1])[:, None]).sum(axis=2).min(axis=1)
    within = (distances[:-1] >= bridge.start) & (distances[1:] <= bridge.end)
    for step in np.flatnonzero(within & (advance <= 0)):
        raise _too_tight(bridge, distances[step])
    spans = list(pairwise(_cut(bridge, spine, support, distances, edges) for support in bridge.supports))
    sections = np.arange(len(distances))
    for start, end in spans:
        first, last = (np.interp(cut.crossing(edges), sections, distances) for cut in (start, end))
        if (last - first).min() < SHORTEST_EDGE_M:
            raise GeometryError(
                f"the ends of the span from station {bridge.station(start.support.distance)} to "
                f"{bridge.station(end.support.distance)} cross within the deck; give a smaller --skew or a "
                "longer span"
            )
    return spans


def _between(paths: Floats, start: _Cut, end: _Cut) -> list[Floats]:
    """The paths (sections, n, 3) of n points, each from one cut to the next."""
    sections, lines = np.arange(len(paths)), []
    for index, (first, last) in enumerate(zip(start.crossing(paths), end.crossing(paths), strict=True)):
        places = np.r_[first, np.arange(np.ceil(first), last), last]
        lines.append(np.column_stack([np.interp(places, sections, axis) for axis in paths[:, index].T]))
    return lines


def _members(
    loft: Loft, index: int, spine: Spine, distances: Floats, spans: list[tuple[_Cut, _Cut]]
) -> list[Member]:
    """One part of the section, span by span."""
    part, rings = loft.profiles[0].parts[index], loft.part(index)
    polygons = [shapely.Polygon(outer, voids) for outer, *voids in zip(*rings, strict=True)]
    areas, bounds = shapely.area(polygons), shapely.bounds(polygons)
    guides = np.stack([shapely.get_coordinates(shapely.centroid(polygons)), bounds[:, :2], bounds[:, 2:]], 1)
    guides, *rings = (spine.place(points, distances) for points in (guides, *rings))
    members = []
    for number, (start, end) in enumerate(spans, 1):
        name = f"Span {number} {part.name}" if len(spans) > 1 else part.name
        tube = Tube([ring[start.first : end.last + 1] for ring in rings])
        tube.cut(start.point, start.normal, range(start.last - start.first + 1))
        tube.cut(end.point, -end.normal, range(end.first - start.first, end.last - start.first + 1))
        try:
            mesh = tube.close()
        except GeometryError as error:
            raise GeometryError(f"{name} is no solid: {error}") from error
        centre, left, right = _between(guides, start, end)
        members.append(
            Member(
                name,
                part.role,
                number,
                mesh,
                length=float(np.linalg.norm(np.diff(centre, axis=0), axis=1).sum()),
                plan_area=shapely.Polygon(np.r_[left, right[::-1]]).area,
                section_area=float(areas[0]) if np.ptp(areas) < AREA_CHANGE_M2 else None,
            )
        )
    return members


def sweep(bridge: Bridge) -> list[Member]:
    """The deck and the girders, span by span.

    Raises
    ------
    GeometryError
        The parameters cross the outline at some station, a curve is tighter than the deck is wide, or the
        skewed ends of a span cross.
    """
    loft = loft_of(bridge)
    parts = range(len(loft.profiles[0].parts))
    outlines = [loft.part(index)[0] for index in parts]
    every_point = np.concatenate(outlines, axis=1)
    extremes = np.stack([every_point.min(axis=1), every_point.max(axis=1)], axis=1)
    spine = Spine(bridge, loft, float(abs(extremes[..., 0]).max()))
    distances = spine.breaks()
    # No face of a constant section strays or twists more than the diagonal of its bounding box.
    for ring in (extremes, *outlines) if len(loft.knots) > 1 else (extremes,):
        distances = refine(distances, partial(spine.place, ring))
    spans = _spans(bridge, spine, distances, spine.place(extremes, distances))
    members = [member for index in parts for member in _members(loft, index, spine, distances, spans)]
    return sorted(members, key=lambda member: member.span)
