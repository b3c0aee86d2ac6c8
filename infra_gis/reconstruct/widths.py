"""The paper's width correction: stretch the surface sideways until it is as wide all along."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from infra_gis.model.frame import Floats
from infra_gis.reconstruct.levelling import Course

SEGMENT = 5.0
"""Metres between the nodes at which the width is taken."""

NARROWEST = 0.8
"""The share of the reference width below which a node is a ragged end or a parked car, and is passed over."""


def even_width(course: Course, xy: Floats) -> Course:
    """``xy`` samples the surface. The factor is the greatest width over a node's, linear between them."""
    feet = course.cameras[:, :2]
    ahead = np.gradient(feet, axis=0)
    right = ahead[:, ::-1] * (1, -1) / np.linalg.norm(ahead, axis=1, keepdims=True)
    nearest = KDTree(feet).query(xy)[1]
    offsets = np.einsum("ij,ij->i", xy - feet[nearest], right[nearest])
    nodes, of_point = np.unique(np.rint(course.path[nearest] / SEGMENT), return_inverse=True)
    if len(nodes) < 2:
        return course
    widths = np.array([np.ptp(offsets[of_point == node]) for node in range(len(nodes))])
    used = widths >= NARROWEST * widths.max()
    factors = np.interp(course.path, nodes[used] * SEGMENT, widths.max() / widths[used])
    motions = np.tile(np.eye(4), (len(feet), 1, 1))
    gains = (factors - 1)[:, None, None] * right[:, :, None] * right[:, None]
    motions[:, :2, :2] += gains
    motions[:, :2, 3] = -np.einsum("nij,nj->ni", gains, feet)
    return course.moved(motions)
