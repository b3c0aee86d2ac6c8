"""The quantity of a bridge element in each condition state, from one date's defects and coverage."""

from __future__ import annotations

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import shapely

from infra_gis.condition.aashto import (
    ALSO_RATED,
    AREA,
    FOOT_M,
    MUST_LOOK_FOR,
    WEARING,
    CrackLimits,
    Verdict,
    crack_limits,
)
from infra_gis.condition.members import HAIR_M, Member
from infra_gis.geometry.triangles import Triangles
from infra_gis.model.elements import ElementStates
from infra_gis.model.survey import KINDS, Distress

SLIVER = 0.02
"""Of a unit. A quantity is rounded up to a whole unit only if it is more than this past the one below."""


class View(NamedTuple):
    """Surface that a survey covered, in the structure's plan. Only imagery has a pixel, in metres."""

    plan: shapely.Geometry
    looked_for: Sequence[str]
    pixel: float | None
    change_only: bool


class Mark(NamedTuple):
    """A defect on a member, and what it takes up of the member's region: None if it has no place."""

    distress: Distress
    verdict: Verdict
    shape: shapely.Geometry | None


@dataclass(frozen=True)
class _Sight:
    """Of a member's region: what a survey saw, and what it saw well enough to call sound."""

    seen: shapely.Geometry
    cleared: shapely.Geometry
    notes: list[str]


def _joined(views: Sequence[View]) -> shapely.Geometry:
    return shapely.union_all([view.plan for view in views]).buffer(HAIR_M, join_style="mitre")


def _names(kinds: Sequence[str]) -> str:
    return ", ".join(KINDS[kind].lower() for kind in kinds)


def _sight(
    member: Member, on_top: bool, faces: Triangles, views: Sequence[View], limits: CrackLimits
) -> _Sight:
    """Coverage is known only in plan, so it vouches for a top face and never for a side or an underside."""
    nothing, category = shapely.Polygon(), member.category
    outline = member.element.outline
    views = [view._replace(plan=view.plan & outline) for view in views if view.plan.intersects(outline)]
    changes = member.within(_joined([view for view in views if view.change_only]))
    notes = ["A survey of change cannot show that surface is sound."] if changes.area else []
    views = [view for view in views if not view.change_only]
    if not (views and on_top and category.unit == AREA):
        return _Sight(changes, nothing, notes)
    seen = _joined(views) & member.open_to_the_sky(faces)
    if not seen.area:
        return _Sight(changes, nothing, notes)
    if category.material not in MUST_LOOK_FOR:
        return _Sight(changes | seen, nothing, notes)
    finest = min(fair for fair, _ in crack_limits(category.material, limits))
    showing = {
        kind: [
            view
            for view in views
            if kind in view.looked_for and (kind != "crack" or (view.pixel or math.inf) <= finest)
        ]
        for kind in MUST_LOOK_FOR[category.material]
    }
    cleared = reduce(shapely.intersection, map(_joined, showing.values()), seen)
    if missed := [kind for kind in showing if any(kind not in view.looked_for for view in views)]:
        notes += [f"Not looked for everywhere: {_names(missed)}."] * (cleared.area < seen.area - HAIR_M)
    if (seen - _joined(showing["crack"])).area > HAIR_M and any("crack" in view.looked_for for view in views):
        notes.append(f"State 1 needs pixels of {finest * 1000:.2f} mm or less, to show a crack in state 2.")
    if cleared.area and category.material != WEARING:
        unrated = [kind for kind in ALSO_RATED if not all(kind in view.looked_for for view in views)]
        notes.append(f"State 1 is of the top face, and does not cover: {_names(unrated)}, the underside.")
    return _Sight(changes | seen, cleared, notes)


def _at_least(mark: Mark, member: Member) -> float:
    """The units that a defect with no known place takes up, whichever way it runs."""
    distress = mark.distress
    if member.category.unit != AREA:
        return 1.0
    size = (
        (distress.length_m or 0.0) / FOOT_M
        if distress.kind == "crack"
        else (distress.area_m2 or 0) / FOOT_M**2
    )
    return max(size, 1.0)


def rate(
    member: Member,
    marks: Sequence[Mark],
    views: Sequence[View],
    *,
    on_top: bool,
    faces: Triangles,
    limits: CrackLimits,
    day: datetime.date | None,
) -> ElementStates:
    """The worst state governs where defects overlap. ``on_top``: no other member of the element covers it."""
    sight, category = _sight(member, on_top, faces, views, limits), member.category
    total = max(round(member.region.area / member.scale), 1)
    unplaced = [mark for mark in marks if mark.shape is None]

    def taken(chosen: Sequence[Mark]) -> shapely.Geometry:
        return shapely.union_all([shapely.Polygon(), *(mark.shape for mark in chosen)])

    def units(shape: shapely.Geometry, chosen: Sequence[Mark]) -> int:
        """Photos may show the same defect, so only the largest with no place counts, and only as a floor."""
        floors = [_at_least(mark, member) for mark in chosen if mark.shape is None]
        return min(math.ceil(max([shape.area / member.scale, *floors]) - SLIVER), total)

    # Each level holds those before it, so that rounding up favours the worse state and nothing counts twice.
    poor = [mark for mark in marks if mark.verdict.least == 3]
    fair_or_poor = [mark for mark in marks if mark.verdict.least >= 2]
    doubtful = [mark for mark in marks if mark.verdict.most > 1]
    undecided = [mark for mark in marks if mark.verdict.state is None and mark.verdict.most == 3]
    # With no place, a defect in state 2 may lie under a worse one.
    fair = [mark for mark in marks if mark.verdict.state == 2 and (mark.shape or not undecided)]
    known = taken(poor) | (taken(fair) - taken(undecided))
    in_doubt = taken(doubtful) | ((sight.seen | taken(marks)) - sight.cleared)
    levels = [
        units(taken(poor), poor),
        units(known, poor + fair),
        units(in_doubt, doubtful),
        units(in_doubt | (member.region - sight.cleared), doubtful),
    ]
    if not (sight.cleared - in_doubt).area > SLIVER * member.scale:
        levels[3] = total
        if (member.region - in_doubt).area <= SLIVER * member.scale:
            levels[2] = total
    state_3, state_2, undetermined, unseen, state_1 = (b - a for a, b in pairwise([0, *levels, total]))
    at_least_2 = min(max(units(taken(fair_or_poor), fair_or_poor) - levels[1], 0), undetermined)

    notes = [] if category.number else ["Its AASHTO element number was not given."]
    if category.number and not crack_limits(category.material, limits):
        notes.append("Its material has no limits that a survey measures.")
    notes += sight.notes
    if unplaced:
        notes.append("Defects in photos have no place on it, so only the largest counts toward a quantity.")
    element = member.element
    quantities = total, state_1, state_2, state_3, undetermined, unseen, at_least_2
    return ElementStates(
        day, element.name, element.id, category.number, category.unit, *quantities, " ".join(notes)
    )
