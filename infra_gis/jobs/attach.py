"""Attaching surveyed distresses to the elements of an IFC model, with their condition states."""

from __future__ import annotations

import datetime
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from infra_gis.condition.attaching import Inspection, Placed, all_members
from infra_gis.condition.draping import Surface
from infra_gis.errors import InputError, UsageError
from infra_gis.io.geopackage_reader import read_survey
from infra_gis.io.ifc_defects import earlier_dates, write_defects
from infra_gis.io.ifc_elements import open_structure
from infra_gis.io.scan_placing import heights_differ
from infra_gis.io.survey_placing import has_heights, moved, with_heights
from infra_gis.jobs import attach_report
from infra_gis.jobs.attach_options import Photo, element_numbers, parse_limits, photo_elements
from infra_gis.jobs.attach_report import AttachResult, Unattached
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.survey import check_inputs_kept
from infra_gis.jobs.units import parse_length
from infra_gis.model.elements import Structure
from infra_gis.model.survey import KINDS, Coverage, Distress, Survey, has_place

IFC = "bridge.ifc"
FILES = (IFC, *attach_report.FILES)

TOLERANCE_M = 0.15
"""Reaches a deck through its usual surfacing, and allows for a survey's control and the builder's errors."""

WIDEST_TOLERANCE_M = 5.0
"""Beyond this a tolerance was typed in millimetres without its unit."""


def _read(surveys: PathLike | Survey | Sequence[PathLike | Survey]) -> dict[str, Survey]:
    """Each survey once, by the name that messages give it."""
    given = [surveys] if isinstance(surveys, str | os.PathLike | Survey) else surveys
    read, paths = {}, set()
    for number, each in enumerate(given, 1):
        if isinstance(each, Survey):
            read[f"survey {number}"] = each
        elif (
            path := Path(each, "distress.gpkg") if Path(each).is_dir() else Path(each)
        ).resolve() not in paths:
            paths.add(path.resolve())
            read[str(path)] = read_survey(path)
    for name, survey in read.items():
        if unknown := {each.kind for each in survey.distresses} - KINDS.keys():
            raise InputError(
                f"{name}: {min(unknown)!r} is no kind of distress; choose one of the list in QGIS"
            )
    return read


def _in_frame(
    surveys: Mapping[str, Survey], structure: Structure, offset: float | None, notes: list[str]
) -> dict[str, Survey]:
    """As in reading scans, the offset goes to those in another height system, or to all if none is."""
    if offset is not None and not math.isfinite(offset):
        raise UsageError(f"--height-offset {offset}: give a number of metres")
    surveys = {name: with_heights(survey) for name, survey in surveys.items()}
    differ = [
        name
        for name, each in surveys.items()
        if has_heights(each) and heights_differ(each.frame, structure.frame)
    ]
    placed = {}
    for name, survey in surveys.items():
        try:
            placed[name], assumed = moved(
                survey, structure.frame, offset if name in differ or not differ else None
            )
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        notes += [f"{name}: {note}" for note in assumed]
    return placed


def _photo(survey: Survey, item: Distress | Coverage) -> Photo:
    return str(survey.surveyed_on or ""), item.source or ""


def _photos(survey: Survey) -> set[Photo]:
    """The images that have no place on the surface, with or without a finding."""
    items: list[Distress | Coverage] = [*survey.distresses, *survey.coverage]
    return {_photo(survey, each) for each in items if each.source and not has_place(each)}


def _updated(distress: Distress, placed: Placed, names: Mapping[str, int]) -> Distress:
    """A distress in its own frame, with what attaching found and without what an earlier attaching had."""
    fields = ("element", "station_m", "offset_m", "condition_state")
    if placed.reason and distress.element not in names:
        return replace(distress, condition_state=None)
    found: dict = {name: None if placed.reason else getattr(placed.distress, name) for name in fields}
    return replace(distress, **found)


def attach_defects(
    model: PathLike,
    surveys: PathLike | Survey | Sequence[PathLike | Survey],
    output: PathLike,
    *,
    elements: Mapping[str, int | str] | None = None,
    photos: Mapping[str, str] | None = None,
    tolerance: str | float = TOLERANCE_M,
    height_offset: float | None = None,
    crs: str | None = None,
    crack_limits: Mapping[str, Sequence[str | float]] | None = None,
    overwrite: bool = False,
) -> AttachResult:
    """Put distresses on a model's elements and propose condition states, as ``infra-gis attach`` does.

    Parameters
    ----------
    surveys
        Each a distress.gpkg, its folder or a Survey. Those of one date are rated together.
    elements
        AASHTO numbers by GlobalId, name, words of a name, wildcard or IFC class. ``"16+105"`` gives one
        element a deck's number and a girder's.
    photos
        The element that a photo with no place on the surface shows, by the photo's name or a wildcard.
        ``2025-05-01/`` before it keeps it to the surveys of that date.
    height_offset
        Metres to add to the surveys' heights to bring them into the model's height system.
    crs
        Of a model that states none.
    crack_limits
        An agency's widths at which states 2 and 3 start, by ``reinforced``, ``prestressed`` or ``wearing``.
    """
    folder, reach, limits = (
        Path(output),
        parse_length(tolerance, "--tolerance"),
        parse_limits(crack_limits or {}),
    )
    if reach > WIDEST_TOLERANCE_M:
        raise UsageError(
            f"--tolerance {tolerance}: give at most {WIDEST_TOLERANCE_M:g} m, or add a unit, as in 150mm"
        )
    check_inputs_kept([folder / IFC], [Path(model)])
    check_output(folder, FILES, overwrite=overwrite)
    text, structure = open_structure(Path(model), crs)
    surface, notes, given = Surface(structure, reach), list(structure.notes), _read(surveys)
    members = all_members(surface, element_numbers(elements or {}, structure.elements))
    shown = photo_elements(photos or {}, set().union(*map(_photos, given.values())), structure.elements)
    names = {element.name: index for index, element in enumerate(structure.elements)}

    days = sorted(
        {each.surveyed_on for each in given.values()} or {None}, key=lambda day: day or datetime.date.min
    )
    inspections = {day: Inspection(surface, members, limits, day) for day in days}
    results, unattached = [], []
    for number, (name, survey) in enumerate(_in_frame(given, structure, height_offset, notes).items(), 1):
        ids, own = range(1, len(survey.distresses) + 1), given[name].distresses
        prefix = f"{number}." if len(given) > 1 else ""
        labels = [f"{KINDS[each.kind]} {prefix}{place}" for place, each in zip(ids, own, strict=True)]
        words = [shown.get(_photo(survey, each), names.get(each.element or "")) for each in own]
        placed = inspections[survey.surveyed_on].add(survey, labels, words)
        results.append(
            replace(
                given[name], distresses=[_updated(*pair, names) for pair in zip(own, placed, strict=True)]
            )
        )
        unattached += [
            Unattached(name, place, each.kind, each.source, reason)
            for place, (each, reason) in zip(ids, placed, strict=True)
            if reason
        ]
        if survey.surveyed_on is None and len(given) > 1:
            notes.append(f"{name}: it has no date, so it is rated only with other undated surveys.")
    if dropped := sorted(set(earlier_dates(text.model)) - set(map(str, days))):
        notes.append(
            f"The model's defects of {', '.join(dropped)} are replaced; give those surveys too, to keep them."
        )

    totals = [each for inspection in inspections.values() for each in inspection.totals()]
    features = [each for inspection in inspections.values() for each in inspection.features]
    states = [row for each in totals for row in each.states]
    result = AttachResult(
        structure, results, states, features, unattached, notes, [folder / name for name in FILES]
    )
    with staged_output(folder, overwrite=overwrite) as scratch:
        write_defects(scratch / IFC, text, structure, features, [each for each in totals if each.amounts])
        attach_report.write(scratch, result, reach)
    return result
