"""Half sections: a view that stops at the axis of symmetry stands for the whole."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view

from infra_gis.geometry.zoom import zoomed
from infra_gis.inference.ink import Ink, to_ink
from infra_gis.model.sheet import Sheet
from infra_gis.sections.snap import snap
from infra_gis.sections.strokes import Strokes
from infra_gis.sections.trace import Trace

AT_END = 4.0
"""Close-up pixels within which an axis is the end of a view."""

PAST_AXIS = 0.14
"""The share of its width by which a view may run on past its axis, to a break line."""

OVERRUN = 45.0
"""Close-up pixels above and below a section in which an axis is looked for."""

LONGEST_GAP = 11.0
"""Close-up pixels between the dashes of a centre line."""

DRAWN = 0.7
"""The share of the height of a view's end that a line must close, for it to be the section's own edge."""


def _is_dashed(column: Ink, longest: float) -> bool:
    """Whether a column of pixels holds four even gaps in a row, between dashes that repeat."""
    drawn = column > max(0.12, 0.5 * float(np.percentile(column, 65)))
    drawn[[0, -1]] = True
    starts, ends = (np.flatnonzero(np.diff(drawn.astype(int)) == way) for way in (-1, 1))
    if len(starts) < 4 or drawn.mean() < 0.4:
        return False
    gaps, dashes = sliding_window_view(ends - starts, 4), sliding_window_view(starts[1:] - ends[:-1], 3)
    even = (np.ptp(gaps, axis=1) <= 1 + 0.25 * gaps.mean(axis=1)) & (gaps.max(axis=1) < longest)
    alike = np.abs(dashes[:, 0] - dashes[:, 2]) <= 1 + 0.15 * dashes[:, 0]
    return bool((even & alike & (dashes.max(axis=1) > np.maximum(1.3 * gaps.max(axis=1), longest / 3))).any())


def _centre_lines(sheet: Sheet, trace: Trace) -> list[float]:
    """The x on the page of each dashed line that runs down through a section."""
    zoom, (left, top, right, bottom) = min(3 * trace.zoom, 2.0), trace.bounds
    reach = np.array([3 * AT_END, OVERRUN]) / trace.zoom
    x0, y0 = np.maximum((left, top) - reach, 0).astype(int)
    crop = sheet.image[y0 : int(bottom + reach[1]), x0 : int(right + reach[0])]
    ink = to_ink(zoomed(crop, zoom))
    side = max(2, round(AT_END * zoom / trace.zoom)) | 1
    ridges = np.asarray(cv2.morphologyEx(ink, cv2.MORPH_TOPHAT, np.ones((1, side + 2))), np.float32)
    totals = ridges.mean(axis=0)
    peaks = np.flatnonzero(totals == cv2.dilate(totals[None], np.ones((1, side)))[0])
    peaks = peaks[
        (peaks > 0) & (peaks < len(totals) - 1) & (totals[peaks] > 0.25 * ink[:, peaks].mean(axis=0))
    ]
    lines = [
        x for x in peaks if _is_dashed(ink[:, x - 1 : x + 2].max(axis=1), LONGEST_GAP * zoom / trace.zoom)
    ]
    middles = [np.average(np.arange(x - 1, x + 2), weights=totals[x - 1 : x + 2]) + 0.5 for x in lines]
    return [float(x0 + middle * crop.shape[1] / ink.shape[1]) for middle in middles]


def _is_closed(sheet: Sheet, trace: Trace, way: int) -> bool:
    """Whether a straight line draws the left (-1) or right (1) end of a trace."""
    left, bottom, right, top = trace.outline.bounds
    x = right if way > 0 else left
    cut = trace.outline & shapely.LineString([(x - way * AT_END, bottom), (x - way * AT_END, top)])
    ends = np.array(
        [shapely.get_coordinates(part)[[0, -1], 1] for part in shapely.get_parts(cut) if part.length > 2]
    )
    if not len(ends):
        return True
    starts, stops = (np.c_[np.full(len(ends), x - way * 0.5), y] for y in np.sort(ends).T[::way])
    strokes = Strokes(sheet.image, trace)
    strokes.learn(trace.edge)
    return snap(sheet, strokes, starts, stops).share > DRAWN


def _is_cut(trace: Trace, way: int) -> bool:
    """Whether the left (-1) or right (1) end is too deep, or too near a girder, to be the other's like."""
    left, bottom, right, top = trace.outline.bounds
    x = np.linspace(left + AT_END, right - AT_END, 80)[::-way]
    cuts = shapely.linestrings(np.stack([np.c_[x, np.full_like(x, y)] for y in (bottom, top)], axis=1))
    bounds = shapely.bounds(shapely.intersection(cuts, trace.outline))
    depths = np.nan_to_num(bounds[:, 3] - bounds[:, 1])
    deep = depths > 0.6 * depths.max()
    return bool(depths[0] > 1.15 * depths[-1] + 1 or deep.argmax() < 0.45 * deep[::-1].argmax())


def _has_cell_off_centre(trace: Trace) -> bool:
    """Whether the voids lie to one side, as where a break line has opened the next cell of a box."""
    voids = [shapely.Polygon(ring) for part in shapely.get_parts(trace.outline) for ring in part.interiors]
    left, _, right, _ = trace.outline.bounds
    middle = shapely.MultiPolygon(voids).centroid.x if voids else (left + right) / 2
    return bool(abs(middle - (left + right) / 2) > PAST_AXIS / 2 * (right - left))


def symmetry_axis(sheet: Sheet, trace: Trace) -> tuple[float | None, bool]:
    """The x on the page of a centre line at which a view stops, and whether it plainly cuts the deck."""
    left, top, right, bottom = trace.bounds
    lines, near = _centre_lines(sheet, trace), AT_END / trace.zoom
    at_ends = [x for x in lines if min(abs(x - left), abs(x - right)) < near]
    if len(at_ends) == 1:
        way = 1 if at_ends[0] > (left + right) / 2 else -1
        return at_ends[0], _is_cut(trace, way) or not _is_closed(sheet, trace, way)
    # Inside the view, one line among several is as likely a girder's axis.
    if len(lines) == 1 and right - left > bottom - top:
        axis, way = lines[0], 1 if lines[0] > (left + right) / 2 else -1
        close = 0 < min(axis - left, right - axis) < PAST_AXIS * (right - left)
        if close and (_has_cell_off_centre(trace) or not _is_closed(sheet, trace, way)):
            return axis, True
    return None, False


def mirrored(sheet: Sheet, trace: Trace, axis: float) -> tuple[Sheet, int]:
    """The view's side of an axis beside its mirror image, and that picture's left edge on the page."""
    left, _, right, _ = trace.bounds
    way = 1 if axis - left > right - axis else -1
    reach = min(1.6 * (right - left), axis if way > 0 else sheet.image.shape[1] - axis)
    start = round(axis - reach)
    columns = np.arange(start, round(axis + reach)) + 0.5
    sources = (axis - way * np.abs(columns - axis)).astype(int).clip(0, sheet.image.shape[1] - 1)
    own = sheet.segments[(way * (sheet.segments[..., 0] - axis) < 0).any(axis=1)]
    run = own[:, ::-1] - own
    beyond = way * (own[..., :1] - axis) > 0
    own = own + run * np.divide(axis - own[..., :1], run[..., :1], out=np.zeros(beyond.shape), where=beyond)
    segments = np.r_[own, own * (-1, 1) + (2 * axis, 0)] - (start, 0)
    return replace(sheet, image=sheet.image[:, sources], segments=segments), start
