"""What became of each distress between two surveys, as far as the two can tell."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely

from infra_gis.condition.growth import Precision, growth
from infra_gis.condition.pairing import FITTING, WITNESSES, Group, pair
from infra_gis.condition.quantities import in_plan, seen_surface
from infra_gis.model.survey import (
    ADDED,
    GONE,
    NEW,
    ON_SURFACE,
    REJECTED,
    UNCHANGED,
    UNDETERMINED,
    Distress,
    Survey,
    has_place,
)

POSITION_ERROR_M = 0.5
"""For a georeferenced scan or orthophoto that states none: ground control or RTK is well within it."""

RESOLUTION_RATIO = 1.5
"""Surveys whose pixels or point spacings differ by more do not find the same distresses."""

INSIDE = 0.95
"""The share of a distress that must lie on surface which the other survey saw."""

DOUBT = 4
"""In reaches: where the shift is known, a distress that fits nothing may still be one that is this near."""

FAMILIES = (
    {"crack", "alligator_crack", "block_crack", "hinge"},
    {"pothole", "depression", "rutting"},
    {"spalling", "exposed_rebar", "cavity", "rock_pocket", "washout"},
)
"""Kinds that turn into one another, or are taken for one another."""

_RESOLUTIONS = ("pixel_size_m", "spacing_m")


class Verdict(NamedTuple):
    """A trend and its reason. One that is not ``final`` leaves the distress to another survey."""

    trend: str
    note: str
    final: bool = True


@dataclass(frozen=True)
class Look:
    """A survey, with what was rejected still in it, and the kind of visit that it came from."""

    survey: Survey
    date: datetime.date
    kind: str
    stated_error_m: float | None = None

    @property
    def error_m(self) -> float | None:
        """None where nothing says that its coordinates mean the same as another survey's."""
        facts: Mapping[str, Any] = self.survey.facts
        stated = facts.get("position_error_m") if self.stated_error_m is None else self.stated_error_m
        if stated is None and self.survey.frame.crs and not facts.get("from_video"):
            return POSITION_ERROR_M
        return stated

    @property
    def sensor(self) -> tuple[object, ...]:
        return (
            self.kind,
            self.survey.method,
            *(key in self.survey.facts for key in (*_RESOLUTIONS, "from_video")),
        )

    def resolution(self, sources: Sequence[str | None]) -> float:
        """The coarsest pixel or point spacing of those files, or NaN."""
        stated: Any = next((self.survey.facts[key] for key in _RESOLUTIONS if key in self.survey.facts), None)
        sizes = [stated.get(source) for source in sources] if isinstance(stated, Mapping) else [stated]
        return max(filter(None, sizes), default=np.nan)

    @cached_property
    def _parts(self) -> tuple[list[Any], shapely.STRtree, dict[str, shapely.Geometry]]:
        parts = [part for part in self.survey.coverage if part.placed in (None, ON_SURFACE)]
        return parts, shapely.STRtree([in_plan(part.geometry) for part in parts]), {}

    def saw(self, shape: shapely.Geometry, kind: str, margin: float) -> float | None:
        """The resolution at which a kind was looked for all over a shape and around it, or None."""
        parts, tree, surfaces = self._parts
        if kind not in surfaces:
            # Where one image has no data, another may have.
            own = [
                part
                for part in parts
                if part.surveyed and kind in (part.looked_for or self.survey.looked_for)
            ]
            sources = {part.source for part in parts}
            gaps = [part for part in parts if not part.surveyed and len(sources) == 1]
            shapely.prepare(surfaces.setdefault(kind, seen_surface([*own, *gaps])))
        if not surfaces[kind].contains(around := shape.buffer(margin, quad_segs=2)):
            near = in_plan(shapely.clip_by_rect(surfaces[kind], *around.bounds))
            if around.intersection(near).area < INSIDE * around.area:
                return None
        return self.resolution([parts[index].source for index in tree.query(shape, "intersects")])


def compare(earlier: Look, later: Look, tolerance: float) -> tuple[dict[int, Verdict], dict[int, Verdict]]:
    """The verdicts on the earlier and on the later distresses, by their places. Both are in one frame."""
    looks = earlier, later
    places = [[i for i, one in enumerate(look.survey.distresses) if has_place(one)] for look in looks]
    old, new = ([look.survey.distresses[i] for i in own] for look, own in zip(looks, places, strict=True))
    judge = _Judge(looks, (old, new), tolerance)
    verdicts: tuple[dict[int, Verdict], dict[int, Verdict]] = {}, {}
    for group in judge.pairing.groups:
        if group.earlier and group.later:
            verdict = judge.paired(group)
        else:
            verdict = judge.alone(int(not group.earlier), (group.earlier or group.later)[0])
        for side, members in enumerate((group.earlier, group.later)):
            verdicts[side].update({places[side][index]: verdict for index in members})
    return verdicts


class _Judge:
    """Side 0 is the earlier survey, and side 1 the later."""

    def __init__(
        self, looks: tuple[Look, Look], found: tuple[list[Distress], list[Distress]], tolerance: float
    ) -> None:
        self.looks, self.found, self.tolerance = looks, found, tolerance
        self.pairing = pairing = pair(*found, tolerance)
        self.trees = [shapely.STRtree(shapes) for shapes in pairing.shapes]
        both = [one for one in pairing.groups if one.earlier and one.later]
        self.taken = {i for one in both for i in one.earlier}, {j for one in both for j in one.later}

    @cached_property
    def misplaced(self) -> bool:
        """Whether both saw many distresses on the same surface, and hardly any of them agree."""
        if self.pairing.sure[1].any():
            return False
        counts = [
            sum(
                self.looks[1 - side].saw(shape, one.kind, self.pairing.reach) is not None
                for one, shape in zip(self.found[side], self.pairing.shapes[side], strict=True)
            )
            for side in (0, 1)
        ]
        return min(counts) >= WITNESSES

    def _open(self, side: int, reason: str, *, final: bool = False) -> Verdict:
        return Verdict(UNDETERMINED, f"Against {self.looks[1 - side].date}: {reason}.", final)

    def _unlike(self, resolutions: Sequence[float], *, finer_before: bool = False) -> str | None:
        """Why the two surveys would not have measured it alike."""
        before, after = resolutions
        if any(look.survey.change_only for look in self.looks):
            return "a comparison of scans shows only what changed"
        if self.looks[0].sensor != self.looks[1].sensor:
            return "the surveys were made in different ways"
        if np.isnan(before + after):
            return "a resolution is not known"
        if before > RESOLUTION_RATIO * after or (after > RESOLUTION_RATIO * before and not finer_before):
            return f"the resolutions are {before * 1e3:.3g} and {after * 1e3:.3g} mm"
        return None

    def _rivals(self, side: int, index: int, *, sure: bool) -> list[int]:
        """The other survey's distresses that this one may be, or may have turned into."""
        pairing, kind = self.pairing, self.found[side][index].kind
        shape = (pairing.moved if sure else pairing.shapes)[side][index]
        family = next((kinds for kinds in FAMILIES if kind in kinds), {kind})
        rivals = []
        for other in self.trees[1 - side].query(
            shape, "dwithin", DOUBT * pairing.reach if sure else self.tolerance
        ):
            own, free = self.found[1 - side][other].kind, not (sure and other in self.taken[1 - side])
            near = pairing.shapes[1 - side][other]
            if own in family and (free or (own != kind and near.area and near.intersects(shape.centroid))):
                rivals.append(int(other))
        return rivals

    def paired(self, group: Group) -> Verdict:
        members, pairing = (group.earlier, group.later), self.pairing
        old, new = ([self.found[side][index] for index in members[side]] for side in (0, 1))
        if not pairing.sure[1][group.later[0]]:
            others = {i for j in group.later for i in self._rivals(1, j, sure=False)} - set(group.earlier)
            others |= {j for i in group.earlier for j in self._rivals(0, i, sure=False)} - set(group.later)
            if others or self.misplaced:
                return self._open(1, "it may be one of several within the error of the position", final=True)
        if any(one.review == REJECTED for one in (*old, *new)):
            return self._open(1, "it, or a part of it, was rejected in one of the surveys", final=True)
        resolutions = []
        for side in (1, 0):
            shape = shapely.GeometryCollection(pairing.moved[side][members[side]].tolist())
            resolutions.append(self.looks[1 - side].saw(shape, old[0].kind, pairing.reach / 4))
        if resolutions[0] is None or resolutions[1] is None:
            return self._open(1, "it was there, but not all of it was looked for in both", final=True)
        if reason := self._unlike(known := [resolutions[0], resolutions[1]]):
            return self._open(1, f"it was there, but {reason}", final=True)
        noise = float(np.hypot(*(np.asarray(look.survey.facts.get("noise_m", 0.0)) for look in self.looks)))
        trend, sizes = growth(old, new, Precision(max(known), noise))
        if trend != UNDETERMINED and min(group.found, group.kept if trend == UNCHANGED else 1) < FITTING:
            trend, sizes = UNDETERMINED, "only a part of it is in the same place"
        return Verdict(trend, f"Against {self.looks[0].date}: {sizes}.")

    def alone(self, side: int, index: int) -> Verdict:
        one, pairing, other = self.found[side][index], self.pairing, self.looks[1 - side]
        sure = bool(pairing.sure[side][index])
        shape, margin = (
            (pairing.moved, pairing.reach) if sure else (pairing.shapes, max(self.tolerance, pairing.reach))
        )
        resolution = other.saw(shape[side][index], one.kind, margin)
        if self._rivals(side, index, sure=sure):
            return self._open(side, "another distress lies within the error of the position", final=True)
        if resolution is None:
            return self._open(side, "its kind was not looked for there, within the error of the position")
        own = self.looks[side].resolution([one.source])
        if one.review in (ADDED, REJECTED):
            return self._open(side, f"it was {one.review} by hand")
        if reason := self._unlike((resolution, own) if side else (own, resolution), finer_before=bool(side)):
            return self._open(side, reason)
        if self.misplaced:
            return self._open(side, "the surveys do not line up; state a larger error of the position")
        return Verdict(NEW if side else GONE, f"Not found on {other.date}.")
