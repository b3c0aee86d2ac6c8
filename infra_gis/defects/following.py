"""Carrying a crack on where the network lost it.

A network takes a straight stretch for a joint or a cable. Where the same dark line plainly goes on from a
crack's loose end, it is the same crack.
"""

from __future__ import annotations

import math

import cv2
import numba
import numpy as np

from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats
from infra_gis.model.raster import Mask

ALIKE, ALIKE_OVERALL = 0.5, 0.75
"""Shares of a crack's contrast that its continuation must have at each step, and on average."""

PLAIN = 4.0
"""Standard deviations of the surface's texture by which a crack must stand out, or any path would do."""

REACH, LONGEST = 2.0, 600.0
"""A branch is carried on by at most this many times its length, and these pixels: a speck claims no joint."""

STARK, STARK_REACH = 8.0, 8.0
"""A crack that stands out by this many standard deviations cannot be mistaken, and has this reach."""

WIDEST = 3.0
"""Times its mask, which may hold only one side of it, that the dark band may be wide."""

BAND_SHADE = 0.6
"""Share of the surface's brightness that an open crack has at most."""

RULED, RULED_MOST = 0.03, 1.2
"""Scatter across a line for each unit along it, and pixels of scatter about an even bow. A line within both
is a joint or a cable."""

TURNS = np.radians(np.arange(-70.0, 71.0, 10.0))
"""The changes of heading that each step tries."""

STEP = 2.0
"""Pixels."""


@numba.njit(cache=True, nogil=True)
def _at(grey: np.ndarray, x: float, y: float) -> float:
    x, y = min(max(x, 0.0), grey.shape[1] - 1.001), min(max(y, 0.0), grey.shape[0] - 1.001)
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = (1 - right) * grey[row, column] + right * grey[row, column + 1]
    return (1 - down) * upper + down * (
        (1 - right) * grey[row + 1, column] + right * grey[row + 1, column + 1]
    )


@numba.njit(cache=True, nogil=True)
def _look(grey: np.ndarray, x: float, y: float, heading: float, radius: float) -> tuple[float, float, float]:
    """Just ahead: the middle's brightness, its contrast with the darker side, and left less right."""
    east, south, middle, left, right = math.cos(heading), math.sin(heading), 0.0, 0.0, 0.0
    side, inner = 1.4 * radius + 2.5, max(0.8 * radius - 1, 0.0)
    for part in range(1, 5):
        ahead = part / 4 * (4 + radius)
        u, v = x + ahead * east, y + ahead * south
        for off in (-inner, 0.0, inner):
            middle += _at(grey, u - off * south, v + off * east) / 12
        left += _at(grey, u + side * south, v - side * east) / 4
        right += _at(grey, u - side * south, v + side * east) / 4
    return middle, min(left, right) - middle, left - right


@numba.njit(cache=True, nogil=True)
def _best(grey: np.ndarray, x: float, y: float, heading: float, radius: float) -> tuple[float, float, float]:
    """The darkest heading, with its contrast and its sides' difference."""
    darkest, found = np.inf, (heading, 0.0, 0.0)
    for turn in TURNS:
        middle, contrast, uneven = _look(grey, x, y, heading + turn, radius)
        cost = middle + 0.08 * abs(contrast) * turn**2
        if cost < darkest:
            darkest, found = cost, (heading + turn, contrast, uneven)
    return found


@numba.njit(cache=True, nogil=True)
def _on_band(grey: np.ndarray, tail: Floats, radius: float) -> tuple[Floats, float]:
    """The points of a line and its half width, or those of the dark band about it if that is wider."""
    steps, span = np.arange(int(2 * WIDEST * radius + 4)), min(int(4 + radius), len(tail) // 3)
    moved, halves = tail.copy(), np.zeros(len(tail))
    for index, (x, y) in enumerate(tail):
        east, south = tail[min(index + span, len(tail) - 1)] - tail[max(index - span, 0)]
        east, south = np.array([east, south]) / max(math.hypot(east, south), 1e-9)
        left = np.array([_at(grey, x + step * south, y - step * east) for step in steps])
        right = np.array([_at(grey, x - step * south, y + step * east) for step in steps])
        surface = min(left.max(), right.max())
        if left[0] < BAND_SHADE * surface:
            edges = np.argmax(2 * left > left[0] + surface), np.argmax(2 * right > left[0] + surface)
            halves[index], shift = (edges[0] + edges[1] - 1) / 2, (edges[0] - edges[1]) / 2
            moved[index] = x + shift * south, y - shift * east
    half = np.median(halves)
    if half < radius + 1:
        return tail, radius
    alike = np.abs(halves - half) < half / 2
    return (moved[alike], half) if 2 * alike.sum() > len(tail) else (tail, radius)


@numba.njit(cache=True, nogil=True)
def _follow(grey: np.ndarray, mask: Mask, tail: Floats, radius: float, length: float) -> Floats:
    """The way on from the last points of a line, up to where it fades or rejoins a crack. It may be empty."""
    span = min(int(4 + radius), len(tail) // 3)
    looks = np.empty((len(tail) - 2 * span, 3))
    for index in range(len(looks)):
        east, south = tail[index + span] - tail[index]
        looks[index] = _best(grey, tail[index, 0], tail[index, 1], math.atan2(south, east), radius)
    contrast, texture = np.median(looks[:, 1]), 1.05 * np.median(np.abs(looks[:, 2]))
    reach = min((STARK_REACH if contrast > STARK * max(texture, 1.0) else REACH) * length, LONGEST)
    way = np.empty((int(2 * reach / STEP) + 100, 2))
    if contrast < PLAIN * max(texture, 1.0):
        return way[:0]
    (x, y), heading = tail[len(looks) - 1], looks[-1, 0]
    count, inside, outside, faded, total, counted = 0, 0.0, 0.0, 0.0, 0.0, 0
    for index in range(len(way)):
        heading, seen, _ = _best(grey, x, y, heading, radius)
        x, y = x + STEP * math.cos(heading), y + STEP * math.sin(heading)
        way[index] = x, y
        if not (0 <= x <= mask.shape[1] - 1 and 0 <= y <= mask.shape[0] - 1):
            break
        known = mask[round(y), round(x)]
        inside, outside = (inside + STEP, outside) if known else (0.0, outside + STEP)
        faded = 0.0 if known or seen > ALIKE * contrast else faded + STEP
        if not known and not faded:
            count, total, counted = index + 1, total + seen, counted + 1
        elif known and counted:
            count = index + 1
        if inside > 30 + 5 * radius or faded > 4 + 2 * radius or outside > reach:
            break
    return way[: count if counted > 1 and total > ALIKE_OVERALL * contrast * counted else 0]


def _is_ruled(points: Floats) -> bool:
    across, along = ((points - points.mean(0)) @ np.linalg.eigh(np.cov(points.T))[1]).T
    bow = np.polynomial.Polynomial.fit(along, across, 2)
    return bool(across.std() < RULED * along.std() and (across - bow(along)).std() < RULED_MOST)


def carry_on(
    grey: np.ndarray, mask: Mask, pixels: Floats, radii: Floats, trees: list[list[Integers]]
) -> Mask | None:
    """The mask with each loose end of its centre lines followed, or None if none leads anywhere."""
    longer, changed = mask.copy(), False
    for tree in sorted(trees, key=lambda tree: -len(tree[0])):
        for chain in (tree[0][::-1], *tree):
            radius = float(np.percentile(radii[chain[-200:]], 70))
            if len(chain) >= 12 + 2 * radius:
                tail, half = _on_band(grey, pixels[chain[-int(50 + 6 * radius) :]], radius)
                way = _follow(grey, longer, tail, half, len(chain))
                if len(way) and not _is_ruled(np.vstack([pixels[chain[-200:]], way])):
                    lines = [
                        np.rint(16 * line).astype(np.int32) for line in (way, tail)[: 1 + (half > radius)]
                    ]
                    cv2.polylines(
                        longer.view(np.uint8), lines, False, 1, max(round(2 * half) - 1, 2), cv2.LINE_8, 4
                    )
                    changed = True
    return longer if changed else None
