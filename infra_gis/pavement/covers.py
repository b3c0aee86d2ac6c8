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
from infra_gis.pavement.heights import Heights

RADII = np.arange(0.2, 0.55, 0.02)
"""Metres, of round covers."""

SIDES = (0.25, 1.2)
"""Metres, of rectangular ones."""

CELL, TILE = 0.02, 5.12
"""Metres: of the grid on which circles are voted for, and of the squares that are searched at a time."""

TRUE_TO, ROUND = 0.006, 0.55
"""Metres within which a line keeps to a cover's edge, and the share of the edge that it must follow."""

SUNK, ROUND_IF_SUNK = 0.003, 0.15
"""Metres below the road at which a cover lies nearly all the way round, and the share that is then enough.
The step hides much of the joint."""

SPOKES, ROUND_AMONG_CRACKS = 6, 0.85
"""With lines just outside more arcs than this, a ring may be alligator cracking, and needs this share."""

VOTES = 0.15
"""The share of a circle's cells that must hold a line for it to be fitted."""

FRAME = 0.06
"""Metres of frame about a cover's joint."""

SLOT_REACH, SLOTS, RIBS, PARALLEL = 0.1, 12.5, 30.0, 0.7
"""Within this many metres a grate has the first figure of metres of line in a square metre, parallel to the
last degree. A ribbed cover has the second, which the finest alligator cracking does not reach."""

DEEP, BARS, BAR_POINTS = 0.6, 0.3, 12
"""A floor spans the points below the first share of the depth. In a grate the second share of its points lie
higher, on the bars. It takes this many points to tell."""

STEPS, STEP_DEPTH, STEP_NOISE = 0.9, 0.85, 7.0
"""In a grate, this quantile of the steps between neighbouring points is over this share of its depth, and
this many times the median step about it. Bars and slots blur into a depth that is less than a step."""


@njit(cache=True, nogil=True)
def _votes(pixels: np.ndarray, ring: np.ndarray, rows: int, columns: int) -> np.ndarray:
    votes = np.zeros((rows, columns), np.int16)
    for i in range(len(pixels)):
        for j in range(len(ring)):
            row, column = pixels[i, 0] + ring[j, 0], pixels[i, 1] + ring[j, 1]
            if 0 <= row < rows and 0 <= column < columns:
                votes[row, column] += 1
    return votes


def _is_sunk(heights: Heights, centre: Floats, radius: float) -> bool:
    """Whether the surface steps down across a circle, by more than its slope on either side explains."""
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    rings = (radius + FRAME * np.array([-1.5, -0.5, 1, 2]))[:, None, None]
    steps = (0.75, -1.75, 1.75, -0.75) @ heights.at(centre + rings * np.c_[np.cos(turns), np.sin(turns)])
    return bool((steps > SUNK).mean() > 0.75)


def _circle(xy: Floats, centre: Floats, radius: float, heights: Heights) -> shapely.Polygon | None:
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
    found = followed > least * arcs or (followed > ROUND_IF_SUNK * arcs and _is_sunk(heights, centre, radius))
    return shapely.Point(centre).buffer(radius + FRAME) if found else None


def _circles(xy: Floats, window: Window, heights: Heights) -> Iterator[shapely.Polygon]:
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
            if circle := _circle(xy, window.place(np.array([column, row])), radius, heights):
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


def _steps(xyz: Floats, share: float) -> float:
    near = KDTree(xyz[:, :2]).query(xyz[:, :2], [2, 3, 4, 5])[1]
    return float(np.quantile(np.abs(xyz[near, 2] - xyz[:, 2, None]), share))


def has_bars(hollow: Floats, road: Floats, depth: float) -> bool:
    """Whether a hollow's points fall on bars and between them, as in a sparse scan of a grate.

    Heights are from the surface that the rim spans. A steep wall has steps too, so only the floor counts.
    """
    deep = shapely.multipoints(hollow[hollow[:, 2] < -DEEP * depth, :2]).convex_hull
    floor = hollow[shapely.intersects_xy(deep, *hollow[:, :2].T)]
    if min(len(floor), len(road)) < BAR_POINTS or (floor[:, 2] > -DEEP * depth).mean() < BARS:
        return False
    return (steps := _steps(floor, STEPS)) > STEP_DEPTH * depth and steps > STEP_NOISE * _steps(road, 0.5)


def find_covers(creases: Creases, pixel: float, heights: Heights) -> list[Component]:
    """``pixel`` is the metres between the points of a line."""
    flat = np.pad(creases.xy, ((0, 0), (0, 1)))
    shapes = list(_rectangles(creases.xy[voxelise(flat, CELL / 2)[1]]))
    tree = KDTree(creases.xy)
    for corner in np.floor(creases.xy[voxelise(flat, TILE)[1]] / TILE) * TILE:
        near = creases[np.array(tree.query_ball_point(corner + TILE / 2, TILE / 2 + SIDES[1], p=np.inf))]
        if len(near) * pixel > 2 * np.pi * RADII[0] * ROUND_IF_SUNK:
            window = Window.about(near.xy.min(0) - 0.3, near.xy.max(0) + 0.3, CELL)
            shapes += [*_circles(near.xy, window, heights), *_grates(near, window, pixel)]
    return [Component("cover", shape) for shape in shapely.get_parts(shapely.union_all(shapes))]
