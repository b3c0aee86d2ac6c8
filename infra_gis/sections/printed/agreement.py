"""A view's scale across and up, from the printed dimensions that agree on it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from infra_gis.model.sheet import Array
from infra_gis.sections.printed.candidates import (
    CLEAR_COST,
    MIN_WEIGHT,
    SAME_LINE,
    SLACK_SHARE,
    Candidate,
    Reading,
    apart,
    clash,
    overruns,
)
from infra_gis.sections.printed.notation import lengths
from infra_gis.sections.printed.spans import Span

END_NOISE = 0.4
PATH_NOISE = 0.02
"""Pixels of the page: the standard error of a span's length on ink, and on vector paths."""

ROUGHLY = 0.25
"""The share within which two neighbours in a chain have one scale, even if one has a wrong end."""

STRETCH = (0.5, 2.0)
"""How far a drawn length may be from its number, or one axis's scale from the other's."""

SLIGHT_STRETCH = 1.5
"""Few views are further out of proportion, so one or two numbers that say so are likelier misread."""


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


def _agreeing(readings: Sequence[Reading], scale: float) -> list[Reading]:
    misses = {(one, metres): one.miss(metres, scale) for one, metres in readings}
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


def _without_overruns(readings: Sequence[Reading]) -> list[Reading]:
    """A stretch of a chain has one number. A span that takes in its neighbour's has missed its own end."""
    links = [(one.span, value) for one, value in readings if one.likeliest and one.span.cost < CLEAR_COST]

    def takes_in(span: Span, metres: float) -> bool:
        return any(
            overruns(span, link)
            and not clash(span, link)
            and min(np.abs(np.subtract(span.ends, link.ends))) < SAME_LINE
            and abs(value / link.length / (metres / span.length) - 1) < ROUGHLY
            for link, value in links
        )

    return [(one, value) for one, value in readings if not takes_in(one.span, value)]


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
        chained = sum(one.telling and one.likeliest and one.span.cost < CLEAR_COST for one, _ in own) > 2
        # A chain of widths may stand far above the deck, with no end on it.
        borne_out = (chained and not axis) or any(one.clear for one, _ in own)
        better = borne_out and gain > 1.2 * loss + MIN_WEIGHT
        fit = _fitted(own, zoom) if better else (scale, error)
        stretch = max(fit[0] / scale, scale / fit[0])
        if 1 + SLACK_SHARE < stretch < (np.inf if chained else SLIGHT_STRETCH):
            scales[axis], errors[axis] = fit
            shared = _agreeing(along, scales[axis])
        elif shared and not all(one.span.exact for one, _ in shared):
            errors[axis] = _fitted(shared, zoom)[1]  # the other axis says little of this one
        chosen += shared
    return Agreement(unit, scales, errors, apart(sorted(chosen, key=lambda reading: -reading[0].weight)))


def agree(candidates: Sequence[Candidate], unit: str | None, zoom: float) -> list[Agreement]:
    """The scale that the numbers give in a unit; several where all can be read two ways, as 12.000 can."""
    readings = _without_overruns(readings_of(candidates, unit))
    sets = _consensus(readings)
    rivals = [
        one
        for one in sets[1:]
        if {pair[0] for pair in one} == {pair[0] for pair in sets[0]} and one != sets[0]
    ]
    return [_by_axis(readings, common, unit, zoom) for common in (*sets[:1], *rivals)]
