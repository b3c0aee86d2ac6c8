"""Sample units, cut so that a later survey of the same road gets the same ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely
from shapely.ops import substring

from infra_gis.condition.tracing import close_outline, polygons, trace_roads
from infra_gis.model.frame import Floats
from infra_gis.model.road import TRACED, Road, SampleUnit

SMALLEST_M2, UNIT_M2, LARGEST_M2 = 135.0, 225.0, 315.0
"""The standard's range for an asphalt sample unit."""

STUB_M2 = UNIT_M2 / 4
"""A smaller end of a traced road joins its neighbour. A larger one stays, so that the neighbour is the same
wherever a scan starts."""

LENGTH_M = 30.0
"""Where the width is measured, units are this long times a power of two, so that noise changes nothing."""

EASTING_COSINE = 0.62
"""Roads within 52 degrees of east are cut at eastings. Few streets run at that angle, and many at 45."""

REACH_M = 12.0
"""Surface this far from a centre line of unknown width may belong to it: three lanes and a position error."""

ALONGSIDE_M = 15.0
"""A street of unknown width was scanned, not just crossed, if surface lies along this much or half of it."""

LEAST_M2 = 1.0
"""A street with less of its surface seen is not in the survey."""

SLIVER_M = 0.005
"""Half the width of what rounding leaves when one polygon is cut from another."""

Anchor = Callable[[Floats], Floats]
"""Turns points into metres on a map grid that every survey of the place shares."""


def inventory_units(roads: Sequence[Road], seen: shapely.Geometry) -> tuple[list[Road], list[SampleUnit]]:
    """The roads of every section that was seen, and all of their units, seen or not.

    Where streets meet, the wider one takes the junction.
    """
    spans = _measured_spans(roads, seen) if any(road.width_m is None for road in roads) else {}
    spans |= {
        index: (-road.width_m / 2, road.width_m / 2) for index, road in enumerate(roads) if road.width_m
    }
    by_id = {roads[index].id: span for index, span in spans.items()}
    spans = {index: spans.get(index, by_id[road.id]) for index, road in enumerate(roads) if road.id in by_id}
    order = sorted(spans, key=lambda index: (-(roads[index].width_m or 0), roads[index].id, index))
    strips = [_strip(roads[index].centre, *spans[index]) for index in order]
    tree, taken, seen_area = shapely.STRtree(strips), {}, Counter[str]()
    for rank, index in enumerate(order):
        taken[index] = shapely.union_all(
            [strips[other] for other in tree.query(strips[rank]) if other < rank]
        )
        seen_area[roads[index].id] += strips[rank].intersection(seen).difference(taken[index]).area
    kept = [index for index in sorted(spans) if seen_area[roads[index].id] > min(LEAST_M2, seen.area / 2)]
    units, numbers = [], Counter[str]()
    for index in kept:
        road, (left, right) = roads[index], spans[index]
        count = _count(road.centre.length * road.width_m if road.width_m else 0)
        if not road.width_m:
            count = max(1, round(road.centre.length / _ladder(UNIT_M2 / (right - left))))
        cuts = np.linspace(road.start_m, road.end_m, count + 1).tolist()
        for (start, end), piece in zip(pairwise(cuts), _pieces(road, cuts, left, right), strict=True):
            numbers[road.id] += 1
            if not (shape := _without(piece, taken[index])).is_empty:
                units.append(
                    SampleUnit(road.id, str(numbers[road.id]), shape, road.surface, False, start, end)
                )
    return [roads[index] for index in kept], units


def _count(area: float) -> int:
    """The number of equal units that comes nearest to the standard's size."""
    return max(1, round(area / UNIT_M2), int(np.ceil(area / LARGEST_M2)))


def _ladder(length: float) -> float:
    return float(LENGTH_M * 2.0 ** np.round(np.log2(length / LENGTH_M)))


def _measured_spans(roads: Sequence[Road], seen: shapely.Geometry) -> dict[int, tuple[float, float]]:
    """The offsets of the left and the right edge of the surface along each road that was scanned."""
    edge = shapely.get_coordinates(shapely.segmentize(close_outline(seen).simplify(0.02), 0.25))
    tree = shapely.STRtree([road.centre for road in roads])
    points, nearest = tree.query_nearest(shapely.points(edge), REACH_M, all_matches=False)
    spans = {}
    for index in np.unique(nearest).tolist():
        road = roads[index]
        stations, offsets = road.locate(edge[points[nearest == index]])
        beside = (stations >= road.start_m) & (stations <= road.end_m)
        metres, where = np.unique(np.floor(stations[beside]), return_inverse=True)
        lefts, rights = np.full(len(metres), np.inf), np.full(len(metres), -np.inf)
        np.minimum.at(lefts, where, offsets[beside])
        np.maximum.at(rights, where, offsets[beside])
        main = 2 * (nearest == index).sum() > len(nearest)
        if len(metres) and (main or len(metres) >= min(ALONGSIDE_M, road.centre.length / 2)):
            left, right = (
                np.floor(10 * np.median(lefts) + 0.01) / 10,
                np.ceil(10 * np.median(rights) - 0.01) / 10,
            )
            if right > left:
                spans[index] = float(left), float(right)
    return spans


def _strip(line: shapely.LineString, left: float, right: float) -> shapely.Geometry:
    middle = line.offset_curve(-(left + right) / 2) if left + right else line
    return middle.buffer((right - left) / 2, cap_style="flat")


def _pieces(road: Road, cuts: Sequence[float], left: float, right: float) -> list[shapely.Geometry]:
    """The strip between each two cuts. Each runs on under the next, so that a corner leaves no wedge."""
    pieces: list[shapely.Geometry] = []
    for start, end in reversed(list(pairwise(cuts))):
        lap = min((right - left) / 4, (end - start) / 2)
        line = substring(road.centre, start - road.start_m, min(end + lap, road.end_m) - road.start_m)
        pieces.append(_strip(line, left, right))
    tree = shapely.STRtree(pieces)
    return [
        _without(piece, shapely.union_all([pieces[later] for later in tree.query(piece) if later < index]))
        for index, piece in enumerate(pieces)
    ][::-1]


def _without(shape: shapely.Geometry, other: shapely.Geometry) -> shapely.Geometry:
    if not shape.intersects(other):
        return shape
    rest = shape.difference(other).buffer(-SLIVER_M, join_style="mitre").buffer(SLIVER_M, join_style="mitre")
    return shapely.union_all(
        [part for part in polygons(rest) if part.area >= LEAST_M2] or [shapely.Polygon()]
    )


def traced_units(seen: shapely.Geometry, surface: str, anchor: Anchor) -> tuple[list[Road], list[SampleUnit]]:
    """Roads traced from the surface, cut where they cross round map coordinates that name the units."""
    roads, units = [], []
    for number, (line, part) in enumerate(trace_roads(close_outline(seen)), 1):
        road = Road(f"{TRACED}{number}", line, part.area / line.length, surface, derived=True)
        starts = _grid_cuts(road, anchor) if part.area > LARGEST_M2 else {0.0: "1"}
        cuts, reach = [*starts, road.end_m], max(part.area / line.length, 1.0)
        shapes = [part] if len(starts) == 1 else _share_out(part, _pieces(road, cuts, -reach, reach))
        used = Counter[str]()
        for name, (start, end), shape in zip(starts.values(), pairwise(cuts), shapes, strict=True):
            used[name] += 1
            sample = name if used[name] == 1 else f"{name}.{used[name]}"
            if not shape.is_empty:
                units.append(SampleUnit(road.id, sample, shape, surface, False, start, end))
        roads.append(road)
    return roads, units


def _grid_cuts(road: Road, anchor: Anchor) -> dict[float, str]:
    """The chainage at which each unit starts, and its name: the grid line that it starts from."""
    assert road.width_m
    stations = np.linspace(0, road.end_m, int(road.end_m) + 2)
    points = anchor(road.place(stations))
    cuts: dict[float, str] = {}
    for (here, there), (start, end) in zip(pairwise(points), pairwise(stations), strict=True):
        cosines = np.abs(there - here) / np.hypot(*(there - here))
        axis = int(cosines[0] < EASTING_COSINE)
        step = _ladder(UNIT_M2 / road.width_m * cosines[axis])
        before, after = np.floor(here[axis] / step), np.floor(there[axis] / step)
        if not cuts:
            cuts[0.0] = f"{'EN'[axis]}{(before + (there[axis] < here[axis])) * step + 0:.0f}"
        if before != after:
            line = max(before, after) * step + 0
            station = start + (end - start) * (line - here[axis]) / (there[axis] - here[axis])
            if len(cuts) == 1 and station * road.width_m < STUB_M2:
                cuts[0.0] = f"{'EN'[axis]}{line:.0f}"
            elif min(station, road.end_m - station) * road.width_m >= STUB_M2 and (
                len(cuts) == 1 or (station - max(cuts)) * road.width_m >= SMALLEST_M2
            ):
                cuts[float(station)] = f"{'EN'[axis]}{line:.0f}"
    return cuts


def _share_out(part: shapely.Geometry, pieces: Sequence[shapely.Geometry]) -> list[shapely.Geometry]:
    """The part inside each piece. What lies in none, as past the ends, joins the nearest."""
    shapes = [
        shapely.union_all(polygons(part.intersection(piece)) or [shapely.Polygon()]) for piece in pieces
    ]
    tree = shapely.STRtree(pieces)
    for rest in polygons(part.difference(shapely.union_all(pieces))):
        if rest.area > SLIVER_M * rest.length:
            nearest = tree.nearest(rest.representative_point())
            shapes[nearest] = shapes[nearest].union(rest)
    return shapes


def with_chainage(units: Sequence[SampleUnit], roads: Sequence[Road]) -> list[SampleUnit]:
    """A user's units, with the chainages between which each lies along the road that runs through it."""
    tree, placed = shapely.STRtree([road.centre for road in roads]), []
    for unit in units:
        if len(through := tree.query(unit.geometry, "intersects")):
            road = max(
                (roads[index] for index in through), key=lambda one: (one.centre & unit.geometry).length
            )
            stations, _ = road.locate(shapely.get_coordinates(unit.geometry))
            unit = replace(unit, start_m=float(stations.min()), end_m=float(stations.max()))
        placed.append(unit)
    return placed
