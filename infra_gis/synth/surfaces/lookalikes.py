"""Lines and patches that look like damage and are none: formwork, joints, cables, markings and fittings."""

from __future__ import annotations

import math
import string

import cv2
import numpy as np

from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces.materials import concrete, plaster
from infra_gis.synth.surfaces.noise import (
    Points,
    blob,
    blurred,
    chord,
    filled,
    fractal,
    heading,
    jagged,
    ramp,
    rounded,
    stroked,
)
from infra_gis.synth.surfaces.surface import Surface, colour


def _parallels(dice: Dice, size: int, spacing: float) -> list[Points]:
    angle = dice.choice([0, math.pi / 2, math.pi / 2, dice(0, math.pi)]) + dice.gauss(0, 0.03)
    along, across = heading(angle) * size, heading(angle + math.pi / 2)
    offsets = np.arange(-0.7 * size + dice(0, spacing), 0.7 * size, spacing)
    return [size / 2 + offset * across + np.array([-along, along]) for offset in offsets]


def add_formwork(dice: Dice, surface: Surface) -> None:
    """The fins and steps that boards leave: straight, but ragged and broken."""
    size, width = surface.size, dice.spread(0.7, 5)
    lines = _parallels(dice, size, size * dice.spread(0.15, 0.9))
    for line in lines[::2]:
        side = (line[1] - line[0])[::-1] * (-1, 1)
        beyond = filled(size, np.vstack([line, line[::-1] + side]))
        surface.albedo *= 1 + dice.gauss(0, 0.035) * beyond
        surface.height += dice.gauss(0, 0.8) * beyond
    ragged = [
        line + dice.arrays.normal(0, dice(0, 0.5), line.shape)
        for line in (np.linspace(start, end, 150) for start, end in lines)
    ]
    cover = stroked(size, ragged, width) * ramp(fractal(dice, size, 40, 2, 0.8), dice(-3, -0.5), 2)
    surface.albedo *= 1 - dice(-0.25, 0.55) * cover
    surface.height += dice(-1.5, 2) * cover


def add_joints(dice: Dice, surface: Surface) -> None:
    """Sawn or sealed joints, of one width and dead straight."""
    size = surface.size
    lines = _parallels(dice, size, size * dice.spread(0.3, 1.2))
    if dice.chance(0.3):
        lines += [(line - size / 2)[:, ::-1] * (-1, 1) + size / 2 for line in lines]
    cover = stroked(size, lines, dice.spread(1, 12))
    surface.paint(cover * dice(0.4, 0.95), colour(0.1, dice(0, 0.2), dice(0.05, 0.45)))
    surface.height -= cover * dice(0, 3)


def add_cable(dice: Dice, surface: Surface) -> None:
    size, width = surface.size, dice.spread(1, 14)
    line = rounded(jagged(dice, chord(dice, size), dice(0, 0.2), size / dice(1.5, 4)))
    shadow = stroked(size, [line + dice.arrays.normal(0, 1 + width / 2, 2)], width)
    surface.albedo *= 1 - dice(0, 0.45) * blurred(shadow, dice(0.8, 3))
    cover = stroked(size, [line], width)
    surface.paint(cover, colour(dice(0, 1), dice.spread(0.02, 0.6), dice.spread(0.06, 0.9)))
    surface.height += cover * (blurred(cover, 0.3 * width + 0.3) * 0.6 * width - surface.height)
    surface.hide((cover > 0.5) & (width > 4))


def add_marking(dice: Dice, surface: Surface) -> None:
    """An inspector's chalk or pen, lettering, or a painted road line."""
    size, kind = surface.size, dice.random()
    paint = colour(dice(0, 1), dice.choice([0, dice(0.5, 1)]), dice.choice([0.12, dice(0.5, 1), 0.95]))
    if kind < 0.35:
        cover = stroked(size, [chord(dice, size)], dice.spread(5, 50))
        paint = colour(0.13, dice.choice((0, 0, 0.7)), dice(0.7, 0.95))
    elif kind < 0.65:
        canvas = np.zeros((size, size), np.uint8)
        text = "".join(dice.choices(string.ascii_letters + 3 * string.digits, k=dice.randint(2, 9)))
        corner = dice.randint(0, size // 2), dice.randint(size // 8, size)
        cv2.putText(
            canvas,
            text,
            corner,
            dice.randint(0, 7),
            dice.spread(0.4, 2),
            255,
            dice.randint(1, 2),
            cv2.LINE_AA,
        )
        cover = canvas * np.float32(1 / 255)
    else:
        corners = dice.arrays.normal(0, size * dice(0.05, 0.25), (dice.randint(2, 6), 2))
        cover = stroked(size, [rounded(corners + dice(0.2, 0.8) * size)], dice.spread(1, 4))
    surface.paint(cover * ramp(fractal(dice, size, 8, 1, 0.9), dice(-4, -1), 1.5) * dice(0.5, 1), paint)


def add_graffiti(dice: Dice, surface: Surface) -> None:
    size = surface.size
    reach, centre = size * dice(0.06, 0.2), dice.arrays.uniform(0.25, 0.75, 2) * size
    letters = [
        rounded(
            centre
            + place * reach * heading(0)
            + dice.arrays.normal(0, (0.5 * reach, reach), (dice.randint(4, 8), 2))
        )
        for place in range(-1, dice.randint(1, 3))
    ]
    cover = blurred(stroked(size, letters, dice.spread(2.5, 10)), dice(0.5, 1.5))
    surface.paint(cover * dice(0.7, 1), colour(dice(0, 1), dice(0.4, 1), dice.choice([0.1, dice(0.3, 0.9)])))
    surface.label("Graffiti", filled(size, cv2.convexHull(np.vstack(letters).astype(np.float32))[:, 0]) > 0.5)


def add_fitting(dice: Dice, surface: Surface) -> None:
    """Something with made edges in front of the surface: a tie hole, a plate, a pipe or the next wall."""
    size, kind = surface.size, dice.random()
    if kind < 0.25:
        ring = np.array([heading(angle) for angle in np.linspace(0, 2 * math.pi, 32)])
        cover = filled(size, ring * dice.spread(4, 30) + dice.arrays.uniform(0, size, 2))
    elif kind < 0.55:
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * dice.arrays.uniform(0.03, 0.3, 2) * size
        cover = filled(size, corners @ dice.arrays.normal(np.eye(2), 0.08) + dice.arrays.uniform(0, size, 2))
    else:
        cover = stroked(size, _parallels(dice, size, size * dice(0.5, 1.3)), size * dice.spread(0.04, 0.4))
    other = dice.choice([concrete, plaster])(dice, size)
    surface.paint(cover, other.albedo * dice.choice([dice(0.05, 0.4), dice(0.5, 1.1)]))
    surface.height += cover * (other.height + dice(-6, 8) - surface.height)
    surface.hide(cover > 0.5)


def add_patch(dice: Dice, surface: Surface) -> None:
    """A repair: sound material of another tone, flush with the old."""
    size = surface.size
    cover = blob(dice, size, size * dice(0.15, 0.4), dice(1, 3), dice.choice((0, 0.05)))
    surface.paint(cover, surface.albedo[:, ::-1, ::-1] * dice.choice([dice(0.55, 0.85), dice(1.1, 1.3)]))
    surface.hide(cover > 0.5)
    surface.label("Patch", cover > 0.5)
