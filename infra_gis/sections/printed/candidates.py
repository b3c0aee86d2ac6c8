"""The spans that a view's numbers may measure, what each counts for, and which exclude each other."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from infra_gis.sections.printed.features import Feature, Features
from infra_gis.sections.printed.notation import is_plain
from infra_gis.sections.printed.spans import Span
from infra_gis.sections.printed.view import LETTER, View

SLACK = 1.3
SLACK_SHARE = 0.012
"""A span agrees with its number within these pixels of the page, and this share of its length besides."""

EXACT_SLACK = 0.4
"""The share of that which is left on vector paths."""

CLEAR_COST = 1.7
CLEAR_CONFIDENCE = 0.9
"""A number this surely read, on a span this cheap, is believed even where the scale does not bear it out."""

MIN_WEIGHT = 0.4
"""Of a span that counts towards agreement: about a clear one ten times its slack long, beside the section."""

SAME_LINE = 4.0
"""Pixels of a view within which two spans are one."""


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

    def miss(self, metres: float, scale: float) -> float:
        """How far its span is from a length at a scale, in slacks."""
        return abs(metres / scale - self.span.length) / self.slack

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
