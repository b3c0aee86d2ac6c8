"""PatchCore: a small bank of the earlier scan's features, and each later feature's distance to it."""

from __future__ import annotations

import numpy as np
from numba import njit

from infra_gis.change.paper.histograms import Singles
from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats

SHORTLIST = 1 << 18
"""Values in the farthest features, among which the coreset grows until one of the rest could be farther."""

PRODUCT_CELLS = 1 << 19
"""Distances computed at a time, so that they stay in the processor's cache."""


def greedy_coreset(features: Singles, size: int, seed: int) -> Integers:
    """Start from a random row, and keep adding the one that is farthest from all chosen so far.

    The choice is that of the plain loop, but all rows are updated once for many new members, by a matrix
    product. It stops early when every row has an equal among the chosen.

    >>> sorted(greedy_coreset(np.float32([[0], [5], [5], [9]]), 4, seed=1).tolist())
    [0, 1, 3]
    """
    chosen = added = np.random.default_rng(seed).integers(len(features), size=1)
    distances = np.full(len(features), np.inf)
    rest = max(0, len(features) - SHORTLIST // features.shape[1])
    while len(added) and len(chosen) < size:
        np.minimum(distances, nearest_distances(features, features[added]), out=distances)
        distances[added] = 0
        ranked = np.argpartition(distances, rest)
        floor, farthest = distances[ranked[:rest]].max(initial=0), ranked[rest:]
        added = farthest[_grow(features[farthest], distances[farthest], floor, size - len(chosen))]
        chosen = np.append(chosen, added)
    return chosen


def nearest_distances(features: Singles, bank: Singles) -> Floats:
    """The Euclidean distance from each row to the nearest in the bank.

    A matrix product finds that one, about the bank's mean so that single precision is enough to rank them.
    The distance to it is then taken directly, so rounding matters only between two that nearly tie.
    """
    mean = bank.mean(axis=0)
    centred = bank - mean
    half_lengths = np.einsum("ij,ij->i", centred, centred) / 2
    distances, step = np.empty(len(features)), PRODUCT_CELLS // max(len(bank), features.shape[1])
    for start in range(0, len(features), step):
        rows = features[start : start + step]
        nearness = (rows - mean) @ centred.T
        nearness -= half_lengths
        _distances_to(rows, bank, nearness.argmax(axis=1), distances[start : start + step])
    return distances


@njit(cache=True, nogil=True, fastmath=True)
def _distance(rows: Singles, i: int, others: Singles, j: int) -> float:
    squared = np.float32(0)
    for k in range(rows.shape[1]):
        difference = rows[i, k] - others[j, k]
        squared += difference * difference
    return np.sqrt(squared)


@njit(cache=True, nogil=True)
def _distances_to(rows: Singles, bank: Singles, nearest: Integers, distances: Floats) -> None:
    for i in range(len(rows)):
        distances[i] = _distance(rows, i, bank, nearest[i])


@njit(cache=True, nogil=True)
def _grow(rows: Singles, distances: Floats, floor: float, room: int) -> Integers:
    """The plain greedy loop, for as long as the farthest of these rows is at least ``floor`` away."""
    added = np.empty(room, np.int64)
    for count in range(room):
        farthest = added[count] = int(distances.argmax())
        if distances[farthest] < floor or distances[farthest] == 0:
            return added[:count]
        for i in range(len(rows)):
            if distances[i] >= floor:
                distances[i] = min(distances[i], _distance(rows, i, rows, farthest))
    return added
