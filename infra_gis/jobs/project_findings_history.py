"""Each distress of an asset, followed through its surveys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from infra_gis.condition.history import Look, Verdict, compare
from infra_gis.io.survey_placing import Move
from infra_gis.model.survey import ADDED, GONE, NEW, ON_SURFACE, UNDETERMINED, Distress, has_place

FARTHEST_M = 100.0
"""Surveys that may lie further apart than this are not compared."""

AROUND_M = 0.01
"""Gives a crack the area by which its share on a surveyed surface is measured."""

_NO_PLACE = "its photo does not say where it is"
_CHANGED = Verdict(NEW, "It shows as a change since the earlier scan.", final=False)


class Followed(NamedTuple):
    """For each survey: its distresses with their trends, and the places of those not checked since."""

    distresses: list[list[Distress]]
    unchecked: list[set[int]]


def follow(looks: Sequence[Look]) -> Followed:
    """Follow the distresses of surveys that are in the order of their dates.

    Each is judged against the latest earlier survey that can tell. It is gone if the first later survey
    that can tell does not hold it.
    """
    trends: list[dict[int, Verdict]] = [{} for _ in looks]
    fates: list[dict[int, Verdict]] = [{} for _ in looks]
    for now, later in enumerate(looks):
        for then in reversed([index for index, look in enumerate(looks) if look.date < later.date]):
            if _is_open(trends[now], later) or _is_open(fates[then], looks[then]):
                for known, verdicts in zip(
                    (fates[then], trends[now]), _compare(looks[then], later), strict=True
                ):
                    for index, verdict in verdicts.items():
                        if index not in known or (verdict.final and not known[index].final):
                            known[index] = verdict
    distresses = [
        [
            _with_trend(one, look, trend.get(index), fate.get(index))
            for index, one in enumerate(look.survey.distresses)
        ]
        for look, trend, fate in zip(looks, trends, fates, strict=True)
    ]
    return Followed(
        distresses, [_unchecked(look, fate, looks) for look, fate in zip(looks, fates, strict=True)]
    )


def _unchecked(look: Look, fates: dict[int, Verdict], looks: Sequence[Look]) -> set[int]:
    """A later survey of another part says nothing of these, so they still stand."""
    since = [one for one in looks if one.kind == look.kind and one.date > look.date]
    if not since or look.survey.change_only:
        return set()
    places = set(range(len(look.survey.distresses))) - {index for index, one in fates.items() if one.final}
    for later in since:
        move = Move.between(look.survey.frame, later.survey.frame)
        move = None if None in (look.error_m, later.error_m) else move
        places = {index for index in places if not _may_show(later, look.survey.distresses[index], move)}
    return places


def _may_show(later: Look, distress: Distress, move: Move | None) -> bool:
    """Where the places cannot be compared, photos stand for photos and a surface for a surface."""
    if move and has_place(distress):
        return later.saw(move(distress.geometry), distress.kind, AROUND_M) is not None
    return any(
        part.surveyed and (part.placed in (None, ON_SURFACE)) == has_place(distress)
        for part in later.survey.coverage
    )


def _is_open(verdicts: dict[int, Verdict], look: Look) -> bool:
    return sum(verdict.final for verdict in verdicts.values()) < len(look.survey.distresses)


def _with_trend(distress: Distress, look: Look, trend: Verdict | None, fate: Verdict | None) -> Distress:
    if look.survey.change_only and not (trend and trend.final) and distress.review != ADDED:
        trend = _CHANGED
    if fate and fate.trend == GONE:
        trend = fate._replace(note=f"{fate.note} It was {trend.trend} on {look.date}.") if trend else fate
    return replace(distress, trend=trend.trend if trend else None, trend_note=trend.note if trend else None)


def _compare(earlier: Look, later: Look) -> tuple[dict[int, Verdict], dict[int, Verdict]]:
    def all_of(reason: str) -> dict[int, Verdict]:
        verdict = Verdict(UNDETERMINED, f"Against {earlier.date}: {reason}.", final=False)
        return dict.fromkeys(range(len(later.survey.distresses)), verdict)

    move = Move.between(earlier.survey.frame, later.survey.frame)
    if not any(map(has_place, (*earlier.survey.distresses, *later.survey.distresses))):
        return {}, all_of(_NO_PLACE)
    if move is None or earlier.error_m is None or later.error_m is None:
        return {}, all_of("the surveys are not known to share their coordinates")
    if (tolerance := earlier.error_m + later.error_m + move.error_m) > FARTHEST_M:
        return {}, all_of(f"the surveys may lie {tolerance:.0f} m apart")
    survey = earlier.survey
    survey = replace(survey, distresses=move.items(survey.distresses), coverage=move.items(survey.coverage))
    fates, trends = compare(replace(earlier, survey=survey), later, tolerance)
    return fates, all_of(_NO_PLACE) | trends
