"""A section's rings and the members that it divides into."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from shapely import Polygon

Point = tuple[float, float]
Ring = list[Point]


@dataclass(frozen=True)
class Part:
    """One member of a section: its outer ring, anticlockwise, then its voids, clockwise."""

    name: str
    role: Literal["deck", "girder"]
    rings: list[Ring]


@dataclass(frozen=True)
class Profile:
    """A section as open rings, x to the right and y up from the top centre of the deck.

    A template gives the same number of vertices for any lengths and slopes, so that two profiles with the
    same counts of girders, cells and voids correspond vertex by vertex. Where a feature is absent,
    neighbouring vertices coincide.

    Attributes
    ----------
    rings
        The whole section: the outer ring, anticlockwise, then the voids, clockwise.
    parts
        Members that fill the section without overlap.
    clearances
        Lengths that cannot be negative in a real section, each with the fault that a negative one means.
    """

    rings: list[Ring]
    parts: list[Part]
    clearances: list[tuple[str, float]] = field(default_factory=list)

    def polygon(self) -> Polygon:
        return Polygon(self.rings[0], self.rings[1:])
