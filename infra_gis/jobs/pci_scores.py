"""Rated units and sections, and what the commands say and write about them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from infra_gis.condition.pci import ALONE, rate_sections, rate_units
from infra_gis.io import pci_results as results
from infra_gis.io.paver import PAVER, paver_date, write_paver
from infra_gis.model.pci import UPPER_BOUND, Inspection, RatedSection, RatedUnit, assessed_text, rating

if TYPE_CHECKING:
    from infra_gis.io.geopackage_roads import Placed

RESULTS = (*results.TABLES, PAVER)

LISTED = 20
"""Sections in a summary. The tables hold all."""


@dataclass
class Scores:
    """The PCI of units and sections. ``placed`` holds the units that are on a map."""

    rated_units: Sequence[RatedUnit]
    rated_sections: Sequence[RatedSection]
    notes: list[str]
    placed: Placed = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    failures: Sequence[str] = ()

    @property
    def units(self) -> list[dict[str, Any]]:
        """The rows of pci_samples.csv."""
        rows = map(results.sample_row, self.rated_units)
        return [dict(zip(results.SAMPLE_COLUMNS, row, strict=True)) for row in rows]

    @property
    def sections(self) -> list[dict[str, Any]]:
        """The rows of pci_sections.csv."""
        rows = map(results.section_row, self.rated_sections)
        return [dict(zip(results.SECTION_COLUMNS, row, strict=True)) for row in rows]

    def summary(self) -> dict[str, Any]:
        return {
            "sections": self.sections,
            "sample_units": self.units,
            "notes": self.notes,
            "files": self.files,
        }

    def lines(self) -> list[str]:
        """A line for each of the first sections."""
        lines = [_verdict(section) for section in self.rated_sections[:LISTED]]
        return lines + [f"and {len(self.rated_sections) - LISTED} more sections"] * (
            len(self.rated_sections) > LISTED
        )

    def write(self, folder: Path, *, paver: bool) -> None:
        """Write the tables, and for PAVER the fully assessed units or, with ``paver``, all rated ones."""
        results.write_tables(folder, self.rated_units, self.rated_sections)
        self.files += results.TABLES
        rated = [unit.inspection for unit in self.rated_units if unit.pci is not None]
        sent = [unit for unit in rated if paver or unit.assessed is None]
        if sent:
            write_paver(folder / PAVER, sent)
            self.files.append(PAVER)
        if held := len(rated) - len(sent):
            self.notes.append(
                f"{held} unit(s) are not written to {PAVER}, because PAVER would take an {UPPER_BOUND} "
                "for a full PCI. Merge walking-survey rows with the pci command, or add --paver."
            )
        if undated := sum(paver_date(unit.date) is None for unit in sent):
            self.notes.append(
                f"{undated} unit(s) in {PAVER} have no date, or one whose day and month are ambiguous. "
                "Give --date, or write inspection_date as 2025-04-03."
            )


def section_name(section: RatedSection) -> str:
    first = section.first
    return " / ".join(filter(None, (first.network_id, first.branch_id, first.section_id, section.year)))


def _verdict(section: RatedSection) -> str:
    name = f"Section {section_name(section)}, {section.first.surface}"
    if section.pci is None:
        return f"{name}: no PCI. {section.units[0].note}"
    bound = "" if section.assessed is None else f", an {UPPER_BOUND}"
    share = f"{sum(unit.pci is not None for unit in section.units)} of {len(section.units)} sample unit(s)"
    return f"{name}: PCI {section.pci:.1f} ({rating(section.pci).lower()}){bound}, from {share}"


def gaps(units: Sequence[RatedUnit]) -> list[str]:
    """What the PCI of these units leaves out."""
    notes = []
    bounds = Counter(unit.inspection.assessed for unit in units if unit.inspection.assessed)
    for assessed, count in bounds.most_common(3):
        notes.append(
            f"The PCI of {count} unit(s) is an {UPPER_BOUND}. Assessed: {assessed_text(assessed)}. "
            "Other distress types would lower it."
        )
    if unrated := sum(unit.pci is None for unit in units):
        notes.append(f"{unrated} unit(s) have no PCI. {results.SAMPLES} says why.")
    return notes


def score(inspections: Sequence[Inspection], notes: Sequence[str], rule: str = ALONE) -> Scores:
    """Rate inspections, one for each unit, and add to the notes what the numbers do not say."""
    units = rate_units(inspections, rule)
    sections, notes = rate_sections(units), [*notes, *gaps(units)]
    if any(section.year for section in sections):
        notes.append("A section with units of different years gets a PCI for each year.")
    mixed = (section for section in sections if any(unit.inspection.additional for unit in section.units))
    if doubtful := sum(not any(unit.inspection.section_size for unit in one.units) for one in mixed):
        notes.append(
            f"{doubtful} section(s) have additional units but no section_size, "
            "so their surveyed units are taken as the whole section."
        )
    return Scores(units, sections, notes)
