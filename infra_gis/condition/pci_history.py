"""A section's PCI from date to date, over the surface on which both dates assessed the same types."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from infra_gis.model.pci import UNITS, RatedSection, RatedUnit
from infra_gis.model.road import TRACED

SAME_SURFACE = 0.8
"""The share of what each date saw of a unit that must lie on what the other saw."""

SLACK_M = 1.0
"""The most that two outlines of one unit may lie apart. With more, it could be the next lane."""

LENGTHS = 5
"""The surface compared must be this many times as long as its position may be off."""


@dataclass(frozen=True)
class Rating:
    """The sections of one date, and by section and sample ID the surface that sensors saw of each unit.

    ``error_m`` is None where those surfaces have no position that other dates share.
    """

    date: datetime.date
    sections: Sequence[RatedSection]
    seen: Mapping[tuple[str, str], shapely.Geometry]
    error_m: float | None


class Step(NamedTuple):
    """The mean PCI of the units that both dates share, or why there are none."""

    since: datetime.date | None = None
    units: int = 0
    before: float | None = None
    after: float | None = None
    note: str = ""


def step(section: RatedSection, now: Rating, earlier: Sequence[Rating]) -> Step:
    """A section against the latest of the earlier dates that can be compared with it."""
    steps = []
    for then in reversed(earlier if section.pci is not None else ()):
        steps.append(_step(section, now, then))
        if steps[-1].since:
            return steps[-1]
    return steps[0] if steps else Step()


def _place(unit: RatedUnit) -> tuple[str, str]:
    return unit.inspection.section_id, unit.inspection.sample_id


def _name(section: RatedSection) -> tuple[str, ...]:
    first = section.first
    branch = "" if first.branch_id == first.asset else first.branch_id
    return tuple(part.casefold() for part in (first.network_id, branch, first.section_id))


def _step(section: RatedSection, now: Rating, then: Rating) -> Step:
    units = [unit for unit in section.units if unit.pci is not None]
    named = [
        other
        for other in then.sections
        if other.pci is not None
        and not section.first.section_id.startswith(TRACED)
        and _name(other)[2] == _name(section)[2]
        and all(not (a and b) or a == b for a, b in zip(_name(other), _name(section), strict=True))
    ]
    sensed = [
        any(_place(unit) in rating.seen for one in sections for unit in one.units)
        for rating, sections in ((now, [section]), (then, named))
    ]
    if named and not any(sensed):
        # A walked section is rated from random samples, which need not be the same ones each time.
        alike = [
            one
            for one in named
            if (one.first.surface, one.assessed) == (section.first.surface, section.assessed)
        ]
        if len(alike) == 1 and all(
            unit.inspection.assessed == section.assessed
            for unit in (*units, *alike[0].units)
            if unit.pci is not None
        ):
            return Step(then.date, len(units), alike[0].pci, section.pci)
    if sensed[0] and (sensed[1] or not named):
        pairs, tolerance = _by_place(units, now, then)
    else:
        by_id = {
            unit.inspection.sample_id.casefold().lstrip("0"): unit for one in named for unit in one.units
        }
        found = (by_id.get(unit.inspection.sample_id.casefold().lstrip("0")) for unit in units)
        pairs = [(old, new) for old, new in zip(found, units, strict=True) if old and old.pci is not None]
        tolerance = 0.0
    if not pairs:
        return Step(note=f"Not compared with {then.date}: no unit is known to cover the same surface.")
    pairs = [
        (old, new)
        for old, new in pairs
        if (old.inspection.assessed, old.inspection.surface)
        == (new.inspection.assessed, new.inspection.surface)
    ]
    if not pairs:
        return Step(
            note=f"Not compared with {then.date}: other distress types, or another pavement, were assessed."
        )
    if tolerance:
        surface = shapely.GeometryCollection([now.seen[_place(new)] for _, new in pairs])
        if 2 * shapely.minimum_bounding_radius(surface) < LENGTHS * tolerance:
            return Step(note=f"Not compared with {then.date}: the positions may be {tolerance:.3g} m apart.")
    sizes = [new.inspection.size * UNITS[new.inspection.size_unit][1] for _, new in pairs]
    before, after = np.average(
        [[old.pci or 0, new.pci or 0] for old, new in pairs], axis=0, weights=sizes
    ).tolist()
    note = f"Compared on {len(pairs)} of its {len(units)} rated units." * (len(pairs) < len(units))
    return Step(then.date, len(pairs), before, after, note)


def _by_place(
    units: Sequence[RatedUnit], now: Rating, then: Rating
) -> tuple[list[tuple[RatedUnit, RatedUnit]], float]:
    """Units that lie on one another, whatever their names: a traced line may shift or run the other way."""
    if now.error_m is None or then.error_m is None:
        return [], 0.0
    tolerance = now.error_m + then.error_m
    olds = [
        unit
        for one in then.sections
        for unit in one.units
        if unit.pci is not None and _place(unit) in then.seen
    ]
    tree, slack, pairs = (
        shapely.STRtree([then.seen[_place(unit)] for unit in olds]),
        min(tolerance, SLACK_M),
        {},
    )
    for unit in units:
        if (shape := now.seen.get(_place(unit))) is not None and len(near := tree.query(shape, "intersects")):
            best = near[shapely.area(shapely.intersection(tree.geometries[near], shape)).argmax()]
            both = shape, tree.geometries[best]
            if all(
                a.intersection(b.buffer(slack, quad_segs=2)).area >= SAME_SURFACE * a.area > 0
                for a, b in (both, both[::-1])
            ):
                pairs[best] = olds[best], unit
    return list(pairs.values()), tolerance
