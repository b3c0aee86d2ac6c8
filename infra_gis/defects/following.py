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


def _ahead(tail: Floats, radius: float) -> tuple[int, Floats]:
    """A number of points over which a line's course is steady, and the way from each to that many on."""
    span = min(int(4 + radius), len(tail) // 3)
    return span, tail[span:] - tail[:-span]


def _on_band(grey: np.ndarray, tail: Floats, radius: float) -> tuple[Floats, float]:
    """The points of a line and its half width, or those of the dark band about it if that is wider."""
    span, ahead = _ahead(tail, radius)
    ahead = ahead[(np.arange(len(tail)) - span // 2).clip(0, len(ahead) - 1)]
    across = ahead[:, ::-1] * (1, -1) / np.hypot(*ahead.T)[:, None]
    steps = np.outer((1, -1), np.arange(int(2 * WIDEST * radius + 4)))
    places = (tail[:, None, None] + steps[..., None] * across[:, None, None]).round().astype(int)
    sides = grey[places[..., 1].clip(0, len(grey) - 1), places[..., 0].clip(0, grey.shape[1] - 1)].astype(
        float
    )
    middle, surface = sides[:, 0, 0], sides.max(2).min(1)
    left, right = (2 * sides > (middle + surface)[:, None, None]).argmax(2).T
    halves = np.where(middle < BAND_SHADE * surface, (left + right - 1) / 2, 0)
    half = float(np.median(halves))
    alike = np.abs(halves - half) < half / 2
    if half < radius + 1 or 2 * alike.sum() <= len(tail):
        return tail, radius
    return (tail + across * (left - right)[:, None] / 2)[alike], half


@numba.njit(cache=True, nogil=True)
def _survey(grey: np.ndarray, points: Floats, headings: Floats, radius: float, looks: Floats) -> None:
    for index in range(len(looks)):
        looks[index, 0], looks[index, 1], looks[index, 2] = _best(
            grey, points[index, 0], points[index, 1], headings[index], radius
        )


def _follow(grey: np.ndarray, mask: Mask, tail: Floats, radius: float, length: float) -> Floats:
    """The way on from the last points of a line, up to where it fades or rejoins a crack. It may be empty."""
    span, ahead = _ahead(tail, radius)
    looks = np.empty((len(tail) - 2 * span, 3))
    _survey(grey, tail, np.arctan2(ahead[:, 1], ahead[:, 0]), radius, looks)
    contrast, texture = np.median(looks[:, 1]), max(1.05 * float(np.median(np.abs(looks[:, 2]))), 1.0)
    if contrast < PLAIN * texture:
        return tail[:0]
    reach = min((STARK_REACH if contrast > STARK * texture else REACH) * length, LONGEST)
    way, start = np.empty((int(2 * reach / STEP) + 100, 2)), (*tail[len(looks) - 1], looks[-1, 0])
    return way[: _walk(grey, mask, start, radius, contrast, reach, way)]


@numba.njit(cache=True, nogil=True)
def _walk(
    grey: np.ndarray,
    mask: Mask,
    start: tuple[float, ...],
    radius: float,
    contrast: float,
    reach: float,
    way: Floats,
) -> int:
    """From a place and a heading. Fills ``way``, and returns how many of its points are the same crack."""
    x, y, heading = start
    count, inside, outside, faded, total, counted = 0, 0.0, 0.0, 0.0, 0.0, 0
    for index in range(len(way)):
        heading, seen, _ = _best(grey, x, y, heading, radius)
        x, y = x + STEP * math.cos(heading), y + STEP * math.sin(heading)
        way[index, 0], way[index, 1] = x, y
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
    return count if counted > 1 and total > ALIKE_OVERALL * contrast * counted else 0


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
