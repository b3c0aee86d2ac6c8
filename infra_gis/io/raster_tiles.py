"""Cutting a raster into tiles with a margin, at its own size or shrunk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from infra_gis.model.raster import Mask, Reader, Rgb, Tile, Window

SIDE = 1792
"""Pixels along a tile with its margins. The shipped network then needs about 0.7 GB."""

COLLAR = 25
"""Pixels. A square this large that is pure black or white is no surface, but undeclared padding."""


def _cuts(length: int, margin: int, stride: int) -> list[int]:
    longest = (SIDE - 2 * margin) // stride * stride
    count = 1 if length <= SIDE else -(-length // longest)
    return [*range(0, length, -(-length // (count * stride)) * stride), length]


def windows(whole: Window, margin: int = 0, stride: int = 1) -> list[Window]:
    """Even parts of a window at the origin, row by row, that each start at a multiple of ``stride``.

    >>> [window.left for window in windows(Window(0, 0, 4000, 100), 128, 32)]
    [0, 1344, 2688]
    """
    rows, columns = (pairwise(_cuts(side, margin, stride)) for side in whole.shape)
    return [Window(left, top, right, bottom) for (top, bottom), (left, right) in product(rows, columns)]


def without_collar(read: Reader) -> Reader:
    """Take the plain black or white about a mosaic as nodata."""

    def read_inside(window: Window) -> tuple[Rgb, Mask]:
        rgb, valid = read(window)
        for level in (0, 255):
            plain = cv2.inRange(rgb, np.full(3, level), np.full(3, level))
            if cv2.countNonZero(plain) >= COLLAR**2:
                labels = np.asarray(cv2.connectedComponents(plain)[1], np.int32)
                wide = np.zeros(labels.max() + 1, bool)
                wide[labels[cv2.erode(plain, np.ones((COLLAR, COLLAR), np.uint8)) > 0]] = True
                valid = valid & ~wide[labels]
        return rgb, valid

    return read_inside


@dataclass(frozen=True)
class Tiling:
    """The tiles of an image of the size ``whole``, after it has been shrunk by ``step``."""

    whole: Window
    step: int
    margin: int
    stride: int

    @property
    def _shrunk(self) -> Window:
        return Window(*(-(-edge // self.step) for edge in self.whole))

    def __len__(self) -> int:
        return len(windows(self._shrunk, self.margin, self.stride))

    def tiles(self, read: Reader) -> Iterator[Tile]:
        for core in windows(self._shrunk, self.margin, self.stride):
            window = core.grown(self.margin, self._shrunk)
            rgb, valid = read(window) if self.step == 1 else self._read_shrunk(read, window)
            yield Tile(rgb, valid, window, core, self.step)

    def _read_shrunk(self, read: Reader, window: Window) -> tuple[Rgb, Mask]:
        """Piece by piece, as means of the file's own pixels: its overviews may be stale or aliased."""
        rgb, valid = np.empty((*window.shape, 3), np.uint8), np.empty(window.shape, bool)
        step, side = self.step, SIDE // self.step
        for top, left in product(
            range(window.top, window.bottom, side), range(window.left, window.right, side)
        ):
            part = Window(left, top, left + side, top + side).grown(0, window)
            source = Window(*(edge * step for edge in part)).grown(0, self.whole)
            colours, seen = read(source)
            below, beside = (-length % step for length in source.shape)
            size, place = part.shape[::-1], part.within(window)
            for target, array in ((rgb, colours), (valid, (~seen).astype(np.float32))):
                padded = cv2.copyMakeBorder(array, 0, below, 0, beside, cv2.BORDER_REPLICATE)
                mean = cv2.resize(padded, size, interpolation=cv2.INTER_AREA)
                target[place] = mean if target is rgb else mean == 0
        return rgb, valid
