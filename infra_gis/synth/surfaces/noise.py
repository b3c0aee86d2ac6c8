"""Random fields, curves and outlines."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.synth.dice import Dice

Field = NDArray[np.float32]
Points = NDArray[np.float64]


def fractal(dice: Dice, size: int, coarsest: float, finest: float = 1, gain: float = 0.6) -> Field:
    """Noise of unit variance with grains of ``coarsest`` to ``finest`` pixels, each ``gain`` of the last."""
    field: NDArray = np.zeros((2, 2), np.float32)
    grain, weight = max(coarsest, finest, 1), 1.0
    while grain >= max(finest, 1):
        cells = math.ceil(size / grain) + 2
        field = cv2.resize(field, (cells, cells), interpolation=cv2.INTER_CUBIC)
        field += weight * (dice.arrays.random((cells, cells), np.float32) - 0.5)
        grain, weight = grain / 2, weight * gain
    field = cv2.resize(field, (size, size), interpolation=cv2.INTER_CUBIC)
    mean, deviation = (value.item() for value in cv2.meanStdDev(field))
    return (field - mean) / (deviation + 1e-6)


def perlin(dice: Dice, size: int, grain: float, octaves: int, persistence: float, lacunarity: float) -> Field:
    """Layers of gradient noise, of unit variance. Octaves finer than two pixels are left out."""
    field = np.zeros((size, size), np.float32)
    for octave in range(min(octaves, 1 + int(math.log(grain / 2, lacunarity)))):
        place = np.arange(size) * lacunarity**octave / grain + dice(0, 1)
        offset = (place[:, None] - np.arange(int(place[-1]) + 2)).astype(np.float32)
        near = np.maximum(1 - np.abs(offset), 0)
        fade = near**3 * (near * (6 * near - 15) + 10)
        angle = dice.arrays.random((offset.shape[1],) * 2, np.float32) * (2 * np.pi)
        layer = fade @ np.cos(angle) @ (fade * offset).T + (fade * offset) @ np.sin(angle) @ fade.T
        field += persistence**octave * layer
    return field / field.std()


def streaks(dice: Dice, size: int, width: float, length: float) -> Field:
    """Noise that is drawn out downwards, as by running water or a board's grain."""
    cells = dice.arrays.standard_normal((int(size / length) + 2, int(size / width) + 2), np.float32)
    return np.asarray(cv2.resize(cells, (size, size), interpolation=cv2.INTER_CUBIC))


def ramp(field: NDArray, start: float, length: float) -> Field:
    """0 up to ``start``, rising to 1 over ``length``."""
    return np.clip((field - start) / length, 0, 1).astype(np.float32, copy=False)


def blurred(field: NDArray, sigma: float) -> Field:
    if sigma > 3:
        return np.asarray(cv2.stackBlur(field, (2 * round(2.2 * sigma) + 1,) * 2))
    return np.asarray(cv2.GaussianBlur(field, (0, 0), sigma))


def wobble(dice: Dice, count: int, grain: float) -> Points:
    """Values of about unit variance along a curve, which change over ``grain`` points and less."""
    places = np.arange(count)
    layers = (
        weight * np.interp(places / step, places, dice.arrays.standard_normal(count))
        for step, weight in ((max(grain, 1), 0.9), (max(grain / 4, 1), 0.6), (max(grain / 16, 1), 0.35))
    )
    return np.sum(list(layers), axis=0)


def heading(angle: float) -> Points:
    return np.array([math.cos(angle), math.sin(angle)])


def chord(dice: Dice, size: int, reach: float = 0.75) -> Points:
    """The ends of a line that passes through the picture."""
    centre, along = dice.arrays.uniform(0.15, 0.85, 2) * size, heading(dice(0, 2 * math.pi)) * size * reach
    return np.array([centre - along, centre + along])


def jagged(dice: Dice, points: Points, roughness: float, finest: float = 2.0, bend: float = 1.0) -> Points:
    """A fractal through the points, by moving midpoints sideways. ``bend`` scales the long moves."""
    while (longest := np.hypot(*(steps := np.diff(points, axis=0)).T).max()) > finest:
        moves = dice.arrays.normal(0, roughness * (bend if longest > 40 else 1), (len(steps), 1))
        finer = np.repeat(points, 2, axis=0)[:-1]
        finer[1::2] += steps / 2 + np.clip(moves, -0.45, 0.45) * steps[:, ::-1] * (-1, 1)
        points = finer
    return points


def evenly(points: Points, step: float = 0.5) -> Points:
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    places = np.linspace(0, along[-1], max(int(along[-1] / step), 2))
    return np.column_stack([np.interp(places, along, values) for values in points.T])


def rounded(points: Points) -> Points:
    """A smooth curve, by cutting corners."""
    for _ in range(4):
        cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], 1)
        points = np.vstack([points[:1], cuts.reshape(-1, 2), points[-1:]])
    return points


def filled(size: int, outline: NDArray) -> Field:
    canvas = np.zeros((size, size), np.uint8)
    cv2.fillPoly(canvas, [np.round(outline * 8).astype(np.int32)], 255, cv2.LINE_AA, 3)
    return canvas * np.float32(1 / 255)


def stroked(size: int, lines: list[Points], width: float) -> Field:
    """The share of each pixel that lines of one width cover."""
    canvas = np.zeros((size, size), np.uint8)
    points = [np.round(line * 8).astype(np.int32) for line in lines]
    cv2.polylines(canvas, points, False, 255, max(round(width), 1), cv2.LINE_AA, 3)
    return canvas * np.float32(min(width, 1) / 255)


def blob(dice: Dice, size: int, radius: float, stretch: float = 1.0, roughness: float = 0.15) -> Field:
    """An irregular patch with corners, ``stretch`` times as long as it is wide."""
    corners = dice.randint(4, 9)
    angles = (np.arange(corners) + dice.arrays.uniform(-0.35, 0.35, corners)) * 2 * np.pi / corners
    ring = np.column_stack([np.cos(angles) * stretch**0.5, np.sin(angles) / stretch**0.5])
    ring *= radius * dice.arrays.uniform(0.55, 1.25, (corners, 1))
    x, y = heading(dice.choice([0, math.pi / 2, dice(0, math.pi)]))
    ring = ring @ np.array([[x, y], [-y, x]]) + dice.arrays.uniform(0.1, 0.9, 2) * size
    return filled(size, jagged(dice, np.vstack([ring, ring[:1]]), roughness, 4))


def depth_inside(cover: NDArray) -> Field:
    """Pixels from the edge of a patch, and 0 outside it."""
    return np.asarray(cv2.distanceTransform((cover > 0.5).view(np.uint8), cv2.DIST_L2, 3))
