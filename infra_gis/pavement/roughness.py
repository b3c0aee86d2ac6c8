"""The International Roughness Index of the wheel paths of a scanned road."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from infra_gis.model.frame import Floats
from infra_gis.pavement.heights import Heights
from infra_gis.pavement.quarter_car import FOOTPRINT, suspension_travel
from infra_gis.pavement.strips import TRACK, Strip, wheel_paths

STEP = 0.025
"""Metres between the heights of a profile."""

TYRE = np.linspace(-0.0825, 0.0825, 12)
"""Metres to the side at which a wheel path is sampled, across a tyre 0.18 m wide."""

SHOULDERS = np.repeat([1, -1, -1, 1], 3) / 12
"""Weights that set the tyre's outer half against its inner one. They leave as much noise as its mean has,
and nothing of a crossfall that changes, as beside a rut or a depression."""

SEGMENT, SHORTEST = 100.0, 20.0
"""Metres that one figure stands for, and the least that must have been seen. Two of the waves that the
car feels most fit into that."""

BRIDGED = 1.0
"""Metres of a pothole or a hole in the scan that a profile runs straight across."""

AGREE = 0.5
"""Metres within which the edges seen confirm a stated width, whose lanes are the same in every survey."""

RAGGED = 0.25
"""The share by which the seen width may vary along a traced centre line. With more, the line follows the
scan's outline and not the traffic."""

NOISIEST = 0.5
"""The share of the IRI that noise alone may give. That much adds an eighth to it, which is taken off."""


@dataclass(frozen=True)
class Roughness:
    """The IRI in m/km of one lane, counted from the left, as the mean of its two wheel paths."""

    section_id: str
    lane: int
    start_m: float
    end_m: float
    left: float | None
    right: float | None
    iri: float


def _travel(tread: Floats) -> Floats:
    """The suspension's travel at each station, for the profile and for its noise. NaN where unknown."""
    travel, known = np.full((len(tread), 2), np.nan), np.flatnonzero(np.isfinite(tread).all(1))
    for run in np.split(known, np.flatnonzero(np.diff(known) * STEP > BRIDGED) + 1):
        if len(run) and (run[-1] - run[0] + 2) * STEP + FOOTPRINT >= SHORTEST:
            rows = np.arange(run[0], run[-1] + 1)
            for column, weights in enumerate((np.abs(SHOULDERS), SHOULDERS)):
                moves = suspension_travel(np.interp(rows, run, tread[run] @ weights), STEP)
                travel[rows[: len(moves)], column] = moves
    return travel


def _index(travel: Floats) -> float | None:
    known = travel[np.isfinite(travel[:, 0])]
    if len(known) * STEP + 3 * FOOTPRINT < SHORTEST:
        return None
    whole, noise = known.mean(0)
    return math.sqrt(whole**2 - noise**2) if noise <= NOISIEST * whole else None


def measure_roughness(
    strip: Strip, heights: Heights, potholes: Sequence[shapely.Geometry] = ()
) -> list[Roughness]:
    """One figure for each lane and each 100 m of chainage, where enough was seen clearly enough."""
    start, end = strip.span
    edges = float(np.median(strip.left)), float(np.median(strip.right))
    ragged = np.ptp(np.quantile(strip.right - strip.left, [0.1, 0.9])) > RAGGED * (edges[1] - edges[0])
    if end - start + FOOTPRINT < SHORTEST or (ragged and strip.road.derived):
        return []
    half = (strip.road.width_m or 0) / 2
    if not strip.road.derived and np.allclose(edges, (-half, half), atol=AGREE):
        edges = -half, half
    paths = wheel_paths(*edges) if edges[1] - edges[0] > TRACK + FOOTPRINT else [sum(edges) / 2] * 2
    stations = np.arange(start + STEP / 2, end, STEP)
    offsets = np.add.outer(paths, TYRE).ravel()
    grid = strip.sample(heights, stations, offsets)
    if potholes:
        places = strip.road.place(stations[:, None], np.broadcast_to(offsets, grid.shape))
        holes = shapely.union_all(potholes).buffer(heights.cell)
        shapely.prepare(holes)
        grid[shapely.contains_xy(holes, places[..., 0], places[..., 1])] = np.nan
    travels = [_travel(tread) for tread in np.hsplit(grid, len(paths))]
    cuts = np.arange(strip.road.start_m, end, SEGMENT)
    cuts = np.r_[start, cuts[(cuts > start + SHORTEST) & (cuts < end - SHORTEST)], end]
    found = []
    for lane, pair in enumerate(zip(travels[::2], travels[1::2], strict=True), 1):
        for first, last in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
            left, right = (_index(travel[(stations >= first) & (stations < last)]) for travel in pair)
            if known := [value for value in (left, right) if value is not None]:
                found.append(
                    Roughness(strip.road.id, lane, first, last, left, right, sum(known) / len(known))
                )
    return found
