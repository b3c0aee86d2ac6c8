"""Finding room on the road for each thing that is put on it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import shapely

from infra_gis.model.survey import Distress
from infra_gis.synth.dice import Dice
from infra_gis.synth.roads.ground import Feature
from infra_gis.synth.roads.layout import Layout

Box = tuple[float, float, float, float]

TRIES = 40

ENDS = 0.3
"""Metres at each end of the road that stay clear."""

CLEAR = 0.45
"""Metres between two things, so that each has one right answer."""

MAY_MEET = {
    frozenset(pair) for pair in [("along", "across"), ("rut", "along"), ("rut", "across"), ("rut", "pattern")]
}
"""Cracks cross each other, and lie in ruts."""


@dataclass
class Site:
    """A road while it is being furnished.

    Attributes
    ----------
    cracks
        Every single crack, also those that make up an area of block or alligator cracking.
    """

    layout: Layout
    dice: Dice
    features: list[Feature] = field(default_factory=list)
    distresses: list[Distress] = field(default_factory=list)
    cracks: list[Distress] = field(default_factory=list)
    taken: list[tuple[str, Box]] = field(default_factory=list)

    def claim(self, role: str, length: float, width: float, offsets: list[float] | None = None) -> Box | None:
        """A free box, with its middle on one of ``offsets`` or else anywhere. None if there is no room."""
        slack = max((self.layout.width - width) / 2 - CLEAR / 2, 0)
        if length > self.layout.length - 2 * ENDS:
            return None
        others = [box for other, box in self.taken if frozenset((role, other)) not in MAY_MEET]
        boxes = np.reshape(others, (-1, 4))
        for _ in range(TRIES):
            start = self.dice(ENDS, self.layout.length - ENDS - length)
            middle = self.dice.choice(offsets) if offsets else self.dice(-slack, slack)
            box = (start, middle - width / 2, start + length, middle + width / 2)
            if ((boxes[:, :2] - box[2:] > CLEAR) | (box[:2] - boxes[:, 2:] > CLEAR)).any(axis=1).all():
                self.taken.append((role, box))
                return box
        return None

    def add(self, feature: Feature, margin: float = 0.0) -> None:
        start, right, end, left = feature.box
        grown = (start - margin, right - margin, end + margin, left + margin)
        self.features.append(Feature(grown, feature.apply))

    def middle(self, box: Box) -> tuple[float, float]:
        """In plan."""
        point = self.layout.placed(shapely.box(*box).centroid)
        return point.x, point.y
