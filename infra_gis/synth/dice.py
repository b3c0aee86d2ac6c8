"""The random choices that the generators make."""

from __future__ import annotations

import math
import random

import numpy as np


class Dice(random.Random):
    """Seeded scalars, with ``arrays`` for many values at once."""

    def __init__(self, seed: int):
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)

    def __call__(self, low: float, high: float) -> float:
        return self.uniform(low, high)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def spread(self, low: float, high: float) -> float:
        """A value whose logarithm is uniform, for sizes that span a factor of several."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def sign(self) -> int:
        return self.choice((-1, 1))
