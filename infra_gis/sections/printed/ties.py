"""Tying dimensions that end on nothing to the tips and soffits that a scan's outline has missed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from infra_gis.sections.printed.candidates import Candidate, Reading
from infra_gis.sections.printed.features import PAGE_REACH, Feature, Features
from infra_gis.sections.printed.view import INK, View
from infra_gis.sections.review import THINNEST

SHORT = (0.85, 0.98)
"""The shares of the depth between which a printed height from the top is meant as the depth."""

FASCIA = 0.012
"""The share of a deck's width that a panel on its edge may add. A parapet on the deck takes more."""

COVER = 0.022
"""The share of a deck's width that an outline loses where it follows the outer bars. Most caps add more."""

SOFFIT_REACH = 0.004
"""The share of a deck's width by which a doubtful outline may lie over or under the soffit of its tip."""

THICKEST_TIP = 0.25
"""As a share of the depth."""

Ties = dict[tuple[Candidate, int], Feature]
"""The feature for the first or the second end of some dimensions."""


def _tied(readings: Sequence[Reading], ties: Ties) -> list[Reading] | None:
    def retied(one: Candidate) -> Candidate:
        first, second = (ties.get((one, end), one.features[end]) for end in (0, 1))
        return one if (first, second) == one.features else replace(one, features=(first, second))

    return [(retied(one), metres) for one, metres in readings] if ties else None


def _is_knife_edged(view: View) -> bool:
    return view.section.drawn.parameters.get("flange_thickness", THINNEST) < THINNEST


def _loose_ends(readings: Sequence[Reading], features: Features) -> dict[tuple[Candidate, int], float]:
    """The outermost end of the widths on each side, if it is on nothing, with its share past the tip."""
    widths = [one for one, _ in readings if one.span.axis == 0 and one.telling]
    tips, ends = [features.tip(end)[1] for end in (0, 1)], {}
    for end, tip in enumerate(tips) if widths else ():
        past = {one: (one.span.ends[end] - tip) * (2 * end - 1) / (tips[1] - tips[0]) for one in widths}
        if not (outermost := max(past, key=lambda one: past[one])).features[end]:
            ends[outermost, end] = past[outermost]
    return ends


def tied_inside_tips(readings: Sequence[Reading], features: Features, view: View) -> list[Reading] | None:
    """The readings with their outermost ends on the tips, if both stop just short of them."""
    short = [key for key, past in _loose_ends(readings, features).items() if -FASCIA < past < 0]
    return _tied(readings, {key: features.tip(key[1])[0] for key in short}) if len(short) == 2 else None


def tied_beyond_tips(readings: Sequence[Reading], features: Features, view: View) -> list[Reading] | None:
    """The same for ends just past the tips of a doubtful outline, where a drawn soffit runs on to one."""
    if not view.section.reasons or _is_knife_edged(view):
        return None
    beyond = [key for key, past in _loose_ends(readings, features).items() if 0 < past < COVER]
    reach = max(SOFFIT_REACH * view.section.drawn.width, PAGE_REACH) * view.zoom
    for one, end in beyond:
        (_, x), (_, y) = features.tip(end), features.tip_corners(end)[1]
        left, right = sorted((round(x), round(one.span.ends[end])))
        band = view.image[max(round(y - reach), 0) : round(y + reach), max(left, 0) : right]
        if (band < INK).any(axis=0).all():
            return _tied(readings, {key: features.tip(key[1])[0] for key in beyond})
    return None


def tied_to_knife_edge(readings: Sequence[Reading], features: Features, view: View) -> list[Reading] | None:
    """The readings with the shortest height from a tip's top on that tip, if it is too thin to measure."""
    drawn, ties = view.section.drawn, {}
    if not _is_knife_edged(view):
        return None
    heights = [one for one, _ in readings if one.span.axis]
    for one in sorted(heights, key=lambda one: -one.span.length):
        (top, y), (bottom, _) = features.tip_corners(int(one.span.row > view.origin[0]))
        from_top = abs(one.span.ends[0] - y) < THINNEST * view.zoom
        if from_top and one.span.length < THICKEST_TIP * drawn.depth * view.zoom:
            ties = {(one, 0): top, (one, 1): bottom}
    return _tied(readings, ties)


def tied_to_soffit(
    readings: Sequence[Reading], governing: Sequence[Reading], features: Features, depth: float
) -> list[Reading] | None:
    """The readings with a height from the top on the soffit, if it stops just short of that, on nothing."""
    for one, metres in readings:
        top, bottom = one.features
        loose = one.span.axis and one.telling and top and not bottom and (one, metres) not in governing
        if loose and SHORT[0] < one.span.length / depth < SHORT[1]:
            return _tied(readings, {(one, 1): features.soffit(one.span)})
    return None
