"""Writing rasters window by window: GeoTIFFs, and masks as PNG."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import rasterio
import rasterio.features
import rasterio.shutil
import shapely
from pyproj import CRS
from rasterio._err import CPLE_BaseError
from rasterio.io import DatasetWriter

from infra_gis.io.raster_tiles import windows
from infra_gis.io.whole_file import with_room
from infra_gis.model.raster import Mask, Raster, Transform, Window

CONTEXT = 128
"""Pixels about a window that hold the middle of any crack whose edge is in it."""


def create_geotiff(
    path: Path, shape: tuple[int, int, int], transform: Transform | None, crs: CRS | None
) -> DatasetWriter:
    """An open, tiled, 8-bit GeoTIFF of this many bands, rows and columns."""
    place = {"transform": rasterio.Affine(*transform), "crs": crs and crs.to_wkt()} if transform else {}
    size = dict(zip(("count", "height", "width"), shape, strict=True))
    layout = {"tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}
    with warnings.catch_warnings(action="ignore"):
        return rasterio.open(path, "w+", driver="GTiff", dtype="uint8", **size, **place, **layout)


def _covered(tree: shapely.STRtree, window: Window) -> Mask:
    near = tree.geometries[tree.query(shapely.box(*np.subtract(window, 0.5)))]
    if not len(near):
        return np.zeros(window.shape, bool)
    grid = rasterio.Affine.translation(window.left - 0.5, window.top - 0.5)
    return rasterio.features.rasterize(near, window.shape, transform=grid) > 0


class MaskWriter:
    """One mask for each kind, in scratch files, since a mask may be larger than memory."""

    def __init__(self, raster: Raster, files: dict[str, DatasetWriter]):
        self._whole, self._files = raster.whole, files

    def write(self, kind: str, window: Window, mask: Mask) -> None:
        if mask.any():
            self._files[kind].write(mask * np.uint8(255), 1, window=window.spans)

    def draw(self, kind: str, shapes: Sequence[shapely.Geometry]) -> None:
        """Fill polygons that are in columns and rows."""
        tree = shapely.STRtree(shapes)
        for window in windows(self._whole):
            self.write(kind, window, _covered(tree, window))

    def keep(self, kind: str, shapes: Sequence[shapely.Geometry]) -> None:
        """Clear the patches of a mask that none of these shapes touches."""
        tree, file = shapely.STRtree(shapes), self._files[kind]
        for window in windows(self._whole):
            around = window.grown(CONTEXT, self._whole)
            if (mask := file.read(1, window=around.spans)).any():
                count, labels = cv2.connectedComponents(mask)
                levels = np.zeros(count, np.uint8)
                levels[labels[_covered(tree, around) & (mask > 0)]] = 255
                file.write(levels[labels[window.within(around)]], 1, window=window.spans)


@contextmanager
def mask_files(raster: Raster, paths: dict[str, Path]) -> Iterator[MaskWriter]:
    """Write each kind's PNG once the block has ended without error. A georeference goes beside it."""
    shape, crs = (1, raster.height, raster.width), raster.frame.crs if raster.frame else None
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(with_room(*paths.values(), *(folder / f"{kind}.tif" for kind in paths)))
        files = {
            kind: stack.enter_context(create_geotiff(folder / f"{kind}.tif", shape, raster.transform, crs))
            for kind in paths
        }
        yield MaskWriter(raster, files)
        for kind, path in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                rasterio.shutil.copy(files[kind], path.absolute(), driver="PNG", zlevel=3)
            except CPLE_BaseError as error:
                raise OSError(str(error)) from error
