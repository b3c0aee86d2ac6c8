"""The parts of the picture that never move as the road does: a bonnet, a time stamp, the vehicle's shadow."""

from __future__ import annotations

import cv2
import numpy as np

from infra_gis.reconstruct.pairs import WINDOW, Above, at
from infra_gis.reconstruct.views import Grey, lattice_rays

MEMORY = 0.95
"""The share of the evidence that is kept from one pair to the next, since shadows move on a bend."""

LEAST_PAIRS = 2.5
"""Pairs in which a place must have been compared."""

FIXTURE = 0.4
"""The share of the road's usual correlation below which a place shows something else."""

STEADY = np.radians(5)
"""The most that the camera may turn within a pair. Turning, it may keep a pothole in one place."""


class Fixtures:
    """For each place in the picture, how well it matched the frame before and the frame after."""

    def __init__(self) -> None:
        self._sums = self._counts = np.zeros((2, 1, 1))

    def learn(self, first: Above, second: Above) -> None:
        if np.trace(first.to_camera[:3, :3].T @ second.to_camera[:3, :3]) < 1 + 2 * np.cos(STEADY):
            return
        a, b = (cv2.GaussianBlur(one.image.astype(np.float32) - 128, (0, 0), 1) for one in (first, second))
        ab, aa, bb = (cv2.blur(product, (WINDOW // 2,) * 2) for product in (a * b, a * a, b * b))
        alike, both = ab / np.sqrt(np.abs(aa * bb) + 1), first.seen & second.seen
        cells = np.stack([one.grid.cells(lattice_rays(one.lens), one.to_camera) for one in (first, second)])
        self._sums = MEMORY * self._sums + at(alike * both, cells)
        self._counts = MEMORY * self._counts + at(both, cells)

    def free(self) -> Grey:
        """A coarse picture that is 1 where the road may show."""
        known = self._counts >= LEAST_PAIRS
        score = np.where(known, self._sums / np.maximum(self._counts, 1), -1).max(0)
        if not (known := np.asarray(known.any(0))).any():
            return np.ones(known.shape, np.uint8)
        fixed = (known & (score < FIXTURE * np.quantile(score[known], 0.75))).astype(np.uint8)
        fixed = cv2.morphologyEx(fixed, cv2.MORPH_OPEN, np.ones((1, 3), np.uint8))
        return np.asarray(1 - cv2.dilate(fixed, np.ones((3, 5), np.uint8)), np.uint8)
