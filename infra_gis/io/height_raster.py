"""Heights as a GeoTIFF that stores only the tiles that hold some."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import rasterio

from infra_gis.io.scan_units import Unit
from infra_gis.io.whole_file import with_room
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.scan import FromVideo

NODATA = -9999.0

TILE = 4
"""Blocks along the side of one of the file's tiles."""


def write_heights(
    path: Path,
    frame: Frame,
    cell: float,
    blocks: Mapping[tuple[int, int], Floats],
    *,
    video: FromVideo | None = None,
) -> None:
    """Write square blocks, by their column and row, whose rows run north from the frame's origin.

    The file is in the source's CRS and units, or in a local projection where that CRS is not true to scale.
    """
    frame, keys, side = frame.flat(), np.array(list(blocks)), len(next(iter(blocks.values())))
    (west, south), (east, north) = keys.min(0), keys.max(0) + 1
    tiles = defaultdict(list)
    for column, row in blocks:
        tiles[(north - 1 - row) // TILE, (column - west) // TILE].append((column, row))
    left, top = frame.to_source(np.array([west, north]) * side * cell)
    step, size = cell / frame.horizontal_unit, TILE * side
    height, width = (north - south) * side, (east - west) * side
    place = {
        "transform": rasterio.Affine(step, 0, left, 0, -step, top),
        "crs": frame.crs and frame.crs.to_wkt(),
    }
    layout = {"tiled": True, "blockxsize": size, "blockysize": size, "sparse_ok": True, "bigtiff": "if_safer"}
    packing = {"compress": "deflate", "zlevel": 1, "predictor": 3, "dtype": "float32", "nodata": NODATA}
    with (
        warnings.catch_warnings(action="ignore"),
        with_room(path),
        rasterio.open(path, "w", "GTiff", width, height, 1, **place, **layout, **packing) as file,
    ):
        file.set_band_unit(1, Unit.sized(frame.vertical_unit).name)
        file.update_tags(**video.tags() if video else {})
        for (down, across), members in sorted(tiles.items()):
            tile = np.full((TILE, side, TILE, side), np.nan)
            for column, row in members:
                tile[(north - 1 - row) % TILE, :, (column - west) % TILE] = blocks[column, row][::-1]
            values = tile.reshape(size, size)[: height - down * size, : width - across * size]
            values = np.nan_to_num(values / frame.vertical_unit + frame.origin[2], nan=NODATA)
            window = rasterio.windows.Window(across * size, down * size, *values.shape[::-1])
            file.write(values.astype(np.float32), 1, window=window)
