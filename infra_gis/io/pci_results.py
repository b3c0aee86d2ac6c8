"""Rated units and sections as rows, and as the three PCI tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from infra_gis.io.tables import guarded, write_rows
from infra_gis.model.distress_types import TYPES
from infra_gis.model.pci import (
    QUANTITY_UNITS,
    Assessed,
    RatedSection,
    RatedUnit,
    assessed_text,
    basis,
    rating,
)

DISTRESSES, SAMPLES, SECTIONS = TABLES = ("pci_distresses.csv", "pci_samples.csv", "pci_sections.csv")

_IDS = ("network_id", "branch_id", "section_id")
_UNIT = (*_IDS, "sample_id", "sample_type", "sample_size", "sample_size_unit", "surface", "inspection_date")
_VERDICT = ("pci", "rating", "pci_basis", "assessed", "note")
SAMPLE_COLUMNS = (*_UNIT, *_VERDICT)
SECTION_COLUMNS = (
    *_IDS,
    "surface",
    "units",
    "units_rated",
    "size_rated",
    "size_unit",
    *_VERDICT,
    "inspection_date",
)
DISTRESS_COLUMNS = (
    *_UNIT,
    *("distress_code", "distress", "severity", "quantity", "quantity_unit", "density_pct", "deduct"),
    *("area_seen", "section_size", "pci_basis", "assessed"),
)

Row = tuple[Any, ...]


def _verdict(pci: float | None, assessed: Assessed, note: str) -> Row:
    return *_rounded_verdict(None if pci is None else round(pci, 1), assessed), note


@lru_cache(4096)
def _rounded_verdict(pci: float | None, assessed: Assessed) -> Row:
    return pci, rating(pci), basis(pci, assessed), assessed_text(assessed)


def sample_row(rated: RatedUnit) -> Row:
    """The values of ``SAMPLE_COLUMNS``."""
    unit = rated.inspection
    return (
        *(unit.network_id, unit.branch_id, unit.section_id, unit.sample_id),
        *("additional" if unit.additional else "random", unit.size, unit.size_unit, unit.surface, unit.date),
        *_verdict(rated.pci, unit.assessed, rated.note),
    )


def section_row(section: RatedSection) -> Row:
    """The values of ``SECTION_COLUMNS``."""
    first, rated = section.first, sum(unit.pci is not None for unit in section.units)
    return (
        *(first.network_id, first.branch_id, first.section_id, first.surface, len(section.units), rated),
        *(round(section.size_rated, 2), section.size_unit),
        *_verdict(section.pci, section.assessed, section.note),
        max(unit.inspection.date for unit in section.units),
    )


def write_tables(folder: Path, units: Sequence[RatedUnit], sections: Sequence[RatedSection]) -> None:
    """Write the three tables. The one of distresses reads back as the table that was scored.

    In a project, each starts with the column ``asset``.
    """
    head = ("asset",) * any(unit.inspection.asset for unit in units)
    samples = [
        (
            *_asset(unit),
            *map(guarded, row[:4]),
            row[4],
            f"{row[5]:.10g}",
            *row[6:8],
            guarded(row[8]),
            *row[9:],
        )
        for unit, row in zip(units, map(sample_row, units), strict=True)
    ]
    write_rows(folder / DISTRESSES, (*head, *DISTRESS_COLUMNS), _distress_rows(units, samples))
    write_rows(folder / SAMPLES, (*head, *SAMPLE_COLUMNS), samples)
    rows = (
        (*_asset(section.units[0]), *map(guarded, row[:3]), *row[3:-1], guarded(row[-1]))
        for section, row in zip(sections, map(section_row, sections), strict=True)
    )
    write_rows(folder / SECTIONS, (*head, *SECTION_COLUMNS), rows)


def _asset(unit: RatedUnit) -> Row:
    return (guarded(unit.inspection.asset),) if unit.inspection.asset else ()


def _distress_rows(units: Sequence[RatedUnit], samples: Sequence[Row]) -> Iterator[Row]:
    for rated, sample in zip(units, samples, strict=True):
        unit, head = rated.inspection, sample[: -len(_VERDICT)]
        tail = (unit.section_size and f"{unit.section_size:.10g}", *sample[-3:-1])
        if not unit.records:
            yield (*head, "", "" if rated.pci is None else "no distress", *[""] * 6, *tail)
        for index, (code, severity, quantity, seen) in enumerate(unit.records):
            name, measure, _ = TYPES[code]
            scores = (
                (f"{rated.densities[index]:.4f}", f"{rated.deducts[index]:.1f}")
                if rated.deducts
                else ("", "")
            )
            measured = f"{quantity:.10g}", QUANTITY_UNITS[unit.size_unit][measure]
            yield (*head, code, name, severity, *measured, *scores, seen, *tail)
