"""A project's review.gpkg: opened, given the edits that were made in distress.gpkg, and read."""

from __future__ import annotations

import datetime
import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from infra_gis.condition.reshaping import is_same_shape
from infra_gis.condition.targets import Candidates, best_match, is_placeless
from infra_gis.errors import InputError, OutputError
from infra_gis.io import geopackage_edits as edits
from infra_gis.io.geopackage_edits import Change, Feature
from infra_gis.io.geopackage_shown import ProjectMap, Shown
from infra_gis.io.review import REVIEW, create_review, moved, reviewing
from infra_gis.io.review_schema import COPIED
from infra_gis.io.survey_placing import file_frame
from infra_gis.jobs.survey import GEOPACKAGE
from infra_gis.model.review import ACCEPT, ADD, EDIT, EDITABLE, REJECT, Decision
from infra_gis.model.survey import Distress

NEAREST_ASSETS = 3
"""Searched for a decision that names no asset, besides all whose surveyed surface it lies on."""

BESIDE_M = 5.0
"""An addition that names no asset joins a survey whose surface is this near."""


@dataclass(frozen=True)
class Review:
    """The decisions of a project, and what opening it has to say."""

    decisions: Sequence[Decision] = ()
    notes: Sequence[str] = ()

    def of(self, asset: str) -> Review:
        """One asset's part."""
        return Review([one for one in self.decisions if (one.asset or "").casefold() == asset.casefold()])

    def digest(self, asset: str) -> str:
        """Changes whenever a decision about the asset does."""
        keys = [(one.key, one.frame.crs and one.frame.crs.srs) for one in self.of(asset).decisions]
        return hashlib.sha256(ascii(keys).encode()).hexdigest()

    def remarks(self, assets: Collection[str]) -> list[str]:
        """The notes, and a sentence for each decision that belongs to none of these assets."""
        known = {asset.casefold() for asset in assets}
        unknown = "the project has no asset {!r}; correct it"
        nowhere = "it lies on no distress or survey, or on several; move it, or set its asset and date"
        return [
            *self.notes,
            *(
                one.unapplied(one.fault or (unknown.format(one.asset) if one.asset else nowhere))
                for one in self.decisions
                if (one.asset or "").casefold() not in known
            ),
        ]


def open_review(folder: Path, crs: CRS | None) -> Review:
    """Read review.gpkg, once it holds the edits that were saved in the folder's distress.gpkg.

    It is made if it is absent and its CRS is known. Each new decision is tied to the survey and the distress
    that its user saw, so that it neither moves on to next year's survey nor to a neighbour.
    """
    path = folder / REVIEW
    with _shown(folder / GEOPACKAGE) as (shown, changes, notes):
        frame = shown.frame if shown else file_frame(crs)
        if shown or crs:
            folder.mkdir(parents=True, exist_ok=True)
            create_review(path, frame.crs)
        if not path.exists():
            return Review((), notes)
        with reviewing(path, frame) as file:
            if shown:
                rows = {change.origin: row for change in changes if (row := _as_decision(change))}
                if count := file.carry(edits.edition(shown.database), rows, frame):
                    notes.append(f"{count} edit(s) that were made in {GEOPACKAGE} are now in {REVIEW}.")
            decisions = file.decisions()
            pinned = list(_pinned(decisions, shown)) if shown else []
            for decision in pinned:
                file.pin(decision)
            return Review(file.decisions() if pinned else decisions, notes)


def publish_findings(built: Path, folder: Path) -> list[str]:
    """Move a new distress.gpkg into the folder, losing no edit saved to the old one. Returns notes."""
    notes: list[str] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with edits.connected(built) as database:
            crs = ProjectMap(built, database).frame.crs
        edits.replace_file(built, folder / GEOPACKAGE, lambda: notes.extend(open_review(folder, crs).notes))
    except OSError as error:
        raise OutputError(
            f"{folder / GEOPACKAGE}: cannot be written ({error.strerror}); check the folder"
        ) from error
    create_review(folder / REVIEW, crs)
    return list(dict.fromkeys(notes))


@contextmanager
def _shown(path: Path) -> Iterator[tuple[ProjectMap | None, list[Change], list[str]]]:
    """The file as it is at one moment, and its edits. With a change that is no decision, a copy is kept."""
    shown, changes, lost = None, list[Change](), list[str]()
    with ExitStack() as stack:
        if path.exists():
            lost = ["cannot be read as a project's"]
            with suppress(InputError), ExitStack() as reading:
                database = reading.enter_context(edits.connected(path))
                database.execute("BEGIN")
                found = ProjectMap(path, database)
                changes, others = edits.changes(path, database, found.frame)
                others += sorted({name for change in changes for name in _not_carried(change)})
                shown, lost = (
                    found,
                    [f"has changes that are no decisions ({', '.join(others)})"] * bool(others),
                )
                stack.push(reading.pop_all())
        yield (
            shown,
            changes,
            [f"{path.name} {why}, so it is kept as {edits.keep_copy(path).name}." for why in lost],
        )


def _verdict(feature: Feature) -> str | None:
    typed = str(feature["review"] or "").strip().lower()
    return next((action for action in (ACCEPT, REJECT) if typed.startswith(action)), None)


def _not_carried(change: Change) -> set[str]:
    if change.added or not (change.before and change.after):
        return set()
    carried = {"geometry", *EDITABLE, *["review"] * bool(_verdict(change.after))}
    return edits.differences(change.before, change.after) - carried


def _as_decision(change: Change) -> Feature | None:
    _, before, after, is_new = change
    if after is None or before is None or is_new:
        action, feature = (ADD, after) if after else (REJECT, before)
        assert feature
    else:
        changed = edits.differences(before, after)
        verdict = _verdict(after) if "review" in changed else None
        action = EDIT if verdict != REJECT and changed & {"geometry", *EDITABLE} else verdict or ""
        feature = after | {name: before[name] for name in COPIED if name not in EDITABLE}
    values = {name: feature[name] for name in (*COPIED, "geometry")}
    return values | {"action": action, "original": before and before["geometry"]} if action else None


def _pinned(decisions: Sequence[Decision], shown: ProjectMap) -> Iterator[Decision]:
    """The new decisions that can be tied to what the map showed."""
    search = cache(lambda number: Candidates(list(shown.survey(number).distresses.values())))
    for decision in decisions:
        settled = decision.asset and decision.date and (decision.target or decision.action == ADD)
        if not (settled or decision.fault or decision.key in shown.applied):
            for numbers in _surveys_for(decision, shown):
                surveys = [shown.survey(number) for number in numbers]
                if decision.action == ADD:
                    pinned = _joined(decision, surveys)
                else:
                    pinned = _aimed(decision, surveys, [search(number) for number in numbers])
                if pinned is not None:
                    if pinned is not decision:
                        yield pinned
                    break


def _surveys_for(decision: Decision, shown: ProjectMap) -> list[list[int]]:
    """The surveys that it may be about, the latest first: those are what the map shows."""
    listed = shown.listed
    if decision.asset:
        numbers = [number for number in listed if listed[number][0].casefold() == decision.asset.casefold()]
    else:
        numbers = shown.nearest(moved(decision, shown.frame).drawn.geometry, NEAREST_ASSETS)
    numbers = sorted(
        (n for n in numbers if decision.date in (None, listed[n][1])), key=lambda n: listed[n][2]
    )
    return [list(group) for _, group in groupby(numbers, lambda n: 0 if decision.date else listed[n][2])]


def _aimed(decision: Decision, surveys: Sequence[Shown], searches: Sequence[Candidates]) -> Decision | None:
    """The decision with its target, as it was if it has several, or None if these surveys hold none."""
    views = [moved(decision, survey.frame) for survey in surveys]
    copies = [
        at
        for at, survey in enumerate(surveys)
        if _is_copy(views[at], survey.distresses.get(decision.copy_of or 0))
    ]
    if copies:
        at, found = copies[0], [list(surveys[copies[0]].distresses).index(decision.copy_of or 0)]
    else:
        at, match = best_match([search.find(view) for search, view in zip(searches, views, strict=True)])
        if not (found := list(match.found)):
            return decision if np.isfinite(match.distance) else None
    target = None
    if len(found) == 1:
        aimed = replace(views[at], target=searches[at].target(found[0]))
        target = moved(aimed, decision.frame).target
    return replace(decision, asset=surveys[at].asset, date=surveys[at].date, target=target)


def _is_copy(decision: Decision, source: Distress | None) -> bool:
    """Whether the ``id`` that was pasted with it still names the same distress."""
    if source is None or is_placeless(source):
        drawn = decision.drawn
        return source is not None and all(
            getattr(source, name) == getattr(drawn, name) for name in ("source", "length_px", "area_px")
        )
    shape = decision.drawn.geometry if decision.original is None else decision.original
    return shape.is_empty or is_same_shape(shape, source.geometry)


def _joined(decision: Decision, surveys: Sequence[Shown]) -> Decision | None:
    """An addition with the asset and the date of the latest survey that saw its place."""
    away: dict[tuple[str, datetime.date], float] = {}
    for survey in surveys:
        distance = shapely.distance(
            survey.seen, shapely.force_2d(moved(decision, survey.frame).drawn.geometry)
        )
        if distance <= BESIDE_M or decision.asset:
            away[survey.asset, survey.date] = min(away.get((survey.asset, survey.date), np.inf), distance)
    nearest = [key for key, distance in away.items() if distance == min(away.values())]
    if len({asset for asset, _ in nearest}) != 1:
        return decision if nearest else None
    asset, date = max(nearest)
    return replace(decision, asset=asset, date=date)
