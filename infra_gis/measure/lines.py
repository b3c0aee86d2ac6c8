"""Flagged points, or the pixels of a mask, as centre lines on the surface."""

from __future__ import annotations

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats


def _links(points: Floats, link: float) -> sparse.csr_array:
    pairs = KDTree(points).query_pairs(link, output_type="ndarray")
    lengths = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1) + 1e-9
    return sparse.csr_array((lengths, pairs.T), shape=(len(points), len(points)))


def clusters(points: Floats, link: float) -> list[Integers]:
    """The sets of points that steps of at most ``link`` join.

    >>> [found.tolist() for found in clusters(np.array([[0.0, 0], [5, 0], [1, 0]]), 1.5)]
    [[0, 2], [1]]
    """
    if not len(points):
        return []
    labels = csgraph.connected_components(_links(points, link), directed=False)[1]
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def stations(line: Floats) -> Floats:
    """The distance along a line to each of its points."""
    return np.append(0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1)))


def resample(line: Floats, step: float) -> Floats:
    """The same line with even steps of at most ``step``."""
    along = stations(line)
    even = np.linspace(0, along[-1], max(2, int(np.ceil(along[-1] / step)) + 1))
    return np.column_stack([np.interp(even, along, axis) for axis in line.T])


def smooth(line: Floats, sigma: float) -> Floats:
    """Even out a line over ``sigma`` of its points, without shortening it."""
    pad = int(4 * sigma) + 1
    longer = np.pad(line, ((pad, pad), (0, 0)), mode="reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(longer, sigma, axis=0)[pad:-pad]


def centre_lines(points: Floats, link: float, shortest: float, width: float) -> list[Floats]:
    """The longest way through one cluster, then each branch of at least ``shortest``.

    Lines keep to the middle of the points within ``width`` of them.

    >>> strip = np.argwhere(np.ones((101, 3))).astype(float)
    >>> [round(float(stations(line)[-1])) for line in centre_lines(strip, 1.5, 10, 3)]
    [100]
    """
    graph, tree = _links(points, link), KDTree(points)
    graph.data **= 1.3  # Short steps are cheaper than a leap, so that a line cuts no corner.
    reached = [int(csgraph.dijkstra(graph, directed=False, indices=0).argmax())]
    lines: list[Floats] = []
    while True:
        distance, previous, _ = csgraph.dijkstra(
            graph, directed=False, indices=reached, min_only=True, return_predecessors=True
        )
        path = [int(distance.argmax())]
        while previous[path[-1]] >= 0:
            path.append(int(previous[path[-1]]))
        if lines and stations(points[path])[-1] < max(shortest, link):
            return lines
        reached += path
        line = resample(points[path], width / 2)
        around = zip(line, tree.query_ball_point(line, width), strict=True)
        middles = np.array([points[near].mean(0) if near else place for place, near in around])
        heading = np.gradient(smooth(line, 2), axis=0)
        heading /= np.maximum(np.linalg.norm(heading, axis=1, keepdims=True), 1e-30)
        along = ((middles - line) * heading).sum(1, keepdims=True)
        lines.append(smooth(middles - along * heading, 1.5))
