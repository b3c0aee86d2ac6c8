"""A view's scale across and up, from the printed dimensions that agree on it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from infra_gis.model.sheet import Array
from infra_gis.sections.printed.features import Feature, Features
from infra_gis.sections.printed.notation import is_plain, lengths
from infra_gis.sections.printed.spans import Span
from infra_gis.sections.printed.view import LETTER, View

SLACK = 1.3
SLACK_SHARE = 0.012
"""A span agrees with its number within these pixels of the page, and this share of its length besides."""

EXACT_SLACK = 0.4
"""The share of that which is left on vector paths."""

END_NOISE = 0.4
PATH_NOISE = 0.02
"""Pixels of the page: the standard error of a span's length on ink, and on vector paths."""

CLEAR_COST = 1.7
CLEAR_CONFIDENCE = 0.9
"""A number this surely read, on a span this cheap, is believed even where the scale does not bear it out."""

MIN_WEIGHT = 0.4
"""Of a span that counts towards agreement: about a clear one ten times its slack long, beside the section."""

SAME_LINE = 4.0
"""Pixels of a view within which two spans are one."""

STRETCH = (0.5, 2.0)
"""How far a drawn length may be from its number, or one axis's scale from the other's."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A span with the features at its ends, its slack in pixels, and what it counts for.

    It is ``likeliest`` if its number has no cheaper span of a like length, and ``near`` by the section.
    """

    span: Span
    features: tuple[Feature | None, Feature | None]
    slack: float
    weight: float
    likeliest: bool
    near: bool

    @property
    def tied(self) -> bool:
        return None not in self.features

    @property
    def telling(self) -> bool:
        """Whether its agreement with a scale is unlikely to be chance."""
        word = self.span.word
        legible = word.confidence == 1 or (
            word.confidence > 0.6 and len(re.findall(r"[\d'\"]", word.text)) > 1
        )
        return self.clear or (legible and self.weight > MIN_WEIGHT and self.span.cost < 2.2)

    @property
    def plain(self) -> bool:
        """Whether it is surely a dimension by the section, whatever the scale."""
        word = self.span.word
        legible = word.confidence == 1 or (word.confidence > CLEAR_CONFIDENCE and len(word.text) > 1)
        placed = self.likeliest and self.near and self.span.cost < CLEAR_COST
        return bool(placed and legible and is_plain(word.text))

    @property
    def clear(self) -> bool:
        """Whether it surely measures the section itself."""
        return self.tied and self.plain


Reading = tuple[Candidate, float]
"""A candidate and the metres that its number means."""


@dataclass(frozen=True)
class Agreement:
    """Metres to a pixel of the view across and up, their relative errors, and the readings that agree."""

    unit: str | None
    scales: Array
    errors: Array
    readings: list[Reading]

    @property
    def support(self) -> float:
        return _weight(self.readings)

    def count(self, axis: int | None = None) -> int:
        """The readings that are telling along an axis, or along both."""
        along = [one for one, _ in self.readings if axis in (None, one.span.axis)]
        return sum(1 for one in along if one.telling)


def candidates_of(spans: Sequence[Span], view: View, features: Features) -> list[Candidate]:
    """Weigh the spans of one number. Those far from the section, or past its ends, may be another view's."""
    bounds, found = np.reshape(view.outline.bounds, (2, 2)), []
    side = np.ptp(bounds, axis=0).max()
    for span in spans:
        ends = features.at(span, 0), features.at(span, 1)
        slack = SLACK * max(view.zoom, 1) + SLACK_SHARE * span.length + 0.2 * LETTER * span.rough
        slack *= EXACT_SLACK if span.exact else 1
        bettered = any(one.cost < span.cost - 0.2 and 0.4 < one.length / span.length < 2.5 for one in spans)
        low, high = bounds[:, span.axis]
        beyond = max(low - span.ends[0], span.ends[1] - high, 0) > 0.15 * side
        away = shapely.distance(shapely.box(*bounds.ravel()), shapely.LineString(span.points))
        weight = np.log(max(span.length / slack / 2, 1.05)) * np.exp(-span.cost / 1.5) * span.word.confidence
        weight *= (
            (1 - 0.25 * ends.count(None))
            * (0.4 if beyond else 1)
            / (1 + (away / (0.3 * side + 6 * LETTER)) ** 2)
        )
        weight *= (
            0.3
            if re.fullmatch(r"\W*(?:1+|\d)\W*", span.word.text)
            and '"' not in span.word.text
            and span.word.confidence < 1
            else 1
        )
        found.append(
            Candidate(
                span,
                ends,
                slack,
                float(weight),
                not bettered,
                away < 0.1 * side + 9 * LETTER,
            )
        )
    return found


def clash(first: Span, second: Span) -> bool:
    """Whether two spans share their stretch of line, or the ink of their numbers."""
    if first.word is second.word:
        return True
    if first.axis == second.axis and abs(first.row - second.row) < SAME_LINE:
        (a, b), (c, d) = first.ends, second.ends
        if abs(a - c) < SAME_LINE and abs(b - d) < SAME_LINE:
            return True
    (x0, y0, x1, y1), (u0, v0, u1, v1) = first.word.bounds, second.word.bounds
    across = min(x1, u1) - max(x0, u0) > 0.5 * min(x1 - x0, u1 - u0)
    return across and min(y1, v1) - max(y0, v0) > 0.5 * min(y1 - y0, v1 - v0)


def overruns(span: Span, other: Span) -> bool:
    """Whether a span runs on through the whole of another on its line, having missed its own end."""
    on_line = span.axis == other.axis and abs(span.row - other.row) < SAME_LINE
    return on_line and span.ends[0] < other.ends[0] + SAME_LINE and span.ends[1] > other.ends[1] - SAME_LINE


def apart(readings: Sequence[Reading]) -> list[Reading]:
    """The readings that clash with no earlier one."""
    kept: list[Reading] = []
    for reading in readings:
        if not any(clash(reading[0].span, other.span) for other, _ in kept):
            kept.append(reading)
    return kept


def _agreeing(readings: Sequence[Reading], scale: float) -> list[Reading]:
    misses = {
        reading: abs(reading[1] / scale - reading[0].span.length) / reading[0].slack for reading in readings
    }
    close = [reading for reading, miss in misses.items() if miss < 1]
    return apart(sorted(close, key=lambda reading: -reading[0].weight * (1 - misses[reading] ** 2 / 2)))


def _fitted(readings: Sequence[Reading], zoom: float) -> tuple[float, float]:
    """The scale by robust least squares, and its relative standard error."""
    pixels, metres = np.array([(one.span.length, value) for one, value in readings]).T
    noise = np.array(
        [PATH_NOISE if one.span.exact else END_NOISE * (1 + 2 * one.span.rough) for one, _ in readings]
    )
    weights = np.array([one.weight for one, _ in readings])
    # Half a millimetre stands for the rounding of the number.
    noise = np.hypot(noise * zoom, 0.0005 * pixels / metres)
    order = np.argsort(pixels / metres)
    votes = np.cumsum((weights * pixels)[order])
    inverse = (pixels / metres)[order][np.searchsorted(votes, votes[-1] / 2)]
    for _ in range(4):
        trust = weights / weights.max() / (noise**2 + (pixels - inverse * metres) ** 2)
        inverse = trust @ (pixels * metres) / (trust @ metres**2)
    return float(1 / inverse), float(1 / np.sqrt(trust @ pixels**2))


def _weight(readings: Iterable[Reading]) -> float:
    return sum(one.weight for one, _ in readings)


def _consensus(readings: Sequence[Reading]) -> list[list[Reading]]:
    """The weightiest sets of readings with one scale each, the best first."""
    if not readings:
        return []
    values, pixels, slacks, weights = np.array(
        [(value, one.span.length, one.slack, one.weight) for one, value in readings]
    ).T
    scales = values / pixels
    votes = (1 - np.square(np.square((values / scales[:, None] - pixels) / slacks))).clip(0) @ weights
    scales = scales[np.argsort(-votes)]
    _, distinct = np.unique(np.round(np.log(scales) / SLACK_SHARE), return_index=True)
    return sorted(
        (_agreeing(readings, scale) for scale in scales[np.sort(distinct)[:6]]), key=_weight, reverse=True
    )


def readings_of(candidates: Sequence[Candidate], unit: str | None) -> list[Reading]:
    return [(one, value) for one in candidates for value in lengths(one.span.word.text, unit)]


def _by_axis(
    readings: Sequence[Reading], common: Sequence[Reading], unit: str | None, zoom: float
) -> Agreement:
    """The common scale, except that an axis has its own where its numbers clearly say so."""
    scale, error = _fitted(common, zoom)
    scales, errors, chosen = np.full(2, scale), np.full(2, error), []
    for axis in (0, 1):
        along = [reading for reading in readings if reading[0].span.axis == axis]
        shared = _agreeing(along, scale)
        near = [
            (one, value) for one, value in along if STRETCH[0] < value / one.span.length / scale < STRETCH[1]
        ]
        own = next(iter(_consensus(near)), [])
        gain, loss = _weight(set(own) - set(shared)), _weight(set(shared) - set(own))
        better = any(one.clear for one, _ in own) and gain > 1.2 * loss + MIN_WEIGHT
        if better and abs((fit := _fitted(own, zoom))[0] / scale - 1) > SLACK_SHARE:
            scales[axis], errors[axis] = fit
            shared = _agreeing(along, scales[axis])
        elif shared and not all(one.span.exact for one, _ in shared):
            errors[axis] = _fitted(shared, zoom)[1]  # the other axis says little of this one
        chosen += shared
    return Agreement(unit, scales, errors, apart(sorted(chosen, key=lambda reading: -reading[0].weight)))


def agree(candidates: Sequence[Candidate], unit: str | None, zoom: float) -> list[Agreement]:
    """The scale that the numbers give in a unit; several where all can be read two ways, as 12.000 can."""
    readings = readings_of(candidates, unit)
    sets = _consensus(readings)
    rivals = [
        one
        for one in sets[1:]
        if {pair[0] for pair in one} == {pair[0] for pair in sets[0]} and one != sets[0]
    ]
    return [_by_axis(readings, common, unit, zoom) for common in (*sets[:1], *rivals)]
