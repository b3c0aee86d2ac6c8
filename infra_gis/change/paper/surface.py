"""A scan as the paper prepares it: one point to a voxel, with a normal and an intensity from 0 to 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from infra_gis.geometry.neighbours import Grid, gather, make_grid
from infra_gis.geometry.voxels import Integers, means
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points

NORMAL_RADIUS = 0.12
"""Metres, as in the paper."""

NORMAL_VOXELS = 3
"""The least radius in voxels, so that coarser voxels than the paper's still have a plane to fit."""

VIEWPOINT_RISE = 0.2
"""Metres. The authors turn normals towards a point this far above the middle of the bounding box."""


@dataclass(frozen=True)
class Surface:
    xyz: Floats
    normals: Floats
    intensity: Floats


def make_surface(points: Points, voxel_of_point: Integers, voxel: float) -> Surface:
    """Average the points of each voxel. Without intensity, it is zero everywhere."""
    count = int(voxel_of_point.max()) + 1
    xyz, intensity = means(voxel_of_point, points.xyz, count), np.zeros(count)
    if points.intensity is not None and has_intensity(points):
        intensity = means(voxel_of_point, points.intensity, count)
        intensity = (intensity - intensity.min()) / (np.ptp(intensity) or 1)
    return Surface(xyz, estimate_normals(xyz, max(NORMAL_RADIUS, NORMAL_VOXELS * voxel)), intensity)


def has_intensity(points: Points) -> bool:
    """LAS always has the field, and fills it with one value where nothing was measured."""
    return points.intensity is not None and bool(0 < np.ptp(points.intensity) < np.inf)


def estimate_normals(xyz: Floats, radius: float) -> Floats:
    """Each point's direction of least spread within ``radius``; vertical where there is no plane to fit."""
    normals = np.linalg.eigh(_covariances(make_grid(xyz, radius / 2), radius))[1][:, :, 0]
    viewpoint = (xyz.min(axis=0) + xyz.max(axis=0)) / 2 + (0, 0, VIEWPOINT_RISE)
    return np.where(np.einsum("ij,ij->i", normals, viewpoint - xyz)[:, None] < 0, -normals, normals)


@njit(cache=True, nogil=True)
def _covariances(grid: Grid, radius: float) -> Floats:
    xyz = np.empty_like(grid.xyz)
    xyz[grid.order] = grid.xyz
    found, covariances = np.empty(len(xyz), np.int64), np.zeros((len(xyz), 3, 3))
    for i in grid.order:
        count, lower = gather(grid, xyz[i], radius, found), covariances[i]
        if count < 3:
            lower[0, 0] = lower[1, 1] = 1
            continue
        x = y = z = xx = xy = xz = yy = yz = zz = 0.0
        for j in found[:count]:
            dx, dy, dz = xyz[j, 0] - xyz[i, 0], xyz[j, 1] - xyz[i, 1], xyz[j, 2] - xyz[i, 2]
            x, y, z = x + dx, y + dy, z + dz
            xx, xy, xz = xx + dx * dx, xy + dx * dy, xz + dx * dz
            yy, yz, zz = yy + dy * dy, yz + dy * dz, zz + dz * dz
        lower[0, 0], lower[1, 0], lower[2, 0] = xx - x * x / count, xy - x * y / count, xz - x * z / count
        lower[1, 1], lower[2, 1], lower[2, 2] = yy - y * y / count, yz - y * z / count, zz - z * z / count
    return covariances
