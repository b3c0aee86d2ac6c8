"""Rutting, as the gap under a straightedge that is laid across the road."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import shapely
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from infra_gis.model.distress_types import DEPTHS_M, RUTTING, depth_severity
from infra_gis.model.frame import Floats
from infra_gis.model.survey import Distress
from infra_gis.pavement.relief import ACROSS, ALONG, Relief, mean_about
from infra_gis.pavement.severity import RIM
from infra_gis.pavement.strips import quantile, windows_along

STRAIGHTEDGE = 2.0
"""Metres, which span a wheel path."""

SIDE, STRAIGHT = (0.9, 1.8), 0.05
"""A rut's sides round off into the road. A side that is straight to that share of the depth, for at least the
first and up to the second number of metres, is a crossfall that ends in a valley or at a sloped kerb."""

AVERAGED = 1.0
"""Metres along the road whose median is a cross-section, so that no stone lifts the straightedge."""

LEAST_LENGTH, ELONGATION = 4.0, 4.0
"""Metres, and its own widths, that a rut is long. A shorter hollow is a depression."""

LEAST_WIDTH = 0.35
"""Metres. Wheels wander, so a narrower groove is a channel, a joint or a rail."""

GUTTER = 0.4
"""Metres from the edge within which no wheel runs, and a trough is a gutter."""

FLOOR = 0.8
"""The share of its depth below which a trough is its floor."""

PIECE = 20.0
"""Metres: the longest piece of a rut that gets one mean depth."""


@njit(cache=True)
def _gaps(profiles: Floats, reach: int) -> Floats:
    gaps = np.zeros(profiles.shape)
    for row in range(len(profiles)):
        heights = profiles[row]
        for first in range(len(heights)):
            steepest = -np.inf
            for under in range(min(first + reach, len(heights) - 1), first, -1):
                slope = (heights[under] - heights[first]) / (under - first)
                if slope > steepest:  # it rests here. NaN passes neither test
                    steepest = slope
                elif (steepest - slope) * (under - first) > gaps[row, under]:
                    gaps[row, under] = (steepest - slope) * (under - first)
    return gaps


def straightedge_gaps(profiles: Floats, step: float, length: float = STRAIGHTEDGE) -> Floats:
    """The greatest gap that a straightedge can leave above each place of evenly sampled cross-sections.

    >>> straightedge_gaps(np.array([[0.0, 1.0, 0.0, 3.0, 3.0]]), 0.5).tolist()
    [[0.0, 0.0, 2.0, 0.0, 0.0]]
    """
    return _gaps(np.ascontiguousarray(profiles, np.float64), round(length / step))


def find_ruts(relief: Relief) -> tuple[list[Distress], Floats]:
    """Ruts of at least the lowest severity, and the heights that would fill every long trough."""
    across = np.where(relief.bumps, np.nan, relief.across)
    half = round(AVERAGED / ALONG / 2)
    sections = mean_about(quantile(windows_along(across, half)), (1, 3))
    gaps = straightedge_gaps(sections, ACROSS)
    labels = _troughs(gaps)
    ruts: list[Distress] = []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if (box[0].stop - box[0].start) * ALONG >= LEAST_LENGTH:
            inside = labels[box[0]] == label
            ruts += _pieces(relief, box[0].start, np.where(inside, gaps[box[0]], 0), sections[box[0]])
    return ruts, quantile(windows_along(gaps, round(LEAST_LENGTH / ALONG) - half)[..., ::half])


def _troughs(gaps: Floats) -> NDArray[np.int32]:
    """A number for each trough. Two ruts under one straightedge part midway between their floors."""
    deepest = ndimage.maximum_filter1d(gaps, round(STRAIGHTEDGE / 2 / ACROSS) | 1, axis=1)
    floors, count = ndimage.label((gaps >= FLOOR * deepest) & (gaps >= DEPTHS_M[RUTTING][0]))
    if not count:
        return floors
    away, nearest = ndimage.distance_transform_edt(floors == 0, (gaps.shape[1], 1), return_indices=True)
    inside = (away < gaps.shape[1]) & (gaps >= RIM * deepest[*nearest])
    runs = np.cumsum(~inside, axis=1)
    return floors[*nearest] * (inside & (runs == runs[*nearest]))


def _pieces(relief: Relief, first_row: int, gaps: Floats, sections: Floats) -> Iterator[Distress]:
    """``gaps`` are those of one trough, and 0 beside it."""
    rows = np.flatnonzero(gaps.max(1) >= DEPTHS_M[RUTTING][0])
    for run in np.split(rows, np.flatnonzero(np.diff(rows) * ALONG > AVERAGED) + 1):
        if len(run) * ALONG < LEAST_LENGTH:
            continue
        for piece in np.array_split(run, int(len(run) * ALONG // PIECE) + 1):
            floor, depths = gaps[piece].argmax(1), gaps[piece].max(1)
            width = float(np.median((gaps[piece] > 0).sum(1))) * ACROSS
            some = zip(sections[piece[::10]], floor[::10], depths[::10], strict=True)
            if (
                LEAST_WIDTH <= min(width, STRAIGHTEDGE) <= len(run) * ALONG / ELONGATION
                and np.median(relief.inset[first_row + piece, floor]) > GUTTER
                and np.mean([_is_valley(*section) for section in some]) < 0.5
            ):
                yield _rut(relief, first_row + piece, gaps[piece] > 0, float(depths.mean()))


def _is_valley(section: Floats, floor: int, depth: float) -> bool:
    for side in (section[floor:], section[floor::-1]):
        known = np.flatnonzero(np.isfinite(side[: round(SIDE[1] / ACROSS)]))[2:]  # past the rounded floor
        if len(known) * ACROSS >= SIDE[0]:
            line = np.polyval(np.polyfit(known, side[known], 1), known)
            if np.std(side[known] - line) < STRAIGHT * depth:
                return True
    return False


def _rut(relief: Relief, rows: NDArray[np.intp], inside: NDArray[np.bool_], depth: float) -> Distress:
    stations = relief.stations[rows] + np.linspace(-ALONG / 2, ALONG / 2, len(rows))
    left = relief.offsets[inside.argmax(1)] - ACROSS / 2
    right = relief.offsets[::-1][inside[:, ::-1].argmax(1)] + ACROSS / 2
    sides = [np.column_stack([stations, ndimage.uniform_filter1d(side, 5)]) for side in (left, right)]
    outline = relief.strip.outline(shapely.Polygon([*sides[0], *sides[1][::-1]]).simplify(ACROSS / 4))
    length = float(stations[-1] - stations[0])
    sizes = {"length_m": length, "width_m": outline.area / length, "area_m2": outline.area, "depth_m": depth}
    return Distress("rutting", outline, RUTTING, depth_severity(RUTTING, depth), **sizes)
