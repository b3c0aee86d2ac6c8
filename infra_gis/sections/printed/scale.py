"""Choosing a view's scale and unit, or saying why there is none."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from infra_gis.model.section import Scale, Section
from infra_gis.model.sheet import Sheet, Word
from infra_gis.sections.printed.agreement import Agreement, agree
from infra_gis.sections.printed.gather import Gathered
from infra_gis.sections.printed.lettering import Lettering
from infra_gis.sections.printed.notation import UNITS, lengths, noted_unit
from infra_gis.sections.printed.unit import best_explained, is_bridge_sized
from infra_gis.sections.printed.view import whole_page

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
    return bool(
        (np.abs(agreement.scales * zoom / metres_per_pixel - 1) < SAME_SCALE + 2 * agreement.errors).any()
    )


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


def _narrowed(
    options: list[Agreement], gathered: Gathered, notes: Notes, titled: float | None
) -> tuple[list[Agreement], str]:
    """The agreements whose unit is still possible, and what ruled out the rest."""
    view = gathered.view
    sized = [one for one in options if is_bridge_sized(view.section.drawn, *one.scales * view.zoom)]
    if len(options) == 1 and any(lengths(one.span.word.text, None) for one, _ in options[0].readings):
        return options, "as others are marked"
    if len(noted := [one for one in sized or options if one.unit in notes.units(gathered.words)]) == 1:
        return noted, "from the notes"
    if len(sized) == 1:
        return sized, "from the section's size"
    if titled and len(stated := [one for one in sized or options if _matches(one, titled, view.zoom)]) == 1:
        return stated, "from the title's scale"
    if len(noted := [one for one in sized or options if one.unit in notes.search(view.section)]) == 1:
        return noted, "from the notes"
    return sized, ""


def choose_scale(gathered: Gathered, notes: Notes, *, unit: str | None, titled: float | None) -> Verdict:
    """The printed dimensions' scale; failing that, the user's, or the title's 1:``titled``."""
    view, given = gathered.view, gathered.view.section.scale
    on_paper = titled * UNITS["in"] / notes.dpi if titled and notes.dpi else None
    options = [one for one in best_explained(gathered.agreements()) if _is_usable(one, gathered)]
    if given:
        inches = (
            []
            if unit or not options
            else [agree(gathered.candidates, name, view.zoom) for name in ("in", "ft")]
        )
        rivals = [one for one in inches if one and one.support >= 0.9 * options[0].support]
        for one in (*options, *rivals):
            if _matches(one, given.metres_per_pixel, view.zoom):
                read = _scale(one, view.zoom, f"from {given.source}")
                if read.vertical:
                    return Verdict(read, one, read=True)
                return Verdict(replace(given, unit=read.unit), one)
        options = [one for one in options if _is_firm(one)]
    if not options:
        if given or not on_paper:
            return Verdict(given)
        reason = (
            f"no printed dimension confirms the title's scale of 1:{titled:g}, and a print may be reduced"
        )
        return Verdict(Scale(on_paper, f"the title's 1:{titled:g} at {notes.dpi:.5g} dpi"), reasons=(reason,))

    left, basis = (options, "from --unit") if unit else _narrowed(options, gathered, notes, on_paper)
    if not left and not any(map(_is_firm, options)):
        return Verdict(given)
    if len(left) != 1:
        widths = (
            f"{view.section.drawn.width * one.scales[0] * view.zoom:.4g} m wide in {one.unit}"
            for one in left or options
        )
        doubt = f"the printed numbers make it {' or '.join(widths)}; give --unit"
        return Verdict(given, reasons=(f"{given.source} is contradicted: {doubt}" if given else doubt,))
    agreement, reasons = left[0], []
    scale = _scale(agreement, view.zoom, basis)
    if given:
        ratio = scale.metres_per_pixel / given.metres_per_pixel
        reasons.append(f"the printed dimensions make it {ratio:.3g} times the size that {given.source} does")
    if not _is_firm(agreement):
        reasons.append("too few printed dimensions agree to be sure of the scale")
    return Verdict(scale, agreement, tuple(reasons), read=True)
