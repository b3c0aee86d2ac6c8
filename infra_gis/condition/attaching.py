"""Which element each distress is on, and what that makes of each element's condition."""

from __future__ import annotations

import datetime
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.condition.aashto import EACH, Category, CrackLimits, Verdict, judge
from infra_gis.condition.draping import Laid, Surface
from infra_gis.condition.members import Member, members_of, share_out
from infra_gis.condition.states import Mark, View, rate
from infra_gis.model.elements import ElementTotals, Feature
from infra_gis.model.frame import Floats
from infra_gis.model.survey import AT_CAMERA, KINDS, Distress, Survey, has_place

LEAST_SHARE, LEAST_REACH_M = 0.1, 0.15
"""A distress that has less than both on a neighbouring element only touches it."""

SAME_PLACE_M = 0.05
"""Where two images or surveys of one date show one kind this close together, it counts once in the totals."""

BLOCK_M = 2.0
"""The squares by which such repeats are looked up."""

Day = datetime.date | None


class Placed(NamedTuple):
    """A distress with its element, station, offset and state, or as it was and with the reason why not."""

    distress: Distress
    reason: str | None = None


def _lacks_place(distress: Distress, survey: Survey) -> str | None:
    """Why a distress needs the user's word, if it does. A scan sees every side, so none of its is draped."""
    if not has_place(distress):
        known = (
            "only its camera's position is known" if distress.placed == AT_CAMERA else "it has no position"
        )
        return f"{known}; name the element that its photo shows with --photo"
    if survey.change_only and not distress.geometry.has_z:
        return "it has no heights to tell its face by; give it some in QGIS, or fill in its element"
    return None


def views_of(survey: Survey) -> list[View]:
    pixels = survey.facts.get("pixel_size_m")
    return [
        View(
            shapely.make_valid(shapely.force_2d(part.geometry), method="structure"),
            survey.looked_for if part.looked_for is None else part.looked_for,
            pixels.get(part.source) if isinstance(pixels, Mapping) else None,
            survey.change_only,
        )
        for part in survey.coverage
        if part.surveyed and has_place(part)
    ]


def _main_parts(laid: Laid, groups: np.ndarray) -> list[np.ndarray]:
    """The points of each group that holds more than the tip of a distress, the largest first."""
    parts = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    first, *rest = sorted(parts, key=lambda part: -laid.shares[part].sum())
    return [first] + [
        part
        for part in rest
        if laid.shares[part].sum() >= LEAST_SHARE or np.ptp(laid.xyz[part], axis=0).max() >= LEAST_REACH_M
    ]


@dataclass
class Inspection:
    """All surveys of one date, gathered on the elements. ``members`` are those of each element."""

    surface: Surface
    members: Sequence[Sequence[Member]]
    limits: CrackLimits
    day: Day
    features: list[Feature] = field(default_factory=list)
    _views: list[View] = field(default_factory=list)
    _marks: defaultdict[tuple[int, int], list[Mark]] = field(default_factory=lambda: defaultdict(list))
    _amounts: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _counted: defaultdict[tuple, list[tuple[object, Floats]]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def add(self, survey: Survey, labels: Sequence[str], words: Sequence[int | None]) -> list[Placed]:
        """Add a survey in the structure's frame. ``words`` are the elements that the user gave, if any."""
        self._views += views_of(survey)
        placed = []
        for distress, label, word in zip(survey.distresses, labels, words, strict=True):
            reason = _lacks_place(distress, survey)
            if reason is None:
                placed.append(self._by_place(survey, distress, label))
            elif word is None:
                placed.append(Placed(distress, reason))
            else:
                placed.append(self._by_word(survey, distress, label, word))
        return placed

    def _by_word(self, survey: Survey, distress: Distress, label: str, index: int) -> Placed:
        """On an element of several members, nothing says which of them it is on."""
        members = self.members[index]
        verdict = judge(distress, members[0].category.material, self.limits, survey.change_only)
        verdict = Verdict() if verdict and members[1:] else verdict
        for slot, member in enumerate(members if verdict else ()):
            whole = member.region if member.category.unit == EACH else None
            self._marks[index, slot].append(Mark(distress, verdict or Verdict(), whole))
        self._amounts[index].update(["DefectCount", "InPhotosCount"])
        element = members[0].element
        found = replace(
            distress,
            element=element.name,
            station_m=None,
            offset_m=None,
            condition_state=verdict and verdict.state,
        )
        self._draw(label, found, index, np.empty((0, 3, 3)), 1.0, verdict)
        return Placed(found)

    def _by_place(self, survey: Survey, distress: Distress, label: str) -> Placed:
        laid, structure = self.surface.lay(distress.geometry), self.surface.structure
        if laid is None:
            gap = self.surface.gap(distress.geometry)
            where = (
                f"it is {gap:,.2f} m from" if gap > self.surface.tolerance else "most of it is too far from"
            )
            return Placed(distress, f"{where} the nearest element")
        fresh, results = self._fresh(distress, (id(survey), distress.source), laid.xyz), []
        for part in _main_parts(laid, laid.owners):
            index, own = int(laid.owners[part[0]]), laid.only(part)
            verdict = self._mark(distress, survey.change_only, index, own)
            station, offset = structure.locate(np.average(own.xyz, axis=0, weights=own.shares)[None, :2])
            found = replace(
                distress,
                element=structure.elements[index].name,
                station_m=round(float(station[0]), 3),
                offset_m=round(float(offset[0]), 3) + 0.0,
                condition_state=verdict and verdict.state,
            )
            self._draw(label, found, index, laid.corners[laid.drawn_on == index], own.shares.sum(), verdict)
            self._count(distress, index, own.shares[fresh[part]].sum(), own.shares.sum())
            results.append(found)
        return Placed(results[0])

    def _mark(self, distress: Distress, change_only: bool, index: int, laid: Laid) -> Verdict | None:
        """Mark the members of an element, and give the verdict on the one that holds most of the distress."""
        members, verdicts = self.members[index], list[Verdict | None]()
        slots = share_out(members, laid.xyz, laid.normals)
        outline = distress.geometry if shapely.get_dimensions(distress.geometry) == 2 else None
        for part in _main_parts(laid, slots):
            slot = int(slots[part[0]])
            verdict = judge(distress, members[slot].category.material, self.limits, change_only)
            verdicts.append(Verdict() if verdict and slot < 0 else verdict)
            if verdict and slot >= 0:
                shape = members[slot].taken_by(laid.xyz[part], laid.normals[part], outline)
                self._marks[index, slot].append(Mark(distress, verdict, shape))
        return verdicts[0]

    def _draw(
        self,
        label: str,
        distress: Distress,
        index: int,
        corners: Floats,
        share: float,
        verdict: Verdict | None,
    ) -> None:
        element, state = self.surface.structure.elements[index], str(verdict or "")
        self.features.append(
            Feature(
                label, distress, element, self.day, corners, float(share), state, verdict and verdict.defect
            )
        )

    def _fresh(self, distress: Distress, source: object, xyz: Floats) -> np.ndarray:
        """The points of a distress that no other image or survey of this date has shown."""
        low, high = (xyz.min(axis=0) - SAME_PLACE_M) // BLOCK_M, (xyz.max(axis=0) + SAME_PLACE_M) // BLOCK_M
        blocks = product(np.arange(low[0], high[0] + 1), np.arange(low[1], high[1] + 1))
        lists = [self._counted[distress.kind, x, y] for x, y in blocks]
        others = {id(points): points for each in lists for other, points in each if other != source}
        for each in lists:
            each.append((source, xyz))
        if not others:
            return np.ones(len(xyz), bool)
        tree = KDTree(np.concatenate([*others.values()]), balanced_tree=False)
        return np.isinf(tree.query(xyz, distance_upper_bound=SAME_PLACE_M)[0])

    def _count(self, distress: Distress, index: int, fresh: float, share: float) -> None:
        name, amounts = KINDS[distress.kind].title().replace(" ", ""), self._amounts[index]
        amounts.update(["DefectCount", f"{name}Count"] * bool(fresh > share / 2))
        is_line = shapely.get_dimensions(distress.geometry) == 1
        for label, size in (
            ("Length_m", distress.length_m if is_line else None),
            ("Area_m2", distress.area_m2),
        ):
            if size is not None:
                amounts[name + label] += size * fresh  # type: ignore[assignment]

    def totals(self) -> list[ElementTotals]:
        """Each element's amounts and states."""
        results, faces = [], self.surface.faces
        for index, members in enumerate(self.members):
            states = [
                rate(
                    member,
                    self._marks[index, slot],
                    self._views,
                    on_top=slot == 0,
                    faces=faces,
                    limits=self.limits,
                    day=self.day,
                )
                for slot, member in enumerate(members)
            ]
            amounts = {name: round(float(size), 4) for name, size in sorted(self._amounts[index].items())}
            seen = any(row.unseen < row.total for row in states)
            results.append(
                ElementTotals(
                    members[0].element, self.day, states, {"DefectCount": 0} | amounts if seen else amounts
                )
            )
        return results


def all_members(surface: Surface, categories: Mapping[int, Sequence[Category]]) -> list[list[Member]]:
    """Each element's members, given the AASHTO elements of those that the user named, by their place."""
    structure = surface.structure
    return [
        members_of(structure, index, categories.get(index, ())) for index in range(len(structure.elements))
    ]
