"""A photo or an orthophoto, read by window, and the tiles that it is cut into."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infra_gis.model.frame import Floats, Frame

Rgb = NDArray[np.uint8]
Mask = NDArray[np.bool_]

Transform = tuple[float, float, float, float, float, float]
"""a to f of x = a column + b row + c and y = d column + e row + f, counted from the top left corner."""

UPRIGHT: Transform = (1.0, 0.0, 0.0, 0.0, -1.0, 0.0)
"""Where a GIS shows an image that has no georeference."""


class Window(NamedTuple):
    """Columns and rows, of which ``right`` and ``bottom`` are the first outside."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def spans(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Its rows and its columns, as rasterio takes a window."""
        return (self.top, self.bottom), (self.left, self.right)

    def within(self, outer: Window) -> tuple[slice, slice]:
        """The index of this window in an array of ``outer``."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return rows, slice(self.left - outer.left, self.right - outer.left)

    def grown(self, margin: int, limits: Window) -> Window:
        """
        >>> Window(0, 10, 5, 20).grown(3, Window(0, 0, 100, 21))
        Window(left=0, top=7, right=8, bottom=21)
        """
        left, top = max(self.left - margin, limits.left), max(self.top - margin, limits.top)
        return Window(
            left, top, min(self.right + margin, limits.right), min(self.bottom + margin, limits.bottom)
        )


Reader = Callable[[Window], tuple[Rgb, Mask]]
"""The colours in a window, and where they are valid."""


@dataclass(frozen=True)
class Raster:
    """An image as a viewer shows it. Points on it are columns and rows that are whole at pixel centres.

    Attributes
    ----------
    transform
        To the source's coordinates. None without a georeference.
    frame
        From those coordinates to metres on the surface. None without a scale.
    camera
        Longitude and latitude of a geotagged photo, in WGS 84.
    in_light
        Whether its blur is known to be a lens's, which mixes light and not the file's values.
    """

    width: int
    height: int
    open: Callable[[], AbstractContextManager[Reader]]
    transform: Transform | None = None
    frame: Frame | None = None
    camera: tuple[float, float] | None = None
    taken_on: datetime.date | None = None
    notes: tuple[str, ...] = ()
    in_light: bool = False

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.width, self.height)

    def to_source(self, pixels: ArrayLike) -> Floats:
        matrix = np.reshape(self.transform or UPRIGHT, (2, 3))
        return (np.asarray(pixels, float) + 0.5) @ matrix[:, :2].T + matrix[:, 2]

    def to_metres(self, pixels: ArrayLike) -> Floats:
        assert self.frame
        return self.frame.from_source(self.to_source(pixels))

    def steps(self, pixel: ArrayLike) -> Floats:
        """Metres east and north for one step along a row, and for one down a column."""
        points = self.to_metres(np.add(pixel, [[0, 0], [1, 0], [0, 1]]))
        return points[1:] - points[0]

    @property
    def pixel_size(self) -> float | None:
        """Metres along the longer side of the middle pixel."""
        if self.frame is None:
            return None
        return float(np.linalg.norm(self.steps((self.width / 2, self.height / 2)), axis=1).max())


@dataclass(frozen=True)
class Tile:
    """A window of an image that was shrunk by ``step``. It speaks for ``core``, and the rest is context."""

    rgb: Rgb
    valid: Mask
    window: Window
    core: Window
    step: int = 1

    def to_raster(self, pixels: Floats) -> Floats:
        """From the columns and rows of ``rgb`` to those of the whole image."""
        return (pixels + self.window[:2] + 0.5) * self.step - 0.5
