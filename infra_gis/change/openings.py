"""How wide a line has opened: from the rigid motion of each side, or from the returns that fell into it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.cracks import Crack
from infra_gis.change.fields import Surface
from infra_gis.change.motions import Motions
from infra_gis.geometry.neighbours import k_nearest
from infra_gis.geometry.rigid import dot, motion_rows, spread, unit
from infra_gis.measure.lines import stations
from infra_gis.model.frame import Floats

BEAM = 0.002
"""Metres: about half a laser's spot, by which it blurs any width."""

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


def seen_width(surface: Surface, crack: Crack) -> tuple[float, float]:
    """A crack's mean width and its error, from the share of the returns along it that fell into it.

    That share is what its cells lost on average, over what their deepest or darkest return lost.
    """
    cells, band, hits = surface.cells, surface.along(crack.lines, 2 * crack.size), crack.cells
    beside = np.setdiff1d(surface.along(crack.lines, 5 * crack.size), band)
    if not len(beside):
        return 0.0, np.inf
    length = sum(stations(line)[-1] for line in crack.lines)
    tree = KDTree(cells.xyz[beside])
    around = [beside[k_nearest(tree, cells.xyz[each], 12)[1]] for each in (band, hits)]
    shift, tone = surface.shift, surface.tone
    within, deepest = (
        shift.medians[near].mean(1) - shift.values[own]
        for near, own in zip(around, (band, hits), strict=True)
    )
    losses = [
        (
            within,
            shift.medians[beside] - shift.values[beside],
            deepest + cells.below[hits, 1],
            surface.roughness,
        )
    ]
    if tone is not None and surface.darkest is not None and surface.old_tone is not None:
        within = -np.expm1(tone.values[band] - tone.medians[around[0]].mean(1))
        darkest = surface.darkest[hits, 1] - surface.old_tone[hits] - tone.medians[around[1]].mean(1)
        losses.append(
            (within, -np.expm1(tone.values[beside] - tone.medians[beside]), -np.expm1(darkest), 0.05)
        )
    means_within, means_beside, extremes, _ = max(losses, key=lambda loss: np.median(loss[2]) / loss[3])
    scale = cells.areas[band] / length / np.median(extremes)
    width = float((means_within - means_beside.mean()) @ scale)
    return width, float(np.linalg.norm([means_beside.std() * np.linalg.norm(scale), BEAM, width / 2]))
