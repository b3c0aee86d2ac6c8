"""Sampling and neighbour search in a block of road, which is nearly flat: so a grid in plan serves."""

from __future__ import annotations

import numpy as np
from numba import njit
from numpy.typing import NDArray

Cloud = NDArray[np.float32]
Indices = NDArray[np.int64]

RUN = 64
"""Points along the curve that farthest point sampling passes over together."""

CURVE_BITS = 10
"""For each axis: a step of the curve is a thousandth of the block."""


@njit(cache=True, nogil=True)
def curve_keys(xyz: Cloud) -> Indices:
    """Places along a Z-order curve, so that points that follow each other mostly lie together."""
    west, south = xyz[:, 0].min(), xyz[:, 1].min()
    scale = (2**CURVE_BITS - 1) / max(xyz[:, 0].max() - west, xyz[:, 1].max() - south, 1e-9)
    keys = np.zeros(len(xyz), np.int64)
    for i in range(len(xyz)):
        column, row = int((xyz[i, 0] - west) * scale), int((xyz[i, 1] - south) * scale)
        for bit in range(CURVE_BITS):
            keys[i] |= (column >> bit & 1) << 2 * bit | (row >> bit & 1) << 2 * bit + 1
    return keys


@njit(cache=True, nogil=True, fastmath=True)
def farthest(xyz: Cloud, count: int) -> Indices:
    """Exact farthest point sampling, sorted. It is quick if the points are in the curve's order."""
    runs = (len(xyz) + RUN - 1) // RUN
    x, y, z = xyz[:, 0].copy(), xyz[:, 1].copy(), xyz[:, 2].copy()
    boxes = np.empty((4, runs), np.float32)
    for run in range(runs):
        own = slice(run * RUN, (run + 1) * RUN)
        boxes[:, run] = x[own].min(), x[own].max(), y[own].min(), y[own].max()
    gaps, widest = np.full(len(xyz), 1e30, np.float32), np.full(runs, 1e30, np.float32)
    chosen, at = np.empty(count, np.int64), 0
    for number in range(count):
        chosen[number], best = at, 0
        for run in range(runs):
            dx = max(boxes[0, run] - x[at], x[at] - boxes[1, run], 0)
            dy = max(boxes[2, run] - y[at], y[at] - boxes[3, run], 0)
            if dx * dx + dy * dy < widest[run]:
                most = np.float32(0)
                for i in range(run * RUN, min((run + 1) * RUN, len(xyz))):
                    gaps[i] = min(gaps[i], (x[i] - x[at]) ** 2 + (y[i] - y[at]) ** 2 + (z[i] - z[at]) ** 2)
                    most = max(most, gaps[i])
                widest[run] = most
            if widest[run] > widest[best]:
                best = run
        at = best * RUN + int(gaps[best * RUN : (best + 1) * RUN].argmax())
    return np.sort(chosen)


@njit(cache=True, nogil=True)
def _sort_into_cells(xyz: Cloud, per_cell: float) -> tuple:
    west, south = xyz[:, 0].min(), xyz[:, 1].min()
    extent = max(xyz[:, 0].max() - west, xyz[:, 1].max() - south, 1e-9)
    across = int(np.sqrt(len(xyz) / per_cell)) + 1
    size = extent / across * 1.0001
    cells = ((xyz[:, 1] - south) / size).astype(np.int64) * across + ((xyz[:, 0] - west) / size).astype(
        np.int64
    )
    starts = np.zeros(across * across + 1, np.int64)
    starts[1:] = np.cumsum(np.bincount(cells, minlength=across * across))
    free, order = starts.copy(), np.empty(len(xyz), np.int64)
    for i in range(len(xyz)):
        order[free[cells[i]]] = i
        free[cells[i]] += 1
    return west, south, size, across, starts, order


@njit(cache=True, nogil=True, fastmath=True)
def nearest(xyz: Cloud, places: Cloud, count: int) -> tuple[Cloud, Indices]:
    """The squared distances and the numbers of the ``count`` points nearest each place, or of all if fewer.

    >>> nearest(np.eye(3, dtype="f4") * np.float32([1, 2, 3]), np.zeros((1, 3), "f4"), 2)[0].tolist()
    [[1.0, 4.0]]
    """
    count = min(count, len(xyz))
    west, south, size, across, starts, order = _sort_into_cells(xyz, 0.5 * count + 0.5)
    x, y, z = xyz[order, 0], xyz[order, 1], xyz[order, 2]
    squares, found = np.empty((len(places), count), np.float32), np.empty((len(places), count), np.int64)
    for place in range(len(places)):
        px, py, pz = places[place, 0], places[place, 1], places[place, 2]
        column, row, reach = int(np.floor((px - west) / size)), int(np.floor((py - south) / size)), 1
        while True:
            squares[place] = 1e30
            first, last = min(max(column - reach, 0), across), max(min(column + reach + 1, across), 0)
            for line in range(max(row - reach, 0), min(row + reach + 1, across)):
                for i in range(starts[line * across + first], starts[line * across + last]):
                    square, slot = (x[i] - px) ** 2 + (y[i] - py) ** 2 + (z[i] - pz) ** 2, count - 1
                    if square < squares[place, slot]:
                        while slot and squares[place, slot - 1] > square:
                            squares[place, slot] = squares[place, slot - 1]
                            found[place, slot] = found[place, slot - 1]
                            slot -= 1
                        squares[place, slot], found[place, slot] = square, order[i]
            whole = last - first == across and row <= reach and row + reach >= across - 1
            if whole or squares[place, count - 1] <= (reach * size) ** 2:
                break
            reach *= 2
    return squares, found
