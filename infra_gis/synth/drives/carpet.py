"""The road's surface near the camera as images by station and offset, made once as the camera passes."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.synth.roads import GeneratedRoad

LEVELS = 6
"""Images of the colours, each half as fine as the last, for what lies far from the camera."""

STRIP = 128
"""Rows that are made at a time."""

BLOCK = 1 << (LEVELS - 1)

SUN = (0.45, 0.3)
"""How far the sun stands from the zenith, along and across the road."""


class Images(NamedTuple):
    """Row 0 is station 0, and rows wrap around. The middle column is offset 0.

    Attributes
    ----------
    relief
        Heights above the sound road.
    tops
        The greatest relief in each block of rows and columns.
    colours, starts
        All levels, one after the other, and where each starts.
    """

    step: float
    relief: NDArray[np.float32]
    tops: NDArray[np.float32]
    colours: NDArray[np.uint8]
    starts: NDArray[np.int64]


class Carpet:
    def __init__(self, road: GeneratedRoad, step: float, length: float, half_width: float):
        rows = 1 << math.ceil(math.log2(length / step + 2 * STRIP))
        columns = 2 * BLOCK * math.ceil(half_width / step / BLOCK)
        starts = np.cumsum([0, *(rows * columns >> 2 * level for level in range(LEVELS))])
        relief = np.zeros((rows, columns), np.float32)
        self._road, self._made, self._tops = road, set[int](), relief[::BLOCK, ::BLOCK].copy()
        self._images = Images(step, relief, self._tops, np.zeros((starts[-1], 3), np.uint8), starts)

    def between(self, first: float, last: float) -> Images:
        """With the stations from ``first`` to ``last``."""
        low, high = (math.floor(station / self._images.step / STRIP) for station in (first, last))
        wanted = set(range(low, high + 1))
        for strip in sorted(wanted - self._made):
            self._make(strip)
        self._made = wanted
        reach = np.ones((7, 7), np.uint8)  # A ray starts above whatever it may meet on its way down.
        tops = cv2.dilate(np.pad(self._tops, 3, "wrap"), reach)[3:-3, 3:-3]
        return self._images._replace(tops=np.array(tops, np.float32))

    def _make(self, strip: int) -> None:
        step, relief, _, colours, starts = self._images
        rows, columns = relief.shape
        stations = (np.arange(STRIP) + strip * STRIP + 0.5) * step
        offsets = (np.arange(columns) - columns / 2 + 0.5) * step
        ground, top = self._road.along(stations[:, None], offsets), strip * STRIP % rows
        heights = relief[top : top + STRIP]
        heights[:] = ground.height.reshape(STRIP, -1) - self._road.layout.height(stations[:, None], offsets)
        blocks = heights.reshape(STRIP // BLOCK, BLOCK, -1, BLOCK).max((1, 3))
        self._tops[top // BLOCK : (top + STRIP) // BLOCK] = blocks
        along, across = np.gradient(heights, np.float32(step))
        lit = (1 - SUN[0] * along - SUN[1] * across) / np.sqrt(1 + along**2 + across**2)
        ground.light *= (0.55 + 0.45 * np.maximum(lit, 0)).ravel()
        colour = ground.colour.reshape(STRIP, columns, 3)
        for level in range(LEVELS):
            image = colours[starts[level] : starts[level + 1]].reshape(rows >> level, -1, 3)
            image[top >> level : (top + STRIP) >> level] = colour
            colour = np.asarray(
                cv2.resize(colour, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8
            )
