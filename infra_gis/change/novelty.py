"""Cells with a later point that is deeper, or darker, than any earlier point near it."""

from __future__ import annotations

import numpy as np
from numba import njit

from infra_gis.change.fields import Surface
from infra_gis.change.windows import group_cells
from infra_gis.geometry.neighbours import Grid, gather
from infra_gis.geometry.voxels import quantiles
from infra_gis.model.frame import Floats

NEAR = 1.7
"""Cell sizes: far enough to take in an old joint that the earlier scan lines missed in the cell itself."""

REGION = 28
"""Cell sizes across a piece of surface that sets its own threshold. A crack takes a tenth of it at most."""

SURELY = 8.0
"""Times a return's noise: the most that the threshold lies past the median. A small face may be all crack."""

LEAST_TONE = 0.04
"""In log intensity: the least noise of one return."""


@njit(cache=True, nogil=True, fastmath=True)
def _lowest(grid: Grid, xyz: Floats, normals: np.ndarray, radii: Floats, own: Floats) -> Floats:
    """The least of each column about each cell. The first is a height, and is taken from the cell's plane."""
    lowest, found = own.copy(), np.empty(64, np.int64)
    for i in grid.order:
        for j in found[: gather(grid, xyz[i], radii[i], found)]:
            rise = 0.0
            for axis in range(3):
                rise += (xyz[j, axis] - xyz[i, axis]) * normals[i, axis]
            for column in range(own.shape[1]):
                lowest[i, column] = min(lowest[i, column], own[j, column] + rise * (column == 0))
    return lowest


def novelty(surface: Surface) -> tuple[Floats, Floats]:
    """How far each cell holds such a point: in times the noise of its surroundings, and in depth and tone."""
    cells, sizes = surface.cells, surface.cells.sizes.astype(float)
    earlier: list[Floats] = [-cells.below[:, 0]]
    later: list[Floats] = [cells.shift - cells.below[:, 1]]
    medians, least = [surface.shift.medians], [max(surface.roughness, 1e-3)]
    usual = least.copy()
    if surface.tone is not None and surface.darkest is not None:
        earlier.append(surface.darkest[:, 0])
        later.append(surface.darkest[:, 1])
        medians.append(surface.tone.medians)
        least.append(LEAST_TONE)
        usual.append(max(LEAST_TONE, float(np.median(surface.tone.weights * cells.sampling)) ** -0.5))
    # The lowest median nearby is allowed for, so that the foot of a step in depth or tone is no line.
    lowest = _lowest(surface.grid, cells.xyz, cells.normals, NEAR * sizes, np.column_stack(earlier + medians))
    beyond = lowest[:, : len(later)] + lowest[:, len(later) :] - np.column_stack(later)
    beyond[:, 0] -= 4 * surface.relief
    # Where the later epoch is denser or noisier, or sees deeper into the joints, many cells reach further.
    region, count = group_cells(cells.xyz, cells.normals, REGION * surface.size)
    strength = np.zeros(len(cells))
    for column, quietest, noise in zip(beyond.T, least, usual, strict=True):
        middle, high = quantiles(region, column, count, [0.5, 0.85])
        start = np.clip(high + 0.4 * (high - middle), 0, middle.clip(0) + SURELY * noise)[region]
        margin = np.clip(high - middle, quietest, SURELY * noise)[region]
        strength += np.maximum((column - start) / margin - 0.3, 0)
    return strength, beyond
