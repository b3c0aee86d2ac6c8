"""A surface seen from further off: the faces of a column or a beam, and whatever lies behind it."""

from __future__ import annotations

import math

import numpy as np

from infra_gis.model.labelled import Mask
from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces.noise import heading, ramp
from infra_gis.synth.surfaces.surface import Surface


def frame_as_member(dice: Dice, surface: Surface, damage: Mask, behind: Surface) -> None:
    """Cut the surface down to a band through its damage, with a corner, in front of another."""
    size, places = surface.size, np.argwhere(damage)
    centre = places.mean(axis=0) if len(places) else np.full(2, size / 2)
    y, x = (np.indices((size, size)) - centre[:, None, None]).astype(np.float32)
    angle = dice.choice([0, 0, math.pi / 2, dice(0, math.pi)])

    def beyond(side: int, offset: float) -> np.ndarray:
        across, down = heading(angle + dice.gauss(0, 0.05)).tolist()
        return ramp(side * (across * x + down * y), offset, 1.2)

    reach = [size * dice.spread(0.07, 0.4), size * dice.spread(0.1, 0.8)]
    side = dice.sign()
    if dice.chance(0.6):
        surface.albedo *= 1 - dice(0.1, 0.55) * beyond(side, reach[0] * dice(-0.7, 0.7))
    outside = np.maximum(beyond(side, reach[0]), beyond(-side, reach[1]))
    surface.paint(outside, behind.albedo * dice.choice([dice(0.15, 0.6), dice(0.6, 1.3)]))
    surface.height *= 1 - outside
    far = outside > 0.5
    for own, others in ((surface.masks, behind.masks), (surface.unknown, behind.unknown)):
        for name in {*own, *others}:
            own[name] = np.where(far, others.get(name, False), own.get(name, False))
