"""How far the two sides of a line have drawn apart, from the rigid motion of each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.motions import Motions
from infra_gis.geometry.rigid import dot, motion_rows, spread, unit
from infra_gis.model.frame import Floats

CLEAR, NEAR = 0.2, 0.9
"""Metres from the line between which the surface counts: nearer patches straddle it."""


@dataclass(frozen=True)
class Opening:
    """At the middle of a line: metres, with their standard error, and radians that open the seen face."""

    width: float
    error: float
    turn: float


def measure_opening(motions: Motions, line: Floats, aside: Floats) -> Opening | None:
    """None where too little texture was found on either side."""
    low, high = line.min(0) - NEAR, line.max(0) + NEAR
    motions = motions[((motions.xyz > low) & (motions.xyz < high)).all(1)]
    distance, foot = KDTree(line).query(motions.xyz)
    across = dot(motions.xyz - line[foot], aside[foot])
    middle, way = line[len(line) // 2], aside[len(line) // 2]
    row, moved, variance = motion_rows(np.zeros((1, 3)), way[None])[0], np.zeros(6), 0.0
    for sign in (1, -1):
        side = motions[(distance < NEAR) & (sign * across > np.maximum(CLEAR, 0.7 * distance))]
        if (side.areas == 0).sum() < 8 or (side.areas > 0).sum() < 8:
            return None
        (fitted, weights), rows = side.fit(middle), side.rows(middle)
        misfit = max(spread(((side.values - rows @ fitted) / side.errors)[side.areas == 0]), 0.5)
        variance += misfit**2 * row @ np.linalg.pinv((rows.T * weights) @ rows) @ row
        moved += sign * fitted
    return Opening(float(row @ moved), float(np.sqrt(variance)), -float(moved[:3] @ unit(line[-1] - line[0])))
