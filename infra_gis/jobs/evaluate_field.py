"""The evaluate job for field measurements: a survey against a tape and a straightedge."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from infra_gis.errors import InputError, UsageError
from infra_gis.io.crs import WGS84, parse_crs, project
from infra_gis.io.field_table import SIZES, FieldTable, read_field_table
from infra_gis.io.geopackage_reader import distress_features, opened
from infra_gis.io.tables import write_table
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.survey import check_inputs_kept
from infra_gis.jobs.units import parse_length
from infra_gis.measure.agreement import Agreement, limits, pair_up
from infra_gis.model.frame import Floats
from infra_gis.model.survey import KINDS, REJECTED, Distress, Survey
from infra_gis.report.agreement import draw_agreement
from infra_gis.report.html import write_report
from infra_gis.report.parts import Table

SUMMARY, PAIRS, PLOT, REPORT = RESULTS = ("agreement.csv", "pairs.csv", "bland_altman.png", "report.html")

UNITS = {"area": "m2", "volume": "m3"}

KEYS = {
    "distress_id": ["distress_id"],
    "coordinates": ["x", "y"],
    "degrees": ["lon", "lat"],
    "station": ["station"],
    "id": ["id"],
}
"""The columns that rows are matched by, the surest first. A plain id may be the crew's own numbering."""

MOST_ROWS = 5000


@dataclass(frozen=True)
class FieldEvaluation:
    """The rows of ``agreement.csv`` and ``pairs.csv``, and the field table's rows that nothing matched."""

    agreement: list[dict[str, Any]]
    pairs: list[dict[str, Any]]
    missed: list[int]
    findings: list[str]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        return {"agreement": self.agreement, "missed_rows": self.missed, "notes": self.notes}


def evaluate_field(
    survey: PathLike,
    measurements: PathLike,
    output: PathLike,
    *,
    tolerance: str | float = 1.0,
    crs: str | None = None,
    overwrite: bool = False,
) -> FieldEvaluation:
    """Compare a distress.gpkg with measurements made by hand, as ``infra-gis evaluate field`` does.

    Parameters
    ----------
    tolerance
        How far a row's place may lie from its distress.
    crs
        Of the table's x and y, if not the survey's.
    """
    folder, path, reach = Path(output), Path(measurements), parse_length(tolerance, "--tolerance")
    check_output(folder, RESULTS, overwrite=overwrite)
    check_inputs_kept([folder / name for name in RESULTS], [path])
    table, (found, ids) = read_field_table(path), _numbered(Path(survey))
    if len(table.rows) > MOST_ROWS:
        raise InputError(f"{path}: has over {MOST_ROWS} rows; compare one road at a time")
    matches, notes = _match(path, table, found, ids, reach, crs)
    pairs = [
        _pair(table, row, found.distresses[index], ids[index], name)
        for row, index in sorted(matches.items())
        for name in SIZES
        if name in table.numbers and np.isfinite(table.numbers[name][row])
    ]
    if not (agreements := _agreements(pairs)):
        cause = "no size that the survey has too" if matches else "no row that matches a distress"
        raise InputError(f"{path}: has {cause}; check that it is of this survey, its places and --tolerance")
    missed = [number for row, number in enumerate(table.rows) if row not in matches]
    rows = [_statistics(*key, agreement) for key, agreement in agreements.items()]
    findings = [f"The survey has {len(matches)} of the {len(table.rows)} distresses measured in the field."]
    findings += map(_sentence, rows)
    notes += table.notes
    notes += [f"Not in the survey: row {', '.join(map(str, missed))}."] * bool(missed)
    if unsized := sum(pair["survey"] is None for pair in pairs):
        notes.append(f"The survey has no value for {unsized} of the measurements.")
    plot = draw_agreement({(_title(*key), UNITS.get(key[1], "m")): one for key, one in agreements.items()})
    with staged_output(folder, overwrite=overwrite) as scratch:
        write_table(scratch / SUMMARY, rows)
        write_table(scratch / PAIRS, pairs)
        (scratch / PLOT).write_bytes(plot)
        write_report(
            scratch / REPORT,
            title="Agreement with field measurements",
            findings=findings,
            pictures={"Each pair, the bias (solid) and the 95% limits of agreement (dashed)": plot},
            tables=[Table("Agreement", rows), Table("Pairs", pairs)],
            facts={"Survey": Path(survey).name, "Measurements": path.name},
            notes=notes,
        )
    return FieldEvaluation(rows, pairs, missed, findings, notes)


def _numbered(path: Path) -> tuple[Survey, list[int | None]]:
    """With the ids as the file has them, since a user may have deleted distresses."""
    with opened(path) as (database, survey):
        features = list(distress_features(path, database, survey.frame))
    return replace(survey, distresses=[one for *_, one in features]), [number for _, number, _ in features]


def _match(
    path: Path, table: FieldTable, survey: Survey, ids: list[int | None], tolerance: float, crs: str | None
) -> tuple[dict[int, int], list[str]]:
    """The index of the distress for each row that has one."""
    by = next((key for key, names in KEYS.items() if {*table.texts, *table.numbers} >= set(names)), None)
    if by is None:
        raise InputError(f"{path}: no column says which distress a row is; add id, x and y, or station")
    if crs and by != "coordinates":
        raise UsageError(f"--crs is for x and y, and {path} is matched by {by}; leave it out")
    allowed = np.tile([one.review != REJECTED for one in survey.distresses], (len(table.rows), 1)).astype(
        bool
    )
    for column, attribute in (("kind", "kind"), ("section", "asset")):
        if column in table.texts and (column == "kind" or by == "station"):
            given = np.array(table.texts[column])[:, None]
            allowed &= (given == "") | (
                given == np.array([getattr(one, attribute) or "" for one in survey.distresses], str)
            )
    if by in table.texts:
        indices = {str(number): index for index, number in enumerate(ids)}
        named = ((row, indices.get(text.lstrip("0"))) for row, text in enumerate(table.texts[by]))
        matches = {row: index for row, index in named if index is not None and allowed[row, index]}
        return matches, [f"Rows were matched by {by} to the survey's id."]
    places, shapes = (
        _by_station(path, table, survey) if by == "station" else _by_place(path, table, survey, crs)
    )
    if (empty := np.flatnonzero(~np.isfinite(places).all(axis=1))).size:
        raise InputError(
            f"{path}: row {table.rows[empty[0]]}: has no usable {by}; fill it in or remove the row"
        )
    doubt = survey.facts.get("position_error_m")
    matches, shift = pair_up(
        places, shapes, allowed, tolerance, doubt if isinstance(doubt, float | int) else 0
    )
    moved = f", after moving them all {np.hypot(*shift):.1f} m, which the survey's position error allows"
    return matches, [f"Rows were matched by {by} within {tolerance:g} m{moved * bool(shift.any())}."]


def _by_place(path: Path, table: FieldTable, survey: Survey, crs: str | None) -> tuple[Floats, np.ndarray]:
    on_grid = {"x", "y"} <= table.numbers.keys()
    xy = np.column_stack([table.numbers[name] for name in KEYS["coordinates" if on_grid else "degrees"]])
    if crs or not on_grid:
        if survey.frame.crs is None:
            raise InputError(
                f"{path}: gives places on a map, and the survey is on none; match by id or station"
            )
        xy = project(xy, parse_crs(crs) if crs else CRS(WGS84), survey.frame.crs)
    return survey.frame.from_source(xy), np.array([one.geometry for one in survey.distresses], object)


def _by_station(path: Path, table: FieldTable, survey: Survey) -> tuple[Floats, np.ndarray]:
    """Without offsets, everything lies on the centre line."""
    if "section" not in table.texts and len({one.asset for one in survey.distresses} - {None}) > 1:
        raise InputError(f"{path}: gives stations, and the survey has several sections; add a section column")
    sided = "offset" in table.numbers
    places = np.column_stack(
        [table.numbers["station"], table.numbers.get("offset", np.zeros(len(table.rows)))]
    )
    shapes = [
        None if one.station_m is None else shapely.Point(one.station_m, sided * (one.offset_m or 0))
        for one in survey.distresses
    ]
    return places, np.array(shapes, object)


def _pair(table: FieldTable, row: int, found: Distress, number: int | None, name: str) -> dict[str, Any]:
    unit = UNITS.get(name, "m")
    if name == "diameter":
        size = found.area_m2 and 2 * math.sqrt(found.area_m2 / math.pi)
    else:
        size = None if name == "width" and found.width_is_bound else getattr(found, f"{name}_{unit}")
    own = table.texts["id"][row] if "id" in table.texts else ""
    named = {"row": table.rows[row], "field_id": own, "distress_id": number, "kind": found.kind}
    return named | {"quantity": name, "unit": unit, "field": float(table.numbers[name][row]), "survey": size}


def _agreements(pairs: list[dict[str, Any]]) -> dict[tuple[str, str], Agreement]:
    groups: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for pair in pairs:
        if pair["survey"] is not None:
            groups.setdefault((pair["kind"], pair["quantity"]), []).append((pair["field"], pair["survey"]))
    return {key: Agreement(*np.transpose(groups[key])) for key in sorted(groups)}


def _statistics(kind: str, name: str, agreement: Agreement) -> dict[str, Any]:
    row = {"kind": kind, "quantity": name, "unit": UNITS.get(name, "m"), "pairs": len(agreement.field)}
    for suffix, values in (("", agreement.differences), ("_percent", agreement.percentages)):
        figures = (*limits(values), float(np.abs(values).mean()))
        for figure, value in zip(
            ("bias", "lower_limit", "upper_limit", "mean_absolute"), figures, strict=True
        ):
            row[figure + suffix] = value and float(f"{value:.4g}")
    return row


def _title(kind: str, name: str) -> str:
    return f"{KINDS.get(kind, kind)} {name}"


def _sentence(row: dict[str, Any]) -> str:
    low, high = row["lower_limit_percent"], row["upper_limit_percent"]
    span = "too few for limits of agreement" if low is None else f"95% limits {low:+.1f}% to {high:+.1f}%"
    title = _title(row["kind"], row["quantity"])
    return f"{title}: bias {row['bias_percent']:+.1f}%, {row['pairs']} pair(s), {span}."
