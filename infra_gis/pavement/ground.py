"""The lowest surface that a scan shows, cell by cell, and how densely and roughly it was sampled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points
from infra_gis.pavement.grids import Image, Window, block_quantile, mean_near
from infra_gis.pavement.heights import Heights

CELLS = (0.02, 0.04, 0.08, 0.16, 0.32)
"""Metres. The finest shows a pothole of 50 mm, and a scan gets the first that is wider than its spacing."""

COARSE = 0.08
"""Metres: the cell in which the road is told from what lies beside it."""

NEIGHBOURS = 24
"""Points over which spacing is measured: enough to reach across the gap between a scanner's lines."""

SAMPLED = 24
"""Points of a cell that are looked at. More would hardly change their median."""

LAYER = 0.08
"""Metres above a cell's low points within which others are the same surface, and not a car or a branch."""


@dataclass(frozen=True)
class Ground:
    """``heights`` in fine cells, and in coarse ones the rest.

    Attributes
    ----------
    roughness
        Metres by which points scatter about the surface, from noise and texture together.
    counts
        Of points on the surface.
    green
        By how much green exceeds red and blue, as a share of the brightness.
    """

    heights: Heights
    coarse: Heights
    roughness: Heights
    counts: Heights
    green: Heights

    @classmethod
    def for_spacing(cls, spacing: float) -> Ground:
        cell = next((cell for cell in CELLS if cell > 1.1 * spacing), CELLS[-1])
        return cls(Heights(cell), *(Heights(max(2 * cell, COARSE)) for _ in range(4)))

    @property
    def step(self) -> int:
        """Fine cells along a coarse one."""
        return round(self.coarse.cell / self.heights.cell)

    @cached_property
    def area(self) -> float:
        """Square metres of coarse cells with points, once all are stored."""
        return float(sum((block > 0).sum() for block in self.counts.blocks.values())) * self.counts.cell**2

    def put(self, tile: Window, images: tuple[Image, ...]) -> None:
        """Store what ``read_ground`` made of a tile."""
        self.heights.put(tile.column, tile.row, images[0])
        for grid, image in zip(
            (self.coarse, self.roughness, self.counts, self.green), images[1:], strict=True
        ):
            grid.put(tile.column // self.step, tile.row // self.step, image)


def point_spacing(patches: Iterable[Floats]) -> float:
    """The side of the square in plan that a point stands for: the median over patches of a scan.

    >>> round(point_spacing([np.argwhere(np.ones((50, 50))) * 0.004]), 3)
    0.004
    """
    spacings = []
    for xy in patches:
        if len(xy) > NEIGHBOURS:
            reach = KDTree(xy, balanced_tree=False).query(xy[:: len(xy) // 50 + 1], [NEIGHBOURS + 1])[0]
            spacings.append(np.median(reach) * np.sqrt(np.pi / NEIGHBOURS))
    return float(np.median(spacings)) if spacings else np.inf


@njit(cache=True, nogil=True)
def _cells(index: np.ndarray, z: Floats, colour: np.ndarray, count: int) -> Image:
    """For each cell: its height, the scatter about it, its points, and its greenness."""
    totals, ends = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for cell in index:
        totals[cell] += 1
    sample, tones = np.empty((count, SAMPLED), np.float32), np.zeros((count, 2), np.float32)
    due = np.zeros(count, np.int32)
    for i, cell in enumerate(index):
        due[cell] += SAMPLED
        if due[cell] >= totals[cell]:
            due[cell] -= totals[cell]
            sample[cell, ends[cell]] = z[i]
            ends[cell] += 1
            if len(colour):
                red, green, blue = float(colour[i, 0]), float(colour[i, 1]), float(colour[i, 2])
                tones[cell, 0] += 2 * green - red - blue
                tones[cell, 1] += red + green + blue + 30
    found = np.full((4, count), np.nan, np.float32)
    for cell in np.flatnonzero(ends):
        values = sample[cell, : ends[cell]]
        for last in range(1, len(values)):
            for at in range(last, 0, -1):
                values[at - 1], values[at] = min(values[at - 1], values[at]), max(values[at - 1], values[at])
        top = np.searchsorted(values, values[(len(values) + 3) // 6] + LAYER)
        found[0, cell] = (values[(top - 1) // 2] + values[top // 2]) / 2
        quarter = top // 4
        found[1, cell] = (values[top - 1 - quarter] - values[quarter]) / 1.3
        found[2, cell] = totals[cell] * top / len(values)
        found[3, cell] = tones[cell, 0] / max(tones[cell, 1], 1)
    return found


def read_ground(points: Points, tile: Window, step: int) -> tuple[Image, ...]:
    """The images that a Ground holds, in the order of its fields."""
    colour = np.empty((0, 3), np.uint8) if points.colour is None else points.colour
    cells = _cells(tile.index(points.xyz), points.xyz[:, 2].copy(), colour, tile.shape[0] * tile.shape[1])
    heights, scatter, counts, green = cells.reshape(4, *tile.shape)
    uneven = np.abs(heights - mean_near(heights, np.isfinite(heights), 1.0))
    roughness = np.hypot(block_quantile(scatter, step), 1.5 * block_quantile(uneven, step))
    totals = np.nan_to_num(counts).reshape(-1, step, tile.shape[1] // step, step).sum((1, 3))
    totals[totals == 0] = np.nan
    return heights, block_quantile(heights, step), roughness, totals, block_quantile(green, step)
