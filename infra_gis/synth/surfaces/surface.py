"""A surface as colour and relief, and the photo that light and a camera make of it."""

from __future__ import annotations

import colorsys
import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from infra_gis.model.labelled import LabelledPhoto, Mask
from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces.noise import (
    Field,
    Points,
    blob,
    blurred,
    chord,
    fractal,
    heading,
    ramp,
    stroked,
)

DRAWN = (
    "Crack",
    "Wetspot",
    "Efflorescence",
    "Rust",
    "Cavity",
    "Spalling",
    "Graffiti",
    "Weathering",
    "ExposedRebars",
    "Pothole",
    "Patch",
)
"""The classes that the generators draw."""

SHADOW_STEPS = (1, 2, 4, 7, 11, 17)
"""Pixels towards the sun at which the relief is tested for standing in its way."""


def colour(hue: float, saturation: float, value: float) -> Field:
    return np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value), np.float32)


def planes(rgb: ArrayLike) -> Field:
    """One colour, shaped to combine with a surface's."""
    return np.asarray(rgb, np.float32).reshape(-1, 1, 1)


@dataclass
class Surface:
    """A square of material.

    Attributes
    ----------
    albedo
        Red, green and blue from 0 to 1, shape (3, size, size).
    height
        Relief in pixels.
    weak_lines
        Routes that a crack may take, such as steps along mortar joints.
    grain
        Pixels across the stones that a crack has to go round, where they are large.
    joint
        Pixels across a joint of mortar.
    """

    albedo: Field
    height: Field
    material: str = "concrete"
    masks: dict[str, Mask] = field(default_factory=dict)
    unknown: dict[str, Mask] = field(default_factory=dict)
    weak_lines: list[Points] = field(default_factory=list)
    grain: float = 0.0
    joint: float = 0.0

    @property
    def size(self) -> int:
        return len(self.height)

    def paint(self, cover: NDArray, paint: NDArray) -> None:
        self.albedo += cover * ((planes(paint) if paint.ndim == 1 else paint) - self.albedo)

    def label(self, name: str, where: Mask) -> None:
        self.masks[name] = self.masks.get(name, False) | where
        if name in self.unknown:
            self.unknown[name] = self.unknown[name] & ~where

    def hide(self, where: Mask) -> None:
        """Forget what lay under something new."""
        self.masks = {name: mask & ~where for name, mask in self.masks.items()}


def _sunlight(dice: Dice, height: Field) -> Field:
    """Light on the relief, relative to that on a flat surface."""
    x, y = heading(dice(0, 2 * math.pi)).tolist()
    rise, size, pad = dice(0.5, 2.0), len(height), SHADOW_STEPS[-1]
    across, down = (cv2.Sobel(height, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    direct = np.maximum(1 - (across * x + down * y) / rise, 0) / np.sqrt(1 + across**2 + down**2)
    padded, horizon = np.pad(height, pad, "edge"), height.copy()
    for step in SHADOW_STEPS:
        row, column = pad + round(step * y), pad + round(step * x)
        np.maximum(horizon, padded[row : row + size, column : column + size] - step * rise, out=horizon)
    sky = 1 - 0.5 * ramp(blurred(height, 4) - height, 0, 6)
    sun = dice(0.15, 0.65)
    return (1 - sun) * sky + sun * direct * (1 - ramp(horizon - height, 0, 1.5))


def _shadow(dice: Dice, size: int) -> Field:
    """The shadow of a railing, of leaves or of something large."""
    kind = dice.random()
    if kind < 0.35:
        cover = stroked(size, [chord(dice, size) for _ in range(dice.randint(1, 3))], dice.spread(3, 60))
    elif kind < 0.55:
        cover = ramp(fractal(dice, size, dice.spread(20, 120), 4), dice(-0.3, 0.8), 0.2)
    else:
        cover = blob(dice, size, size * dice(0.3, 1), dice(1, 3), dice.choice((0, 0, 0.08)))
    return blurred(cover, dice.spread(0.8, 7))


def photograph(dice: Dice, surface: Surface) -> LabelledPhoto:
    """Light the surface and take its picture, with a lens's blur and a sensor's noise."""
    size = surface.size
    light = _sunlight(dice, surface.height) * (1 + dice(0, 0.12) * fractal(dice, size, size, size / 3))
    image = surface.albedo * light
    if dice.chance(0.25):
        image *= 1 - _shadow(dice, size) * planes(dice(0.2, 0.65) * np.array([1, 0.96, dice(0.8, 1)]))
    picture: NDArray = blurred(cv2.merge(list(image)), dice.spread(0.35, 1.1))
    if dice.chance(0.3):
        picture += dice(0.3, 1.2) * (picture - blurred(picture, 1.3))
    picture += dice.spread(0.002, 0.015) * fractal(dice, size, 1)[..., None]
    blank = {name: np.zeros((size, size), bool) for name in DRAWN}
    return LabelledPhoto(
        (picture.clip(0, 1) * 255).round().astype(np.uint8), blank | surface.masks, surface.unknown
    )
