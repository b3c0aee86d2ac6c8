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

STRAIGHTEDGE, LONGER = 2.0, 3.0
"""Metres. The first spans a wheel path. The second tells a rut from a valley that drains the road."""

VALLEY = 1.35
"""How many times deeper a valley is under the longer straightedge. An even V is 1.5, and a rut about 1."""

AVERAGED = 1.0
"""Metres along the road whose median is a cross-section, so that no stone lifts the straightedge."""

LEAST_LENGTH, ELONGATION = 4.0, 4.0
"""Metres, and its own widths, that a rut is long. A shorter hollow is a depression."""

LEAST_WIDTH = 0.35
"""Metres. Wheels wander, so a narrower groove is a channel, a joint or a rail."""

GUTTER = 0.45
"""Metres from the edge within which no wheel runs, and a trough is a gutter."""

PIECE = 20.0
"""Metres: the longest piece of a rut that gets one mean depth."""


@njit(cache=True)
def _gaps(profiles: Floats, reach: int) -> Floats:
    gaps = np.zeros(profiles.shape)
    for row in range(len(profiles)):
        heights = profiles[row]
        for first in range(len(heights)):
            steepest, rest = -np.inf, first
            for last in range(first + 1, min(first + reach + 1, len(heights))):
                slope = (heights[last] - heights[first]) / (last - first)
                if slope >= steepest:  # the straightedge can touch both, and false for NaN
                    steepest = slope
                    for under in range(first + 1, last if last > rest + 1 else first):
                        gap = heights[first] + slope * (under - first) - heights[under]
                        if gap > gaps[row, under]:
                            gaps[row, under] = gap
                    rest = last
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
    deepest = ndimage.maximum_filter1d(gaps, round(STRAIGHTEDGE / 2 / ACROSS) | 1, axis=1)
    labels, _ = ndimage.label((gaps >= RIM * deepest) & (deepest >= DEPTHS_M[RUTTING][0]))
    ruts = []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if (box[0].stop - box[0].start) * ALONG >= LEAST_LENGTH:
            inside = labels[box[0]] == label
            ruts += _pieces(relief, box[0].start, np.where(inside, gaps[box[0]], 0), sections[box[0]])
    return ruts, quantile(windows_along(gaps, round(LEAST_LENGTH / ALONG / 2) + half)[..., ::half])


def _pieces(relief: Relief, first_row: int, gaps: Floats, sections: Floats) -> Iterator[Distress]:
    """``gaps`` are those of one trough, and 0 beside it."""
    rows = np.flatnonzero(gaps.max(1) >= DEPTHS_M[RUTTING][0])
    for run in np.split(rows, np.flatnonzero(np.diff(rows) * ALONG > AVERAGED) + 1):
        if len(run) * ALONG < LEAST_LENGTH:
            continue
        for piece in np.array_split(run, int(len(run) * ALONG // PIECE) + 1):
            floor, depths = gaps[piece].argmax(1), gaps[piece].max(1)
            width = float(np.median((gaps[piece] > 0).sum(1))) * ACROSS
            longer = straightedge_gaps(sections[piece], ACROSS, LONGER)[np.arange(len(piece)), floor]
            if (
                LEAST_WIDTH <= width <= len(run) * ALONG / ELONGATION
                and np.median(relief.inset[first_row + piece, floor]) > GUTTER
                and np.median(longer / depths) < VALLEY
            ):
                yield _rut(relief, first_row + piece, gaps[piece] > 0, float(depths.mean()))


def _rut(relief: Relief, rows: NDArray[np.intp], inside: NDArray[np.bool_], depth: float) -> Distress:
    stations = relief.stations[rows] + np.linspace(-ALONG / 2, ALONG / 2, len(rows))
    left = relief.offsets[inside.argmax(1)] - ACROSS / 2
    right = relief.offsets[::-1][inside[:, ::-1].argmax(1)] + ACROSS / 2
    sides = [np.column_stack([stations, ndimage.uniform_filter1d(side, 5)]) for side in (left, right)]
    outline = relief.strip.outline(shapely.Polygon([*sides[0], *sides[1][::-1]]).simplify(ACROSS / 4))
    length = float(stations[-1] - stations[0])
    sizes = {"length_m": length, "width_m": outline.area / length, "area_m2": outline.area, "depth_m": depth}
    return Distress("rutting", outline, RUTTING, depth_severity(RUTTING, depth), **sizes)  # type: ignore[arg-type]
