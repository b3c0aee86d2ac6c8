"""What was recorded in a sample unit, and the ratings of units and sections."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from infra_gis.model.distress_types import AREA, CODES, COUNT, LENGTH, SLABS, TYPES

FOOT = 0.3048

METRIC, INCH_POUND = "m2", "ft2"
QUANTITY_UNITS = {
    METRIC: {AREA: "m2", LENGTH: "m", COUNT: "count"},
    INCH_POUND: {AREA: "ft2", LENGTH: "ft", COUNT: "count"},
    SLABS: {SLABS: "slabs"},
}
"""By the unit of a sample unit's size: the unit that each measure is kept in."""

UNITS = {
    "m": (LENGTH, 1.0),
    "ft": (LENGTH, FOOT),
    "yd": (LENGTH, 3 * FOOT),
    "m2": (AREA, 1.0),
    "ft2": (AREA, FOOT**2),
    "yd2": (AREA, 9 * FOOT**2),
    "count": (COUNT, 1.0),
    "slabs": (SLABS, 1.0),
}
"""What each unit measures, and its size in SI."""

FULL, UPPER_BOUND, NOT_RATED = "full", "upper bound", "not rated"
ALL, NONE = "all", "none"

RATINGS = {
    "Good": (85, "#1a9850"),
    "Satisfactory": (70, "#a6d96a"),
    "Fair": (55, "#ffe545"),
    "Poor": (40, "#fd9a50"),
    "Very poor": (25, "#e8402e"),
    "Serious": (10, "#990a1e"),
    "Failed": (0, "#4d4d4d"),
}
"""The PCI above which each rating starts, and its colour."""

NOT_RATED_COLOUR = "#9e9e9e"

Assessed = frozenset[int] | None
"""The codes of the distress types that were assessed, or None for all."""


class Record(NamedTuple):
    """A quantity of one distress and severity. ``area_seen`` is set where it is not the whole unit's."""

    code: int
    severity: str
    quantity: float
    area_seen: float | None = None


@dataclass(slots=True)
class Inspection:
    """One look at one sample unit. Sizes and quantities are in the ``QUANTITY_UNITS`` of ``size_unit``.

    Attributes
    ----------
    assessed
        An empty set means that the unit has no PCI.
    supplements
        Whether it stands only for the types that sensors leave out, if sensors also saw the unit.
    date
        YYYY-MM-DD, or as it was typed where that is ambiguous, or empty.
    origin
        The file and the row, for messages.
    asset
        The project's asset, if it is in one.
    extremes
        The records if every measured size were less, and more, by its error. Empty where that changes none.
    """

    network_id: str
    branch_id: str
    section_id: str
    sample_id: str
    surface: str
    size: float
    size_unit: str
    additional: bool = False
    section_size: float | None = None
    date: str = ""
    assessed: Assessed = None
    supplements: bool = False
    note: str = ""
    origin: str = ""
    records: list[Record] = field(default_factory=list)
    asset: str = ""
    extremes: tuple[list[Record], ...] = ()

    @property
    def name(self) -> str:
        return f"sample unit {self.sample_id} of section {self.section_id}"


@dataclass(slots=True)
class RatedUnit:
    """A unit's PCI, with the density and the deduct of each of its records. Without a PCI it has neither.

    ``span`` is its least and greatest PCI, if sizes lie at the limit between two severities.
    """

    inspection: Inspection
    pci: float | None
    densities: list[float]
    deducts: list[float]
    note: str
    span: tuple[float, float] | None = None


@dataclass(slots=True)
class RatedSection:
    """A section's PCI. ``assessed`` holds the types that were assessed in all of its rated units.

    ``year`` is set where the section also has a PCI of another year.
    """

    units: list[RatedUnit]
    pci: float | None
    size_rated: float
    size_unit: str
    assessed: Assessed
    note: str
    year: str = ""

    @property
    def first(self) -> Inspection:
        return self.units[0].inspection


def rating(pci: float | None) -> str:
    """The name of a PCI's class, by the PCI to one decimal.

    >>> rating(85.1), rating(85.04), rating(0), rating(None)
    ('Good', 'Satisfactory', 'Failed', '')
    """
    if pci is None:
        return ""
    return next((name for name, (least, _) in RATINGS.items() if round(pci, 1) > least), "Failed")


def completed(assessed: frozenset[int], surface: str) -> Assessed:
    """The types that apply to a surface, or None once none of its types is missing."""
    own = assessed.intersection(CODES[surface])
    return None if own and len(own) == len(CODES[surface]) else own


def basis(pci: float | None, assessed: Assessed) -> str:
    return NOT_RATED if pci is None else FULL if assessed is None else UPPER_BOUND


@cache
def assessed_text(assessed: Assessed) -> str:
    """The types by code and name, as every table and layer lists them.

    >>> assessed_text(frozenset({13, 1})), assessed_text(None)
    ('1 alligator cracking, 13 potholes', 'all')
    """
    if assessed is None:
        return ALL
    return ", ".join(f"{code} {TYPES[code].name}" for code in sorted(assessed)) or NONE
