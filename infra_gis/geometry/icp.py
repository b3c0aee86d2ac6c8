"""Refining the pose of one surface on another: point-to-plane ICP that is not led by what changed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infra_gis.geometry.facets import Facets
from infra_gis.geometry.rigid import dot, motion_rows, move, rigid_matrix, spread
from infra_gis.model.frame import Floats

FREE = 0.003
"""The share of surface that must face a direction for it to be fixed. Rough normals alone give 0.0005."""


@dataclass(frozen=True)
class Pose:
    """How a moving surface lies on a fixed one.

    Attributes
    ----------
    overlap
        The share of the smaller surface that lies on the other.
    agreement
        The share that lies on it, of all that lies near it.
    misfit
        Metres: the spread of the distances where it does.
    free
        (k, 3) directions in which it could slide without the fit getting worse.
    firmness
        The share of surface that resists the motion that is least resisted.
    """

    matrix: Floats
    overlap: float
    agreement: float
    misfit: float
    free: Floats
    firmness: float


def _pairs(fixed: Facets, xyz: Floats, normals: Floats, reach: float) -> tuple[np.ndarray, Floats, Floats]:
    """The points that lie over a fixed facet which faces their way, with its normal and their height."""
    bound = reach + 2 * float(np.percentile(fixed.extents[::7, 2], 90))
    distance, nearest = fixed.tree.query(xyz, distance_upper_bound=bound)
    paired = np.flatnonzero(np.isfinite(distance))
    nearest, distance = nearest[paired], distance[paired]
    height = dot(xyz[paired] - fixed.centres[nearest], fixed.normals[nearest])
    over = distance**2 - height**2 < (reach / 2 + 1.2 * fixed.extents[nearest, 2]) ** 2
    over &= fixed.flat[nearest] & (np.abs(dot(normals[paired], fixed.normals[nearest])) > 0.8)
    return paired[over], fixed.normals[nearest[over]], height[over]


def _rows(xyz: Floats, normals: Floats) -> tuple[Floats, Floats, float]:
    """Rows for turns that are scaled to move the points as much as the shifts do."""
    centre = xyz.mean(0)
    radius = max(float(np.sqrt(dot(xyz - centre, xyz - centre).mean())), 1e-9)
    return motion_rows((xyz - centre) / radius, normals), centre, radius


def refine(fixed: Facets, moving: Facets, matrix: Floats, reach: float, finest: float, points: int) -> Floats:
    """Improve a pose that is within about ``reach`` metres, with about so many ``points``."""
    chosen = np.flatnonzero(moving.flat)
    chosen = np.random.default_rng(0).permutation(chosen)[:points]
    for _ in range(40):
        xyz = move(matrix, moving.centres[chosen])
        paired, normals, height = _pairs(fixed, xyz, moving.normals[chosen] @ matrix[:3, :3].T, 2 * reach)
        if len(paired) < 12:
            break
        rows, centre, radius = _rows(xyz[paired], normals)
        weights = 1 / (1 + (height / reach) ** 2) ** 2
        values, vectors = np.linalg.eigh((rows.T * weights) @ rows / weights.sum())
        held = values > FREE / 3
        step = -vectors[:, held] @ (vectors[:, held].T @ (rows.T @ (weights * height)) / values[held])
        step /= weights.sum()
        matrix = rigid_matrix(step[:3] / radius, step[3:], centre) @ matrix
        if np.linalg.norm(step) < 0.08 * reach:
            closer = max(reach / 2, finest, 3 * spread(height[np.abs(height) < reach]))
            if closer > 0.9 * reach and np.linalg.norm(step) < 0.01 * reach:
                break
            reach = min(reach, closer)
    return matrix


def assess(fixed: Facets, moving: Facets, matrix: Floats, tolerance: float) -> Pose:
    """Judge a pose. Surfaces within ``tolerance`` metres lie on each other."""
    shares, sides = [], []
    for target, source, onto in ((moving, fixed, np.linalg.inv(matrix)), (fixed, moving, matrix)):
        chosen = np.flatnonzero(source.flat)
        chosen = chosen[:: len(chosen) // 3000 + 1]
        xyz = move(onto, source.centres[chosen])
        paired, normals, height = _pairs(target, xyz, source.normals[chosen] @ onto[:3, :3].T, 0)
        on = np.abs(height) < tolerance
        near = np.isfinite(target.tree.query(xyz, distance_upper_bound=6 * tolerance)[0])
        near[paired] = True
        shares.append(on.sum() / max(len(xyz), 1))
        sides.append(on.sum() / max(near.sum(), 1))
    if on.sum() < 12:
        return Pose(matrix, 0.0, 0.0, np.inf, np.eye(3), 0.0)
    rows = _rows(xyz[paired[on]], normals[on])[0]
    information = rows.T @ rows / len(rows)
    values, vectors = np.linalg.eigh(information[3:, 3:])
    firmness = float(np.linalg.eigvalsh(information)[0])
    return Pose(matrix, max(shares), max(sides), spread(height[on]), vectors.T[values < 5 * FREE], firmness)
