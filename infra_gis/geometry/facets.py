"""A point cloud as small planes, one for each voxel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from infra_gis.geometry.neighbours import k_nearest
from infra_gis.geometry.voxels import Integers, means, voxelise
from infra_gis.model.frame import Floats

AROUND = 10
"""Voxels that a plane is fitted to: its own and the ring about it, which is wider where points are few."""


@dataclass(frozen=True)
class Facets:
    """The mean of each voxel's points, and the plane through it and its neighbours.

    Attributes
    ----------
    normals
        Unit vectors, to either side.
    extents
        (n, 3) standard deviations of the neighbourhood's points: off the plane, then the two along it.
    around
        (n, k) the voxels of each neighbourhood.
    """

    centres: Floats
    counts: Floats
    normals: Floats
    extents: Floats
    around: Integers
    tree: KDTree

    @cached_property
    def flat(self) -> np.ndarray:
        """Where the points form a sheet, and neither a line nor a cloud."""
        off, narrow, wide = self.extents.T
        return (off < 0.3 * narrow) & (narrow > 0.25 * wide)

    def density(self, counts: Floats) -> Floats:
        """Points a square metre about each voxel, given the points in each."""
        return counts[self.around].sum(1) / np.maximum(12 * self.extents[:, 1] * self.extents[:, 2], 1e-12)


@njit(cache=True, nogil=True)
def _scatter(xyz: Floats, labels: Integers, centres: Floats) -> Floats:
    total = np.zeros((len(centres), 3, 3))
    for i in range(len(xyz)):
        k = labels[i]
        for a in range(3):
            for b in range(3):
                total[k, a, b] += (xyz[i, a] - centres[k, a]) * (xyz[i, b] - centres[k, b])
    return total


def fit_facets(xyz: Floats, labels: Integers) -> Facets:
    """Fit planes to points that ``voxelise`` has labelled."""
    counts = np.bincount(labels).astype(float)
    centres = means(labels, xyz, len(counts))
    tree = KDTree(centres, balanced_tree=False)
    around = k_nearest(tree, centres, AROUND)[1]
    share = counts[around] / counts[around].sum(1, keepdims=True)
    offsets = centres[around] - np.einsum("nk,nki->ni", share, centres[around])[:, None]
    own = _scatter(np.ascontiguousarray(xyz), labels, centres)
    inner = sum(own.take(neighbours, 0) for neighbours in around.T)
    covariance = (offsets * share[..., None]).transpose(0, 2, 1) @ offsets
    values, vectors = np.linalg.eigh(covariance + inner / counts[around].sum(1)[:, None, None])
    return Facets(centres, counts, vectors[:, :, 0].copy(), np.sqrt(np.maximum(values, 0)), around, tree)


def size_for(xyz: Floats, count: int) -> float:
    """About the voxel size that cuts a surface into ``count`` pieces, or fewer where the points are few."""
    sample = xyz[:: max(1, len(xyz) // (6 * count))]
    count = min(count, max(len(sample) // 4, 1))
    low, high = np.percentile(sample[:: len(sample) // 5000 + 1], [2, 98], axis=0)
    size = max(float(np.linalg.norm(high - low)), 1e-3) / np.sqrt(count)
    for _ in range(4):
        size *= np.sqrt(len(voxelise(sample, size)[1]) / count)
    return max(float(size), 1e-4)
