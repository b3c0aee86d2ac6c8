"""Finding the steel girders under a slab in the ink: a thin web that ends in a short, centred flange.

At the size of a close-up a web is one line, which the network takes for a dimension line as often as not.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.geometry.zoom import zoomed
from infra_gis.inference.ink import to_ink
from infra_gis.model.sheet import Array, Sheet
from infra_gis.sections.evidence import Evidence
from infra_gis.sections.locate import CLOSE_UP
from infra_gis.sections.plates import WIDENING
from infra_gis.sections.trace import SPACING, Trace

WIDTH = 1200
"""Pixels across the deck in the picture that is searched. The two faces of a web run together there."""

THIN_SLAB = 16.0
"""The least width over thickness of a slab on girders."""

DEEPEST = 0.45
"""The depth of a girder, as a share of the deck's width."""

FLANGES = (0.1, 0.9)
MIN_FLANGE = 10
"""The width of a bottom flange as a share of the web's height, and in pixels."""

WIDEST_WEB = 18
"""Pixels, with the pen."""

ALIKE = (0.1, 0.25)
"""The shares by which the girders of one deck may differ in depth and in flange."""

Marks = NDArray[np.bool_]


class _Girder(NamedTuple):
    x: int
    depth: int
    flange: int


def _run(marks: Marks) -> NDArray[np.intp]:
    """The length of the unbroken ink from the start of each row."""
    return np.asarray(np.c_[marks, np.zeros(len(marks), bool)].argmin(axis=1))


def _candidates(marks: Marks, x: int, start: int, top: float) -> list[_Girder]:
    """A girder for each centred bar across the line that hangs from a row: a flange, a bearing or a tick."""
    height = int(_run(marks[None, start:, x])[0])
    rows = marks[start : start + height]
    left, right = _run(rows[:, x::-1]), _run(rows[:, x:])
    widths, drops = left + right - 1, np.arange(height) + start - top
    bars = (
        (np.abs(left - right) <= 2 + 0.08 * widths) & (widths >= MIN_FLANGE) & (drops > 2 * (start - top) - 2)
    )
    bars &= (widths > FLANGES[0] * drops) & (widths < FLANGES[1] * drops)
    found = np.flatnonzero(bars)
    steps = (np.diff(found) > 1) | (np.abs(np.diff(np.log(widths[found]))) > ALIKE[1])
    runs = [run for run in np.split(found, np.flatnonzero(steps) + 1) if len(run)]
    return [_Girder(x, round(drops[run[-1]]), int(widths[run].max())) for run in runs]


def _girders(marks: Marks, tops: Array, thickness: float) -> list[_Girder]:
    """The largest set of like girders."""
    starts = (tops + 1.9 * thickness).astype(int).clip(0, len(marks) - 1)
    rows = (starts + np.arange(int(thickness) + 3)[:, None]).clip(0, len(marks) - 1)
    hanging = np.flatnonzero(marks[rows, np.arange(WIDTH)].all(axis=0))
    webs = [
        int(np.median(web))
        for web in np.split(hanging, np.flatnonzero(np.diff(hanging) > 1) + 1)
        if 0 < len(web) < WIDEST_WEB
    ]
    found = [girder for x in webs for girder in _candidates(marks, x, starts[x], tops[x])]
    sizes = np.log([girder[1:] for girder in found])
    sets = [
        list(
            {
                found[i].x: found[i] for i in np.flatnonzero((np.abs(sizes - size) < ALIKE).all(axis=1))
            }.values()
        )
        for size in sizes
    ]
    return max(sets, key=lambda like: len(like) ** 2 * min(girder.flange for girder in like), default=[])


def on_plate_girders(sheet: Sheet, trace: Trace) -> Trace | None:
    """The trace of a thin slab with the steel girders that are drawn under it; None if there are none."""
    left, top, right, bottom = np.multiply(trace.bounds, trace.zoom)
    x = np.linspace(left, right, 62)[1:-1]
    lines = shapely.linestrings(np.stack([np.c_[x, np.full_like(x, -y)] for y in (top, bottom)], axis=1))
    cuts = shapely.intersection(lines, trace.outline)
    thickness, there = float(np.median(shapely.length(cuts))), ~shapely.is_empty(cuts)
    if not 0 < THIN_SLAB * thickness < right - left:
        return None
    x0, y0, x1, _ = np.maximum(trace.bounds, 0).astype(int).tolist()
    crop = sheet.image[y0 : y0 + int(DEEPEST * (x1 - x0)) + 1, x0:x1]
    zoom = WIDTH / crop.shape[1]
    drawn = (to_ink(zoomed(crop, zoom)) > 0.22).astype(np.uint8)
    marks = cv2.morphologyEx(drawn, cv2.MORPH_CLOSE, np.ones((3, 5))) > 0
    surface = np.c_[x, -shapely.bounds(cuts)[:, 3]][there] / trace.zoom
    tops = np.interp(np.arange(WIDTH), *((surface - (x0, y0)) * zoom).T)
    thickness *= zoom / trace.zoom
    girders = _girders(marks, tops, thickness)
    if len(girders) < 2 or girders[-1].x - girders[0].x < 0.3 * WIDTH:
        return None
    close_up = CLOSE_UP / math.sqrt(WIDTH * (girders[0].depth + np.ptp(tops)))
    plate = (WIDENING + 0.4) / close_up
    band = shapely.Polygon([*enumerate(tops - thickness), *list(enumerate(tops + 1.2 * thickness))[::-1]])
    parts = [
        shapely.transform(trace.outline, lambda xy: (xy * (1, -1) / trace.zoom - (x0, y0)) * zoom) & band
    ]
    for axis, depth, flange in girders:
        middle, level = axis + 0.5, tops[axis]
        parts.append(shapely.box(middle - plate, level + thickness / 2, middle + plate, level + depth))
        for upper, lower in (
            (thickness / 2, thickness + 2 * plate),
            (depth - 1.3 * plate, depth + 0.9 * plate),
        ):
            parts.append(shapely.box(middle - flange / 2, level + upper, middle + flange / 2, level + lower))
    whole = max(shapely.get_parts(shapely.union_all(parts)), key=shapely.area)
    outline = shapely.transform(
        shapely.Polygon(whole.exterior), lambda xy: (xy + np.multiply((x0, y0), zoom)) * (close_up, -close_up)
    )
    return replace(
        trace, outline=outline, zoom=zoom * close_up, edge=Evidence.along(outline, SPACING), others=tuple
    )
