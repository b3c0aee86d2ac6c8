"""The centre lines of a mask, and scattered points along such lines as branching chains."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numba
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats

PINHOLE = 7.0
"""Pixels: the mean width below which a hole in a mask is a stone or a glint in the line."""

EDGE = 24
"""Pixels by which a mask is continued past its image, so that a line runs to the edge and does not fork."""


def _patches(mask: np.ndarray) -> Iterator[tuple[np.ndarray, int, int]]:
    """Each patch with a blank border, and its first column and row. A pinhole would double a centre line."""
    rings, links = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    patches = {index: [ring] for index, ring in enumerate(rings) if links[0, index, 3] < 0}
    for index, ring in enumerate(rings):
        if index not in patches and 2 * cv2.contourArea(ring) >= PINHOLE * cv2.arcLength(ring, True):
            patches[links[0, index, 3]].append(ring)
    for edges in reversed(patches.values()):
        left, top, width, height = cv2.boundingRect(edges[0])
        patch = np.zeros((height + 2, width + 2), np.uint8)
        yield cv2.fillPoly(patch, edges, 1, offset=(1 - left, 1 - top)), left - 1, top - 1


def skeleton(mask: np.ndarray) -> tuple[Floats, Floats]:
    """The columns and rows of a mask's centre lines, and how far each is from the mask's edge.

    >>> points, radii = skeleton(np.pad(np.ones((5, 40), bool), ((4, 4), (0, 0))))
    >>> len(points), set(points[:, 1].tolist()), set(radii.tolist())
    (40, {6.0}, {2.5})
    """
    padded = cv2.copyMakeBorder(mask.astype(np.uint8), EDGE, EDGE, EDGE, EDGE, cv2.BORDER_REPLICATE)
    found = [np.empty((0, 3))]
    for patch, left, top in _patches(padded):
        rows, columns = np.divmod(np.flatnonzero(skeletonize(patch.view(bool))), patch.shape[1])
        radii = cv2.distanceTransform(patch, cv2.DIST_L2, 5)[rows, columns] - 0.5
        found.append(np.column_stack([columns + left - EDGE, rows + top - EDGE, radii]))
    points = np.concatenate(found)
    points = points[((points[:, :2] >= 0) & (points[:, :2] < mask.shape[::-1])).all(1)]
    return points[:, :2], points[:, 2]


@numba.njit(cache=True, nogil=True)
def _chains(
    parents: Integers, distances: Floats, order: Integers, shortest: Floats
) -> tuple[Integers, Integers]:
    """Split rooted trees into the longest ways down. Returns their nodes in a row, and where each ends.

    ``order`` sorts the distances from the roots. Sorting here would take seconds to compile.
    """
    farthest, heirs = distances.copy(), np.full(len(order), -1)
    for place in range(len(order) - 1, -1, -1):
        node = order[place]
        parent = parents[node]
        if parent >= 0 and farthest[node] > farthest[parent]:
            farthest[parent], heirs[parent] = farthest[node], node
    nodes, ends = np.empty(2 * len(order), np.int64), np.empty(len(order), np.int64)
    kept, filled, count = np.zeros(len(order), np.bool_), 0, 0
    for first in order:
        parent = parents[first]
        fork = first if parent < 0 else parent
        if (
            kept[first]
            or (parent >= 0 and not kept[parent])
            or farthest[first] - distances[fork] < shortest[fork]
        ):
            continue
        if parent >= 0:
            nodes[filled] = parent
            filled += 1
        node = first
        while node >= 0:
            nodes[filled], kept[node] = node, True
            filled += 1
            node = heirs[node]
        ends[count] = filled
        count += 1
    return nodes[:filled], ends[:count]


def trace(
    points: Floats, link: float, shortest: Floats, bridges: Integers | None = None
) -> list[list[Integers]]:
    """For each set of points that steps of ``link`` join: the longest chain through it, then its branches.

    A branch starts with the point that it forks from, and must be as long as ``shortest`` is at that point.
    ``bridges`` are more pairs of points to join.

    >>> cross = np.array([[x, 0.0] for x in range(9)] + [[4, 1], [4, 2], [4, 3], [2, -1]])
    >>> [[len(chain) for chain in tree] for tree in trace(cross, 1.1, np.full(13, 2.0))]
    [[9, 4]]
    """
    if not len(points):
        return []
    pairs = KDTree(points).query_pairs(link, output_type="ndarray")
    pairs = (pairs if bridges is None else np.vstack([pairs, bridges])).astype(np.int32)
    lengths = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1) + 1e-6
    forest = csgraph.minimum_spanning_tree(sparse.csr_array((lengths, pairs.T), shape=(len(points),) * 2))
    labels = csgraph.connected_components(forest, directed=False)[1]
    starts = np.unique(labels, return_index=True)[1]
    distances = csgraph.dijkstra(forest, directed=False, indices=starts, min_only=True)
    tips = np.lexsort((distances, labels))[np.cumsum(np.bincount(labels)) - 1]
    distances, parents, _ = csgraph.dijkstra(
        forest, directed=False, indices=tips, min_only=True, return_predecessors=True
    )
    nodes, ends = _chains(parents.astype(np.int64), distances, np.argsort(distances), shortest.astype(float))
    trees: dict[int, list[Integers]] = {}
    for chain in np.split(nodes, ends)[:-1]:
        trees.setdefault(labels[chain[0]], []).append(chain)
    return list(trees.values())


def facing_ends(points: Floats, trees: list[list[Integers]], reach: float, cosine: float) -> Integers:
    """Pairs of loose ends within ``reach`` that point at each other, to within an angle of this cosine."""
    tails = [chain[::-1] for tree in trees for chain in tree] + [tree[0] for tree in trees]
    if not tails:
        return np.empty((0, 2), np.int64)
    ends, behind = np.array([(tail[0], tail[min(len(tail) - 1, 10)]) for tail in tails]).T
    pairs = KDTree(points[ends]).query_pairs(reach, output_type="ndarray")
    outward, gaps = points[ends] - points[behind], points[ends[pairs[:, 1]]] - points[ends[pairs[:, 0]]]
    facing = np.ones(len(pairs), bool)
    for heading in (outward[pairs[:, 0]], -outward[pairs[:, 1]]):
        facing &= (heading * gaps).sum(1) > cosine * np.hypot(*heading.T) * np.hypot(*gaps.T)
    return ends[pairs[facing]]
