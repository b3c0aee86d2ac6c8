"""Choosing a view's scale and unit, or saying why there is none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from infra_gis.model.section import TRACED, Scale, Section
from infra_gis.model.sheet import Sheet, Word
from infra_gis.sections.printed.agreement import Agreement, agree
from infra_gis.sections.printed.gather import Gathered
from infra_gis.sections.printed.lettering import Lettering
from infra_gis.sections.printed.notation import UNITS, lengths, noted_unit
from infra_gis.sections.printed.reconcile import TOLERANCE
from infra_gis.sections.printed.unit import best_explained, is_bridge_sized
from infra_gis.sections.printed.view import View, whole_page

SEVERAL = 2
MIN_SUPPORT = 1.6
"""The dimensions that must agree on a scale, and their weight together: about two clear ones."""

LONE_SHARE = 0.3
"""A single dimension gives a scale, for review, if it clearly spans this share of the section."""

SAME_SCALE = 0.025
"""The relative difference within which a stated scale is the printed dimensions' own."""


@dataclass(frozen=True)
class Verdict:
    """The scale, the agreement that goes with it, the doubts, and whether the scale was read or given."""

    scale: Scale | None = None
    agreement: Agreement | None = None
    reasons: tuple[str, ...] = ()
    read: bool = False


class Notes:
    """The units that a page's notes give. OCR reads the page once, and only when a unit is in doubt."""

    def __init__(self, sheet: Sheet):
        self.dpi, self._sheet = sheet.dpi, sheet
        self._in_file = self._units(sheet.words)
        self._in_picture: set[str] | None = None

    @staticmethod
    def _units(words: Iterable[Word]) -> set[str]:
        return {unit for word in words if (unit := noted_unit(word.text))}

    def units(self, seen: Iterable[Word]) -> set[str]:
        return self._units(seen) or self._in_file

    def search(self, section: Section) -> set[str]:
        if self._in_picture is None:
            self._in_picture = self._units(Lettering(whole_page(self._sheet, section)).prose())
        return self._in_picture


def _is_firm(agreement: Agreement) -> bool:
    """Whether several dimensions agree on one scale."""
    axes = [(0, 1)] if agreement.scales[0] == agreement.scales[1] else [(0,), (1,)]
    groups = [
        [one.weight for one, _ in agreement.readings if one.telling and one.span.axis in some]
        for some in axes
    ]
    return any(len(weights) >= SEVERAL and sum(weights) >= MIN_SUPPORT for weights in groups)


def _is_usable(agreement: Agreement, gathered: Gathered) -> bool:
    sizes = np.ptp(np.reshape(gathered.view.outline.bounds, (2, 2)), axis=0)
    spans = [one.span for one, _ in agreement.readings if one.clear]
    return _is_firm(agreement) or any(span.length > LONE_SHARE * sizes[span.axis] for span in spans)


def _matches(agreement: Agreement, metres_per_pixel: float, zoom: float) -> bool:
    """Only several dimensions get the benefit of their error: one that is a little off may be misread."""
    reach = SAME_SCALE + 2 * agreement.errors * _is_firm(agreement)
    return bool((np.abs(agreement.scales * zoom / metres_per_pixel - 1) < reach).any())


def _scale(agreement: Agreement, zoom: float, basis: str) -> Scale:
    across, up = (float(f"{value:.7g}") for value in agreement.scales * zoom)
    count, bare = (
        agreement.count(),
        not all(lengths(one.span.word.text, None) for one, _ in agreement.readings),
    )
    source = f"{count} printed dimension{'s' * (count != 1)}"
    if bare:
        source += f"; the unit is {agreement.unit}, {basis}"
    return Scale(across, source, None if up == across else up, agreement.unit if bare else None)


def _sized(options: Sequence[Agreement], view: View) -> list[Agreement]:
    return [one for one in options if is_bridge_sized(view.section.drawn, *one.scales * view.zoom)]


def _narrowed(
    options: list[Agreement], gathered: Gathered, notes: Notes, titled: float | None
) -> tuple[list[Agreement], str]:
    """The agreements whose unit is still possible, and what ruled out the rest."""
    view = gathered.view
    sized = _sized(options, view)
    left = sized or options
    if len(options) == 1 and any(
        one.telling and lengths(one.span.word.text, None) for one, _ in left[0].readings
    ):
        return options, "as others are marked"
    if len(noted := [one for one in left if one.unit in notes.units(gathered.words)]) == 1:
        return noted, "from the notes"
    if len(sized) == 1:
        return sized, "from the section's size"
    if titled and len(stated := [one for one in left if _matches(one, titled, view.zoom)]) == 1:
        return stated, "from the title's scale"
    if len(noted := [one for one in left if one.unit in notes.search(view.section)]) == 1:
        return noted, "from the notes"
    return sized, ""


def _confirmed(
    given: Scale, options: list[Agreement], gathered: Gathered, unit: str | None
) -> Verdict | None:
    """The user's scale, where the printed dimensions give it too in a unit that they may have."""
    view = gathered.view
    possible = _sized(options, view)
    if options and not possible:
        unmarked = [
            one for name in ("in", "ft") if not unit for one in agree(gathered.candidates, name, view.zoom)
        ]
        possible = options + [one for one in unmarked if one.support >= 0.9 * options[0].support]
    for one in possible:
        if _matches(one, given.metres_per_pixel, view.zoom):
            read = _scale(one, view.zoom, f"from {given.source}")
            return (
                Verdict(read, one, read=True)
                if read.vertical
                else Verdict(replace(given, unit=read.unit), one)
            )
    return None


def _partial_trace(agreement: Agreement, view: View) -> str | None:
    """Why a traced outline gets no size: it cannot follow the printed widths, and is not as wide as they."""
    ends = [
        end for one, _ in agreement.readings if one.telling and not one.span.axis for end in one.span.ends
    ]
    left, _, right, _ = view.outline.bounds
    if view.section.drawn.template != TRACED or np.ptp(ends or 0) < (1 + TOLERANCE[0]) * (right - left):
        return None
    return (
        f"the printed widths span {(max(ends) - min(ends)) * agreement.scales[0]:.2f} m, more than was "
        f"traced; if the trace is whole, its scale is {1000 * agreement.scales[0] * view.zoom:.4g} mm a pixel"
    )


def _doubts(agreement: Agreement, view: View, given: Scale | None) -> Iterator[str]:
    if given:
        ratio = agreement.scales[0] * view.zoom / given.metres_per_pixel
        yield f"the printed dimensions make it {ratio:.3g} times the size that {given.source} does"
    if not _is_firm(agreement):
        yield "too few printed dimensions agree to be sure of the scale"
    if not _sized([agreement], view):
        yield "the printed dimensions give an unusual size for this shape; check their unit"


def choose_scale(gathered: Gathered, notes: Notes, *, unit: str | None, titled: float | None) -> Verdict:
    """The printed dimensions' scale; failing that, the user's, or the title's 1:``titled``."""
    view, given = gathered.view, gathered.view.section.scale
    on_paper = titled * UNITS["in"] / notes.dpi if titled and notes.dpi else None
    options = [one for one in best_explained(gathered.agreements()) if _is_usable(one, gathered)]
    if given and (verdict := _confirmed(given, options, gathered, unit)):
        return verdict
    # What is not firm neither overrules the user nor stands for a size that no bridge has.
    options = [one for one in options if _is_firm(one) or (not given and _sized([one], view))]
    if not options:
        if given or not on_paper:
            return Verdict(given)
        reason = f"no printed dimension confirms the title's 1:{titled:g}, and a print may be reduced"
        return Verdict(Scale(on_paper, f"the title's 1:{titled:g} at {notes.dpi:.5g} dpi"), reasons=(reason,))

    left, basis = (
        (_sized(options, view) or options, "from --unit")
        if unit
        else _narrowed(options, gathered, notes, on_paper)
    )
    if (len(left) == 1 or unit) and not given and (doubt := _partial_trace(left[0], view)):
        return Verdict(reasons=(doubt,))
    if len(left) == 1 or unit:
        return Verdict(
            _scale(left[0], view.zoom, basis), left[0], tuple(_doubts(left[0], view, given)), read=True
        )
    widths = {one.unit: view.section.drawn.width * one.scales[0] * view.zoom for one in left or options}
    listed = " or ".join(f"{width:.4g} m wide in {name}" for name, width in widths.items())
    doubt = f"the printed numbers make it {listed}; give --unit"
    return Verdict(given, reasons=(f"{given.source} is contradicted: {doubt}" if given else doubt,))
