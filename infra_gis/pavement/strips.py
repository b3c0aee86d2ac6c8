"""The part of a road that was seen, by chainage and offset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from infra_gis.model.frame import Floats
from infra_gis.model.road import Road
from infra_gis.pavement.heights import Heights

Shapes = TypeVar("Shapes", shapely.Geometry, np.ndarray)

STEP = 0.25
"""Metres between the cross-sections that find the edges."""

REACH, SLACK = 8.0, 2.0
"""Metres from the centre line within which surface is the road's: without a width, and beyond half of one,
since an inventory's lines and widths are often a metre or two off."""

PARKED = 8.0
"""Metres on each side over which an edge is judged, so that it passes behind parked cars."""

LANE, TRACK = 3.5, 1.7
"""Metres: a usual lane, and the distance between its wheel paths."""

AT_ONCE = 200_000
"""Heights that are looked up together, which bounds the memory."""


def wheel_paths(least: float, greatest: float) -> list[float]:
    """The offsets of the wheel paths between two edges, two for each lane.

    >>> [round(offset, 2) for offset in wheel_paths(-3.5, 3.5)]
    [-2.6, -0.9, 0.9, 2.6]
    """
    lanes = max(round((greatest - least) / LANE), 1)
    middles = least + (np.arange(lanes) + 0.5) * (greatest - least) / lanes
    return [float(middle + hand * TRACK / 2) for middle in middles for hand in (-1, 1)]


def quantile(values: Floats, share: float = 0.5) -> Floats:
    """Along the last axis, without the NaN. Many times quicker than NumPy's own, and silent on none."""
    ordered = np.sort(values, axis=-1)
    place = np.maximum(np.isfinite(values).sum(-1, keepdims=True) - 1, 0) * share
    low, high = (np.take_along_axis(ordered, to(place).astype(int), -1) for to in (np.floor, np.ceil))
    return ((low + high) / 2)[..., 0]


def windows_along(values: Floats, half: int) -> Floats:
    """For each row, the rows up to ``half`` before and after it as a last axis. NaN beyond the ends."""
    padding = [(half, half)] + [(0, 0)] * (values.ndim - 1)
    return sliding_window_view(np.pad(values, padding, constant_values=np.nan), 2 * half + 1, axis=0)


@dataclass(frozen=True, eq=False)
class Strip:
    """A road, with the least and the greatest offset of its surface at each of ``stations``."""

    road: Road
    stations: Floats
    left: Floats
    right: Floats

    @classmethod
    def of(cls, road: Road, seen: shapely.Geometry, *, bounded: bool = True) -> Strip | None:
        """None if the road has nothing of ``seen``, which takes in the verges unless it is ``bounded``."""
        reach = REACH if road.width_m is None else road.width_m / 2 + SLACK * bounded
        stations = np.arange(road.start_m + STEP / 2, road.end_m, STEP)
        across = np.arange(-reach, reach, STEP / 10)
        edges = np.full((2, len(stations)), np.nan)
        shapely.prepare(seen)
        ends = road.place(stations[:, None], [-reach, reach])
        for rows in _batches(
            np.flatnonzero(shapely.intersects(seen, shapely.linestrings(ends))), len(across)
        ):
            inside = shapely.contains_xy(seen, *np.moveaxis(road.place(stations[rows, None], across), -1, 0))
            offsets = np.where(inside, across, np.nan)
            edges[:, rows] = np.fmin.reduce(offsets, axis=1), np.fmax.reduce(offsets, axis=1)
        if not len(known := np.flatnonzero(np.isfinite(edges[0]))):
            return None
        left, right = (
            quantile(windows_along(edge, round(PARKED / STEP))[known], share)
            for edge, share in zip(edges, (0.25, 0.75), strict=True)
        )
        return cls(road, stations[known], left, right)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.stations[0]) - STEP / 2, float(self.stations[-1]) + STEP / 2

    @property
    def shape(self) -> shapely.Geometry:
        """In plan, with a margin for a ragged edge."""
        start, end = self.span
        return self.outline(shapely.box(start, self.left.min(), end, self.right.max())).buffer(2 * STEP)

    def edges(self, station: ArrayLike) -> tuple[Floats, Floats]:
        at = np.asarray(station, float)
        return np.interp(at, self.stations, self.left), np.interp(at, self.stations, self.right)

    def inset(self, station: Floats, offset: Floats) -> Floats:
        """Metres from the nearer edge."""
        left, right = self.edges(station)
        return np.minimum(offset - left, right - offset)

    def sample(self, heights: Heights, stations: Floats, offsets: Floats) -> Floats:
        """Heights with a row for each station. ``offsets`` are one row, or a row for each."""
        offsets = np.broadcast_to(offsets, (len(stations), offsets.shape[-1]))
        batches = _batches(np.arange(len(stations)), offsets.shape[1])
        return np.vstack(
            [heights.at(self.road.place(stations[rows, None], offsets[rows])) for rows in batches]
        )

    def outline(self, shape: shapely.Geometry) -> shapely.Geometry:
        """A polygon in chainages and offsets, in plan."""
        return valid(shapely.transform(shape.segmentize(2 * STEP), lambda at: self.road.place(*at.T)))


def valid(shapes: Shapes) -> Shapes:
    """Polygons without the small loops that buffering and bending leave in them."""
    return shapely.make_valid(shapes, method="structure", keep_collapsed=False)


def nearest_strip(strips: Sequence[Strip], xy: Floats) -> Strip | None:
    if len(strips) < 2:
        return strips[0] if strips else None
    return strips[int(shapely.distance([strip.road.centre for strip in strips], shapely.Point(xy)).argmin())]


def _batches(rows: NDArray[np.intp], width: int) -> list[NDArray[np.intp]]:
    return np.array_split(rows, len(rows) * width // AT_ONCE + 1)
