"""Relief and tone at the scale of a brick: what tells one place on an even vault from the next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from infra_gis.geometry.facets import Facets, fit_facets
from infra_gis.geometry.rigid import dot, move, spread
from infra_gis.geometry.voxels import means, voxelise
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points


@dataclass(frozen=True)
class Markings:
    """For each facet: how far it stands out in tone, and in relief as a vector. Both are of unit strength."""

    facets: Facets
    size: float
    channels: Floats

    def moved(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Places and channels of the facets that have markings."""
        channels = np.column_stack([self.channels[:, 0], self.channels[:, 1:] @ matrix[:3, :3].T])
        marked = self.channels.any(1)
        return move(matrix, self.facets.centres[marked]), channels[marked]


def read_markings(points: Points, size: float, offset: float = 0.0) -> Markings:
    """Two epochs take voxels at different offsets, so that the grid leaves them no marking in common."""
    labels, first = voxelise(points.xyz + offset * size, size)
    facets = fit_facets(points.xyz, labels)
    counts = facets.counts[facets.around]
    shares = counts / counts.sum(1, keepdims=True)
    whole = facets.flat & (facets.counts > 0.4 * counts.mean(1))

    def detail(values: Floats) -> Floats:
        return values - (values[facets.around] * shares).sum(1)

    rise = np.column_stack([detail(detail(axis)) for axis in facets.centres.T])
    height = dot(rise, facets.normals)
    tone = np.zeros(len(first)) if points.intensity is None else means(labels, points.intensity, len(first))
    tone, height = (
        whole * np.clip(values / (spread(values[whole]) + 1e-9), -2.5, 2.5)
        for values in (detail(tone), height)
    )
    return Markings(facets, size, np.column_stack([tone, height[:, None] * facets.normals]))


def likeness(fixed: Markings, moving: Markings, matrix: Floats) -> float:
    """The correlation of tone or of relief, whichever is higher, less what chance gives."""
    (places, known), (xyz, seen) = fixed.moved(np.eye(4)), moving.moved(matrix)
    step = len(xyz) // 6000 + 1
    if min(len(places), len(xyz)) < 30:
        return 0.0
    distance, nearest = KDTree(places, balanced_tree=False).query(
        xyz[::step], 3, distance_upper_bound=fixed.size
    )
    paired = np.isfinite(distance[:, 0])
    weights = np.maximum(1 - distance[paired] / fixed.size, 0)
    expected = np.einsum("nk,nkc->nc", weights, known[np.minimum(nearest[paired], len(known) - 1)])
    pairs = [(expected[:, part], seen[::step][paired, part]) for part in (slice(1), slice(1, 4))]
    best = max((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) + 1e-30) for a, b in pairs)
    return max(float(best - 3 / np.sqrt(paired.sum() + 1)), 0.0)
