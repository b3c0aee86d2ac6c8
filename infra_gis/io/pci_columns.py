"""The columns of a table of distresses, found by their headings and read into values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from infra_gis.errors import InputError
from infra_gis.io import pci_words as words
from infra_gis.io.pci_totals import drop_totals
from infra_gis.io.spreadsheets import Sheet, read_sheets
from infra_gis.io.tables import unguarded
from infra_gis.model.distress_types import SLABS

Header = dict[str, tuple[int, str]]
"""By column: its place, and the unit in its heading."""

_HEADINGS = words.synonyms(
    {
        "network_id": "network",
        "branch_id": "branch",
        "section_id": "section sectionno sectionnumber",
        "sample_id": "sample sampleno samplenumber sampleunit sampleunitid sampleunitno unitid unitno",
        "sample_type": "unittype",
        "sample_size": "samplearea sampleunitarea sampleunitsize unitarea unitsize size area slabcount slabs",
        "sample_size_unit": "samplesizeunits sizeunit sizeunits areaunit areaunits sampleareaunit",
        "section_size": "sectionarea",
        "section_size_unit": "sectionareaunit",
        "surface": "surfacetype pavementtype",
        "inspection_date": "date surveydate",
        "distress_code": "code distressno distressnumber",
        "distress": "distressname distresstype",
        "severity": "sev severitylevel",
        "quantity": "qty distressquantity",
        "quantity_unit": "quantityunits qtyunit qtyunits unit units uom",
        "area_seen": "",
        "assessed": "",
    }
)
_NUMBERS = ("sample_size", "section_size", "quantity", "area_seen")
_NEEDED = ("section_id", "sample_id", "sample_size", "distress_code", "severity", "quantity")
_IDS = ("network_id", "branch_id", "section_id", "sample_id")
_READERS = {
    **dict.fromkeys(_IDS, unguarded),
    **dict.fromkeys(("sample_size_unit", "section_size_unit", "quantity_unit"), words.read_unit),
    "sample_type": lambda text: words.is_additional(text) if text else None,
    "surface": lambda text: text if text == words.UNKNOWN else words.read_surface(text),
    "severity": words.read_severity,
    "assessed": lambda text: (words.read_assessed(text), words.is_supplement(text)),
}

LEAST_HEADINGS = 4
"""The header has this many known headings, an ID and a measure among them. A title block or a key has not."""


def read_columns(path: Path) -> tuple[list[tuple[Sheet[Header], dict[str, list[Any]]]], list[str]]:
    """Each sheet that holds distresses, with the values of every column, given or not; and notes."""
    if not (sheets := read_sheets(path, _find_header)):
        raise InputError(f"{path}: has no table of distresses; head its columns {', '.join(_NEEDED)}")
    notes = [note for sheet in sheets for note in _tidy(sheet)]
    return [(sheet, _values(sheet)) for sheet in sheets], notes


def _find_header(cells: Sequence[str]) -> Header | None:
    found = [(index, *known) for index, cell in enumerate(cells) if (known := _heading(words.squeeze(cell)))]
    names = {name for _, name, _ in found}
    if (
        len(names) < LEAST_HEADINGS
        or names.isdisjoint(_IDS[2:])
        or names.isdisjoint(("severity", "quantity"))
    ):
        return None
    exact = {name for index, name, _ in found if words.squeeze(cells[index]) == words.squeeze(name)}
    header: Header = {}
    for index, name, unit in found:
        if name in exact and words.squeeze(cells[index]) != words.squeeze(name):
            continue
        if name in header:
            raise ValueError(f"{cells[header[name][0]]} and {cells[index]} both head the {name}; rename one")
        header[name] = index, unit
    return header


def _heading(text: str) -> tuple[str, str] | None:
    if text in _HEADINGS:
        return _HEADINGS[text], SLABS if text.startswith("slab") else ""
    for cut in range(min(len(text), 20), 0, -1):
        if _HEADINGS.get(text[:cut]) in _NUMBERS[:2] and text[cut:] in words.UNIT_WORDS:
            return _HEADINGS[text[:cut]], words.UNIT_WORDS[text[cut:]]
    return None


def _tidy(sheet: Sheet[Header]) -> list[str]:
    header = sheet.header
    given = {*header, *["distress_code"] * ("distress" in header)}
    if missing := [name for name in _NEEDED if name not in given]:
        raise InputError(f"{sheet.name}: has no column {', '.join(missing)}; add it, or correct its heading")
    return drop_totals(sheet, {name: column for name, (column, _) in header.items()})


def _values(sheet: Sheet[Header]) -> dict[str, list[Any]]:
    header = sheet.header
    blank = ("",) * len(sheet.rows)
    cells = {name: sheet.columns[header[name][0]] if name in header else blank for name in _HEADINGS.values()}
    values: dict[str, list[Any]] = {name: sheet.parse(cells[name], read) for name, read in _READERS.items()}
    for name in _IDS:
        if all(re.fullmatch(r"\d+[.,]0|", cell) for cell in set(values[name])):
            values[name] = [cell[:-2] for cell in values[name]]  # whole numbers, saved as decimals
    values |= sheet.numbers({name: cells[name] for name in _NUMBERS})
    for name in _NUMBERS[:2]:
        if unit := header.get(name, (0, ""))[1]:
            values[f"{name}_unit"] = [own or unit for own in values[f"{name}_unit"]]
    dates = words.read_dates({unguarded(cell.strip()) for cell in set(cells["inspection_date"])})
    values["inspection_date"] = sheet.parse(cells["inspection_date"], lambda cell: dates[unguarded(cell)])
    pairs = list(map("\0".join, zip(cells["distress_code"], cells["distress"], strict=True)))
    values["distress"] = sheet.parse(pairs, _distress)
    return values


def _distress(pair: str) -> tuple[tuple[int, ...], str]:
    """The code decides, unless the name beside it is the standard's name of another distress."""
    code, name = (cell.strip() for cell in pair.split("\0", 1))
    codes, severity = words.read_distress(code or name)
    if code and (named := words.named_codes(name)) and not set(named) & set(codes):
        raise ValueError(f"the code is {code}, but {name} is code {named[0]} in the standard; correct one")
    return codes, severity
