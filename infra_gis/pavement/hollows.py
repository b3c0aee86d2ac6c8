"""Places on the road's grid that may be potholes: lower than the road on every line across them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.model.frame import Floats
from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask, Window
from infra_gis.pavement.rims import fit_plane

MARGIN = 1.28
"""Metres about a tile that are looked at with it: half the widest pothole."""

SPANS = ((0.18, 0.008), (0.6, 0.01), (2.2, 0.012))
"""Metres: lengths of a straightedge, and the gap under it that is worth a closer look."""

LEAST_CELLS = 9
"""Along a straightedge. Longer ones are laid on a coarser grid."""

TREND = 0.48
"""Metres, of which five take the road's own shape out of its heights."""

AROUND = 0.1
"""Metres about a hollow's deepest cell in which its shape is judged."""

GENTLE = 0.07
"""A hollow with sides of less than this gradient is a depression."""

SPOT = 5
"""Cells: the longest side of a small pothole that is not three cells wide anywhere."""

CLEAR = 6.0
"""Times the scatter of the cells about it that a gap must be, too."""


@dataclass(frozen=True)
class Hollow:
    """The middles of the cells of its lower part."""

    xy: Floats
    cell: float
    depth: float


def _gaps(relief: Image, cells: int) -> Image:
    """The least gap under a straightedge in four directions, so that ruts, gutters and cracks have none."""
    slant = np.eye(int(cells / np.sqrt(2)) | 1, dtype=np.uint8)
    edges = np.ones((1, cells), np.uint8), np.ones((cells, 1), np.uint8), slant, slant[::-1].copy()
    padded = np.pad(relief, cells)
    closed = np.minimum.reduce([cv2.morphologyEx(padded, cv2.MORPH_CLOSE, edge) for edge in edges])
    return closed[cells:-cells, cells:-cells] - relief


def _is_broad(relief: Image, row: int, column: int, depth: float, cell: float) -> bool:
    """Whether the ground is low over a width, or else in one small round spot. A crack is neither."""
    reach = int(AROUND / cell) + 1
    top, left = max(row - reach, 0), max(column - reach, 0)
    near, here = relief[top : row + reach + 1, left : column + reach + 1], (row - top, column - left)
    labels, boxes = grids.pieces(near < near[here] + 0.6 * depth)
    _, _, width, height, area = boxes[labels[here]]
    spot = area >= 2 and max(width, height) <= min(SPOT, 2 * min(width, height))
    return bool(spot or grids.shrink(np.pad(labels == labels[here], 1), 1).any())


def _parts(depths: Image, slopes: Image) -> Iterator[Mask]:
    """The lower half of each basin with a wall, and a shelf about them that has a steep wall of its own."""
    lower, shelf = depths > depths.max() / 2, depths > depths.max() / 5
    labels = grids.pieces(lower)[0]
    parts = [(labels == label, GENTLE) for label in range(1, labels.max() + 1)]
    for part, least in parts + [(shelf, 1.5 * GENTLE)] * bool(shelf.sum() > 2.5 * lower.sum() + SPOT**2):
        if np.median(slopes[part & ~grids.shrink(np.pad(part, 1), 1)[1:-1, 1:-1]]) > least:
            yield part


def find_hollows(z: Image, window: Window, core: Window) -> list[Hollow]:
    """Those that reach ``core``. A pothole may be found in several tiles, and under each straightedge."""
    known, cell = np.isfinite(z), window.size
    if known.sum() < LEAST_CELLS:
        return []
    relief, hollows = grids.fill(grids.relief(z, max(int(TREND / cell), 2))), []
    uneven = np.where(known, np.abs(relief - grids.blur(relief, 1.5)), np.nan)
    scatter = 1.5 * grids.median_near(uneven, 8, 2)
    slopes = grids.slope(grids.blur(relief, 0.8)) / cell
    for span, least in SPANS:
        step = max(int(span / cell / (2 * LEAST_CELLS)), 1)
        small = cv2.blur(relief, (step, step))[::step, ::step]
        gaps = _gaps(np.ascontiguousarray(small), max(int(span / cell / step) | 1, 3))
        deep = (gaps > np.maximum(least, CLEAR * scatter[::step, ::step])) & known[::step, ::step]
        labels, boxes = grids.pieces(deep)
        steepest = cv2.dilate(slopes, np.ones((step + 2, step + 2), np.uint8))[::step, ::step]
        for label, (left, top, width, height, _) in enumerate(boxes[1:], 1):
            box = np.s_[top : top + height, left : left + width]
            depths = np.where(labels[box] == label, gaps[box], 0)
            for part in _parts(depths, steepest[box]):
                pixels = (np.argwhere(part) + np.array([top, left])) * step
                xy, depth = window.place(pixels[:, ::-1]), float(depths[part].max())
                row, column = pixels[depths[part].argmax()]
                if core.widened(2).holds(xy).any() and _is_broad(relief, row, column, depth, cell):
                    hollows.append(Hollow(xy, cell * step, depth))
    return hollows


def whole_hollow(z: Image, window: Window) -> list[Hollow]:
    """All that lies below the border of a close-up, which a pothole may fill too well to leave a road."""
    whole = grids.without_holes(np.isfinite(z))
    border = whole & ~grids.shrink(np.pad(whole, 1), 1)[1:-1, 1:-1] & np.isfinite(z)
    if border.sum() < LEAST_CELLS:
        return []
    depths = np.nan_to_num(fit_plane(z, border) - z)
    low = grids.touching(depths > max(SPANS[0][1], depths.max() / 5), depths == depths.max())
    if low.sum() < whole.sum() / 4:
        return []
    return [Hollow(window.place(np.argwhere(low)[:, ::-1]), window.size, float(depths.max()))]
