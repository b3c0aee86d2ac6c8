"""Tying a number to the stretches of dimension line that it may measure."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.model.sheet import Array, Word
from infra_gis.sections.printed.lettering import rectangle
from infra_gis.sections.printed.rules import FAINT, Paths, Rule, follow, runs_of, stretch
from infra_gis.sections.printed.view import LETTER, View

MAX_COST = 4.0
"""A span costs 0 where the number stands centred on it between two arrowheads, and about 1 for each flaw."""

MAX_SPANS = 6
"""Short ones for one number on one line, and as many long ones."""

MAX_STOPS = 30
"""On each side of a number, among which its span ends."""

OUTSIDE = 3.2 * LETTER
"""Pixels from a short span within which its number stands, for want of room inside."""


@dataclass(frozen=True, eq=False)
class Span:
    """A stretch of dimension line in a view, and a number that may be its length.

    Attributes
    ----------
    axis
        0 for a width, 1 for a height.
    ends, row
        Where it starts and ends along that axis, and where it lies on the other.
    rough
        Whether an end has no extension line.
    exact
        Whether both ends lie on vector paths.
    """

    word: Word
    axis: int
    ends: tuple[float, float]
    row: float
    cost: float
    rough: bool
    exact: bool
    rule: Rule

    @property
    def length(self) -> float:
        return self.ends[1] - self.ends[0]

    @property
    def points(self) -> Array:
        return np.array([(end, self.row) for end in self.ends])[:, :: 1 - 2 * self.axis]


class Ruler:
    """Finds the spans along one axis. It works on the view turned so that their numbers read level."""

    def __init__(self, view: View, axis: int):
        self._axis, self._height = axis, len(view.image)
        self._dark = np.ascontiguousarray(np.rot90(255 - view.image, -axis))
        self._near = cv2.dilate(self._dark, np.ones((3, 1), np.uint8)) > FAINT
        self._rules: list[tuple[int, int, Rule]] = []
        paths = self._turned(view.segments)
        self._paths = Paths(paths, max(view.zoom, 1.0))

    def _turned(self, points: Array) -> Array:
        return points[..., ::-1] * (-1, 1) + (self._height, 0) if self._axis else points

    def _rule(self, column: int, row: int) -> Rule:
        for start, end, rule in self._rules:
            if start <= column < end and abs(rule.rows[column] - row - 0.5) <= 1:
                return rule
        rule = follow(self._dark, column, row)
        self._rules.append((*stretch(rule.inked, column), rule))
        return rule

    def _lines(
        self, left: float, top: float, right: float, bottom: float
    ) -> Iterator[tuple[int, int, float, bool]]:
        """A pixel of each line by a word, its cost, and whether the word is in a gap of it."""
        inset = 0.3 * (bottom - top)
        middle, half = (left + right) / 2, max((right - left) / 2, 0.6 * LETTER)
        zones = [
            (middle - half, middle + half, bottom - 0.25 * LETTER, bottom + 1.3 * LETTER, 0.0, False),
            (middle - half, middle + half, top - 0.9 * LETTER, top + 0.1 * LETTER, 0.8, False),
            (middle - 0.7 * LETTER, middle + 0.7 * LETTER, bottom + 1, bottom + 1.3 * LETTER, 0.1, False),
            (left - 1.2 * LETTER, left, bottom, bottom + LETTER, 0.3, False),
            (right, right + 1.2 * LETTER, bottom, bottom + LETTER, 0.3, False),
            (left - 2.2 * LETTER, left - LETTER, bottom, bottom + 0.7 * LETTER, 0.35, False),
            (right + LETTER, right + 2.2 * LETTER, bottom, bottom + 0.7 * LETTER, 0.35, False),
            (left - 1.7 * LETTER, left - 0.5 * LETTER, top + inset, bottom - inset, 0.2, True),
            (right + 0.5 * LETTER, right + 1.7 * LETTER, top + inset, bottom - inset, 0.2, True),
        ]
        for *bounds, cost, inline in zones:
            x0, x1, y0, y1 = (max(round(side), 0) for side in bounds)
            near, dark = self._near[y0:y1, x0:x1], self._dark[y0:y1, x0:x1]
            if not near.size:
                continue
            whole = near[:, 1:] & near[:, :-1] if near.shape[1] > 1 else near
            for start, end in runs_of(whole.mean(axis=1) >= 0.7):
                level = np.sort(dark[start:end], axis=1)[:, : dark.shape[1] // 2 + 1].mean(axis=1) + 1e-3
                row = start + round(level @ np.arange(end - start) / level.sum())
                columns = np.flatnonzero(near[row])
                column = x0 + columns[len(columns) // 2]
                away = 0 if inline else max(y0 + row - bottom, top - y0 - row, 0) / LETTER
                yield int(column), int(y0 + row), cost + away**2, inline

    def _pairs(self, rule: Rule, left: float, right: float, inline: bool) -> Iterator[tuple[int, int, float]]:
        """Pairs of stops for a word between these columns, each with its cost."""
        stops, middle = rule.stops, (left + right) / 2
        inked, margin = rule.inked.copy(), (1.3 if inline else 0.0) * LETTER
        inked[max(int(left - margin), 0) : int(right + margin) + 1] = True
        start, end = stretch(inked, int(middle))
        # A number beside a short span may stand a little beyond the end of the line.
        first = stretch(inked, min(max(int(left - 1.3 * LETTER), 0), start))[0] - 4
        last = stretch(inked, min(max(int(right + 1.3 * LETTER), end - 1), len(inked) - 1))[1] + 4
        in_word = (stops > left - 2) & (stops < right + 2) & (inline | ~rule.both_sides)
        in_word |= inline & ~rule.crossed & ~rule.marked & (stops > left - margin) & (stops < right + margin)
        usable = np.flatnonzero(~in_word & (stops > start - 5 * LETTER) & (stops < end + 5 * LETTER))
        under = (stops > left + 3) & (stops < right - 3)  # what crosses there may be a stroke of the number
        flaws = 0.8 * ~rule.marked + np.where(rule.crossed, 0.5 * under, 0.4)
        passed = np.cumsum(np.where(in_word, 0, np.where(rule.marked, 0.5 + 0.6 * rule.crossed, 0.06)))
        split = int(np.searchsorted(stops[usable], middle))
        nearest = usable[max(split - MAX_STOPS, 0) : split + MAX_STOPS]
        a, b = nearest[np.array(np.triu_indices(len(nearest), 1))]
        low, high = stops[a], stops[b]
        cost, off = flaws[a] + flaws[b] + passed[b - 1] - passed[a], np.abs((low + high) / 2 - middle)
        # A number that is centred to a fraction of a letter belongs there, whatever crosses its line.
        inside = np.minimum(cost, 0.5 * cost + off / LETTER) + np.minimum(6 * off / (high - low + 1), 1.6)
        gap = np.maximum(low - right, left - high).clip(0)
        outside = cost + 0.9 + 0.25 * gap / LETTER + 0.3 * (high - low > right - left + LETTER)
        holds = (low < middle) & (middle < high) & (low >= start - 4) & (high <= end + 4)
        beside = (high - low < right - left + 3 * LETTER) & (low < last) & (high > first) & (gap < OUTSIDE)
        cost = np.select(
            [holds, beside], [inside + 0.8 * (high - low < 0.4 * (right - left)), outside], np.inf
        )
        yield from zip(*(one[cost < MAX_COST].tolist() for one in (a, b, cost)), strict=True)

    def has_line(self, corners: Array) -> bool:
        """Whether a line runs beside a place; if none does, what stands there is no dimension."""
        turned = self._turned(corners)
        return any(True for _ in self._lines(*turned.min(axis=0), *turned.max(axis=0)))

    def spans(self, word: Word, *, across: bool = False) -> list[Span]:
        """What a number may measure, the likeliest first. One written across its line is in a gap."""
        corners = self._turned(word.corners)
        (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
        found: dict[tuple[int, int, int], tuple[float, Rule, list[int]]] = {}
        for column, line, place_cost, inline in self._lines(left, top, right, bottom):
            if across and not inline:
                continue
            rule, place_cost = self._rule(column, line), place_cost + 0.7 * across
            for a, b, cost in self._pairs(rule, left, right, inline):
                if across and not (
                    rule.marked[[a, b]].all() and rule.stops[a] < left and right < rule.stops[b]
                ):
                    continue
                if cost + place_cost < found.get((id(rule), a, b), (MAX_COST,))[0]:
                    found[id(rule), a, b] = (cost + place_cost, rule, [a, b])
        spans, kinds = [], Counter[tuple[int, bool]]()
        for cost, rule, pair in sorted(found.values(), key=lambda one: one[0]):
            stops = rule.stops[pair]
            kinds[kind := (id(rule), bool(stops[1] - stops[0] > right - left + 3 * LETTER))] += 1
            if kinds[kind] > MAX_SPANS:
                continue
            row = float(rule.rows[int(stops.mean())])
            paths = [self._paths.stop(stops[end], row, rule.crossed[pair[end]]) for end in (0, 1)]
            low, high = (
                float(stop if path is None else path) for stop, path in zip(stops, paths, strict=True)
            )
            ends = (self._height - high, self._height - low) if self._axis else (low, high)
            exact = None not in paths
            rough = not (exact or rule.crossed[pair].all())
            if high - low > 2:
                spans.append(Span(word, self._axis, ends, row, cost, rough, exact, rule))
        return spans

    def places_beside(self, span: Span) -> Iterator[Array]:
        """The corners of where the other numbers of a span's chain would stand."""
        corners, rule = self._turned(span.word.corners), span.rule
        (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
        start, end = stretch(rule.inked, int(self._turned(span.points)[:, 0].mean()))
        stops = rule.stops[rule.crossed & rule.both_sides & (rule.stops > start - 4) & (rule.stops < end + 4)]
        for low, high in itertools.pairwise(stops):
            middle, half = (
                (low + high) / 2,
                min((high - low) / 2 - 2, max((right - left) / 2 + LETTER, 2.5 * LETTER)),
            )
            if half > 0.5 * LETTER:
                rise = rule.rows[int(middle)] - span.row
                box = rectangle(middle - half, top + rise, middle + half, bottom + rise)
                yield box[:, ::-1] * (1, -1) + (0, self._height) if self._axis else box
