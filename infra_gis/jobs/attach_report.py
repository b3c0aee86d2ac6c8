"""What attaching found, as a result, as tables and in words."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import shapely

from infra_gis.io.crs import label
from infra_gis.io.tables import write_guarded
from infra_gis.model.elements import ElementStates, Feature, Structure
from infra_gis.model.lists import some_names
from infra_gis.model.survey import KINDS, Distress, Survey
from infra_gis.report.html import write_report
from infra_gis.report.parts import Model, Row, Solid, Table
from infra_gis.report.summaries import counted

STATES, ATTACHED, UNATTACHED, REPORT = FILES = (
    "condition_states.csv",
    "attached.csv",
    "unattached.csv",
    "report.html",
)

QUANTITIES = ("total", "state_1", "state_2", "state_3", "undetermined", "unseen", "at_least_2")

LEGENDS = {
    "state_3": ("Has state 3", "#ecc4bf"),
    "state_2": ("Has state 2", "#f0e0a8"),
    "at_least_2": ("Has state 2 or 3", "#efd0a8"),
    "undetermined": ("Has undetermined surface", "#a9bfd4"),
    "unseen": ("Has unseen surface", "#c4c4c4"),
    "state_1": ("All in state 1", "#9cc79a"),
}
"""An element is drawn as the first of these that it has."""


class Unattached(NamedTuple):
    """A distress that is on no element. ``id`` is its place in its survey, from 1."""

    survey: str
    id: int
    kind: str
    source: str | None
    reason: str


@dataclass(frozen=True)
class AttachResult:
    """``surveys`` are those that were given, in their own frames, with each distress's element and state.

    ``states`` come in order of date, and ``features`` lie in the structure's frame.
    """

    structure: Structure
    surveys: list[Survey]
    states: list[ElementStates]
    features: list[Feature]
    unattached: list[Unattached]
    notes: list[str]
    files: list[Path]

    @property
    def latest(self) -> list[ElementStates]:
        """Of each element, the states on the last date on which any of it was seen."""
        rows: dict[tuple[str, int | None], ElementStates] = {}
        for row in self.states:
            before = rows.get((row.element, row.number))
            if not before or row.unseen < row.total or before.unseen == before.total:
                rows[row.element, row.number] = row
        return list(rows.values())

    def summary(self) -> dict[str, Any]:
        return {
            "attached": [_attached(each) for each in self.features],
            "unattached": [each._asdict() for each in self.unattached],
            "states": state_rows(self.states),
            "notes": self.notes,
            "files": [str(file) for file in self.files],
        }


def state_rows(states: Iterable[ElementStates]) -> list[dict[str, Any]]:
    return [asdict(row) | {"surveyed_on": row.surveyed_on and row.surveyed_on.isoformat()} for row in states]


_SIZES = ("station_m", "offset_m", "length_m", "width_m", "width_error_m", "area_m2", "depth_m")
_ATTACHED = ("defect", "surveyed_on", "kind", "element", "state", "aashto_defect", "share", *_SIZES, "source")


def _part(feature: Feature) -> Distress:
    """With the sizes of the part on this element, so that columns add up. An area's span is no such size."""
    distress = feature.distress
    spans = distress.area_m2 is not None and not distress.kind.endswith("crack")
    length, area = (size and size * feature.share for size in (distress.length_m, distress.area_m2))
    return replace(distress, length_m=distress.length_m if spans else length, area_m2=area)


def _attached(feature: Feature) -> dict[str, Any]:
    distress, day = _part(feature), feature.surveyed_on and feature.surveyed_on.isoformat()
    sizes = [None if (size := getattr(distress, name)) is None else round(float(size), 6) for name in _SIZES]
    first = feature.label, day, distress.kind, feature.element.name, feature.state, feature.defect
    return dict(zip(_ATTACHED, (*first, round(feature.share, 3), *sizes, distress.source), strict=True))


def _by_number(states: Iterable[ElementStates]) -> list[ElementStates]:
    """The whole bridge's quantities of each AASHTO element on each date, as a federal report lists them."""
    summed: dict[tuple[object, int], ElementStates] = {}
    for row in states:
        if row.number:
            before = summed.get((row.surveyed_on, row.number))
            added: dict = {name: getattr(row, name) + getattr(before, name, 0) for name in QUANTITIES}
            summed[row.surveyed_on, row.number] = replace(row, **added)
    return list(summed.values())


def _in_words(row: ElementStates) -> str:
    parts = {f"in state {state}": getattr(row, f"state_{state}") for state in (3, 2, 1)}
    doubt = f" ({row.at_least_2:,} of them at least state 2)" if row.at_least_2 else ""
    parts |= {f"undetermined{doubt}": row.undetermined, "unseen": row.unseen}
    listed = ", ".join(f"{quantity:,} {name}" for name, quantity in parts.items() if quantity)
    day = f" on {row.surveyed_on}" if row.surveyed_on else ""
    return f"Element {row.number}{day}, of {row.total:,} {row.unit.replace('2', '²')}: {listed}."


def findings(result: AttachResult) -> list[str]:
    count = sum(len(survey.distresses) for survey in result.surveys)
    hosts = len({feature.element.id for feature in result.features})
    first = (
        f"Attached: {count - len(result.unattached):,} of {counted(count, 'distress', 'distresses')}, on "
        f"{hosts:,} of {counted(len(result.structure.elements), 'element')}."
    )
    rows = sorted(_by_number(result.states), key=lambda row: str(row.surveyed_on or ""), reverse=True)
    return [first, *(_in_words(row) for row in rows if row.unseen < row.total)]


def not_assessed(result: AttachResult) -> list[str]:
    rows, said = result.latest, []
    far = sum(each.reason.endswith("nearest element") for each in result.unattached)
    counts = {
        "are beyond the tolerance": far,
        "need your word on their element": len(result.unattached) - far,
    }
    said += [f"Distresses that {why} are not attached: {count:,}." for why, count in counts.items() if count]
    seen = {row.element for row in rows if row.unseen < row.total}
    if unseen := [each.name for each in result.structure.elements if each.name not in seen]:
        said.append(f"No survey is known to have seen {some_names(unseen)}.")
    if unnumbered := [row.element for row in rows if row.number is None]:
        said.append(
            f"No state can be proposed for {some_names(unnumbered)}: give AASHTO numbers with --element."
        )
    remarks = (f"{each.rstrip('.')}." for row in rows if row.number for each in row.note.split(". ") if each)
    return [*said, *dict.fromkeys(remarks), "The states are proposals. State 4 takes an engineer's review."]


def _state_cells(row: ElementStates, *, named: bool) -> Row:
    return {
        "Date": str(row.surveyed_on or ""),
        **({"Element": row.element} if named else {}),
        "AASHTO": str(row.number or ""),
        "Unit": row.unit.replace("2", "²"),
        **{name.replace("_", " ").capitalize(): getattr(row, name) for name in QUANTITIES},
    }


def _defect_cells(feature: Feature) -> Row:
    distress = _part(feature)
    width = None if distress.width_m is None or distress.kind != "crack" else f"{distress.width_m * 1000:.2f}"
    sizes = {
        "Station (m)": distress.station_m,
        "Offset (m)": distress.offset_m,
        "Length (m)": distress.length_m,
    }
    return (
        {"Defect": feature.label, "Date": str(feature.surveyed_on or ""), "Element": feature.element.name}
        | {"State": feature.state or "no defect"}
        | {heading: None if size is None else f"{size:.2f}" for heading, size in sizes.items()}
        | {"Width (mm)": f"≤ {width}" if width and distress.width_is_bound else width}
        | {
            "Area (m²)": None if distress.area_m2 is None else f"{distress.area_m2:.3f}",
            "Source": distress.source,
        }
    )


def tables(result: AttachResult) -> list[Table]:
    worst = sorted(result.features, key=lambda each: -(each.distress.condition_state or 1.5))
    lost: list[Row] = [
        {
            "Survey": each.survey,
            "ID": each.id,
            "Kind": KINDS[each.kind],
            "Source": each.source,
            "Why": each.reason,
        }
        for each in result.unattached
    ]
    adding = (
        "The three states, undetermined and unseen add up to the total. At least 2 is a part of undetermined."
    )
    every = [
        Table(
            "Condition states of the bridge",
            [_state_cells(row, named=False) for row in _by_number(result.states)],
            adding,
        ),
        Table("Condition states by element", [_state_cells(row, named=True) for row in result.states]),
        Table("Attached defects", [_defect_cells(each) for each in worst]),
        Table("Not attached", lost),
    ]
    return [table for table in every if table.rows]


def meshes(result: AttachResult) -> Model:
    """The elements, coloured by their worst state, with the defects as they are drawn in the IFC."""
    solids, rows = [], result.latest
    for element in result.structure.elements:
        own = [row for row in rows if row.global_id == element.id]
        worst = next(name for name in LEGENDS if any(getattr(row, name) for row in own))
        solids.append(Solid(element.name, element.mesh, *LEGENDS[worst]))
    drawn = [
        replace(each.distress, geometry=shapely.multipolygons(shapely.polygons(each.corners)))
        for each in result.features
        if len(each.corners)
    ]
    return Model(solids, drawn)


def write(folder: Path, result: AttachResult, tolerance: float) -> None:
    """Write the tables and the report."""
    structure, headings = result.structure, [field.name for field in fields(ElementStates)]
    write_guarded(folder / STATES, headings, (row.values() for row in state_rows(result.states)))
    write_guarded(folder / ATTACHED, _ATTACHED, (_attached(each).values() for each in result.features))
    write_guarded(folder / UNATTACHED, Unattached._fields, result.unattached)
    write_report(
        folder / REPORT,
        title=f"Condition of {structure.name}",
        findings=findings(result),
        not_assessed=not_assessed(result),
        figures=[meshes(result)],
        tables=tables(result),
        facts={
            "CRS": label(structure.frame.crs) if structure.frame.crs else "None",
            "Tolerance": f"{tolerance:g} m",
        },
        notes=result.notes,
    )
