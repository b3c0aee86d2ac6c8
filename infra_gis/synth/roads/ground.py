"""The height and the look of any set of places, and the asphalt, kerbs and verges that they start as."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
from numba import njit
from numpy.typing import NDArray

from infra_gis.synth.dice import Dice
from infra_gis.synth.roads.layout import Layout, Values

INTACT, CRACK, POTHOLE = range(3)

PARTS = ("asphalt", "marking", "stain", "sealant", "manhole", "drain", "gutter", "kerb", "verge", "car")
ASPHALT, MARKING, STAIN, SEALANT, MANHOLE, DRAIN, GUTTER, KERB, VERGE, CAR = range(len(PARTS))
"""What a place is made of. Those from ``GUTTER`` on are not the carriageway."""

TINTS = np.array(
    [
        (1, 1, 1.02),
        (1, 1, 0.95),
        (1, 0.96, 0.9),
        (1, 1, 1.05),
        (1.1, 0.93, 0.8),
        (1.05, 0.95, 0.88),
        (1, 0.99, 0.94),
        (1, 0.98, 0.93),
        (0.8, 1.1, 0.5),
        (1.4, 0.6, 0.55),
    ],
    np.float32,
)
"""Red, green and blue of each part, for a tone of 1."""

GUTTER_WIDTH, KERB_WIDTH, SLAB = 0.35, 0.15, 0.5
"""Metres."""

TEXTURE = 0.0004
"""Metres: the standard deviation of the stones' relief, as on a dense asphalt."""


@dataclass
class Ground:
    """Arrays with one value for each place.

    Attributes
    ----------
    tone
        The share of light that the material returns, to a camera and to a laser alike.
    light
        The share of the sun that arrives. A laser brings its own.
    hidden
        Whether a car stands between the place and the scanner.
    """

    x: Values
    y: Values
    station: Values
    offset: Values
    height: Values
    tone: Values
    light: Values
    label: NDArray[np.uint8]
    part: NDArray[np.uint8]
    hidden: NDArray[np.bool_]

    def __getitem__(self, chosen: NDArray[np.intp]) -> Ground:
        return Ground(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def __setitem__(self, chosen: NDArray[np.intp], other: Ground) -> None:
        for field in fields(self)[4:]:
            getattr(self, field.name)[chosen] = getattr(other, field.name)

    @property
    def colour(self) -> NDArray[np.uint8]:
        """(n, 3) red, green and blue."""
        bright = (255 * self.tone * self.light).astype(np.float32)
        return np.clip(TINTS[self.part] * bright[:, None], 0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Feature:
    """Something that changes the ground within a box of least station, offset and greatest of each."""

    box: tuple[float, float, float, float]
    apply: Callable[[Ground], None]


@njit(cache=True, inline="always")
def _corner(column: int, row: int, seed: int) -> float:
    mixed = (column * 374761393 + row * 668265263 + seed * 2147483647) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 13)) * 1274126177) & 0xFFFFFFFF
    return (mixed ^ (mixed >> 16)) / 2147483648.0 - 1.0


@njit(cache=True, fastmath=True)
def grain(x: Values, y: Values, size: float, seed: int) -> Values:
    """Smooth noise of about unit variance with grains ``size`` across. It depends only on the place."""
    values = np.empty(len(x))
    for index in range(len(x)):
        u, v = (0.8 * x[index] + 0.6 * y[index]) / size, (0.8 * y[index] - 0.6 * x[index]) / size
        column, row = math.floor(u), math.floor(v)
        u, v = u - column, v - row
        u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
        low = _corner(column, row, seed) * (1 - u) + _corner(column + 1, row, seed) * u
        high = _corner(column, row + 1, seed) * (1 - u) + _corner(column + 1, row + 1, seed) * u
        values[index] = 2.33 * (low * (1 - v) + high * v)
    return values


@dataclass(frozen=True)
class Asphalt:
    """Its mean tone, and how much its stones and its mottling vary that."""

    tone: float
    stones: float
    mottle: float
    seed: int

    @classmethod
    def drawn(cls, dice: Dice) -> Asphalt:
        return cls(dice(0.28, 0.55), dice(0.06, 0.13), dice(0.02, 0.05), dice.randrange(1 << 20))

    def lay(self, layout: Layout, x: Values, y: Values, station: Values, offset: Values) -> Ground:
        stones = grain(x, y, 0.006, self.seed)
        mottle = grain(x, y, 0.04, self.seed + 1) + grain(x, y, 0.6, self.seed + 2)
        height = layout.height(station, offset) + TEXTURE * stones
        tone = self.tone * (1 + self.stones * stones + self.mottle * mottle)
        label, part = np.zeros((2, len(x)), np.uint8)
        return Ground(
            x, y, station, offset, height, tone, np.ones(len(x)), label, part, np.zeros(len(x), bool)
        )


def roadside(layout: Layout, hand: int, seed: int) -> Feature:
    """What lies beyond the right (-1) or the left (1) edge."""
    side = layout.sides[hand > 0]

    def verge(ground: Ground) -> None:
        out, x, y = np.abs(ground.offset) - layout.width / 2, ground.x, ground.y
        blades, tufts = grain(x, y, 0.008, seed), grain(x, y, 0.12, seed + 1)
        ground.height += np.minimum(out / 0.05, 1) * (0.012 * blades + 0.012 * tufts - 0.015 - 0.06 * out)
        ground.tone, ground.part[:] = np.maximum(0.33 + 0.06 * blades + 0.04 * tufts, 0.05), VERGE

    def kerb(ground: Ground) -> None:
        out = np.abs(ground.offset) - layout.width / 2 - (GUTTER_WIDTH if side == "gutter" else 0)
        ground.height += layout.kerb * np.clip(out / 0.02, 0, 1) + 0.02 * np.maximum(out - KERB_WIDTH, 0)
        ground.height -= np.where(out < 0, 0.025 * np.sin(np.pi * out / GUTTER_WIDTH) ** 2, 0)
        joint = (out > 0) & ((ground.station % SLAB < 0.008) | ((out - KERB_WIDTH) % SLAB < 0.008))
        ground.height -= 0.005 * joint
        ground.tone = (0.6 + 0.03 * grain(ground.x, ground.y, 0.02, seed)) * np.where(joint, 0.5, 1)
        ground.part[:] = np.where(out < 0, GUTTER, KERB)

    near, far = sorted((hand * layout.width / 2, hand * math.inf))
    return Feature((-math.inf, near, math.inf, far), kerb if side in ("kerb", "gutter") else verge)
