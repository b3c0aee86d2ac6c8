"""Orthophotos whose cracks have a known length and width.

A crack is a band of even width about a line of straight pieces. It is sampled at 36 places in each pixel,
and then the picture goes through a lens's blur and a sensor's noise.

>>> made = make_orthophoto(1, (200, 300), [2.0])
>>> made.image.shape, made.cracks[0].width, made.cracks[0].line.length > 200
((200, 300, 3), 2.0, True)
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pyproj
import shapely

from infra_gis.io.raster_writer import create_geotiff
from infra_gis.model.frame import Floats
from infra_gis.model.raster import Rgb, Transform
from infra_gis.synth.dice import Dice

SAMPLES = 6
"""Along each side of a pixel."""

PIECE, KINK = (8.0, 40.0), 0.35
"""Pixels from one bend of a crack to the next, and radians by which its pieces scatter about its course."""

GAMMA = 2.2
"""Between light and a file's values."""


class KnownCrack(NamedTuple):
    """In pixels. The line is in columns and rows, which are whole at pixel centres."""

    line: shapely.LineString
    width: float


class Look(NamedTuple):
    """The lens's blur in pixels, the share of brightness that a crack lacks, and the surface's texture.

    With ``in_light``, the blur mixes light, as a lens does, and not the file's values, as resampling does.
    """

    blur: float
    darkness: float
    texture: float
    in_light: bool = False

    @classmethod
    def random(cls, dice: Dice) -> Look:
        return cls(dice(0.3, 1.0), dice(0.6, 0.9), dice(0.02, 0.07))


@dataclass(frozen=True)
class Orthophoto:
    image: Rgb
    cracks: list[KnownCrack]


def _course(dice: Dice, left: float, right: float, middle: float, room: float) -> Floats:
    """A line from left to right that stays within ``room`` of a row."""
    points, drift = [(left, middle + dice(-0.7, 0.7) * room)], dice(-0.6, 0.6)
    while points[-1][0] < right - PIECE[1]:
        x, y = points[-1]
        drift = 0.9 * drift + dice.gauss(0, 0.15) - 0.3 * ((y - middle) / room) ** 3
        angle, step = np.clip(drift + dice.gauss(0, KINK), -1.2, 1.2), dice(*PIECE)
        points.append(
            (x + step * math.cos(angle), np.clip(y + step * math.sin(angle), middle - room, middle + room))
        )
    return np.array(points)


def _cover(cover: np.ndarray, crack: KnownCrack) -> None:
    """Add the share of each pixel that the crack takes."""
    band = crack.line.buffer(crack.width / 2)
    shapely.prepare(band)
    near = np.zeros(cover.shape, np.uint8)
    cv2.polylines(near, [np.rint(crack.line.coords).astype(np.int32)], False, 1, math.ceil(crack.width) + 4)
    rows, columns = np.nonzero(near)
    # Skewed, so that no two samples share a row or a column and an upright edge is sampled as finely as any.
    index = np.arange(SAMPLES**2)
    across, down = (
        (index + 0.5) / SAMPLES**2 - 0.5,
        (index % SAMPLES * SAMPLES + index // SAMPLES + 0.5) / SAMPLES**2 - 0.5,
    )
    inside = shapely.contains_xy(band, columns[:, None] + across, rows[:, None] + down).mean(1)
    cover[rows, columns] = np.maximum(cover[rows, columns], inside)


def _texture(dice: Dice, shape: tuple[int, int]) -> np.ndarray:
    total = np.zeros(shape, np.float32)
    for grain in (1.5, 4, 12, 50, 250):
        coarse = dice.arrays.standard_normal([int(side / grain) + 2 for side in shape], np.float32)
        total += cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return total / 2


def make_orthophoto(
    seed: int, shape: tuple[int, int], widths: Sequence[float], look: Look | None = None
) -> Orthophoto:
    """Concrete of ``shape`` rows and columns with one crack of each width, each along its own strip."""
    dice = Dice(seed)
    look = look or Look.random(dice)
    strip, cover, cracks = shape[0] / max(len(widths), 1), np.zeros(shape, np.float32), []
    for number, width in enumerate(widths):
        course = _course(
            dice, dice(20, 40) + width, shape[1] - 20 - width, (number + 0.5) * strip, strip / 2 - 25 - width
        )
        cracks.append(KnownCrack(shapely.LineString(course), width))
        _cover(cover, cracks[-1])
    grey = dice(0.45, 0.75) * np.exp(look.texture * _texture(dice, shape))
    power = GAMMA if look.in_light else 1.0
    grey = grey**power * (1 - cover * (1 - (1 - look.darkness) ** power))
    grey = cv2.GaussianBlur(grey, (0, 0), look.blur) ** (1 / power)
    grey += dice(0.004, 0.012) * dice.arrays.standard_normal(shape, np.float32)
    tint = 255 * np.array([1.0, dice(0.96, 1), dice(0.9, 1)], np.float32)
    return Orthophoto((grey[..., None] * tint).clip(0, 255).round().astype(np.uint8), cracks)


def ground_grid(crs: pyproj.CRS, lon: float, lat: float, pixel: float, turn: float = 0.0) -> Transform:
    """The grid of square pixels of ``pixel`` metres on the ellipsoid from a corner, turned by degrees."""
    geod, degrees = crs.get_geod(), crs.geodetic_crs
    assert geod and degrees
    lons, lats, _ = geod.fwd([lon] * 3, [lat] * 3, [0, 90 + turn, 180 + turn], [0, 1, 1])
    x, y = np.array(pyproj.Transformer.from_crs(degrees, crs, always_xy=True).transform(lons, lats))
    (a, b), (d, e) = (x[1:] - x[0]) * pixel, (y[1:] - y[0]) * pixel
    return a, b, x[0], d, e, y[0]


def write_orthophoto(path: Path, image: Rgb, grid: Transform, crs: pyproj.CRS | None) -> None:
    with create_geotiff(path, (3, image.shape[0], image.shape[1]), grid, crs) as file:
        file.write(image.transpose(2, 0, 1))
