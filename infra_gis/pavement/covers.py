"""Manholes and grates, by the lines that they leave: a true circle or rectangle, or close parallel slots."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
import shapely
from numba import njit
from scipy.spatial import KDTree

from infra_gis.geometry.rigid import solve
from infra_gis.geometry.voxels import voxelise
from infra_gis.measure.lines import clusters
from infra_gis.model.frame import Floats
from infra_gis.model.survey import Component
from infra_gis.pavement import grids
from infra_gis.pavement.creases import Creases
from infra_gis.pavement.grids import Window

RADII = np.arange(0.2, 0.55, 0.02)
"""Metres, of round covers."""

SIDES = (0.25, 1.2)
"""Metres, of rectangular ones."""

CELL, TILE = 0.02, 5.12
"""Metres: of the grid on which circles are voted for, and of the squares that are searched at a time."""

TRUE_TO, ROUND = 0.006, 0.55
"""Metres within which a line keeps to a cover's edge, and the share of the edge that it must follow."""

SPOKES, ROUND_AMONG_CRACKS = 6, 0.85
"""With lines just outside more arcs than this, a ring may be alligator cracking, and needs this share."""

VOTES = 0.3
"""The share of a circle's cells that must hold a line for it to be fitted."""

FRAME = 0.06
"""Metres of frame about a cover's joint."""

SLOT_REACH, SLOTS, RIBS, PARALLEL = 0.1, 12.5, 30.0, 0.7
"""Within this many metres a grate has the first figure of metres of line in a square metre, parallel to the
last degree. A ribbed cover has the second, which the finest alligator cracking does not reach."""


@njit(cache=True, nogil=True)
def _votes(pixels: np.ndarray, ring: np.ndarray, rows: int, columns: int) -> np.ndarray:
    votes = np.zeros((rows, columns), np.int16)
    for i in range(len(pixels)):
        for j in range(len(ring)):
            row, column = pixels[i, 0] + ring[j, 0], pixels[i, 1] + ring[j, 1]
            if 0 <= row < rows and 0 <= column < columns:
                votes[row, column] += 1
    return votes


def _circle(xy: Floats, centre: Floats, radius: float) -> shapely.Polygon | None:
    xy = xy[np.abs(np.hypot(*(xy - centre).T) - radius) < 3 * CELL]
    for band in (1.2 * CELL, 0.6 * CELL, TRUE_TO, TRUE_TO):
        away = xy - centre
        distance = np.hypot(*away.T)
        on = np.abs(distance - radius) < band
        step = solve(
            np.column_stack([away / distance[:, None], np.ones(len(xy))]), distance - radius, on * 1.0
        )
        centre, radius = centre + step[:2], radius + step[2]
    arcs = int(2 * np.pi * radius / CELL)
    turns = (np.arctan2(*away.T) / (2 * np.pi) % 1 * arcs).astype(int)
    followed = len(np.unique(turns[on]))
    spokes = len(np.unique(turns[distance > radius + 1.2 * CELL]))
    least = ROUND_AMONG_CRACKS if spokes > SPOKES else ROUND
    return shapely.Point(centre).buffer(radius + FRAME) if followed > least * arcs else None


def _circles(xy: Floats, window: Window) -> Iterator[shapely.Polygon]:
    pixels = np.column_stack(np.unravel_index(np.unique(window.index(xy)), window.shape))
    reach = int(RADII[-1] / CELL) + 5
    steps = np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach
    rings = [
        steps[np.abs(np.hypot(*steps.T) - RADII[0] / CELL - out) < 0.75] for out in range(len(RADII) + 3)
    ]
    shares = [_votes(pixels, ring, *window.shape) / np.float32(len(ring)) for ring in rings]
    for radius, on, outside in zip(RADII, shares, shares[3:], strict=False):
        votes = on - outside  # Dense cracking votes for every circle alike.
        for _ in range(3):
            row, column = np.unravel_index(votes.argmax(), votes.shape)
            if votes[row, column] < VOTES:
                break
            votes[max(row - 5, 0) : row + 6, max(column - 5, 0) : column + 6] = 0
            if circle := _circle(xy, window.place(np.array([column, row])), radius):
                yield circle


def _grates(creases: Creases, window: Window, pixel: float) -> Iterator[shapely.Polygon]:
    index, count = window.index(creases.xy), window.shape[0] * window.shape[1]
    steps = 1 / np.sqrt(
        (1 + np.abs(creases.heading.real)) / 2
    )  # The pixels of a slanting line lie further apart.
    reach = grids.disc(SLOT_REACH / CELL).astype(np.float32)
    lines, along, across = (
        cv2.filter2D(np.bincount(index, weights, count).reshape(window.shape).astype("f4"), -1, reach)
        for weights in (steps, steps * creases.heading.real, steps * creases.heading.imag)
    )
    density = lines * pixel / (reach.sum() * CELL**2)
    dense = (density > RIBS) | ((density > SLOTS) & (np.hypot(along, across) > PARALLEL * lines))
    labels, boxes = grids.pieces(grids.grow(dense, 1.5 * SLOT_REACH / CELL))
    for label in range(1, len(boxes)):
        if (dense & (labels == label)).sum() * CELL**2 > SLOT_REACH**2 / 2:
            hull = shapely.multipoints(creases.xy[labels.flat[index] == label]).oriented_envelope
            if hull.length < 4 * SIDES[1]:
                yield hull.buffer(FRAME, join_style="mitre")


def _rectangles(xy: Floats) -> Iterator[shapely.Polygon]:
    for members in clusters(xy, 1.5 * CELL):
        if 3 * SIDES[0] / CELL < len(members) and np.ptp(xy[members], axis=0).max() < 1.42 * SIDES[1]:
            frame = shapely.multipoints(xy[members]).oriented_envelope.buffer(
                -TRUE_TO / 2, join_style="mitre"
            )
            if frame.area > SIDES[0] ** 2 and frame.area > SIDES[0] / 4 * frame.length:
                edge = shapely.get_coordinates(frame.exterior.segmentize(CELL))
                if (KDTree(xy[members]).query(edge)[0] < TRUE_TO + CELL / 4).mean() > 0.85:
                    yield frame.buffer(FRAME, join_style="mitre")


def find_covers(creases: Creases, pixel: float) -> list[Component]:
    """``pixel`` is the metres between the points of a line."""
    flat = np.pad(creases.xy, ((0, 0), (0, 1)))
    shapes = list(_rectangles(creases.xy[voxelise(flat, CELL / 2)[1]]))
    tree = KDTree(creases.xy)
    for corner in np.floor(creases.xy[voxelise(flat, TILE)[1]] / TILE) * TILE:
        near = creases[np.array(tree.query_ball_point(corner + TILE / 2, TILE / 2 + SIDES[1], p=np.inf))]
        if len(near) * pixel > 2 * np.pi * RADII[0] * ROUND:
            window = Window.about(near.xy.min(0) - 0.3, near.xy.max(0) + 0.3, CELL)
            shapes += [*_circles(near.xy, window), *_grates(near, window, pixel)]
    return [Component("cover", shape) for shape in shapely.get_parts(shapely.union_all(shapes))]
