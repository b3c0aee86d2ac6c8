"""How well a bump, a kink or a step explains a field within windows, once rigid motion is allowed for."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from infra_gis.geometry.neighbours import Grid, gather
from infra_gis.geometry.voxels import Integers, group, voxelise
from infra_gis.model.frame import Floats

WINDOW = 2.7
"""The radius of a window, in spacings of its nodes."""

BUMP = 0.75
"""The standard deviation of a bump's Gaussian, in spacings."""

HEADINGS = 8
"""Directions in which a line is tried."""

FACING = 0.35
"""The least cosine between normals on the same face."""

RIGID, SMOOTH = 6, 9
"""Terms of a rigid motion, and of that with smooth bending."""

GAIN, SCORE, ERROR = range(3)
"""Of a response: the chi-squared that it explains beyond rigid motion; its signed size in standard errors
beyond smooth bending; and that standard error."""


class Nodes(NamedTuple):
    """Weighted means of cells. ``cuts`` is the plane (a, b, c, d) of a nearby line, which no window crosses."""

    xyz: Floats
    normals: Floats
    values: Floats
    weights: Floats
    cuts: Floats


def group_cells(xyz: Floats, normals: np.ndarray, spacing: float) -> tuple[Integers, int]:
    """Number cells by voxel and by the way that they face, and count the groups."""
    axis = np.abs(normals).argmax(1)
    face = 2 * axis + (np.take_along_axis(normals, axis[:, None], 1)[:, 0] > 0)
    labels, first = group(voxelise(xyz, spacing)[0] * 6 + face)
    return labels, len(first)


@njit(cache=True, nogil=True, fastmath=True)
def same_face(
    nodes: Nodes, centre: Floats, normal: Floats, cut: Floats, slack: float, found: Integers
) -> int:
    """Move to the front of ``found`` the nodes on the same face and the same side of every line."""
    kept = 0
    for j in found:
        facing, height, squared, own, other = 0.0, 0.0, 0.0, 0.0, 0.0
        for a in range(3):
            offset = nodes.xyz[j, a] - centre[a]
            facing += nodes.normals[j, a] * normal[a]
            height += offset * (normal[a] + nodes.normals[j, a]) / 2
            squared += offset * offset
            own += cut[a] * offset
            other += nodes.cuts[j, a] * offset
        here = cut[0] * centre[0] + cut[1] * centre[1] + cut[2] * centre[2] + cut[3]
        there = nodes.cuts[j, 0] * centre[0] + nodes.cuts[j, 1] * centre[1] + nodes.cuts[j, 2] * centre[2]
        there += nodes.cuts[j, 3]
        parted = here * (here + own) < 0 or there * (there + other) < 0
        if facing > FACING and abs(height) < slack + 0.3 * np.sqrt(squared) and not parted:
            found[kept] = j
            kept += nodes.weights[j] > 0
    return kept


@njit(cache=True, nogil=True, fastmath=True)
def _remove(basis: Floats, first: int, last: int, row: Floats, count: int) -> float:
    """Take the basis's rows from ``row``, and return its squared length."""
    for k in range(first, last):
        share = 0.0
        for j in range(count):
            share += basis[k, j] * row[j]
        for j in range(count):
            row[j] -= share * basis[k, j]
    squared = 0.0
    for j in range(count):
        squared += row[j] * row[j]
    return squared


@njit(cache=True, nogil=True, fastmath=True)
def _try(basis: Floats, values: Floats, row: Floats, count: int, response: Floats) -> None:
    whole = _remove(basis, 0, 0, row, count)
    response[:] = 0
    for first, last in ((0, RIGID), (RIGID, SMOOTH)):
        left, overlap = _remove(basis, first, last, row, count), 0.0
        if left < 1e-3 * whole + 1e-30:
            return
        for j in range(count):
            overlap += row[j] * values[j]
        if first == 0:
            response[GAIN] = overlap**2 / left
        else:
            response[SCORE], response[ERROR] = overlap / np.sqrt(left), 1 / np.sqrt(left)


@njit(cache=True, nogil=True, fastmath=True)
def respond(grid: Grid, nodes: Nodes, chosen: Integers, across: Floats, spacing: float, lines: int) -> Floats:
    """(chosen, 1 + 2 lines, 3): the response to a bump, then to a kink and to a step at each heading.

    ``across`` is (chosen, 2, 3): the tangents that headings are counted from.
    """
    responses = np.zeros((len(chosen), 1 + 2 * lines, 3))
    found, radius = np.empty(256, np.int64), WINDOW * spacing
    basis, local = np.empty((SMOOTH, len(found))), np.empty((4, len(found)))
    u, v, root, values = local[0], local[1], local[2], local[3]
    row = np.empty(len(found))
    for place, i in enumerate(chosen):
        count = gather(grid, nodes.xyz[i], radius, found)
        count = same_face(nodes, nodes.xyz[i], nodes.normals[i], nodes.cuts[i], spacing / 2, found[:count])
        if count < 12 or nodes.weights[i] == 0:
            continue
        for j in range(count):
            k, u[j], v[j] = found[j], 0.0, 0.0
            root[j] = np.sqrt(nodes.weights[k])
            values[j] = nodes.values[k] * root[j]
            for a in range(3):
                b, c = (a + 1) % 3, (a + 2) % 3
                u[j] += (nodes.xyz[k, a] - nodes.xyz[i, a]) * across[place, 0, a]
                v[j] += (nodes.xyz[k, a] - nodes.xyz[i, a]) * across[place, 1, a]
                turn = (nodes.xyz[k, b] - nodes.xyz[i, b]) * nodes.normals[k, c]
                turn -= (nodes.xyz[k, c] - nodes.xyz[i, c]) * nodes.normals[k, b]
                basis[a, j], basis[3 + a, j] = nodes.normals[k, a] * root[j], turn / radius * root[j]
            scale = root[j] / radius**2
            basis[6, j], basis[7, j], basis[8, j] = u[j] ** 2 * scale, u[j] * v[j] * scale, v[j] ** 2 * scale
        floor = 1e-10 * _remove(basis, 0, 0, root, count)
        for k in range(SMOOTH):
            left = _remove(basis, 0, k, basis[k], count)
            scale = 1 / np.sqrt(left) if left > floor else 0.0
            for j in range(count):
                basis[k, j] *= scale
        for j in range(count):
            row[j] = root[j] * np.exp(-(u[j] ** 2 + v[j] ** 2) / (2 * (BUMP * spacing) ** 2))
        _try(basis, values, row, count, responses[place, 0])
        for k in range(2 * lines):
            cosine, sine = np.cos(np.pi * (k % lines) / lines), np.sin(np.pi * (k % lines) / lines)
            for j in range(count):
                aside = v[j] * cosine - u[j] * sine
                row[j] = root[j] * (abs(aside) / 2 if k < lines else min(max(aside / spacing, -0.5), 0.5))
            _try(basis, values, row, count, responses[place, 1 + k])
    return responses


@njit(cache=True, nogil=True)
def local_medians(grid: Grid, xyz: Floats, radii: Floats, values: Floats, peaked: Floats) -> Floats:
    """The median of each column of ``values`` about each point, then the most of ``peaked`` half as far."""
    medians = np.zeros((len(values), values.shape[1] + 1))
    found, ordered = np.empty(96, np.int64), np.empty(96)
    for i in grid.order:
        count = gather(grid, xyz[i], radii[i], found)
        for column in range(values.shape[1]):
            for j in range(count):
                ordered[j] = values[found[j], column]
            medians[i, column] = _middle(ordered, count)
        for j in found[:count]:
            squared = (
                (xyz[j, 0] - xyz[i, 0]) ** 2 + (xyz[j, 1] - xyz[i, 1]) ** 2 + (xyz[j, 2] - xyz[i, 2]) ** 2
            )
            if squared < 0.4 * radii[i] ** 2:
                medians[i, -1] = max(medians[i, -1], peaked[j])
    return medians


@njit(cache=True, nogil=True, fastmath=True)
def _middle(values: Floats, count: int) -> float:
    """By counting, which for so few values is quicker than a sort."""
    low = high = -1e300
    for j in range(count):
        below = 0
        for k in range(count):
            below += values[k] < values[j]
        low = max(low, values[j]) if below <= (count - 1) // 2 else low
        high = max(high, values[j]) if below <= count // 2 else high
    return (low + high) / 2
