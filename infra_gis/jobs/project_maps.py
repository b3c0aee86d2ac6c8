"""An asset's latest surveys, each with the one before, as maps in one frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from infra_gis.io.survey_placing import Move
from infra_gis.jobs import pci_report as pci
from infra_gis.jobs.project_asset import AssetResult
from infra_gis.jobs.project_findings_types import CHANGE, IMAGERY, ROAD, Findings
from infra_gis.model.frame import Frame
from infra_gis.model.survey import ON_SURFACE
from infra_gis.report.parts import Map, Shape

JOBS = {
    IMAGERY: "Imagery",
    CHANGE: "Change in the scans",
    ROAD: "Road survey",
    "model": "Model from the drawing",
    "video": "Reconstruction from video",
    "as_built": "Scan against the model",
}


def pairs(findings: Findings) -> Iterator[tuple[int, int | None]]:
    """The place of each latest survey, and of its counterpart on the date before, where that is plain."""
    places: dict[tuple[str, int], list[int]] = {}
    for at, (visit, ago) in enumerate(zip(findings.visits, findings.surveys_ago, strict=True)):
        places.setdefault((visit.kind, ago), []).append(at)
    for (kind, ago), latest in places.items():
        if not ago:
            before = places.get((kind, 1), [])
            yield from zip_longest(latest, before if len(before) == len(latest) else [])


def label_of(findings: Findings, at: int) -> str:
    return f"{JOBS[findings.visits[at].kind]}, {findings.visits[at].date}"


def earlier_count(findings: Findings, at: int) -> int:
    """The distresses that take their IDs before those of a survey."""
    return sum(len(one.distresses) for one in findings.surveys[:at])


def moved(things: Sequence[Any], source: Frame, target: Frame) -> list[Any] | None:
    """Anything with a geometry, or None where no way leads to the other frame."""
    if source == target or not things:
        return list(things)
    if (move := Move.between(source, target)) is None:
        return None
    both = zip(things, move([one.geometry for one in things]), strict=True)
    return [
        one._replace(geometry=shape) if isinstance(one, Shape) else replace(one, geometry=shape)
        for one, shape in both
    ]


def _map(result: AssetResult, findings: Findings, at: int, frame: Frame, first_id: int) -> Map | None:
    survey, visit, shapes = findings.surveys[at], findings.visits[at], []
    found, seen, parts = (
        moved(one, survey.frame, frame) for one in (survey.distresses, survey.coverage, survey.components)
    )
    if found is None or seen is None or parts is None:
        return None
    if result.attached and frame.crs and any(one.placed in (None, ON_SURFACE) for one in seen):
        structure = result.attached.structure
        outlines = [
            Shape(one.name, one.outline.boundary, "Bridge elements")
            for one in structure.elements
            if one.outline.area
        ]
        shapes = moved(outlines, structure.frame, frame) or []
    if visit.kind == ROAD and visit.date in findings.scores:
        first = next(
            place for place, one in enumerate(findings.visits) if (one.kind, one.date) == (ROAD, visit.date)
        )
        shapes = (
            moved(pci.pci_shapes(findings.scores[visit.date]), findings.surveys[first].frame, frame) or []
        )
    survey = replace(survey, frame=frame, distresses=found, coverage=seen, components=parts)
    first_id += earlier_count(findings, at)
    return Map(survey, label_of(findings, at), shapes=shapes, ids=range(first_id, first_id + len(found)))


def asset_maps(result: AssetResult, findings: Findings, first_id: int) -> Iterator[Map]:
    for at, before in pairs(findings):
        frame = findings.surveys[at].frame
        if latest := _map(result, findings, at, frame, first_id):
            yield replace(
                latest, earlier=None if before is None else _map(result, findings, before, frame, first_id)
            )
