"""The curves of ASTM D6433, read for arrays of sample units."""

from __future__ import annotations

from functools import cache

import numpy as np

from infra_gis.condition import readings
from infra_gis.model.distress_types import ASPHALT, CODES, SEVERITIES
from infra_gis.model.frame import Floats

SMALL_DEDUCT = 2.0
"""Points. A deduct up to this is not counted in q, and the iteration lowers the others to it."""

MOST_DEDUCTS = 10


def _numbers(text: str) -> Floats:
    return np.array(text.split(), dtype=float)


@cache
def _deduct_table(surface: str) -> tuple[Floats, Floats]:
    """The densities, and the deducts at them by type and severity."""
    grid = _numbers(readings.ASPHALT_DENSITIES if surface == ASPHALT else readings.CONCRETE_DENSITIES)
    table = np.empty((len(CODES[surface]), len(SEVERITIES), len(grid)))
    for row, code in zip(table, CODES[surface], strict=True):
        first, curves = readings.DEDUCTS[code]
        steps = np.arange(len(grid)) - np.searchsorted(grid, first)
        row[:] = [_numbers(curve).take(steps, mode="clip") / 10 for curve in curves]
    return grid, table


@cache
def _correction_curves(surface: str) -> list[tuple[Floats, Floats]]:
    """Totals and corrected values, from q = 1."""
    curves = [(np.array([0.0, 100.0]), np.array([0.0, 100.0]))]
    for first, text in readings.ASPHALT_CORRECTIONS if surface == ASPHALT else readings.CONCRETE_CORRECTIONS:
        values = _numbers(text) / 10
        tens = 10.0 * (first // 10 + np.arange(1, len(values)))
        curves.append((np.append([0, first], tens), np.append(0, values)))
    return curves


def read_deducts(surface: str, codes: np.ndarray | int, severities: np.ndarray, densities: Floats) -> Floats:
    """The deducts at inch-pound densities. Severities count from 0 for low.

    >>> read_deducts("asphalt", 1, np.array([0, 2]), np.array([0.0, 0.56])).round(1).tolist()
    [0.0, 23.5]
    """
    grid, table = _deduct_table(surface)
    scale = np.log if surface == ASPHALT else np.asarray
    place = np.interp(scale(densities.clip(grid[0])), scale(grid), np.arange(len(grid)))
    below = np.minimum(place.astype(int), len(grid) - 2)
    low, high = (table[codes - CODES[surface].start, severities, below + step] for step in (0, 1))
    return np.where(densities > 0, low + (place - below) * (high - low), 0.0)


def read_correction(surface: str, q: int, totals: Floats) -> Floats:
    """The corrected deduct values of totals that hold ``q`` deducts above 2."""
    curves = _correction_curves(surface)
    return np.interp(totals, *curves[min(q, len(curves)) - 1])


def largest_corrected(surface: str, deducts: Floats) -> Floats:
    """The largest corrected deduct value of each row of deducts. The PCI is 100 less this.

    >>> largest_corrected("asphalt", np.array([[22, 19, 14, 9, 7], [7.9, 1, 0, 0, 0]])).round(1).tolist()
    [37.3, 8.9]
    """
    ranked = np.sort(deducts, axis=1)[:, : -MOST_DEDUCTS - 1 : -1]
    allowed = 1 + 9 / 98 * (100 - ranked[:, :1])
    kept = ranked * (allowed - np.arange(ranked.shape[1])).clip(0, 1)
    counts = (kept > SMALL_DEDUCT).sum(1)
    lowered = np.minimum(kept, SMALL_DEDUCT)
    totals = lowered.sum(1, keepdims=True) + (kept - lowered).cumsum(1)
    largest = np.zeros(len(kept))
    for q in range(1, counts.max(initial=0) + 1):
        largest = np.maximum(largest, read_correction(surface, q, totals[:, q - 1]) * (counts >= q))
    return np.where((ranked > SMALL_DEDUCT).sum(1) > 1, largest, np.minimum(deducts.sum(1), 100))
