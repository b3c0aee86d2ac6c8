"""The PCI as a report states, draws and lists it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from infra_gis.jobs.pci_scores import Scores, section_name
from infra_gis.model.pci import NOT_RATED_COLOUR, RATINGS, RatedSection, RatedUnit, basis, rating
from infra_gis.report.limits import Limits
from infra_gis.report.parts import Row, Shape, Span, Table
from infra_gis.report.summaries import counted
from infra_gis.report.tables import rating_swatch

FACTS = {"PCI method": "ASTM D6433 procedure, from digitised curves"}

NAMED = 5
"""Sections in the findings."""

Rated = TypeVar("Rated", RatedUnit, RatedSection)


def lowest_first(rated: Sequence[Rated]) -> list[Rated]:
    """Those without a PCI come last."""
    return sorted(rated, key=lambda one: 101 if one.pci is None else one.pci)


def pci_text(pci: float | None, is_bound: bool) -> str:
    """As a table lists it.

    >>> pci_text(71.26, True), pci_text(None, False)
    ('≤ 71.3', '')
    """
    return "" if pci is None else f"{'≤ ' * is_bound}{pci:.1f}"


def _sentence(section: RatedSection) -> str:
    name = f"Section {section_name(section)}"
    if section.pci is None:
        return f"{name} has no PCI. {section.units[0].note}"
    bound, worse = ("", "") if section.assessed is None else ("at most ", " or worse")
    return f"{name} has a PCI of {bound}{section.pci:.1f} ({rating(section.pci).lower()}{worse})."


def pci_findings(scores: Scores) -> list[str]:
    """A headline, and the worst sections."""
    worst = lowest_first(scores.rated_sections)
    lines = [_sentence(section) for section in worst[:NAMED]]
    if len(worst) < 2:
        return lines or ["No pavement section was rated."]
    values = [section.pci for section in worst if section.pci is not None]
    poor = sum(round(pci, 1) <= RATINGS["Fair"][0] for pci in values)
    headline = f"{len(values):,} of {counted(len(worst), 'section')} got a PCI"
    return [f"{headline}, and {poor:,} of these rate poor or worse." if values else f"{headline}.", *lines]


def pci_spans(scores: Scores) -> dict[str, list[Span]]:
    """The units that have a chainage, by section, the worst section first."""
    spans: dict[str, list[Span]] = {}
    for section in lowest_first(scores.rated_sections) if scores.placed else ():
        for rated in section.units:
            one = rated.inspection
            unit, *_ = scores.placed.get((one.section_id, one.sample_id), (None,))
            if unit and unit.start_m is not None and unit.end_m is not None:
                span = Span(unit.start_m, unit.end_m, rated.pci, one.assessed is not None)
                spans.setdefault(one.section_id, []).append(span)
    return spans


def pci_shapes(scores: Scores) -> list[Shape]:
    """The units that are on a map, in the colours of their ratings."""
    shapes = []
    for rated in reversed(lowest_first(scores.rated_units)) if scores.placed else ():
        one, name = rated.inspection, rating(rated.pci)
        if placed := scores.placed.get((one.section_id, one.sample_id)):
            label = f"PCI of {one.name}: {pci_text(rated.pci, one.assessed is not None) or 'none'}"
            key = (f"PCI {name.lower()}", RATINGS[name][1]) if name else ("No PCI", NOT_RATED_COLOUR)
            shapes.append(Shape(label, placed[0].geometry, *key))
    return shapes


def _rating(pci: float | None, assessed: frozenset[int] | None, note: str) -> Row:
    cells = {"PCI": pci_text(pci, assessed is not None), "Rating": rating_swatch(pci)}
    return cells | {"Basis": basis(pci, assessed), "Note": note}


def pci_tables(scores: Scores) -> list[Table]:
    """The sections and the sample units, each with the worst first."""
    sections = [
        {"Section": section_name(one), "Surface": one.first.surface}
        | {"Units rated": sum(unit.pci is not None for unit in one.units), "Units": len(one.units)}
        | dict(_rating(one.pci, one.assessed, one.note))
        for one in lowest_first(scores.rated_sections)[: Limits().rows]
    ]
    units = [
        {"Section": one.inspection.section_id, "Sample unit": one.inspection.sample_id}
        | {"Date": one.inspection.date}
        | dict(_rating(one.pci, one.inspection.assessed, one.note))
        for one in lowest_first(scores.rated_units)[: Limits().rows]
    ]
    return [
        Table("PCI of sections", sections, total=len(scores.rated_sections)),
        Table("PCI of sample units", units, total=len(scores.rated_units)),
    ]
