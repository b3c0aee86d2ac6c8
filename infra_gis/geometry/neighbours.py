"""All points within a radius, also from inside compiled loops, and the k nearest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from infra_gis.geometry.voxels import Integers, pack, voxel_keys
from infra_gis.model.frame import Floats


class Grid(NamedTuple):
    """Points sorted by voxel; ``order`` gives their places before the sort."""

    size: float
    keys: Integers
    order: Integers
    xyz: Floats


def make_grid(xyz: Floats, size: float) -> Grid:
    """Index points for searches with a radius of about ``size``."""
    xyz = np.ascontiguousarray(xyz, np.float64)
    keys = voxel_keys(xyz, float(size))
    order = np.argsort(keys, kind="stable")
    return Grid(float(size), keys[order], order, xyz[order])


@njit(cache=True, nogil=True)
def gather(grid: Grid, centre: Floats, radius: float, found: Integers) -> int:
    """Fill ``found`` with the points within ``radius``, as far as it has room, and count them."""
    x, y, z = centre[0], centre[1], centre[2]
    bottom, top = int(np.floor((z - radius) / grid.size)), int(np.floor((z + radius) / grid.size))
    count = 0
    for i in range(int(np.floor((x - radius) / grid.size)), int(np.floor((x + radius) / grid.size)) + 1):
        for j in range(int(np.floor((y - radius) / grid.size)), int(np.floor((y + radius) / grid.size)) + 1):
            low, high = 0, len(grid.keys)
            first, last = pack(i, j, bottom), pack(i, j, top)
            while low < high:
                middle = (low + high) >> 1
                if grid.keys[middle] < first:
                    low = middle + 1
                else:
                    high = middle
            while low < len(grid.keys) and grid.keys[low] <= last and count < len(found):
                dx, dy, dz = grid.xyz[low, 0] - x, grid.xyz[low, 1] - y, grid.xyz[low, 2] - z
                found[count] = grid.order[low]
                count += dx * dx + dy * dy + dz * dz <= radius * radius
                low += 1
    return count


@njit(cache=True, nogil=True)
def _gather_all(grid: Grid, centres: Floats, radius: float) -> Integers:
    found, taken = np.empty(len(grid.keys), np.int64), np.zeros(len(grid.keys), np.bool_)
    chosen, count = np.empty_like(found), 0
    for centre in centres:
        for point in found[: gather(grid, centre, radius, found)]:
            if not taken[point]:
                taken[point], chosen[count] = True, point
                count += 1
    return chosen[:count].copy()


def within(grid: Grid, centres: Floats, radius: float) -> Integers:
    """The points within ``radius`` of one place, or of any of several.

    >>> within(make_grid(np.eye(3), 1.0), np.array([1.0, 0, 0]), 1.0).tolist()
    [0]
    """
    return _gather_all(grid, np.array(centres, np.float64, order="C").reshape(-1, 3), float(radius))


def k_nearest(tree: KDTree, places: Floats, most: int) -> tuple[Floats, Integers]:
    """(n, k) distances and points: ``most`` for each place, or all that the tree holds if that is fewer."""
    return tree.query(places, list(range(1, min(most, tree.n) + 1)))
