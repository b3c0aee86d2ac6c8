"""A table of distresses, as the inspections of its sample units."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from infra_gis.errors import InputError
from infra_gis.io.pci_columns import Header, read_columns
from infra_gis.io.spreadsheets import Sheet
from infra_gis.model.distress_types import AREA, ASPHALT, CODES, CONCRETE, COUNT, JOINT_SEAL, SLABS, TYPES
from infra_gis.model.pci import INCH_POUND, QUANTITY_UNITS, UNITS, Assessed, Inspection, Record, completed
from infra_gis.model.years import survey_years

Ids = tuple[str, str, str, str]
"""Of the network, the branch, the section and the sample unit."""

LARGEST = 1e9
"""No size or quantity on a road reaches this, in any unit."""

ROUNDING = 1.002
"""Two figures for one size may differ by this factor, as after a conversion from feet."""

_UNIT_COLUMNS = (
    *("sample_size", "sample_size_unit", "section_size", "section_size_unit"),
    *("sample_type", "surface", "inspection_date"),
)
"""What holds for a whole unit, and need stand in only one of its rows."""


def read_inspections(path: Path) -> tuple[list[Inspection], list[str]]:
    """Read a CSV file or a workbook, with notes. A unit's rows that differ in ``assessed`` stay apart."""
    sheets, notes = read_columns(path)
    inspections = [one for sheet, values in sheets for one in _inspections(sheet, values)]
    if not inspections:
        raise InputError(f"{path}: has no rows under its header; add a row for each distress or clean unit")
    return inspections, notes


def _inspections(sheet: Sheet[Header], values: dict[str, list[Any]]) -> list[Inspection]:
    abouts = list(zip(*(values[name] for name in _UNIT_COLUMNS), strict=True))
    names = ("distress", "severity", "quantity", "quantity_unit", "area_seen")
    entries = list(zip(*(values[name] for name in names), strict=True))
    inspections, index = [], 0
    for ids, rows in _by_year(_group(sheet, values), values["inspection_date"]):
        try:
            about = abouts[rows[0]]
            for index in rows:
                if abouts[index] != about:
                    about = _agree(about, abouts[index])
            index = rows[0]
            assessed, supplements = values["assessed"][index]
            unit = _describe(ids, about, assessed)
            unit.supplements, unit.origin = supplements, sheet.place(index)
            totals: dict[tuple[int, str, float | None], float] = {}
            covered: dict[int, float] = {}
            for index in rows:
                _add(unit, entries[index], totals, covered)
        except ValueError as error:
            raise InputError(f"{sheet.place(index)}: {error}") from None
        unit.records = [Record(code, level, total, seen) for (code, level, seen), total in totals.items()]
        if assessed:
            recorded = {record.code for record in unit.records} if supplements else set()
            unit.assessed = completed(assessed | recorded, unit.surface)
        inspections.append(unit)
    return inspections


def _group(sheet: Sheet[Header], values: dict[str, list[Any]]) -> list[tuple[Ids, list[int]]]:
    """Each unit's IDs and rows. A blank ID repeats the one above, as under a merged cell."""
    groups: dict[object, tuple[Ids, list[int]]] = {}
    columns = (values[name] for name in ("network_id", "branch_id", "section_id", "sample_id"))
    above, typed_above, rows = ("", "", "", ""), None, list[int]()
    for index, typed in enumerate(zip(*columns, values["assessed"], values["sample_size"], strict=True)):
        if typed != typed_above:
            network, branch, section, sample, assessed, size = typed_above = typed
            if not section or section == above[2]:
                network, branch, section = network or above[0], branch or above[1], above[2]
                if not sample and size is None and (branch, network) == above[1::-1]:
                    sample = above[3]
            if not (section and sample):
                if not (sample or size or values["distress"][index][0] or values["quantity"][index]):
                    above, rows = (network, branch, section, ""), []
                    continue
                fault = f"has no {'sample' if section else 'section'}_id"
                raise InputError(f"{sheet.place(index)}: {fault}; add it, or delete the row if it is a total")
            above = network, branch, section, sample
            rows = groups.setdefault(("\0".join(above).casefold(), assessed), (above, []))[1]
        rows.append(index)
    return list(groups.values())


def _by_year(units: list[tuple[Ids, list[int]]], dates: list[str]) -> Iterator[tuple[Ids, list[int]]]:
    """A unit that was inspected in several years is one inspection for each, if every row says which."""
    years = survey_years(filter(None, dates))
    several = len(set(years.values())) > 1
    for ids, rows in units:
        own = [years.get(dates[row]) for row in rows] if several else [None]
        if all(own):
            for year in dict.fromkeys(own):
                yield ids, [row for row, its in zip(rows, own, strict=True) if its == year]
        else:
            yield ids, rows


def _agree(about: tuple[Any, ...], other: tuple[Any, ...]) -> tuple[Any, ...]:
    for name, first, second in zip(_UNIT_COLUMNS, about, other, strict=True):
        if first != second and first not in (None, "") and second not in (None, ""):
            shown = "differs" if isinstance(first, bool) else f"is {second}, but {first}"
            remedy = "make them agree, or give each inspection a table of its own"
            raise ValueError(f"the {name} {shown} in an earlier row of this sample unit; {remedy}")
    return tuple(second if first in (None, "") else first for first, second in zip(about, other, strict=True))


def _describe(ids: Ids, about: tuple[Any, ...], assessed: Assessed) -> Inspection:
    """The inspection without its records."""
    unrated = assessed is not None and not assessed
    size, typed_unit, whole, whole_unit, additional, surface, date = about
    if size is None or not (0 < size < LARGEST or (unrated and size == 0)):
        raise ValueError(
            "the sample_size is missing, not positive or too large; give an area or a slab count"
        )
    surface, size_unit, factor = _size_unit(typed_unit, surface, unrated)
    if whole is not None:
        if not 0 < whole < LARGEST:
            raise ValueError(f"the section_size is {whole:g}; give the section's area or number of slabs")
        measure, scale = UNITS[whole_unit or typed_unit]
        whole = whole * scale / UNITS[size_unit][1] if measure == UNITS[size_unit][0] else None
    return Inspection(*ids, surface, size * factor, size_unit, bool(additional), whole, date, assessed)


@cache
def _size_unit(typed: str, surface: str, unrated: bool) -> tuple[str, str, float]:
    if typed in (SLABS, "count") and surface in ("", CONCRETE):
        return CONCRETE, SLABS, 1.0
    if not typed or UNITS[typed][0] != AREA or (surface == CONCRETE and not unrated):
        fault = f"the sample_size_unit {typed} does not suit {surface or 'a sample unit'}"
        remedy = "give m2 or ft2 for asphalt, and slabs for concrete"
        raise ValueError(f"{fault if typed else 'has no sample_size_unit'}; {remedy}")
    if surface not in ("", ASPHALT) and not unrated:
        raise ValueError("the standard rates only asphalt and concrete; leave this sample unit out")
    return surface or ASPHALT, *((INCH_POUND, 9.0) if typed == "yd2" else (typed, 1.0))


def _add(
    unit: Inspection,
    entry: tuple[Any, ...],
    totals: dict[tuple[int, str, float | None], float],
    covered: dict[int, float],
) -> None:
    """Check one row, and add it to the unit's totals by severity and to what each distress covers."""
    (codes, attached), severity, quantity, typed_unit, seen = entry
    if quantity is not None and not 0 <= quantity < LARGEST:
        raise ValueError(
            f"the quantity {quantity:g} is {'negative' if quantity < 0 else 'too large'}; correct it"
        )
    if not codes:
        if quantity or severity:
            raise ValueError("has a severity or a quantity but no distress code; add the code")
        return
    code, factor, fills = _measure(codes, typed_unit, unit.size_unit)
    if quantity == 0 and not (code == JOINT_SEAL and (severity or attached)):
        return
    severity = _severity(code, severity, attached)
    if seen is not None and not 0 < seen < LARGEST:
        raise ValueError(f"the area_seen is {seen:g}; leave it empty where the whole unit was seen")
    if code == JOINT_SEAL:
        if covered.setdefault(code, ord(severity)) != ord(severity):
            raise ValueError("joint seal damage is rated once for a sample unit; give it one severity")
        totals[code, severity, None] = unit.size
        return
    if quantity is None:
        raise ValueError(f"has no quantity of {TYPES[code].name}; add it")
    totals[code, severity, seen] = totals.get((code, severity, seen), 0.0) + quantity * factor
    if fills:
        total = covered[code] = covered.get(code, 0.0) + quantity * factor
        if total > (size := seen or unit.size) * ROUNDING and unit.assessed != frozenset():
            fault = f"{TYPES[code].name} adds up to {total:g} {unit.size_unit}"
            raise ValueError(
                f"{fault}, more than its sample unit of {size:g}; correct the quantity or the size"
            )


@cache
def _measure(codes: tuple[int, ...], typed: str, size_unit: str) -> tuple[int, float, bool]:
    """The code on this surface, the factor to the unit's own system, and whether it can fill the unit."""
    surface = CONCRETE if size_unit == SLABS else ASPHALT
    if (code := next((code for code in codes if code in CODES[surface]), None)) is None:
        fault = f"code {codes[0]} ({TYPES[codes[0]].name}) is no distress of {surface}"
        raise ValueError(
            f"{fault}; give codes 1 to 20 with a size in m2 or ft2, or 21 to 39 with one in slabs"
        )
    name, measure, _ = TYPES[code]
    kept = QUANTITY_UNITS[size_unit][measure]
    given, scale = UNITS[typed or kept]
    if given != measure and (given, measure) != (COUNT, SLABS):
        fitting = " or ".join(
            dict.fromkeys(units[measure] for units in QUANTITY_UNITS.values() if measure in units)
        )
        raise ValueError(f"the unit {typed} does not suit {name}; give its quantity in {fitting}")
    return code, scale / UNITS[kept][1], measure in (AREA, SLABS)


@cache
def _severity(code: int, severity: str, attached: str) -> str:
    if not TYPES[code].has_severity:
        return ""
    if len({severity, attached} - {""}) != 1:
        raise ValueError(f"{TYPES[code].name} needs one severity; give L, M or H")
    return severity or attached
