"""The exact outline of a traced section, as the chain of vector paths that runs along the trace."""

from __future__ import annotations

import heapq
from collections import defaultdict
from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import LinearRing, Polygon

from infra_gis.model.sheet import Array
from infra_gis.sections.trace import Outline

BAND = 24.0
"""Close-up pixels from the trace within which a path may be the outline. A cap can mislead it that far."""

JOINED = 0.08
"""Close-up pixels within which two paths meet."""

STRAY = 1.5
"""Close-up pixels by which a trace often misses its line."""

TURN_OFF = 25.0
"""The cost of leaving one path for another, in pixels of edge that stray by that much."""

SKIPPING = 2.0
"""The cost of each pixel of the trace that a step cuts off, as a line across the top of a web does."""

ONE_PATH = 0.5
"""The factor on the cost of an outline that is a single closed path, as a hatch's boundary is."""

MAX_NEAR = 6000
"""Segments in the band. With more, the view is hatched so finely that the ink is the quicker guide."""

SAME_AREA = 0.3
"""The share of the trace's area by which the chain may differ from it."""

CORNER = 2.0
"""The factor by which two parallel outlines are farther apart at a corner of 60 degrees."""

CHORD = 2.0
SMALL_ARC = 7.0
"""Close-up pixels: the longest chord of an arc, and the longest arc that only rounds a corner."""

Step = tuple[int, int, int]
"""The nodes at the start and the end of a piece of a segment, and the number of its path."""


def reaching(segments: Array, low: Array, high: Array) -> NDArray[np.bool_]:
    """Which segments have bounds that overlap a box. NumPy is slow to reduce an axis of two."""
    (x0, y0), (x1, y1) = segments.transpose(1, 2, 0)
    across = (np.maximum(x0, x1) > low[0]) & (np.minimum(x0, x1) < high[0])
    return np.asarray(across & (np.maximum(y0, y1) > low[1]) & (np.minimum(y0, y1) < high[1]))


def plotter_step(segments: Array) -> float:
    """Pixels of the page to which a plot driver has rounded the paths; near zero where none has."""
    places = np.unique(segments[..., 0].round(2))
    return min(0.35, float(np.percentile(np.diff(places), 5))) if len(places) > 1000 else 0.0


def _near(segments: Array, ring: LinearRing) -> tuple[Array, NDArray[np.intp]]:
    """The segments that run along a ring, and the number of the path that each belongs to."""
    paths = np.cumsum(np.r_[0, (segments[1:, 0] != segments[:-1, 1]).any(axis=1)])
    band = ring.simplify(1).buffer(BAND, quad_segs=2)
    shapely.prepare(band)
    kept = np.flatnonzero(reaching(segments, *np.reshape(band.bounds, (2, 2))))
    kept = kept[np.hypot(*(segments[kept, 1] - segments[kept, 0]).T) > JOINED]
    kept = kept[shapely.intersects(band, shapely.linestrings(segments[kept]))]
    return segments[kept], paths[kept]


def _steps(segments: Array, paths: NDArray[np.intp]) -> tuple[Array, NDArray[np.intp]]:
    """The ends of the segments as nodes, and the steps both ways along them from node to node."""
    ends = np.unique(segments.reshape(-1, 2), axis=0)
    one, other = shapely.STRtree(shapely.points(ends)).query(shapely.points(ends), "dwithin", JOINED)
    nodes = np.delete(ends, one[other < one], axis=0)
    owner, node = shapely.STRtree(shapely.points(nodes)).query(
        shapely.linestrings(segments), "dwithin", JOINED
    )
    run = ((nodes[node] - segments[owner, 0]) * (segments[owner, 1] - segments[owner, 0])).sum(axis=1)
    order = np.lexsort((run, owner))
    owner, node = owner[order], node[order]
    steps = np.c_[node[:-1], node[1:], paths[owner[1:]]][owner[:-1] == owner[1:]]
    return nodes, np.r_[steps, steps[:, [1, 0, 2]]]


def _costs(ring: LinearRing, starts: Array, ends: Array) -> tuple[Array, Array]:
    """What each step costs by straying from the ring, and how far it advances along it."""
    shares = np.linspace(0, 1, 5)[:, None, None]
    xy = starts + shares * (ends - starts)
    distinct, index = np.unique(xy[..., 0] + 1j * xy[..., 1], return_inverse=True)  # steps share points
    points, index = shapely.points(distinct.real, distinct.imag), index.reshape(xy.shape[:2])
    distances, places = shapely.distance(ring, points)[index], shapely.line_locate_point(ring, points)[index]
    advances = ((np.diff(places, axis=0) + ring.length / 2) % ring.length - ring.length / 2).sum(axis=0)
    lengths = np.hypot(*(ends - starts).T)
    costs = lengths * (0.3 + np.log1p(np.square(distances / STRAY)).mean(axis=0))
    costs += SKIPPING * (advances - lengths).clip(0)
    return np.where((distances.max(axis=0) < 2 * BAND) & (advances > -BAND / 2), costs, np.inf), advances


def _round_trip(
    first: Step, onward: dict[int, list[tuple[Step, float]]], turn_off: float
) -> tuple[float, list[int]]:
    """The cheapest way from the end of a step back to its start, and the nodes on it."""
    queue: list[tuple[float, Step, Step]] = [(0.0, first, first)]
    came: dict[tuple[int, int], Step] = {}
    while queue:
        cost, step, before = heapq.heappop(queue)
        if step[1:] in came:
            continue
        came[step[1:]] = before
        if step[1] == first[0]:
            nodes = [step[1]]
            while step != first:
                step = came[step[1:]]
                nodes.append(step[1])
            return cost, nodes[::-1]
        for following, price in onward[step[1]]:
            if following[1] != step[0] and following[1:] not in came and following[1] != first[1]:
                total = cost + price + (turn_off if following[2] != step[2] else 0.0)
                if total < np.inf:
                    heapq.heappush(queue, (total, following, step))
    return np.inf, []


def _covers(outer: Polygon, inner: Polygon) -> bool:
    """Whether one outline runs round another at an even distance, as concrete does round a stirrup."""
    cover = outer.exterior.distance(inner.exterior) if outer.contains(inner) else 0.0
    return bool(cover > JOINED and shapely.hausdorff_distance(outer, inner) < CORNER * cover < BAND)


def _chain(segments: Array, ring: LinearRing, *, outer: bool) -> Polygon | None:
    ring = ring.simplify(0.4)
    near, paths = _near(segments, ring)
    if not 3 <= len(near) <= MAX_NEAR:
        return None
    nodes, steps = _steps(near, paths)
    costs, advances = _costs(ring, nodes[steps[:, 0]], nodes[steps[:, 1]])
    onward = defaultdict(list)
    for step, cost in zip(steps.tolist(), costs.tolist(), strict=True):
        if cost < np.inf:
            onward[step[0]].append((tuple(step), cost))
    trips, area = [], Polygon(ring).area
    firsts = np.argsort(costs - 2 * advances)  # the long steps that keep closest to the ring
    trials = [(first, np.inf, ONE_PATH) for first in firsts[:20]] + [
        (first, TURN_OFF, 1) for first in firsts[:4]
    ]
    for first, turn_off, weight in trials:
        cost, visited = _round_trip(tuple(steps[first].tolist()), onward, turn_off)
        polygon = Polygon(nodes[visited]).buffer(0) if len(visited) > 2 else Polygon()
        if (
            isinstance(polygon, Polygon)
            and abs(polygon.area / area - 1) < SAME_AREA
            and costs[first] < np.inf
        ):
            trips.append((weight * (cost + costs[first]), polygon))
    if not trips:
        return None
    best = min(trips, key=lambda trip: trip[0])[1]
    return next((other for _, other in trips if outer and _covers(other, best)), best)


def _sharpened(ring: LinearRing) -> Array:
    """The corners of a ring, with each small arc replaced by the point where the edges on its sides meet."""
    xy = shapely.get_coordinates(ring)[:-1]
    xy = np.roll(xy, -np.hypot(*(np.roll(xy, 1, axis=0) - xy).T).argmax() + 1, axis=0)  # a long edge first
    along = np.roll(xy, -1, axis=0) - xy
    lengths, kept = np.hypot(*along.T), np.ones(len(xy), bool)
    for before, after in pairwise([*np.flatnonzero(lengths > CHORD), len(xy)]):
        chords, onward = lengths[before + 1 : after], after % len(xy)
        if len(chords) and chords.sum() < (SMALL_ARC if len(chords) > 1 else CHORD / 2):
            sides = np.c_[along[before], -along[onward]]
            corner = xy[before] + along[before] * np.linalg.lstsq(sides, xy[onward] - xy[before])[0][0]
            if np.hypot(*(corner - xy[before + 1])) < chords.sum():
                xy[before + 1 : after] = xy[onward] = corner
                along[onward] = xy[(onward + 1) % len(xy)] - corner
                kept[before + 1 : after] = False
    return np.asarray(xy[kept])


def exact_outline(segments: Array, traced: Outline) -> Polygon | None:
    """The outline that the paths draw, or None where they leave a gap. Both are in close-up pixels."""
    if not isinstance(traced, Polygon) or len(segments) < 4:
        return None
    if (shell := _chain(segments, traced.exterior, outer=True)) is None:
        return None
    voids = [_chain(segments, ring, outer=False) for ring in traced.interiors]
    if not all(voids):
        return None
    outline = Polygon(shell.exterior, [void.exterior for void in voids if void]).simplify(1e-3)
    outline = Polygon(_sharpened(outline.exterior), [_sharpened(ring) for ring in outline.interiors])
    return outline if outline.is_valid else None
