"""Tables as the page prints them, and the table of a survey's distresses."""

from __future__ import annotations

import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

from infra_gis.model.colours import KIND_COLOURS
from infra_gis.model.distress_types import SEVERITIES
from infra_gis.model.pci import RATINGS, rating
from infra_gis.model.survey import KINDS, Distress
from infra_gis.report.parts import Link, Row, Swatch, Table

NUMBER = re.compile(r"[≤≥]? ?[-+]?\d+(,\d{3})*(\.\d+)?(e[-+]\d+)?( ± [\d.]+)?( ?(%|m|mm|m²|px|px²))?")
"""A cell that is set to the right and sorted by its value."""

OTHER_COLOUR = "#000000"
"""Of a kind that a user made up."""

SEVERITY_COLOURS = dict(zip(SEVERITIES, ("#ffe545", "#fd9a50", "#e8402e"), strict=True))
STATE_COLOURS = {1: "#1a9850", 2: "#ffe545", 3: "#e8402e", 4: "#990a1e"}

PLACES = {"station_m": ("Station (m)", 1.0, 2), "offset_m": ("Offset (m)", 1.0, 2)}
SIZES = {
    "length_m": ("Length (m)", 1.0, 2),
    "width_m": ("Width (mm)", 1e3, 1),
    "area_m2": ("Area (m²)", 1.0, 3),
    "depth_m": ("Depth (mm)", 1e3, 1),
    "volume_m3": ("Volume (l)", 1e3, 2),
    "rotation_deg": ("Rotation (°)", 1.0, 2),
    "confidence": ("Confidence", 1.0, 2),
}
PIXELS = {
    "length_px": ("Length (px)", 1.0, 1),
    "width_px": ("Width (px)", 1.0, 1),
    "area_px": ("Area (px²)", 1.0, 1),
}
"""The numbers of a distress: heading, factor and decimals."""


def kind_swatch(kind: str) -> Swatch:
    return Swatch(KINDS.get(kind, kind), KIND_COLOURS.get(kind, OTHER_COLOUR))


def rating_swatch(pci: float | None) -> Swatch | None:
    return None if pci is None else Swatch(rating(pci), RATINGS[rating(pci)][1], pci)


def state_swatch(state: int | None) -> Swatch | None:
    return Swatch(str(state), STATE_COLOURS[state], state) if state in STATE_COLOURS else None


def worst_first(distresses: Sequence[Distress]) -> list[int]:
    """Their places in the list: by condition state, then severity, then size."""

    def weight(at: int) -> tuple[float, ...]:
        one = distresses[at]
        severity = SEVERITIES.index(one.severity) + 1 if one.severity in SEVERITIES else 0
        size = max(one.length_m or 0, (one.area_m2 or 0) ** 0.5)
        return one.condition_state or 0, severity, size, one.length_px or 0

    return sorted(range(len(distresses)), key=weight, reverse=True)


def distress_row(number: int | None, one: Distress, *, on_road: bool) -> Row:
    """Sizes in pixels stand in only where metres lack."""
    severity = None
    if one.severity in SEVERITIES:
        rank = SEVERITIES.index(one.severity)
        severity = Swatch(("Low", "Medium", "High")[rank], SEVERITY_COLOURS[one.severity], rank)
    row: dict[str, object] = {"ID": number, "Kind": kind_swatch(one.kind), "Severity": severity}
    row |= {"State": state_swatch(one.condition_state), "Trend": one.trend, "Review": one.review}
    row |= {"Sample unit" if on_road else "Element": one.element, "Image": one.source if one.placed else None}
    unscaled = one.length_m is None and one.area_m2 is None
    for name, (heading, factor, decimals) in (PLACES | SIZES | PIXELS).items():
        value = getattr(one, name) if unscaled or name not in PIXELS else None
        row[heading] = None if value is None else f"{value * factor:.{decimals}f}"
    if one.width_m and one.width_is_bound:
        row["Width (mm)"] = f"≤ {one.width_m * 1e3:.2f}"
    elif one.width_m and one.width_error_m:
        row["Width (mm)"] = f"{one.width_m * 1e3:.2f} ± {one.width_error_m * 1e3:.2f}"
    return row | {"Note": one.note}


def score_table(title: str, heading: str, scores: Mapping[str, Row]) -> Table:
    """An evaluation's rows by name, with their keys as headings."""
    rows = [
        {heading: name} | {key.replace("_", " "): value for key, value in row.items()}
        for name, row in scores.items()
    ]
    return Table(title, rows)


def _cell(value: object) -> Swatch | Link | str:
    if isinstance(value, Swatch | Link):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return "" if value != value else f"{float(value):,.4f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value)


def lay_out(table: Table, most: int) -> dict[str, Any]:
    """The first rows, without the columns that are empty in all of them."""
    rows = table.rows[:most]
    headings = dict.fromkeys(heading for row in rows for heading in row)
    columns = {heading: [_cell(row.get(heading)) for row in rows] for heading in headings}
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    return {
        "title": table.title,
        "note": table.note,
        "headings": list(columns),
        "numeric": [
            all(isinstance(cell, str) and NUMBER.fullmatch(cell) for cell in cells if cell)
            for cells in columns.values()
        ],
        "rows": list(zip(*columns.values(), strict=True)),
        "total": table.total or len(table.rows),
    }
