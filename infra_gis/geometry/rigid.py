"""Rigid motions: as 4 x 4 matrices, and as the six numbers of a small turn and a shift."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from infra_gis.model.frame import Floats


def move(matrix: Floats, xyz: Floats) -> Floats:
    """Apply a 4 x 4 matrix to points."""
    return xyz @ np.ascontiguousarray(matrix[:3, :3].T) + matrix[:3, 3]


def rigid_matrix(turn: ArrayLike, shift: ArrayLike, centre: ArrayLike = (0.0, 0.0, 0.0)) -> Floats:
    """Turn by a rotation vector about ``centre``, then shift.

    >>> move(rigid_matrix([0, 0, np.pi / 2], [0, 0, 1]), np.array([1.0, 0, 0])).round(9).tolist()
    [0.0, 1.0, 1.0]
    """
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(np.array(turn, float)).as_matrix()
    matrix[:3, 3] = np.add(shift, centre) - matrix[:3, :3] @ np.asarray(centre)
    return matrix


def turn_degrees(matrix: Floats) -> float:
    return float(np.degrees(Rotation.from_matrix(matrix[:3, :3]).magnitude()))


def motion_rows(xyz: Floats, directions: Floats) -> Floats:
    """(n, 6): how far a small turn about the origin and a shift move each point along its direction."""
    return np.hstack([np.cross(xyz, directions), directions])


def solve(rows: Floats, values: Floats, weights: Floats, damping: float = 1e-6) -> Floats:
    """Weighted least squares that leaves at zero whatever the rows hardly constrain."""
    weighted = rows.T * weights
    normal = weighted @ rows
    ridge = damping * np.trace(normal) / len(normal) + 1e-30
    return np.linalg.solve(normal + ridge * np.eye(len(normal)), weighted @ values)


def spread(values: Floats) -> float:
    """The standard deviation about zero that the median size implies, so that outliers do not count."""
    return 1.4826 * float(np.median(np.abs(values))) if values.size else 0.0


def solve_robustly(rows: Floats, values: Floats, weights: Floats, rounds: int = 3) -> tuple[Floats, Floats]:
    """Least squares that gives little weight to outliers. Returns the solution and the final weights."""
    kept = weights
    for _ in range(rounds):
        misfit = (values - rows @ solve(rows, values, kept)) * np.sqrt(weights)
        kept = weights / (1 + (misfit / (3 * spread(misfit[weights > 0]) + 1e-12)) ** 4)
    return solve(rows, values, kept), kept


def tangents(normals: Floats) -> tuple[Floats, Floats]:
    """Two unit vectors across each normal. The first is level."""
    level = np.cross([0.0, 0.0, 1.0], normals)
    flat = np.abs(normals[..., 2:]) > 0.99
    first = unit(np.where(flat, np.cross([0.0, 1.0, 0.0], normals), level))
    return first, np.cross(normals, first)


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)
