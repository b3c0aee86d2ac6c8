"""Grouping points by the cube that they lie in, and summing over the groups."""

from __future__ import annotations

import numpy as np
from numba import njit
from numpy.typing import NDArray

from infra_gis.model.frame import Floats

Integers = NDArray[np.int64]

BITS = 21
"""Of each axis in a key. Cubes that lie a multiple of two million apart share one."""

_MASK = (1 << BITS) - 1


@njit(cache=True, inline="always")
def pack(x: int, y: int, z: int) -> int:
    """The key of the cube at these indices. Keys sort by x, then y, then z."""
    half = 1 << (BITS - 1)
    return (((x + half) & _MASK) << (2 * BITS)) | (((y + half) & _MASK) << BITS) | ((z + half) & _MASK)


@njit(cache=True, nogil=True)
def voxel_keys(xyz: Floats, size: float) -> Integers:
    keys = np.empty(len(xyz), np.int64)
    for i in range(len(xyz)):
        x, y, z = np.floor(xyz[i, 0] / size), np.floor(xyz[i, 1] / size), np.floor(xyz[i, 2] / size)
        keys[i] = pack(int(x), int(y), int(z))
    return keys


@njit(cache=True, nogil=True)
def group(keys: Integers) -> tuple[Integers, Integers]:
    """Number equal keys alike, in order of appearance, without sorting. Also each group's first member."""
    bits = 12
    table = np.zeros(1 << bits, np.int32)
    labels, first, seen = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), np.empty_like(keys)
    count = 0
    for i in range(len(keys)):
        if 2 * count > len(table):
            bits += 2
            table = np.zeros(1 << bits, np.int32)
            for label in range(count):
                table[_slot(table, seen, seen[label], bits)] = label + 1
        slot = _slot(table, seen, keys[i], bits)
        if table[slot] == 0:
            seen[count], first[count] = keys[i], i
            count += 1
            table[slot] = count
        labels[i] = table[slot] - 1
    return labels, first[:count].copy()


@njit(cache=True, inline="always")
def _slot(table: NDArray[np.int32], seen: Integers, key: int, bits: int) -> int:
    slot = (((key ^ (key >> 29)) * -7046029254386353131) >> (64 - bits)) & (len(table) - 1)
    while table[slot] != 0 and seen[table[slot] - 1] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


def voxelise(xyz: Floats, size: float) -> tuple[Integers, Integers]:
    """Each point's voxel, and each voxel's first point.

    >>> voxelise(np.array([[0.1, 0, 0], [1.5, 0, 0], [0.9, 0, 0]]), 1.0)[0].tolist()
    [0, 1, 0]
    """
    return group(voxel_keys(np.ascontiguousarray(xyz, np.float64), float(size)))


def sums(labels: Integers, values: NDArray[np.generic], count: int) -> Floats:
    """Add up ``values``, (n,) or (n, k), by label."""
    if values.ndim == 1:
        return np.bincount(labels, values, count).astype(np.float64, copy=False)
    return _row_sums(labels, np.ascontiguousarray(values, np.float64), count)


@njit(cache=True, nogil=True)
def _row_sums(labels: Integers, values: Floats, count: int) -> Floats:
    total = np.zeros((count, values.shape[1]))
    for i in range(len(labels)):
        for k in range(values.shape[1]):
            total[labels[i], k] += values[i, k]
    return total


def means(labels: Integers, values: NDArray[np.generic], count: int, weights: Floats | None = None) -> Floats:
    """Average ``values`` by label. A label with no weight gets zero."""
    shape = (-1,) + (1,) * (values.ndim - 1)
    total = np.bincount(labels, weights, count).reshape(shape)
    weighted = values if weights is None else values * weights.reshape(shape)
    return sums(labels, weighted, count) / np.where(total > 0, total, 1)


def quantiles(labels: Integers, values: Floats, count: int, shares: list[float]) -> Floats:
    """(shares, count): by label, the value that each share of its members lie below. No label may be empty.

    >>> quantiles(np.array([0, 1, 0, 0]), np.array([3.0, 7.0, 1.0, 2.0]), 2, [0.5]).tolist()
    [[2.0, 7.0]]
    """
    low, span = values.min(), 2 * np.ptp(values) + 1e-30
    members = np.bincount(labels, minlength=count)
    ranks = np.cumsum(members) - members + np.rint(np.outer(shares, members - 1)).astype(np.int64)
    return values[np.argsort(labels + (values - low) / span)[ranks]]
