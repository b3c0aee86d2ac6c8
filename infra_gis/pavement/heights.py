"""The height of a road on a coarse grid, in blocks, so that a long diagonal road takes little memory."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from infra_gis.model.frame import Floats

BLOCK = 64
"""Cells along the side of a block."""


@dataclass(frozen=True)
class Heights:
    """Metres in the survey's Frame, and NaN where no road was seen.

    Attributes
    ----------
    cell
        Metres. The middle of the cell in column ``i`` and row ``j`` is at ``((i, j) + 0.5) * cell``.
    blocks
        By ``(i // BLOCK, j // BLOCK)``, each indexed by row and then column. Rows run north.
    noise
        Metres: the standard deviation of one cell's height.

    Examples
    --------
    >>> heights = Heights(0.5)
    >>> heights.put(-1, 0, np.array([[1.0, 2.0], [1.0, 2.0]]))
    >>> heights.at(np.array([[0.0, 0.5], [9.0, 9.0]])).tolist()
    [1.5, nan]
    """

    cell: float
    blocks: dict[tuple[int, int], NDArray[np.float32]] = field(default_factory=dict)
    noise: float = 0.0

    def _overlaps(self, column: int, row: int, shape: tuple[int, ...]) -> list[tuple]:
        """Each block's key, with the slices of the block and of the window that they share."""
        found = []
        for j in range(row // BLOCK, (row + shape[0] - 1) // BLOCK + 1):
            for i in range(column // BLOCK, (column + shape[1] - 1) // BLOCK + 1):
                corner, start = np.array([j, i]) * BLOCK, np.array([row, column])
                low, high = np.maximum(corner, start), np.minimum(corner + BLOCK, start + shape)
                found.append(((i, j), *(tuple(map(slice, low - at, high - at)) for at in (corner, start))))
        return found

    def put(self, column: int, row: int, values: Floats) -> None:
        """Store the finite values of a window whose first cell is at this column and row."""
        for key, in_block, in_window in self._overlaps(column, row, values.shape):
            if (known := np.isfinite(values[in_window])).any():
                block = self.blocks.setdefault(key, np.full((BLOCK, BLOCK), np.nan, np.float32))
                np.copyto(block[in_block], values[in_window], where=known)

    def window(self, column: int, row: int, shape: tuple[int, int]) -> NDArray[np.float32]:
        """Rows and columns of cells, the first of them at this column and row."""
        values = np.full(shape, np.nan, np.float32)
        for key, in_block, in_window in self._overlaps(column, row, shape):
            if key in self.blocks:
                values[in_window] = self.blocks[key][in_block]
        return values

    def _cells(self, cells: np.ndarray) -> Floats:
        values = np.full(len(cells), np.nan)
        (i, j), (columns, rows) = np.divmod(cells.T, BLOCK)
        keys = (i << 32) + j
        order = np.argsort(keys, kind="stable")
        for chosen in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
            if (block := self.blocks.get((i[chosen[0]], j[chosen[0]]))) is not None:
                values[chosen] = block[rows[chosen], columns[chosen]]
        return values

    def at(self, xy: Floats) -> Floats:
        """The heights at (..., 2) places, between cells. NaN where cells of half the weight are unknown."""
        places = np.reshape(xy, (-1, 2)) / self.cell - 0.5
        first = np.floor(places).astype(np.int64)
        steps = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])[:, np.newaxis]
        values = self._cells((first + steps).reshape(-1, 2)).reshape(4, -1)
        weights = (1 - np.abs(places - first - steps)).prod(2) * np.isfinite(values)
        total = weights.sum(0)
        heights = np.nansum(values * weights, 0) / np.where(total > 0.5, total, np.nan)
        return heights.reshape(np.shape(xy)[:-1])
