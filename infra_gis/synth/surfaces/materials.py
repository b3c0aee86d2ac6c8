"""Sound concrete, plaster, asphalt and masonry, generated or cut from a photo."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.model.labelled import LabelledPhoto
from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces.noise import Field, Points, blurred, depth_inside, fractal, ramp, streaks
from infra_gis.synth.surfaces.surface import DRAWN, Surface, colour, planes


def _mottled(dice: Dice, size: int, base: NDArray, contrast: float) -> Field:
    tone = 1 + contrast * fractal(dice, size, dice.spread(16, size), 1, dice(0.6, 1.0))
    tint = planes(dice(0, 0.03) * np.array([1, dice(0, 0.6), -1])) * fractal(dice, size, size / 2, 8)
    return planes(base) * (tone + tint)


def _cells(dice: Dice, size: int, grain: float) -> tuple[NDArray, NDArray[np.intp]]:
    """Each pixel's distance from the nearest of some random seeds, and that seed's number."""
    gaps = dice.arrays.random((size, size), np.float32) > 1 / grain**2
    gaps[0, 0] = False
    distance, cells = cv2.distanceTransformWithLabels(
        gaps.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return distance, cells.astype(np.intp)


def add_stones(dice: Dice, surface: Surface, grain: float, share: float, contrast: float) -> None:
    """Aggregate of about ``grain`` pixels: cells round random seeds, of which ``share`` show as stones."""
    size = surface.size
    distance, cells = _cells(dice, size, grain)
    count = int(cells.max()) + 1
    reach = dice.arrays.uniform(0.25, 0.8, count) * grain * (dice.arrays.random(count) < share)
    inside = reach.astype(np.float32)[cells] - distance + 0.1 * grain * fractal(dice, size, grain, grain / 3)
    cover = ramp(inside, 0.1 * grain, 1)
    tones = dice.arrays.normal(dice(-0.5, 1), 1, count) + np.outer(
        [1, 0, -1], dice.arrays.normal(0, 0.13, count)
    )
    surface.albedo *= 1 + cover * np.take(np.expm1(contrast * tones.clip(-2, 2)).astype(np.float32), cells, 1)
    surface.height += blurred(ramp(inside, 0, grain / 3), 0.8) * (grain * dice(0, 0.25))


def concrete(dice: Dice, size: int) -> Surface:
    base = colour(dice.gauss(0.11, 0.03) if dice.chance(0.8) else 0.58, dice(0, 0.2), dice(0.38, 0.82))
    relief = fractal(dice, size, dice.spread(2, 12), 1, 0.7) * dice.spread(0.04, 0.7)
    surface = Surface(_mottled(dice, size, base, dice.spread(0.02, 0.13)), relief)
    if dice.chance(0.35):
        add_stones(dice, surface, dice.spread(2.5, 14), dice(0.1, 1), dice(0.05, 0.35))
    if dice.chance(0.35):
        grain = streaks(dice, size, dice.spread(1.5, 7), dice.spread(30, 300))
        grain = grain if dice.chance(0.6) else grain.T
        surface.albedo *= 1 + dice(0, 0.04) * grain
        surface.height += dice(0, 0.4) * grain
    return surface


def plaster(dice: Dice, size: int) -> Surface:
    base = colour(dice.choice([dice(0.02, 0.17), dice(0, 1)]), dice.spread(0.03, 0.5), dice(0.55, 0.95))
    relief = fractal(dice, size, dice.spread(2, 14), 1.5, 0.5)
    if dice.chance(0.3):
        relief = 2 * ramp(relief, dice(-1.5, 0.5), 0.7)
    return Surface(_mottled(dice, size, base, dice.spread(0.005, 0.04)), relief * dice.spread(0.02, 0.8))


def asphalt(dice: Dice, size: int) -> Surface:
    base = colour(dice.choice([0.1, 0.6]), dice(0, 0.12), dice(0.22, 0.6))
    relief = fractal(dice, size, dice.spread(2, 6), 1, 0.8) * dice.spread(0.2, 1)
    surface = Surface(_mottled(dice, size, base, dice(0.04, 0.14)), relief, "asphalt")
    add_stones(dice, surface, dice.spread(2, 10), dice(0.4, 1), dice(0.12, 0.45))
    return surface


def coarse_asphalt(dice: Dice, size: int) -> Surface:
    """Worn asphalt from close by: angular stones, with dark binder between them that is no crack."""
    grain = dice.spread(7, 30)
    surface = asphalt(dice, size)
    surface.albedo *= dice(0.55, 1)
    for scale in (0.4, 1):
        cells = _cells(dice, size, grain * scale)[1]
        border = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
        count = int(cells.max()) + 1
        inset = dice.arrays.exponential(grain * scale * dice(0.03, 0.2), count).astype(np.float32)
        inside = blurred(depth_inside(~border), 1 + grain * scale / 15) - inset[cells]
        tones = dice.arrays.normal(0, dice(0.1, 0.3), count) + dice.arrays.normal(0, 0.015, (3, count))
        stone = _mottled(dice, size, surface.albedo.mean(axis=(1, 2)) * dice(1.1, 1.55), 0.08)
        surface.paint(ramp(inside, 0.7, 1.2), stone * np.take(np.exp(tones, dtype=np.float32), cells, 1))
        surface.height += ramp(inside, 0, 3) * dice(0, 2.5)
    surface.grain = grain
    return surface


def _steps(dice: Dice, size: int, course: float, length: float, joint: float) -> Points:
    """A route down a wall in the wall's own axes: along the joints, and now and then through a brick."""
    rows, sway, stay = math.ceil(0.8 * size / course), dice.sign(), dice(0.4, 1)
    column = dice.randint(-1, 1) + -sway * round(rows * (2 * stay - 1))
    column, route, side = column + (column + rows) % 2, [], dice(-0.45, 0.45) * joint
    through = dice.chance(0.35)
    for row in range(-rows, rows + 1):
        x = column * length / 2 + side
        if not (through and row % 2):
            route += [(x, row * course + side), (x, (row + 1) * course + side)]
        column += sway * (1 if row % 2 else -1) if through else sway if dice.chance(stay) else -sway
    if dice.chance(0.3):
        turn = dice.randint(len(route) // 3, 2 * len(route) // 3)
        route = [*route[: turn + 1], (dice.sign() * size, route[turn][1])]
    return np.array(route)


def masonry(dice: Dice, size: int) -> Surface:
    course = dice.spread(14, 170)
    length, joint = course * dice(1.8, 3.6), course * dice(0.07, 0.24)
    angle = dice.gauss(0, 0.12)
    to_wall = (
        np.array([[1, dice.gauss(0, 0.06)], [0, 1]])
        @ cv2.getRotationMatrix2D((0, 0), math.degrees(angle), 1)[:, :2]
    )
    centre = dice.arrays.uniform(0.25, 0.75, 2) * size
    x, y = (np.indices((size, size))[::-1] - centre[:, None, None]).astype(np.float32)
    u, v = (a * x + b * y for a, b in to_wall.tolist())
    row = np.floor(v / course)
    along = u / length + row / 2
    column = np.floor(along)
    sides = (0.5 - np.abs(along - column - 0.5)) * length, (0.5 - np.abs(v / course - row - 0.5)) * course
    inside = np.minimum(*sides) - joint / 2 + joint * dice(0.02, 0.2) * fractal(dice, size, course / 2, 2)
    brick, which = ramp(inside, -0.5, dice(1, 2.5)), (row * 37 + column).astype(np.int32) % 211
    hue, saturation, value = dice.choice(
        [(dice(0, 0.07), dice(0.3, 0.7), dice(0.4, 0.85))] * 2
        + [(dice(0.06, 0.13), dice(0.1, 0.5), dice(0.4, 0.9)), (dice(0, 1), dice(0, 0.2), dice(0.3, 0.9))]
    )
    tones = dice.arrays.normal(1, dice(0.02, 0.2), 211) + dice.arrays.normal(0, dice(0, 0.035), (3, 211))
    face = _mottled(dice, size, colour(hue, saturation, value), dice.spread(0.03, 0.18))
    face *= np.take(tones.astype(np.float32), which, 1)
    surface = concrete(dice, size)
    surface.albedo *= dice(0.55, 1.4)
    surface.paint(np.maximum(brick, dice.choice((0, 0, 0, 0, 0.9))), face)  # a fifth of the walls are painted
    rough = fractal(dice, size, dice.spread(2, 16), 1) * dice.spread(0.1, 1)
    surface.height += brick * rough + ramp(inside, -1, 2 + 0.3 * joint) * (joint * dice(-0.05, 0.35))
    surface.material, surface.joint = "masonry", joint
    surface.weak_lines = [_steps(dice, size, course, length, joint) @ np.linalg.inv(to_wall).T + centre]
    return surface


def from_photo(dice: Dice, size: int, photo: LabelledPhoto, zoom: float = 1.0) -> Surface:
    """A random square of a photo. Its labels carry over, and what it does not label stays unknown."""
    height, width = photo.image.shape[:2]
    side = max(min(round(size / zoom / dice.spread(0.6, 2)), height, width), 1)
    top, left, turns = (
        dice.randint(0, height - side),
        dice.randint(0, width - side),
        dice.choice((0, 0, 1, 2, 3)),
    )

    def cut(layer: NDArray) -> NDArray:
        square = np.rot90(layer[top : top + side, left : left + side], turns)
        return cv2.resize(
            square, (size, size), interpolation=cv2.INTER_AREA if side > size else cv2.INTER_CUBIC
        )

    piece = photo.moved(cut(photo.image), cut)
    albedo = np.ascontiguousarray(piece.image.transpose(2, 0, 1), np.float32)
    albedo *= (dice(0.4, 0.75) * 255 / max(float(albedo.mean()), 1)) ** 0.7 / 255
    unknown = {name: ~piece.known(name) for name in (*DRAWN, *piece.masks)}
    return Surface(albedo, np.zeros((size, size), np.float32), "photo", dict(piece.masks), unknown)
