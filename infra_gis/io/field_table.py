"""A table of distresses that were measured by hand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from infra_gis.errors import InputError, UsageError
from infra_gis.io.pci_table import LARGEST
from infra_gis.io.pci_words import squeeze, synonyms
from infra_gis.io.spreadsheets import Sheet, is_total, read_sheets, totals_note
from infra_gis.model.frame import Floats
from infra_gis.model.stationing import parse_station
from infra_gis.model.survey import KINDS

LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048, "in": 0.0254, "inches": 0.0254}
AREAS = {name: size**2 for unit, size in LENGTHS.items() for name in (f"{unit}2", f"sq{unit}")}
VOLUMES = {f"{unit}3": size**3 for unit, size in LENGTHS.items()} | dict.fromkeys(("l", "litres"), 0.001)

SIZES = dict.fromkeys(("length", "width", "depth", "diameter"), LENGTHS) | {"area": AREAS, "volume": VOLUMES}
"""What may be measured, with the metres of each unit that its heading may end in."""

PLAIN = synonyms(
    {
        "id": "no nr number",
        "distress_id": "surveyid fid",
        "kind": "type distress distresstype",
        "section": "sectionid asset road",
        "x": "easting east e xm eastingm",
        "y": "northing north n ym northingm",
        "lon": "long lng longitude",
        "lat": "latitude",
    }
)

ALONG = synonyms({"station": "chainage sta", "offset": ""})
"""In metres, unless the heading names a unit."""

WORDS = {"alligator": "alligator_crack", "fatigue": "alligator_crack", "block": "block_crack"}
WORDS |= {"crack": "crack", "longitudinal": "crack", "transverse": "crack", "rut": "rutting"}

Header = dict[str, tuple[int, float]]
"""For each meaning, its column and the size of its unit."""


@dataclass(frozen=True)
class FieldTable:
    """Columns by their meaning. Numbers are metres, except x, y, lon and lat, and NaN where left empty."""

    rows: list[int]
    texts: dict[str, list[str]]
    numbers: dict[str, Floats]
    notes: list[str]


def read_field_table(path: Path) -> FieldTable:
    sheets = read_sheets(path, _header)
    if len(sheets) != 1:
        cause = (
            "several sheets of measurements; keep one" if sheets else "no heading such as depth_mm; add one"
        )
        raise InputError(f"{path}: has {cause}")
    sheet = sheets[0]
    notes = totals_note(sheet, totals := _totals(sheet))
    sheet.drop(totals)
    if not sheet.rows:
        raise InputError(f"{path}: has no rows under its headings; add the measurements")
    cells = {name: sheet.columns[column] for name, (column, _) in sheet.header.items()}
    named: list[str] = [name for name in ("id", "distress_id", "section", "kind") if name in cells]
    texts = {name: sheet.parse(cells.pop(name), _kind if name == "kind" else str) for name in named}
    stations = {"station": sheet.parse(cells.pop("station"), _station)} if "station" in cells else {}
    read = sheet.numbers(cells) | stations
    numbers = {name: np.array(values, float) * sheet.header[name][1] for name, values in read.items()}
    _check_sizes(sheet, numbers)
    return FieldTable(sheet.rows, texts, numbers, notes)


def _totals(sheet: Sheet[Header]) -> set[int]:
    """Labelled rows. A section called "Mean" is real if its row has a place, and a kind or a twin."""
    cells = {name: sheet.columns[column] for name, (column, _) in sheet.header.items()}
    names = [sheet.columns[0], cells.pop("section", ())]
    places = [cells[name] for name in ("id", "distress_id", "x", "lon", "station") if name in cells]
    totals = {index for column in cells.values() for index, cell in enumerate(column) if is_total(cell)}
    for column in names:
        counts = Counter(column)
        for index in (index for index, cell in enumerate(column) if is_total(cell)):
            real = cells["kind"][index].strip() if "kind" in cells else counts[column[index]] > 1
            if not (real and any(place[index].strip() for place in places)):
                totals.add(index)
    return totals


def _header(headings: Sequence[str]) -> Header | None:
    found: list[tuple[str, tuple[int, float]]] = []
    for column, heading in enumerate(map(squeeze, headings)):
        if heading in PLAIN:
            found.append((PLAIN[heading], (column, 1.0)))
        for word, name in (ALONG | {name: name for name in SIZES}).items():
            before, named, unit = heading.partition(word)
            units = SIZES.get(name, LENGTHS | {"": 1.0, "km": 1000.0})
            if named and before in ("", "max", "maximum", "field", "measured", "manual"):
                if unit in units:
                    found.append((name, (column, units[unit])))
                elif not unit:
                    raise ValueError(
                        f"{headings[column]!r} has no unit; write it as {name}_{next(iter(units))}"
                    )
    if not (names := [name for name, _ in found]) or not SIZES.keys() & names:
        return None
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two columns give the {twice[0]}; keep one")
    return dict(found)


def _kind(cell: str) -> str:
    """
    >>> _kind("Potholes"), _kind("transverse crack"), _kind("Alligator cracking")
    ('pothole', 'crack', 'alligator_crack')
    """
    text, words = squeeze(cell), WORDS | {squeeze(kind): kind for kind in KINDS}
    if text and not (kinds := [kind for word, kind in words.items() if word in text]):
        raise ValueError(f"{cell[:40]!r} is no kind of distress; use one of {', '.join(KINDS)}")
    return kinds[0] if text else ""


def _station(cell: str) -> float | None:
    try:
        return parse_station(cell) if cell else None
    except UsageError as error:
        raise ValueError(str(error)) from None


def _check_sizes(sheet: Sheet[Header], numbers: dict[str, Floats]) -> None:
    for name in SIZES:
        if (
            name in numbers
            and (wrong := np.flatnonzero((numbers[name] <= 0) | (numbers[name] > LARGEST))).size
        ):
            raise InputError(
                f"{sheet.place(wrong[0])}: the {name} is not positive, or is vast; correct it or clear it"
            )
