"""A surface and its orthophoto as two GeoTIFFs on one grid, which store only the tiles that are filled."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from infra_gis.io.height_raster import NODATA
from infra_gis.io.whole_file import with_room
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.raster import Rgb
from infra_gis.model.scan import FromVideo, Points

Key = tuple[int, int]

MOST_TILES = 20_000_000
"""In the box about a drive. Each takes 16 bytes in a file's index, even if it is empty."""


@dataclass(frozen=True)
class SurfaceFiles:
    """Tiles go by their column and row from the frame's origin, and their rows run north."""

    frame: Frame
    cell: float
    side: int
    north_west: Key
    heights: DatasetWriter
    colours: DatasetWriter

    def _window(self, key: Key) -> Window:
        west, north = self.north_west
        left, top = (key[0] - west) * self.side, (north - key[1] - 1) * self.side
        return Window(left, top, self.side, self.side)

    def write(self, key: Key, heights: Floats, rgba: Rgb) -> None:
        values = np.nan_to_num(heights[::-1] / self.frame.vertical_unit + self.frame.origin[2], nan=NODATA)
        self.heights.write(values.astype(np.float32), 1, window=self._window(key))
        self.colours.write(np.moveaxis(rgba[::-1], -1, 0), window=self._window(key))

    def read(self, key: Key) -> tuple[Floats, Rgb]:
        values = self.heights.read(1, window=self._window(key))[::-1]
        heights = np.where(
            values == NODATA, np.nan, (values - self.frame.origin[2]) * self.frame.vertical_unit
        )
        return heights, np.moveaxis(self.colours.read(window=self._window(key)), 0, -1)[::-1]

    def points(self, key: Key) -> Points:
        """One for each cell that has a height."""
        heights, rgba = self.read(key)
        known = np.isfinite(heights)
        y, x = (np.array(np.nonzero(known)) + 0.5 + np.multiply(key[::-1], self.side)[:, None]) * self.cell
        return Points(np.column_stack([x, y, heights[known]]), colour=rgba[known][:, :3])

    def state(self, video: FromVideo) -> None:
        for file in (self.heights, self.colours):
            file.update_tags(**video.tags())


@contextmanager
def surface_files(
    paths: tuple[Path, Path], frame: Frame, cell: float, side: int, keys: Collection[Key]
) -> Iterator[SurfaceFiles]:
    """The file of heights and that of colours, large enough for these tiles."""
    (west, south), (east, north) = np.min(list(keys), 0).tolist(), (np.max(list(keys), 0) + 1).tolist()
    left, top = frame.to_source(np.array([west, north]) * side * cell)
    step, size = cell / frame.horizontal_unit, ((east - west) * side, (north - south) * side)
    place = {
        "transform": rasterio.Affine(step, 0, left, 0, -step, top),
        "crs": frame.crs and frame.crs.to_wkt(),
    }
    layout = {"tiled": True, "blockxsize": side, "blockysize": side, "sparse_ok": True, "bigtiff": "if_safer"}
    shared = {**place, **layout, "compress": "deflate", "zlevel": 1}
    floats = {"dtype": "float32", "nodata": NODATA, "predictor": 3}
    colours = {"dtype": "uint8", "photometric": "RGB", "alpha": "yes", "predictor": 2}
    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.Env(GDAL_CACHEMAX=16 << 20),
        with_room(*paths),
        rasterio.open(paths[0], "w+", "GTiff", *size, 1, **shared, **floats) as first,
        rasterio.open(paths[1], "w+", "GTiff", *size, 4, **shared, **colours) as second,
    ):
        yield SurfaceFiles(frame, cell, side, (west, north), first, second)
