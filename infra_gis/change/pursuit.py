"""Explaining a field one find at a time, strongest first, so that no find is the echo of another."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from infra_gis.change.pyramid import Pyramid, Seed
from infra_gis.change.windows import WINDOW
from infra_gis.model.frame import Floats

ROUNDS = 30
"""At most. Each takes up every seed that nothing stronger beside it has yet to explain."""

Examine = Callable[[Seed], tuple[Floats, bool]]
"""Gives the places that it examined, and whether it took something out of the pyramid there."""


def pursue(pyramid: Pyramid, examine: Examine) -> None:
    for _ in range(ROUNDS):
        waiting = [np.zeros(len(level.tried), bool) for level in pyramid.levels]
        changed = False
        for seed in pyramid.seeds():
            level, line = pyramid.levels[seed.level], int(seed.heading is not None)
            if level.tried[seed.node, line] or waiting[seed.level][seed.node]:
                continue
            places, explained = examine(seed)
            level.tried[seed.node, line] = True
            if not explained:
                level.tried[level.near(places, 1.2 * level.spacing), line] = True
                continue
            changed = True
            for other, marks in zip(pyramid.levels, waiting, strict=True):
                marks[other.near(places, (WINDOW + 0.5) * other.spacing + level.spacing)] = True
        if not changed:
            return
