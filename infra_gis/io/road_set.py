"""The files of a generated road that no survey writes: its inventory, and its pictures from above."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import rasterio
import shapely
from pyogrio import raw

from infra_gis.io.geopackage_schema import GEOPACKAGE_VERSION
from infra_gis.io.whole_file import with_room
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.raster import Rgb, Window
from infra_gis.model.road import Road
from infra_gis.model.scan import FromVideo

BLOCK = 256
"""Pixels along a tile. Tiles that are never written take no space, so a long diagonal road stays small."""


def write_inventory(path: Path, frame: Frame, road: Road) -> None:
    """One centre line with the fields ``section_id``, ``width_m`` and ``surface``."""
    fields = {"section_id": road.id, "width_m": road.width_m, "surface": road.surface}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        raw.write(
            path,
            shapely.to_wkb([shapely.transform(road.centre, frame.to_source)]),
            [np.array([value], object if isinstance(value, str) else float) for value in fields.values()],
            list(fields),
            layer="centerline",
            driver="GPKG",
            geometry_type="LineString",
            crs=frame.crs and frame.crs.to_wkt(),
            dataset_options={"VERSION": GEOPACKAGE_VERSION},
        )


def write_views(
    paths: tuple[Path, Path],
    frame: Frame,
    corner: tuple[float, float],
    pixel: float,
    whole: Window,
    views: Iterable[tuple[Window, Rgb, Floats]],
    *,
    video: FromVideo | None = None,
) -> None:
    """An orthophoto and a surface model on one upright grid, whose north-west ``corner`` is in metres.

    Each view is a window with its colours and heights. Where a height is NaN, both files have no data.
    """
    (west, north), step = frame.to_source(corner), pixel / frame.horizontal_unit
    grid = {"width": whole.right, "height": whole.bottom, "crs": frame.crs and frame.crs.to_wkt()}
    grid |= {"transform": rasterio.Affine(step, 0, west, 0, -step, north)}
    grid |= {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "sparse_ok": True}
    grid |= {"driver": "GTiff", "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}
    with (
        with_room(*paths),
        rasterio.open(paths[0], "w", count=3, dtype="uint8", nodata=0, **grid) as photo,
        rasterio.open(paths[1], "w", count=1, dtype="float32", nodata=np.nan, predictor=3, **grid) as model,
    ):
        for file in (photo, model):
            file.update_tags(**video.tags() if video else {})
        for window, colour, height in views:
            photo.write(np.maximum(colour, 1).transpose(2, 0, 1) * np.isfinite(height), window=window.spans)
            model.write(
                (height / frame.vertical_unit + frame.origin[2]).astype(np.float32), 1, window=window.spans
            )
