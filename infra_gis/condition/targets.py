"""Finding the distress that a decision is about, by its geometry, and never a neighbour in its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.measure.lines import resample
from infra_gis.model.frame import Floats
from infra_gis.model.review import EDIT, Decision, Target
from infra_gis.model.survey import AT_CAMERA, IN_IMAGE, NOWHERE, Distress

REACH_M = (0.03, 0.15)
"""How far a shape may move between two runs on one survey: a quarter of its extent, within these limits."""

CLICK_M, ON_LINE_M = 0.25, 0.03
"""A dropped point means a distress within the first. Within the second of a line it means that line, and
not the area around it."""

PIXELS_PER_M = 100
"""Turns these limits into pixels, for a photo with no position."""

SAME_M = 0.001
"""A shape that differs by less has only been saved again."""

SAME_SIZE = 0.1
"""Relative: how far the size of a distress that is known only by its photo may change between two runs."""

MOST, HALF = 0.8, 0.5
"""Shares of a shape: what must lie on another to be it or a piece of it, and to be a redrawing of it."""

COVERED = 0.7
"""The share of a distress that the pieces which it fell into must cover."""

APART = 3.0
"""A target's nearest neighbour lies at least this many of its reaches away."""

CLEARLY = 2.0
"""The next best candidate must be this many times as far off."""

MOST_SAMPLES = 5000
"""Along one shape, beyond which the step grows."""

NOTHING = "it matches no distress of its asset and date; move it onto one, or delete it"
SEVERAL = "it fits several distresses; set its kind, or paste the one that is meant"
NEIGHBOUR = "what lies there now may be its neighbour; delete it, and decide on that one anew"


class Match(NamedTuple):
    """Places in the list of candidates, and how far off they are. With none, ``reason`` says why."""

    found: Sequence[int] = ()
    distance: float = np.inf
    reason: str = NOTHING


def samples(shape: shapely.Geometry, step: float) -> Floats:
    """Points, (n, 3), along a line or an outline. A height that is unknown is NaN."""
    parts = shapely.get_parts(shape)
    if shapely.get_dimensions(shape) == 2:
        parts = shapely.get_rings(parts)
    lines = [shapely.get_coordinates(part, include_z=True) for part in parts if not part.is_empty]
    axes = 3 if all(np.isfinite(line).all() for line in lines) else 2
    step = max(step, shape.length / MOST_SAMPLES)
    points = np.concatenate([np.empty((0, axes)), *(resample(line[:, :axes], step) for line in lines)])
    return np.c_[points, np.full((len(points), 3 - axes), np.nan)]


def _gaps(points: Floats, shape: shapely.Geometry, step: float) -> Floats:
    """The distance from each point to a shape: in space where both have heights, and none within an area."""
    in_plan = shapely.distance(shapely.points(points[:, :2]), shape)
    if np.isnan(points).any() or np.isnan(own := samples(shape, step)).any():
        return in_plan
    beyond = np.abs(points[:, 2] - points[:, 2].clip(own[:, 2].min(), own[:, 2].max()))
    if shapely.get_dimensions(shape) == 2:
        return np.hypot(in_plan, beyond)
    return np.maximum(in_plan, KDTree(own).query(points)[0] - step / 2)


def _off(shape: shapely.Geometry, other: shapely.Geometry, step: float) -> float:
    """The distance from ``other`` within which half of a shape lies."""
    return float(np.quantile(_gaps(samples(shape, step), other, step), HALF))


def _is_alike(shape: shapely.Geometry, other: shapely.Geometry) -> bool:
    """Whether it is long enough to pass for the other."""
    same_sort = shapely.get_dimensions(shape) == shapely.get_dimensions(other)
    return bool(same_sort and shape.length >= HALF * other.length)


def _unit(distress: Distress) -> float:
    return PIXELS_PER_M if distress.placed == IN_IMAGE else 1.0


def reach_of(distress: Distress) -> float:
    corners = np.nan_to_num(shapely.get_coordinates(distress.geometry, include_z=True))
    extent = float(np.linalg.norm(np.ptp(corners, axis=0))) or np.inf
    return float(np.clip(extent / 4, *np.multiply(REACH_M, _unit(distress))))


def is_placeless(distress: Distress) -> bool:
    return distress.placed in (AT_CAMERA, NOWHERE)


def _size(distress: Distress) -> float | None:
    return distress.area_px or distress.length_px or distress.area_m2 or distress.length_m


def _size_gap(size: float | None, other: float | None) -> float:
    return abs(size - other) / max(size, other) if size and other else 0.0 if size == other else np.inf


def is_marker(decision: Decision) -> bool:
    """Whether it is a point that was dropped on a distress, and says nothing of that one's shape."""
    return decision.copy_of is None and shapely.get_dimensions(decision.drawn.geometry) == 0


class Candidates:
    """The distresses of one survey, and the search among them."""

    def __init__(self, distresses: Sequence[Distress]) -> None:
        self.distresses = distresses
        self.tree = shapely.STRtree([one.geometry for one in distresses])

    def _near(self, like: Distress, shape: shapely.Geometry, kind: str, within: float) -> list[int]:
        """Pixels and cameras' positions tell only the distresses of one photo apart."""
        by_photo = is_placeless(like) or like.placed == IN_IMAGE
        close = (
            range(len(self.distresses))
            if is_placeless(like)
            else self.tree.query(shape.envelope.buffer(within))
        )
        return [
            int(index)
            for index in sorted(close)
            if kind in ("", (one := self.distresses[index]).kind)
            and (not by_photo or like.source in (None, one.source))
        ]

    def target(self, index: int) -> Target:
        """A distress as a target, with a reach that ends well short of its nearest neighbour of the kind."""
        one, size = self.distresses[index], _size(self.distresses[index])
        reach, farthest = SAME_SIZE if is_placeless(one) else reach_of(one), REACH_M[1] * _unit(one)
        others = [
            self.distresses[other]
            for other in self._near(one, one.geometry, one.kind, APART * reach + farthest)
            if other != index
        ]
        if is_placeless(one):
            gaps = [_size_gap(size, _size(other)) for other in others]
        else:
            gaps = [_off(other.geometry, one.geometry, reach / 4) for other in others]
        reach = max(min([APART * reach, *gaps]) / APART, SAME_M)
        beside = tuple(
            other.geometry
            for other, gap in zip(others, gaps, strict=True)
            if not is_placeless(one) and gap <= reach + farthest and _is_alike(other.geometry, one.geometry)
        )
        return Target(one.geometry, one.kind, size, reach, beside)

    def find(self, decision: Decision) -> Match:
        """The distress, or the pieces of it, that a decision in the survey's frame is about."""
        drawn, target = decision.drawn, decision.target
        kind = target.kind if target else "" if decision.action == EDIT else drawn.kind
        if is_placeless(drawn):
            size, reach = (target.size, target.reach) if target else (_size(drawn), SAME_SIZE)
            gaps = {
                i: _size_gap(size, _size(self.distresses[i]))
                for i in self._near(drawn, drawn.geometry, kind, 0)
            }
            return _clear({index: gap for index, gap in gaps.items() if gap <= reach}, 0.0)
        if target:
            return self._among_neighbours(drawn, target)
        if is_marker(decision):
            return self._under(drawn, kind)
        shape = (
            drawn.geometry if decision.original is None or decision.original.is_empty else decision.original
        )
        if shape.is_empty:
            return Match()
        reach = reach_of(Distress(kind, shape, placed=drawn.placed))
        match = self.same(drawn, shape, kind, reach)
        redrawn = match == Match() and (decision.copy_of is None or decision.original is None)
        return self._redrawn(drawn, kind, reach) if redrawn else match

    def _among_neighbours(self, like: Distress, target: Target) -> Match:
        """What has moved to a target's place is that one only if its look-alikes are still at theirs."""
        match = self.same(like, target.geometry, target.kind, target.reach)
        if match.found and match.distance > SAME_M:
            for shape in target.beside:
                theirs = self.same(like, shape, target.kind, target.reach).found
                if not theirs or set(theirs) & set(match.found):
                    return Match((), match.distance, NEIGHBOUR)
        return match

    def same(self, like: Distress, shape: shapely.Geometry, kind: str, reach: float) -> Match:
        """The distress that has this shape, or else those that it fell into."""
        step, pieces, whole = max(reach, REACH_M[0]) / 4, {}, {}
        if shape.is_empty:
            return Match()
        own = samples(shape, step)
        for index in self._near(like, shape, kind, reach):
            other = self.distresses[index].geometry
            if shapely.get_dimensions(other) == shapely.get_dimensions(shape):
                there = _gaps(samples(other, step), shape, step)
                if np.quantile(there, MOST) <= reach:
                    pieces[index] = back = _gaps(own, other, step)
                    if np.quantile(back, MOST) <= reach:
                        whole[index] = float(there.mean() + back.mean()) / 2
        if whole and (len(pieces) == len(whole) or min(whole.values()) < SAME_M):
            return _clear(whole, SAME_M)
        if len({self.distresses[index].kind for index in pieces}) != 1:
            return _clear(whole, SAME_M)
        # A piece is the nearest along its own stretch. A neighbour that runs beside a piece is not.
        gaps = np.array(list(pieces.values()))
        stretches = np.bincount(gaps.argmin(0), minlength=len(pieces)) / len(own) * shape.length
        own_pieces = {
            index: stretch
            for index, stretch in zip(pieces, stretches, strict=True)
            if stretch >= self.distresses[index].geometry.length * (HALF if shape.area else MOST)
        }
        nearest = np.min([np.full(len(own), np.inf), *(pieces[index] for index in own_pieces)], axis=0)
        if (nearest <= reach).mean() < COVERED:
            return Match()
        return Match(sorted(own_pieces, key=own_pieces.__getitem__, reverse=True), float(nearest.mean()))

    def _under(self, marker: Distress, kind: str) -> Match:
        if marker.geometry.is_empty:
            return Match()
        point, gaps, lines = samples(marker.geometry, 1.0), dict[int, float](), dict[int, float]()
        for index in self._near(marker, marker.geometry, kind, CLICK_M * PIXELS_PER_M):
            one = self.distresses[index]
            if one.geometry.distance(marker.geometry) <= CLICK_M * _unit(one):
                gap = float(_gaps(point, one.geometry, ON_LINE_M * _unit(one) / 4).min()) / _unit(one)
                gaps |= {index: gap} if gap <= CLICK_M else {}
                lines |= {index: gap} if gap <= ON_LINE_M and shapely.get_dimensions(one.geometry) < 2 else {}
        return _clear(lines or gaps, SAME_M, exact=False)

    def _redrawn(self, drawn: Distress, kind: str, reach: float) -> Match:
        """The one distress that a freely drawn shape shares half of itself with, or half of that one."""
        shape, gaps = drawn.geometry, dict[int, float]()
        for index in [] if shape.is_empty else self._near(drawn, shape, kind, reach):
            other = self.distresses[index].geometry
            if shapely.get_dimensions(other) == shapely.get_dimensions(shape):
                both = _off(shape, other, reach / 4), _off(other, shape, reach / 4)
                gaps |= {index: max(both)} if min(both) <= reach else {}
        return _clear(gaps, SAME_M)


def _clear(gaps: dict[int, float], noise: float, *, exact: bool = True) -> Match:
    """The nearest, unless another is about as near. With ``exact``, the only perfect fit needs no lead."""
    if not gaps:
        return Match()
    best, *others = sorted(gaps, key=gaps.__getitem__)
    if (
        others
        and gaps[others[0]] <= CLEARLY * gaps[best] + noise
        and not (exact and gaps[best] < noise <= gaps[others[0]])
    ):
        return Match((), gaps[best], SEVERAL)
    return Match([best], gaps[best])


def best_match(matches: Sequence[Match]) -> tuple[int, Match]:
    """Of one match in each survey, the one that is clearly the best, and its survey."""
    choice = _clear(
        {index: one.distance for index, one in enumerate(matches) if one != Match()}, SAME_M, exact=False
    )
    return (choice.found[0], matches[choice.found[0]]) if choice.found else (0, choice)
