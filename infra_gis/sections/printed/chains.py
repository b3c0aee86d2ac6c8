"""From printed dimensions to distances between a section's features."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from infra_gis.sections.printed.agreement import Reading
from infra_gis.sections.printed.features import Feature, Features

SAME_STOP = 3.0
"""Pixels of a view within which two dimensions end on one extension line."""

SHORT = (0.85, 0.98)
"""The shares of the depth between which a printed height from the top is meant as the depth."""

FASCIA = 0.012
"""The share of a deck's width that a panel on its edge may add. A parapet on the deck takes more."""

LONGEST_CHAIN = 14
"""Dimensions that may be added up between two features of the section."""


@dataclass(frozen=True)
class Relation:
    """The printed distance from one feature to another along an axis, and the readings that add up to it."""

    axis: int
    features: tuple[Feature, Feature]
    metres: float
    readings: tuple[Reading, ...]


def tied_to_tips(readings: Sequence[Reading], features: Features) -> list[Reading] | None:
    """The readings with their outermost ends on the tips, if both stop just short of them, on nothing."""
    widths = [one for one, _ in readings if one.span.axis == 0 and one.telling]
    tips = [features.tip(end) for end in (0, 1)]
    reach, ties = FASCIA * (tips[1][1] - tips[0][1]), {one: list(one.features) for one, _ in readings}
    for end, (tip, place) in enumerate(tips):
        short = {one: (one.span.ends[end] - place) * (1 - 2 * end) for one in widths}
        outermost = min(short, key=lambda one: short[one], default=None)
        if outermost is None or outermost.features[end] or not 0 < short[outermost] < reach:
            return None
        ties[outermost][end] = tip
    return [(replace(one, features=(ties[one][0], ties[one][1])), metres) for one, metres in readings]


def tied_to_soffit(
    readings: Sequence[Reading], governing: Sequence[Reading], features: Features, depth: float
) -> list[Reading] | None:
    """The readings with a height from the top on the soffit, if it stops just short of that, on nothing."""
    for index, (one, metres) in enumerate(readings):
        top, bottom = one.features
        loose = one.span.axis and one.telling and top and not bottom and (one, metres) not in governing
        if loose and SHORT[0] < one.span.length / depth < SHORT[1]:
            tied = replace(one, features=(top, features.soffit(one.span)))
            return [*readings[:index], (tied, metres), *readings[index + 1 :]]
    return None


def relations_of(readings: Sequence[Reading]) -> Iterator[Relation]:
    """Each dimension between two features, and each chain that leaves the section and comes back to it."""
    for first, end in itertools.product(readings, (0, 1)):
        axis, start = first[0].span.axis, first[0].features[end]
        if start is None or (end and first[0].tied):
            continue
        queue: list[tuple[tuple[Reading, ...], int, float]] = [((first,), 1 - end, (1 - 2 * end) * first[1])]
        seen = {first}
        for chain, far, metres in queue:
            last = chain[-1][0]
            if (feature := last.features[far]) is not None:
                if metres > 0:
                    yield Relation(axis, (start, feature), metres, chain)
                continue
            for other, near in itertools.product(readings, (0, 1)):
                span = other[0].span
                joins = span.axis == axis and abs(span.ends[near] - last.span.ends[far]) < SAME_STOP
                if joins and other not in seen and len(chain) < LONGEST_CHAIN:
                    seen.add(other)
                    queue.append(((*chain, other), 1 - near, metres + (1 - 2 * near) * other[1]))
