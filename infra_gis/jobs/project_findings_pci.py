"""An asset's PCI on each date and from date to date, and the tables of a whole project."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import shapely

from infra_gis.condition.edits import counted_once
from infra_gis.condition.history import Look
from infra_gis.condition.merging import merge_inspections
from infra_gis.condition.pci_history import Rating, step
from infra_gis.condition.quantities import in_plan, inspect_units, seen_surface
from infra_gis.errors import InputError
from infra_gis.io import pci_results as results
from infra_gis.io.geopackage_roads import RoadFile
from infra_gis.io.paver import PAVER, paver_date, write_paver
from infra_gis.io.pci_table import read_inspections
from infra_gis.io.survey_placing import Move
from infra_gis.io.tables import write_guarded
from infra_gis.jobs.pci_scores import Scores, score
from infra_gis.jobs.project_findings_types import Findings, Visit
from infra_gis.jobs.road_units import placed_units
from infra_gis.model.pci import Inspection
from infra_gis.model.road import TRACED
from infra_gis.model.survey import ADDED, EDITED, REJECTED
from infra_gis.model.years import ONE_SURVEY_DAYS, survey_years

HISTORY = "pci_history.csv"
_OF_SECTION = ("branch_id", "section_id", "surface", "inspection_date", "pci", "pci_basis", "assessed")
_OF_STEP = ("compared_with", "units_compared", "pci_before", "pci_after", "change", "note")
HISTORY_COLUMNS = ("asset", *_OF_SECTION, *_OF_STEP)


class Sensed(NamedTuple):
    """A rated road's file, and its survey after review."""

    visit: Visit
    road: RoadFile
    look: Look


def apart(road: RoadFile, number: int) -> RoadFile:
    """The ``number``-th road survey of a date, from 1. Each numbers its traced roads from 1."""

    def name(section: str | None) -> Any:
        return f"{section} ({number})" if number > 1 and section and section.startswith(TRACED) else section

    features = [
        one._replace(distress=replace(one.distress, asset=name(one.distress.asset))) for one in road.features
    ]
    return replace(
        road, features=features, units=[replace(one, section_id=name(one.section_id)) for one in road.units]
    )


def rate_dates(
    asset: str, roads: Sequence[Sensed], tables: Sequence[Visit]
) -> tuple[dict[datetime.date, Scores], list[dict[str, Any]], list[str]]:
    """The scores by date, the rows of the history, and the notes on reading the tables."""
    walked: dict[datetime.date, list[Inspection]] = {}
    notes = []
    for table in tables:
        inspections, remarks = read_inspections(table.path)
        notes += [remark.replace(str(table.path), table.path.name) for remark in remarks]
        for one in inspections:
            if not paver_date(one.date) and len({*survey_years((one.date, str(table.date))).values()}) > 1:
                fault = f"the date {one.date} is ambiguous, and not of the survey of {table.date}"
                raise InputError(f"{one.origin}: {fault}; write it as 2025-04-03")
            own = datetime.date.fromisoformat(one.date) if paver_date(one.date) else table.date
            day = min(
                (road.visit.date for road in roads), key=lambda date: abs(date - own), default=table.date
            )
            day = next(
                date for date in (day, table.date, *walked, own) if abs(date - own).days <= ONE_SURVEY_DAYS
            )
            one.date = own.isoformat()
            walked.setdefault(day, []).append(one)
    scores, ratings, rows = {}, list[Rating](), []
    for day in sorted({*walked, *(road.visit.date for road in roads)}):
        sensed = [road for road in roads if road.visit.date == day]
        scores[day] = _scores(asset, sensed, walked.get(day, []))
        rating = _rating(day, scores[day], sensed, roads)
        for section, row in zip(rating.sections, scores[day].sections, strict=True):
            since, units, before, after, note = step(section, rating, ratings)
            pcis = [None if pci is None else round(pci, 1) for pci in (before, after)]
            change = None if pcis[0] is None or pcis[1] is None else round(pcis[1] - pcis[0], 1)
            compared = dict(zip(_OF_STEP, (str(since or ""), units, *pcis, change, note), strict=True))
            own_row = {name: row[name] for name in _OF_SECTION} | {"inspection_date": str(day)}
            rows.append({"asset": asset, **own_row, **compared})
        ratings.append(rating)
    return scores, rows, notes


def _scores(asset: str, roads: Sequence[Sensed], walked: Sequence[Inspection]) -> Scores:
    inspections, notes, placed = list[Inspection](), list[str](), {}
    for visit, road, look in roads:
        kept = [one for one in look.survey.distresses if one.review != REJECTED]
        counted, edits = counted_once(kept, [one for one in kept if one.review in (ADDED, EDITED)])
        found, remarks = inspect_units(replace(look.survey, distresses=counted), road.units, road.factor)
        for one in found:
            one.origin = str(visit.path)
        inspections, notes = inspections + found, notes + edits + remarks
        if move := Move.between(look.survey.frame, roads[0].look.survey.frame):
            for key, (unit, *areas) in placed_units(road.units, found, road.factor).items():
                placed[key] = (replace(unit, geometry=move(unit.geometry)), areas[0], areas[1])
    merged, remarks = merge_inspections([*inspections, *walked])
    for one in merged:  # Two assets may have sections of one name, and PAVER knows no assets.
        one.asset, one.branch_id = asset, one.branch_id or asset
    scores = score(merged, notes + remarks)
    scores.placed = placed
    return scores


def _rating(day: datetime.date, scores: Scores, sensed: Sequence[Sensed], roads: Sequence[Sensed]) -> Rating:
    """With the surface that was seen of each unit, in the Frame of the asset's first road survey."""
    seen, errors = {}, []
    for _, road, look in sensed if len({one.visit.date for one in roads}) > 1 else ():
        frame = next((one.look.survey.frame for one in roads if one.look.survey.frame.crs), look.survey.frame)
        move = Move.between(look.survey.frame, frame if look.survey.frame.crs else roads[0].look.survey.frame)
        if move and look.error_m is not None:
            errors.append(look.error_m + move.error_m)
            surface = seen_surface(look.survey.coverage)
            for unit in road.units:
                near = in_plan(shapely.clip_by_rect(surface, *unit.geometry.buffer(1).bounds))
                seen[unit.section_id, unit.sample_id] = in_plan(move(unit.geometry.intersection(near)))
    unknown = dict.fromkeys(scores.placed, shapely.Polygon())
    return Rating(day, scores.rated_sections, unknown | seen, max(errors, default=None))


def write_pci(folder: Path, findings: Sequence[Findings]) -> list[str]:
    """Write the tables of all assets and dates, and PAVER's XML of the full units. Returns their names."""
    every = [scores for one in findings for scores in one.scores.values()]
    if not every:
        return []
    results.write_tables(
        folder,
        [unit for scores in every for unit in scores.rated_units],
        [section for scores in every for section in scores.rated_sections],
    )
    rows: list[Mapping[str, Any]] = [row for one in findings for row in one.pci_history]
    write_guarded(
        folder / HISTORY, HISTORY_COLUMNS, ([row[name] for name in HISTORY_COLUMNS] for row in rows)
    )
    full = [
        unit.inspection
        for scores in every
        for unit in scores.rated_units
        if unit.pci is not None and unit.inspection.assessed is None
    ]
    if full:
        write_paver(folder / PAVER, full)
    return [*results.TABLES, HISTORY, *[PAVER] * bool(full)]
