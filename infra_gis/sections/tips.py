"""Placing the tips of the cantilevers, which caps, parapets and dimension lines crowd more than any edge.

Every place along each cantilever is weighed by several signs, and the two sides are chosen together.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from infra_gis.geometry.templates.deck import Surface
from infra_gis.geometry.templates.parameters import Values
from infra_gis.model.sheet import Array
from infra_gis.sections import review
from infra_gis.sections.evidence import Evidence, normals_of
from infra_gis.sections.simplify import TIES
from infra_gis.sections.snap import UNLIKE
from infra_gis.sections.solver import Fit
from infra_gis.sections.strokes import STEP, Strokes
from infra_gis.sections.trace import Trace

PITCH = 0.5
SHIFTS = np.arange(-45.0, 45.1, PITCH)
"""Units outward from a fitted tip at which it may lie."""

SIGNS = {
    "no line across": 4.35,
    "no soffit up to it": 4.7,
    "no top up to it": 1.8,
    "top or soffit ends": -2.8,
    "another line farther out": -2.8,
    "extension line below": -4.2,
    "extension line above": -2.4,
    "outside the trace": 0.95,
    "inside the trace": 0.75,
}
UNEQUAL = 4.25
"""What each sign, and two cantilevers that differ, take from the logarithm of a place's odds.
They are a logistic regression on 650 generated decks, from the seeds 1,100,000 to 1,201,299."""

EXTENSION = np.arange(14.0, 72.0, 8.0)
RIDGE = 0.3
"""Units above and below a tip at which an extension line is looked for, and the darkness of a plain one."""

SAME_PLACE = 2.5
SURE = 0.9
"""Units within which two places are one, and the probability of it under which a tip is in doubt."""


class Tips(NamedTuple):
    """The fit with its likeliest tips, the units that they moved by, and the doubts about them."""

    fit: Fit
    moved: float = 0.0
    reasons: tuple[str, ...] = ()


def _between(values: Array, start: float, end: float) -> Array:
    """For each place, the values from so many units outward of it to so many, in a last axis."""
    first, last, size = round(start / PITCH), round(end / PITCH), len(SHIFTS)
    places = np.arange(first, size + last).clip(0, size - 1)
    return sliding_window_view(values[..., places], last - first + 1, axis=-1)


def _faces(fit: Fit, way: int, unit: float) -> list[tuple[Array, Array]]:
    """The top and the soffit of the left (-1) or right (1) cantilever at each shift, with their normals."""
    starts, ends = fit.edges()
    along = ends - starts
    outer, faces = np.where(way * along[:, :1] > 0, ends, starts), []
    for heading in (-1, 1):
        edge = np.where(heading * along[:, 0] > 1e-3, outer @ (way, 0.01), -np.inf).argmax()
        points = outer[edge] + np.outer(way * unit * SHIFTS, along[edge] / along[edge, 0])
        faces.append((points, normals_of(along[[edge]])))
    return faces


def _side(fit: Fit, strokes: Strokes, trace: Trace, way: int) -> tuple[Array, Array]:
    """The odds of each shift of one tip, and the miss of a line across there."""
    unit, p, outward = strokes.unit, Values(fit.values), np.array([[way, 0.0]])

    def stretches(points: Array, normal: Array, lengths: Array | float) -> Evidence:
        return Evidence(points, np.repeat(normal, len(points), axis=0), lengths * np.ones(len(points)))

    def extension(corner: Array, up: int) -> Array:
        at = stretches(corner + np.outer(unit * EXTENSION, (0, up)), outward, unit * np.diff(EXTENSION[:2]))
        ink = strokes.profiles(at, SHIFTS).astype(float)
        ridges = ink - np.maximum(_between(ink, -3, -1).min(axis=-1), _between(ink, 1, 3).min(axis=-1))
        return np.asarray(_between((ridges / RIDGE).clip(0, 1), -PITCH, PITCH).max(axis=-1).mean(axis=0))

    (top, _), (soffit, _) = faces = _faces(fit, way, unit)
    thick = (top - soffit)[:, 1].clip(0)
    across = stretches((top + soffit) / 2, outward, np.maximum(thick - 4 * unit, 0.4 * thick))
    line = strokes.misses(across, STEP).min(axis=1).astype(float)
    along = np.array([strokes.misses(stretches(*face, 3 * unit), 3 * STEP).min(axis=1) for face in faces])
    before, past = _between(along, -6, -2).mean(axis=-1), way * (top[:, 0] - trace.outline.bounds[1 + way])
    signs = (
        line + line**2,
        *before[::-1],
        _between(along, 3, 7).mean(axis=-1).max(axis=0),
        (0.6 - _between(line, 4, 30).min(axis=-1)).clip(0),
        extension(soffit[len(SHIFTS) // 2], -1),
        extension(top[len(SHIFTS) // 2], 1),
        *np.log1p(np.square(np.maximum([past, -past], 0) / (2 * unit))),
    )
    room = p["cantilever_left" if way < 0 else "cantilever_right"] - p["cantilever_haunch_length"]
    possible = ((room + unit * SHIFTS > unit) & (thick > unit)) | (SHIFTS == 0)
    return possible * np.exp(-np.array(list(SIGNS.values())) @ signs), line


def _with_cantilevers(fit: Fit, left: float, right: float) -> Fit:
    """The fit with other cantilevers, which moves the deck's centre along its surface."""
    p = Values(fit.values)
    shift = (right - p["cantilever_right"] - left + p["cantilever_left"]) / 2
    values = p | {"cantilever_left": left, "cantilever_right": right}
    if "crown_offset" in values:
        values["crown_offset"] -= shift
    rules = [rule for rule in fit.rules if rule != TIES[0]] + [TIES[0]] * (left == right)
    return Fit(fit.template, values, np.add(fit.origin, Surface(p).below(shift, 0.0)).tolist(), rules)


def best_tips(fit: Fit, strokes: Strokes, trace: Trace) -> Tips:
    lengths = np.array([fit.values.get(f"cantilever_{side}", 0.0) for side in ("left", "right")])
    if lengths.min() < strokes.unit:
        return Tips(fit)
    (left, left_line), (right, right_line) = (_side(fit, strokes, trace, way) for way in (-1, 1))
    apart = np.abs((lengths[0] - lengths[1]) / strokes.unit + SHIFTS[:, None] - SHIFTS)
    odds = np.outer(left, right) * ((1 - apart / (2 * PITCH)).clip(0) + np.exp(-UNEQUAL))
    best = np.unravel_index(odds.argmax(), odds.shape)
    shifts, reasons = SHIFTS[np.array(best)], []
    if max(left_line[best[0]], right_line[best[1]]) > UNLIKE:
        reasons.append(review.NO_TIP)
    elif odds[np.ix_(*(np.abs(SHIFTS - shift) <= SAME_PLACE for shift in shifts))].sum() < SURE * odds.sum():
        reasons.append(review.TWO_TIPS)
    lengths += strokes.unit * shifts
    if apart[best] < 2 * PITCH:
        lengths[:] = lengths.mean()
    moved = float(np.abs(shifts).max())
    return Tips(_with_cantilevers(fit, *lengths.tolist()) if moved > PITCH else fit, moved, tuple(reasons))
