"""A user's decisions, applied to the surveys of one asset and date."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from infra_gis.condition.edits import regraded
from infra_gis.condition.quantities import in_plan
from infra_gis.condition.reshaping import added, edited, is_reshaped
from infra_gis.condition.targets import Candidates, Match, best_match, is_marker, reach_of
from infra_gis.model.distress_types import KIND_CODES
from infra_gis.model.review import ACCEPT, ADD, EDIT, REJECT, Decision
from infra_gis.model.road import Written
from infra_gis.model.survey import ACCEPTED, ADDED, IN_IMAGE, REJECTED, Distress, Survey

Views = Sequence[Decision]
"""One decision as it lies in the Frame of each survey."""


@dataclass
class Reviewed:
    """A survey under review. ``factor`` is set for a rated road: its surface per area in plan."""

    original: Survey
    factor: float | None = None
    distresses: dict[int, Distress] = field(init=False)
    _found: Candidates = field(init=False)
    changed: list[tuple[int, Distress]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.distresses = dict(enumerate(self.original.distresses))
        self._found = Candidates(self.original.distresses)

    def find(self, decision: Decision) -> Match:
        """Among what was found and all that edits made of it, so that a decision may build on another."""
        match = self._found.find(decision)
        if self.changed:
            own = Candidates([one for _, one in self.changed]).find(decision)
            if own.distance < match.distance or (own.found and own.distance == match.distance):
                match = own._replace(found=[self.changed[index][0] for index in own.found])
        if match.found and not any(index in self.distresses for index in match.found):
            return Match()
        return match._replace(
            found=[index for index in dict.fromkeys(match.found) if index in self.distresses]
        )

    def put(self, index: int | None, distress: Distress) -> int:
        if self.factor is not None:
            before = None if index is None else Written.of(self.distresses[index])
            distress = regraded(distress, before, False, self.factor)
        index = len(self.original.distresses) + len(self.changed) if index is None else index
        self.distresses[index] = distress
        self.changed.append((index, distress))
        return index

    def drop_twins(self, index: int) -> int:
        """Drop what a later run has found of a distress that the user added, so that it counts once."""
        own = self.distresses[index]
        found = self._found.same(own, own.geometry, own.kind, reach_of(own)).found
        twins = [i for i in found if i in self.distresses and self.distresses[i].review is None]
        return len([self.distresses.pop(twin) for twin in twins])


@dataclass
class Outcome:
    """The keys of the decisions that were applied, a sentence for each of the others, and other notes."""

    applied: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def apply_decisions(surveys: Sequence[Reviewed], decisions: Sequence[Views]) -> Outcome:
    """Additions come first, then edits, then verdicts. Within each, the later decision holds."""
    outcome, additions = Outcome(), []
    for views in sorted(decisions, key=_turn):
        first = views[0]
        try:
            if first.action == ADD:
                survey, view = min(zip(surveys, views, strict=True), key=lambda pair: _unfit(*pair))
                in_image = {part.placed for part in survey.original.coverage} == {IN_IMAGE}
                additions.append((survey, survey.put(None, added(view, IN_IMAGE if in_image else None))))
            else:
                number, match = best_match([one.find(view) for one, view in zip(surveys, views, strict=True)])
                if not match.found:
                    raise ValueError(match.reason)
                _apply(surveys[number], views[number], match.found)
            outcome.applied.append(first.key)
        except ValueError as error:
            outcome.unmatched.append(first.unapplied(str(error)))
    kept = [(survey, index) for survey, index in additions if survey.distresses[index].review == ADDED]
    if twins := sum(survey.drop_twins(index) for survey, index in kept):
        outcome.notes.append(
            f"{twins} distress(es) that the survey found give way to the same ones, added by hand."
        )
    return outcome


def _turn(views: Views) -> tuple[int, str, bool]:
    one = views[0]
    return {ADD: 0, EDIT: 1}.get(one.action, 2), one.decided_at or "~", one.action == REJECT


def _unfit(survey: Reviewed, decision: Decision) -> tuple[float, bool, bool]:
    """An addition joins the survey that saw its place. Pavement distress prefers a rated road."""
    drawn = decision.drawn
    away = shapely.distance([in_plan(part.geometry) for part in survey.original.coverage], drawn.geometry)
    on_pavement = drawn.kind in KIND_CODES or drawn.pci_code is not None
    return (
        float(np.nanmin([np.inf, *away])),
        on_pavement != (survey.factor is not None),
        survey.original.change_only,
    )


def _apply(survey: Reviewed, decision: Decision, found: Sequence[int]) -> None:
    current = survey.distresses[found[0]]
    reshaped_copy = decision.copy_of is not None and is_reshaped(decision, current)
    if decision.action == EDIT or (decision.action == ACCEPT and reshaped_copy):
        whole = not (is_marker(decision) or decision.drawn.geometry.is_empty)
        if found[1:] and not whole and (decision.drawn.length_m or decision.drawn.area_m2):
            raise ValueError("its distress is now in several pieces; give each piece its own size")
        for index in found[:1] if whole else found:
            one = survey.distresses[index]
            new = edited(one, decision)
            survey.put(index, replace(new, review=ADDED) if one.review == ADDED else new)
        for index in found[1:] if whole else ():
            del survey.distresses[index]
        return
    for index in found:
        one = survey.distresses[index]
        if decision.action == REJECT:
            survey.distresses[index] = replace(one, review=REJECTED)
        elif one.review in (None, REJECTED):
            edit = next((own.review for at, own in reversed(survey.changed) if at == index), ACCEPTED)
            survey.distresses[index] = replace(one, review=edit)
        if decision.drawn.note and decision.drawn.note != one.note:
            survey.distresses[index] = replace(survey.distresses[index], note=decision.drawn.note)
