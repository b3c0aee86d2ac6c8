"""A project's surveys, reviewed, compared between dates and written as one GeoPackage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pyproj import CRS

from infra_gis.condition.edits import apply_edits
from infra_gis.condition.history import Look
from infra_gis.condition.quantities import in_plan
from infra_gis.condition.review import Outcome, Reviewed, apply_decisions
from infra_gis.io.geopackage import read_survey
from infra_gis.io.geopackage_project import Entry, project_frame, write_project
from infra_gis.io.geopackage_roads import RoadFile, rated_layers, read_road
from infra_gis.io.review import moved
from infra_gis.jobs.project_findings_history import follow
from infra_gis.jobs.project_findings_pci import Sensed, apart, rate_dates, write_pci
from infra_gis.jobs.project_findings_review import Review, open_review, publish_findings
from infra_gis.jobs.project_findings_types import ROAD, TABLE, Findings, Outline, Sighting, Visit
from infra_gis.jobs.survey import GEOPACKAGE
from infra_gis.model.review import Decision
from infra_gis.model.survey import GONE, REJECTED, Distress, Survey

__all__ = [
    "Findings",
    "Outline",
    "Review",
    "Sighting",
    "Visit",
    "open_review",
    "publish_findings",
    "settle",
    "write_findings",
]


class Written(NamedTuple):
    """The names of the files, what is not on the map, and the map's CRS."""

    files: list[str]
    notes: list[str]
    crs: CRS | None


def settle(asset: str, visits: Sequence[Visit], review: Review) -> Findings:
    """Apply the review to an asset's surveys, follow each distress through them, and rate its pavement."""
    surveyed = sorted((one for one in visits if one.kind != TABLE), key=lambda one: one.date)
    roads, reviewed, notes, counts = dict[int, RoadFile](), [], [], Counter[object]()
    for index, visit in enumerate(surveyed):
        if visit.kind == ROAD:
            counts[visit.date] += 1
            roads[index] = road = apart(read_road(visit.path), counts[visit.date])
            distresses, edits = apply_edits(road.features, road.factor)
            survey, factor = replace(road.survey, distresses=distresses), road.factor
            notes += [f"{visit.date}: {note}" for note in edits]
        else:
            survey, factor = read_survey(visit.path), None
        reviewed.append(Reviewed(replace(survey, surveyed_on=visit.date), factor))
    outcome = _review(surveyed, reviewed, review.of(asset).decisions)
    looks = [
        Look(_after_review(one, roads.get(index)), visit.date, visit.kind, visit.position_error_m)
        for index, (visit, one) in enumerate(zip(surveyed, reviewed, strict=True))
    ]
    sensed = [Sensed(surveyed[index], road, looks[index]) for index, road in roads.items()]
    scores, history, remarks = rate_dates(asset, sensed, [one for one in visits if one.kind == TABLE])
    followed, unchecked = follow(looks)
    kept = [[at for at, one in enumerate(own) if one.review != REJECTED] for own in followed]
    every = [Sighting(index, one) for index, distresses in enumerate(followed) for one in distresses]
    return Findings(
        asset,
        surveyed,
        [
            replace(look.survey, distresses=tuple(distresses[at] for at in places))
            for look, distresses, places in zip(looks, followed, kept, strict=True)
        ],
        rejected=[one for one in every if one.distress.review == REJECTED],
        gone=[one for one in every if one.distress.trend == GONE],
        scores=scores,
        pci_history=history,
        notes=[*outcome.unmatched, *outcome.notes, *notes, *remarks],
        unmatched=outcome.unmatched,
        applied=outcome.applied,
        unchecked=[
            (index, place)
            for index, places in enumerate(kept)
            for place, at in enumerate(places)
            if at in unchecked[index]
        ],
    )


def _review(visits: Sequence[Visit], surveys: Sequence[Reviewed], decisions: Sequence[Decision]) -> Outcome:
    dates, whole = sorted({visit.date for visit in visits}), Outcome()
    dated = [(one.date or (dates[0] if len(dates) == 1 else None), one) for one in decisions]
    for date, one in dated:
        if one.fault or date not in dates:
            listed = ", ".join(map(str, dates)) or "none"
            reason = f"its asset has no survey on {date}" if date else "it has no date"
            whole.unmatched.append(one.unapplied(one.fault or f"{reason}; the dates are {listed}"))
    for day in dates:
        own = [survey for visit, survey in zip(visits, surveys, strict=True) if visit.date == day]
        valid = [one for date, one in dated if date == day and not one.fault]
        outcome = apply_decisions(
            own, [[moved(one, survey.original.frame) for survey in own] for one in valid]
        )
        whole.applied += outcome.applied
        whole.unmatched += outcome.unmatched
        whole.notes += [f"{day}: {note}" for note in outcome.notes]
    return whole


def _after_review(reviewed: Reviewed, road: RoadFile | None) -> Survey:
    """On a road, what was drawn anew gets the section and the unit that it lies in."""

    def located(one: Distress) -> Distress:
        if road is None or one.review is None or one.station_m is not None:
            return one
        middle = in_plan(one.geometry).point_on_surface()
        unit = next((unit for unit in road.units if unit.geometry.intersects(middle)), None)
        return (
            replace(one, asset=unit.section_id, element=unit.sample_id)
            if unit
            else replace(one, element=None)
        )

    return replace(reviewed.original, distresses=[located(one) for one in reviewed.distresses.values()])


def write_findings(
    scratch: Path, crs: CRS | None, findings: Sequence[Findings], outlines: Mapping[str, Outline]
) -> Written:
    """Write one distress.gpkg for all assets and dates, and the PCI tables if any pavement was rated.

    Without a ``crs`` the map takes that of the first survey that has one.
    """
    entries = []
    for one in findings:
        rated = dict(one.scores)
        for at, (visit, survey, ago) in enumerate(zip(one.visits, one.surveys, one.surveys_ago, strict=True)):
            scores = rated.pop(visit.date, None) if visit.kind == ROAD else None
            ratings = rated_layers(scores.rated_sections, scores.placed) if scores else None
            standing = [place for index, place in one.unchecked if index == at]
            entries.append(Entry(one.asset, visit.kind, visit.date, ago, survey, ratings, standing))
    frames = [*(entry.survey.frame for entry in entries), *(outline.frame for outline in outlines.values())]
    frame, applied = project_frame(crs, frames), [key for one in findings for key in one.applied]
    notes = write_project(scratch / GEOPACKAGE, frame, entries, outlines, applied)
    return Written([GEOPACKAGE, *write_pci(scratch, findings)], notes, frame.crs)
