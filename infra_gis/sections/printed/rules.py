"""A dimension line, followed from the number beside it, and the places where a dimension on it may end."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.model.sheet import Array, Image
from infra_gis.sections.printed.view import LETTER

FAINT = 70
"""The darkness from which a pixel is part of a line; hairlines are pale."""

SLOPES = np.array(
    [0, *(sign * step for step in (0.002, 0.004, 0.007, 0.01, 0.014, 0.019) for sign in (1, -1))]
)
"""Rise over run that a line may have on a warped scan."""

BAND = int(0.8 * LETTER)
"""Pixels on each side of a line in which its ticks and extension lines are looked for."""

CROSSING = 0.55 * LETTER
"""Pixels by which ink must stand out from a line, on both sides together, to be a line that crosses it."""

TERMINATOR = 2.0
"""Pixels of ink on each side of a line that make an arrowhead, a tick or a dot."""

BREAK = 5
"""Pixels of a gap that wear may leave in a line."""


@dataclass(frozen=True)
class Rule:
    """A level line in a view, or in the view turned so that the line is level.

    Attributes
    ----------
    inked
        Whether the line is drawn at each column.
    stops
        Where other lines cross it, or arrowheads end, from the left.
    marked
        Whether each stop has an arrowhead, a tick or a dot.
    crossed
        Whether each stop has a line across; one without is placed only roughly.
    both_sides
        Whether that line passes through, which the stroke of a letter does not.
    """

    rows: Array
    inked: np.ndarray
    stops: Array
    marked: np.ndarray
    crossed: np.ndarray
    both_sides: np.ndarray


class Paths:
    """The vector paths of a view, turned as its rules are, which place a stop exactly."""

    def __init__(self, segments: Array, pixel: float):
        sizes = np.ptp(segments, axis=1)
        self._steep = segments[sizes[:, 1] > np.maximum(0.8 * sizes[:, 0], 3)]
        self._ends = segments[(sizes[:, 0] > 3) & (sizes[:, 1] < 0.01 * sizes[:, 0])].reshape(-1, 2)
        self._reach = max(1.2 * pixel, 0.12 * LETTER)

    def stop(self, x: float, y: float, crossed: bool) -> float | None:
        """Where a path crosses the line near a stop, or else where the line's own path ends there."""
        if not (len(self._ends) or len(self._steep)):
            return None
        on_line = self._ends[np.abs(self._ends[:, 1] - y) < self._reach, 0]
        end = on_line[np.abs(on_line - x).argmin()] if len(on_line) else np.inf
        start, along = self._steep[:, 0], self._steep[:, 1] - self._steep[:, 0]
        share = (y - start[:, 1]) / along[:, 1]
        places = start[:, 0] + share * along[:, 0]
        near = (np.abs(share - 0.5) < 0.5 + 3 / np.abs(along[:, 1])) & (np.abs(places - x) < self._reach)
        # A slanting path, such as a tick, is off by as much as the line's row is.
        square = near & (np.abs(along[:, 0]) < 0.01 * np.abs(along[:, 1]))
        if not square.any() and abs(end - x) < (self._reach if crossed else 0.45 * LETTER):
            return float(end)
        places = places[square if square.any() else near]
        return float(places[np.abs(places - x).argmin()]) if len(places) else None


def stretch(inked: np.ndarray, column: int) -> tuple[int, int]:
    """The first column of the unbroken stretch at a column, and the one after its last."""
    gaps = np.flatnonzero(~inked)
    place = np.searchsorted(gaps, column)
    return gaps[place - 1] + 1 if place else 0, gaps[place] if place < len(gaps) else len(inked)


def _course(dark: Image, column: int, row: int) -> tuple[Array, np.ndarray]:
    """The row of the line at every column, and where it is drawn."""
    columns = np.arange(dark.shape[1])
    rows = np.rint(row + np.outer(SLOPES, columns - column)).astype(np.int32).clip(1, len(dark) - 2)
    top = rows.min() - 1
    near = cv2.dilate(dark[top : rows.max() + 2], np.ones((3, 1), np.uint8))
    near = near.take((rows - top) * len(columns) + columns)
    bridge = np.ones((1, BREAK + 1), np.uint8)
    grown = cv2.dilate((near > FAINT).view(np.uint8), bridge, anchor=(0, 0))
    inked = (near > FAINT) | (cv2.erode(grown, bridge, anchor=(BREAK, 0), borderValue=(0,)) > 0)
    ink = [one[slice(*stretch(drawn, column))].sum() for one, drawn in zip(near, inked, strict=True)]
    best = int(np.argmax(ink * (1 - 0.03 * (SLOPES != 0) - np.abs(SLOPES))))  # level, unless clearly not
    return rows[best], inked[best]


def runs_of(flags: np.ndarray) -> np.ndarray:
    """The start and the end of each run of true flags."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def _filtered(values: np.ndarray, operation: int, width: int) -> np.ndarray:
    return cv2.morphologyEx(values[None], operation, np.ones((1, width), np.uint8))[0]


def _middle(away: Array, start: int, end: int) -> float:
    """Where a crossing line meets this one, from its ink a little way off on each side."""
    start, end = max(start - 3, 0), end + 3
    profiles = away[:, start:end]
    profiles = (profiles - 0.35 * profiles.max()).clip(0).sum(axis=0) + 1e-9
    return float(start + 0.5 + profiles @ np.arange(len(profiles)) / profiles.sum())


def _arrow_tips(bulge: Array) -> list[float]:
    """The tips of solid arrowheads, from how far the ink bulges on both sides of the line."""
    tips = []
    for start, end in runs_of(bulge > 1):
        head = bulge[start:end]
        if 0.3 * LETTER < len(head) < 1.4 * LETTER and head.max() >= 2.5:
            lean = head @ np.linspace(-1, 1, len(head)) / head.sum()
            point = 2 * len(head) / head.max()  # the part of the head that is no thicker than the line
            tips += [start - point] if lean > 0.08 else [end + point] if lean < -0.08 else []
    return tips


def _free_stops(sides: Array, bulge: Array, pen: float, inked: np.ndarray) -> Iterator[tuple[float, bool]]:
    """Ticks and arrows with no extension line, and the line's own ends; and whether each is surely a mark."""
    steps = range(int(pen) + 1, int(pen) + 5)
    padded, width = np.pad(sides[:, : steps.stop], ((0, 0), (0, 0), (BAND, BAND))), sides.shape[2]
    rising, falling = (
        np.array(
            [padded[side, k, BAND - way * (2 * side - 1) * k :][:width] for k in steps for side in (0, 1)]
        )
        for way in (1, -1)
    )
    slashes = runs_of((rising.min(axis=0) > 0.4) & (falling.mean(axis=0) < 0.3)).mean(axis=1)
    yield from ((place, True) for place in map(float, (*slashes, *_arrow_tips(bulge))))
    yield from ((place, False) for place in runs_of(inked).ravel().tolist())


def follow(dark: Image, column: int, row: int) -> Rule:
    """The line through a pixel of an image in which ink is bright."""
    rows, inked = _course(dark, column, row)
    steps = np.arange(BAND)[:, None]
    columns = np.arange(dark.shape[1])
    pixels = (rows + np.array([-steps, steps])).clip(0, len(dark) - 1) * len(columns) + columns
    sides = dark.take(pixels) / np.float32(255)
    start, end = stretch(inked, column)
    own = np.sort(sides[:, :, start : max(end, start + 1)], axis=2)
    own = own[:, :, round(0.3 * (own.shape[2] - 1))]
    pen = float(np.cumprod(own > 0.3, axis=1).sum(axis=1).mean().clip(1, BAND / 3))
    solid = sides > (FAINT + 0.5) / 255
    solid[:, :2] |= solid[:, :2].any(axis=(0, 1))
    for step in range(1, BAND):
        solid[:, step] &= solid[:, step - 1]
    reach = solid.sum(axis=1, dtype=np.int8)
    stands_out = (reach - pen).clip(0)
    crossing = (stands_out.sum(axis=0) >= CROSSING) & (stands_out.max(axis=0) >= 0.65 * CROSSING)
    # The base of a stout arrowhead stands out too, but it is neither as long as a line nor as thin.
    total = stands_out.sum(axis=0)
    crossing &= (reach.max(axis=0) > 0.65 * LETTER) | (_filtered(total, cv2.MORPH_TOPHAT, 9) > 0.7 * total)
    crossing &= total > 0.7 * _filtered(total, cv2.MORPH_DILATE, 9)
    runs = runs_of(crossing)
    runs = runs[np.diff(runs)[:, 0] < 0.6 * LETTER]
    away = np.sort(sides[:, BAND // 3 : 2 * BAND // 3], axis=1)[:, BAND // 6]
    places = [_middle(away, *run) for run in runs.tolist()]
    through = [bool(stands_out[:, a:b].max(axis=1).min() >= 2) for a, b in runs]
    sure = [False] * len(runs)
    clear = _filtered(crossing.view(np.uint8), cv2.MORPH_DILATE, 3) == 0
    bulge = stands_out.min(axis=0) * clear
    taken = [*sorted(places), np.inf]
    for place, is_mark in _free_stops(sides, bulge, pen, inked):
        clearance = (0.45 if is_mark else 0.9) * LETTER  # a line runs on a little past its last tick
        near = bisect_left(taken, place - clearance)
        if 0 <= place < len(columns) and taken[near] > place + clearance:
            taken.insert(near, place)
            places.append(place)
            sure.append(is_mark)
    stops = np.array(places)

    head = int(pen + 0.22 * LETTER)
    extra = (sides[:, :head] - own[:, :head, None] - 0.15).clip(0).sum(axis=1)
    sums = np.pad(np.cumsum(extra * clear, axis=1), ((0, 0), (1, 0)))
    before, at, after = (
        sums[:, (stops + way * 0.85 * LETTER).astype(int).clip(0, len(columns))] for way in (-1, 0, 1)
    )
    marked = np.maximum(at - before, after - at).min(axis=0) >= TERMINATOR
    marked |= np.array(sure, bool)
    order = np.argsort(stops)
    crossed, both = (
        np.arange(len(stops)) < len(runs),
        np.array(through + [True] * (len(stops) - len(runs)), bool),
    )
    return Rule(rows + 0.5, inked, stops[order], marked[order], crossed[order], both[order])
