"""The compared surface as smooth sheets, and the scraps among them that are loose objects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from infra_gis.change.cells import Cells, Gaps
from infra_gis.change.windows import group_cells
from infra_gis.geometry.neighbours import k_nearest
from infra_gis.geometry.rigid import dot, unit
from infra_gis.geometry.voxels import Integers, means, quantiles, sums
from infra_gis.model.frame import Floats

NODES = 20_000
"""About, at most."""

STANDING = (0.08, 0.45)
"""Metres off the surface between which an object spoils the planes and the returns beneath it."""

FOOT = 0.14
"""Metres around such an object that are not surveyed."""

SCRAP = 2.0
"""Square metres, or an eighth of the largest sheet if that is less."""

UNLIKE = 0.01
"""Metres. A sheet whose shape differs this much between the epochs has four times the leeway."""


@dataclass(frozen=True)
class Sheets:
    """Nodes whose normals agree within each sheet. ``node`` and ``signs`` are for each cell."""

    xyz: Floats
    normals: Floats
    areas: Floats
    sheet: Integers
    spacing: float
    node: Integers
    signs: Floats


def _join(xyz: Floats, normals: Floats) -> tuple[Integers, Floats]:
    """Each node's smooth sheet, and the sign that makes the normals of a sheet agree."""
    count = len(xyz)
    distance, around = k_nearest(KDTree(xyz), xyz, 9)
    own, other = np.repeat(np.arange(count), around.shape[1]), around.ravel()
    alike = np.abs(dot(normals[own], normals[other]))
    rise = np.abs(dot(xyz[other] - xyz[own], normals[own]))
    linked = (alike > 0.85) & (rise < 0.5 * distance.ravel())
    graph = sparse.csr_array((2 - alike[linked], (own[linked], other[linked])), shape=(count, count))
    a, b = csgraph.minimum_spanning_tree(graph).nonzero()
    flipped = count * (dot(normals[a], normals[b]) < 0)
    ends = np.concatenate([a, a + count]), np.concatenate([b + flipped, b + count - flipped])
    faces = sparse.csr_array((np.ones(2 * len(a)), ends), shape=(2 * count, 2 * count))
    front, back = csgraph.connected_components(faces, directed=False)[1].reshape(2, -1)
    return np.unique(np.minimum(front, back), return_inverse=True)[1], np.where(front < back, 1.0, -1.0)


def find_sheets(cells: Cells, size: float) -> Sheets:
    areas = cells.areas.astype(float)
    signs = np.sign(np.take_along_axis(cells.normals, np.abs(cells.normals).argmax(1)[:, None], 1))
    normals, spacing = cells.normals * signs, max(6 * size, float(np.sqrt(areas.sum() / NODES)))
    node, count = group_cells(cells.xyz, normals, spacing)
    xyz, normals = means(node, cells.xyz, count), unit(means(node, normals, count))
    sheet, flips = _join(xyz, normals)
    turned = normals * flips[:, None]
    return Sheets(xyz, turned, sums(node, areas, count), sheet, spacing, node, signs[:, 0] * flips[node])


def cluttered(cells: Cells, sheets: Sheets, gaps: Gaps) -> np.ndarray:
    """The cells that belong to an object, or lie at the foot of one that only one epoch saw.

    A small sheet amid surface that was seen only once is two objects that happened to stand in one place.
    """
    areas, tree = np.bincount(sheets.sheet, sheets.areas), KDTree(sheets.xyz)
    distance, nearest = tree.query(gaps.xyz)
    beside = np.bincount(
        sheets.sheet[nearest], gaps.areas * (distance < 0.2 + 2 * sheets.spacing), len(areas)
    )
    own, shift = sheets.sheet[sheets.node], (cells.shift * sheets.signs).astype(float)
    low, high = quantiles(own, shift, len(areas), [0.3, 0.7])
    leeway = np.where(high - low > UNLIKE, 4, 1)
    loose = (areas < np.minimum(leeway * SCRAP, areas.max() / 8)) & (leeway * beside > 0.3 * areas)
    sound = np.flatnonzero(~loose[sheets.sheet])
    standing = gaps[gaps.solid & (distance < STANDING[1] + sheets.spacing)]
    nearest = sound[KDTree(sheets.xyz[sound]).query(standing.xyz)[1]]
    height = dot(standing.xyz - sheets.xyz[nearest], sheets.normals[nearest])
    off = (np.abs(height) > max(STANDING[0], sheets.spacing / 2)) & (np.abs(height) < STANDING[1])
    feet = (standing.xyz - height[:, None] * sheets.normals[nearest])[off]
    near = np.isfinite(KDTree(feet).query(sheets.xyz, distance_upper_bound=FOOT + sheets.spacing)[0])
    near = np.flatnonzero(near[sheets.node])
    unsound = loose[own]
    unsound[near] |= np.isfinite(KDTree(feet).query(cells.xyz[near], distance_upper_bound=FOOT)[0])
    return unsound
