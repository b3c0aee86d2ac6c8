"""Reading a section's scale, title and printed dimensions, and making its parameters follow them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from infra_gis.errors import GeometryError
from infra_gis.geometry.templates import scale_shape
from infra_gis.model.section import Dimension, Provenance, Scale, Section
from infra_gis.model.sheet import Sheet
from infra_gis.sections.paths import plotter_step
from infra_gis.sections.printed import doubts
from infra_gis.sections.printed.agreement import STRETCH, Agreement, readings_of
from infra_gis.sections.printed.candidates import Candidate, Reading, apart, overruns
from infra_gis.sections.printed.chains import relations_of
from infra_gis.sections.printed.features import Feature
from infra_gis.sections.printed.gather import Gathered
from infra_gis.sections.printed.lettering import SURE, Budget
from infra_gis.sections.printed.notation import percent
from infra_gis.sections.printed.reconcile import TOLERANCE, Gauge, Reconciled, reconcile, rounded_lengths
from infra_gis.sections.printed.scale import Notes, Verdict, choose_scale
from infra_gis.sections.printed.ties import (
    tied_beyond_tips,
    tied_inside_tips,
    tied_to_knife_edge,
    tied_to_soffit,
)
from infra_gis.sections.printed.titles import find_title
from infra_gis.sections.printed.view import cut_view
from infra_gis.sections.review import with_size_doubted

INK_NOISE = 0.45
PATH_NOISE = 0.05
"""Pixels of the page: the standard error of a length that is measured on ink, and on vector paths."""

INK_WARP = 0.004
PATH_WARP = 0.0001
"""The share of its length by which a drawn line strays besides, through the hand, the paper or rounding."""

_TIES = (
    (tied_inside_tips, "the printed widths end just inside both tips, which may be those of edge panels"),
    (tied_beyond_tips, "the printed widths and the soffit run on past the outline, so it was widened"),
    (tied_to_knife_edge, "the outline's tip has no thickness, so it was given the printed height beside it"),
)


def _at_odds(gathered: Gathered, agreement: Agreement) -> list[Reading]:
    """The numbers that clearly measure the section, though it is not drawn to them.

    One that ends off the section may be a link of a chain, if it is nearly to scale.
    """

    def is_odd(one: Candidate, metres: float) -> bool:
        stretch = metres / one.span.length / agreement.scales[one.span.axis]
        if any(overruns(one.span, other.span) for other, _ in agreement.readings if other.plain):
            return False
        return bool(STRETCH[0] < stretch < STRETCH[1] if one.tied else abs(stretch - 1) < TOLERANCE[0])

    plain = readings_of([one for one in gathered.possible_in(agreement.unit) if one.plain], agreement.unit)
    near = sorted((one for one in plain if is_odd(*one)), key=lambda reading: reading[0].span.cost)
    return apart([*agreement.readings, *near])[len(agreement.readings) :]


def _dimensions(
    gathered: Gathered,
    readings: Sequence[Reading],
    governing: Sequence[Reading],
    conflicts: Sequence[Reading],
) -> Iterator[Dimension]:
    for reading in readings:
        span, metres = reading[0].span, round(reading[1], 6)
        x0, y0, x1, y1 = gathered.view.to_page(span.points).round(2).ravel().tolist()
        if reading in conflicts or reading in governing:
            yield Dimension(
                span.word.text, metres, (x0, y0, x1, y1), "conflict" if reading in conflicts else "governs"
            )
        elif doubts.counts(reading):
            yield Dimension(span.word.text, metres, (x0, y0, x1, y1), "scale")


def _reconciled(
    gathered: Gathered, readings: Sequence[Reading], odd: int, gauge: Gauge
) -> tuple[Reconciled, bool]:
    """The shape under as many of the readings as leave it sound, and whether that is all of them.

    The last ``odd`` readings are not drawn to scale, and are the first to go.
    """
    drawn, features = gathered.view.section.drawn, gathered.features
    slopes = [value for word in gathered.words if word.confidence > SURE and (value := percent(word.text))]
    shares = ((len(readings) - odd) * quarters // 4 for quarters in (4, 3, 2, 1, 0))
    for count in dict.fromkeys((len(readings), *shares)):
        with suppress(GeometryError):
            return reconcile(drawn, features, readings[:count], gauge, slopes), count == len(readings)
    measured = dict.fromkeys(drawn.parameters, Provenance("measured"))
    return Reconciled(scale_shape(drawn, gauge.scales[0]), measured), False


def _distances(readings: Sequence[Reading]) -> set[tuple[Feature, Feature]]:
    return {relation.features for relation in relations_of(readings)}


def _sized(gathered: Gathered, verdict: Verdict, scale: Scale, *, fine: bool) -> Section:
    """The section in metres, with its printed dimensions in force. No plotter has rounded ``fine`` paths."""
    view, agreement = gathered.view, verdict.agreement
    odd = _at_odds(gathered, agreement) if agreement else []
    readings = [one for one in agreement.readings if doubts.counts(one)] + odd if agreement else []
    exact = sum(one.span.exact for one, _ in readings) > len(readings) / 2
    if exact:  # a span on ink among spans on paths has an end in the wrong place
        readings = [reading for reading in readings if reading[0].span.exact]
        odd = [reading for reading in odd if reading[0].span.exact]
    reasons = [*view.section.reasons, *verdict.reasons]
    for tie, reason in () if exact else _TIES:
        tied = tie(readings, gathered.features, view)
        if tied and _distances(tied) - _distances(readings):
            readings, odd = tied, tied[len(tied) - len(odd) :]
            reasons.append(reason)
    scales = np.array([scale.metres_per_pixel, scale.vertical or scale.metres_per_pixel])
    gauge = Gauge(
        scales,
        agreement.errors if agreement else np.zeros(2),
        PATH_NOISE if exact else INK_NOISE * max(1.0, 1 / view.zoom),
        PATH_WARP if exact else INK_WARP,
        rounded_lengths(readings if exact and fine else (), scales / view.zoom),
    )
    result, sound = _reconciled(gathered, readings, len(odd), gauge)
    shallower = None
    if result.provenance.get("depth", Provenance("printed")).source == "measured":
        shallower = tied_to_soffit(
            readings, result.governing, gathered.features, view.section.drawn.depth * view.zoom
        )
        if shallower:
            result, sound = _reconciled(gathered, readings := shallower, len(odd), gauge)
    conflicts = doubts.conflicts(odd, result, gauge.scales, view.zoom)
    reasons += dict.fromkeys(conflicts.values())
    if shallower:
        reasons.append("the printed depth ends above the outline's soffit, which may be that of a bearing")
    if not sound:
        reasons.append("the printed dimensions together give no sound shape, so not all of them govern")
    if not reasons:
        reasons += doubts.moved(view.section.drawn, result, gauge.scales)
    if agreement:
        reasons += dict.fromkeys(doubts.tip_misses(readings, result, view))
    if agreement and verdict.read:
        reasons += doubts.disagreement(gathered.candidates, agreement)
        reasons += doubts.measuring_reasons(result, agreement, exact=exact)
    sized = replace(
        view.section,
        shape=result.shape,
        scale=scale,
        reasons=tuple(reasons),
        provenance=result.provenance,
        dimensions=tuple(_dimensions(gathered, readings, result.governing, list(conflicts))),
    )
    return with_size_doubted(sized)


def read_printed(sheet: Sheet, sections: Sequence[Section], *, unit: str | None = None) -> list[Section]:
    """The sections of a page with what is printed around each.

    A section that has a scale keeps it, unless its printed dimensions contradict it.

    Parameters
    ----------
    unit
        Of the numbers that state none: one of `notation.UNITS`.
    """
    notes, budget, read = Notes(sheet), Budget(), list(sections)
    widest_last = sorted(enumerate(sections), key=lambda one: one[1].drawn.width)
    while widest_last:
        with budget.share(len(widest_last)) as share:
            index, section = widest_last.pop()
            view = cut_view(sheet, section)
            gathered = Gathered(view, [other for other in sections if other is not section], unit, share)
        title, ratio = find_title(view, gathered.words)
        verdict = choose_scale(gathered, notes, unit=unit, titled=ratio)
        if verdict.scale:
            section = _sized(gathered, verdict, verdict.scale, fine=plotter_step(sheet.segments) < PATH_NOISE)
        else:
            section = replace(section, reasons=(*section.reasons, *verdict.reasons))
        read[index] = replace(section, title=title)
    return read
