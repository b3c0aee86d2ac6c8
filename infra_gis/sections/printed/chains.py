"""From printed dimensions to distances between a section's features."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from infra_gis.sections.printed.candidates import Reading
from infra_gis.sections.printed.features import Feature

SAME_STOP = 3.0
"""Pixels of a view within which two dimensions end on one extension line."""

LONGEST_CHAIN = 14
"""Dimensions that may be added up between two features of the section."""


@dataclass(frozen=True)
class Relation:
    """The printed distance from one feature to another along an axis, and the readings that add up to it."""

    axis: int
    features: tuple[Feature, Feature]
    metres: float
    readings: tuple[Reading, ...]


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
