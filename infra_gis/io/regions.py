"""Polygons in a GIS file, as one region of a frame."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyogrio
import pyogrio.raw
import shapely
from pyproj import CRS

from infra_gis.errors import InputError
from infra_gis.io.crs import project
from infra_gis.io.lines import describes, reading_gis
from infra_gis.model.frame import FARTHEST, Frame


def read_region(path: Path, frame: Frame) -> shapely.Geometry:
    """The plan of every polygon in the file. Where either has no CRS, their coordinates are taken alike."""
    frame, parts = frame.for_maps(), []
    with reading_gis(path, "give polygons or a scan"):
        layers = [name for name, kind in pyogrio.list_layers(path) if kind]
        tables = (pyogrio.raw.read(path, layer=name, columns=[], force_2d=True) for name in layers)
        read = [(meta, shapely.from_wkb(wkb, on_invalid="ignore")) for meta, _, wkb, _ in tables]
    for meta, shapes in read:
        shapes = shapely.get_parts(shapely.get_parts(shapes))
        shapes = shapes[(shapely.get_dimensions(shapes) == 2) & ~shapely.is_empty(shapes)]
        xy, crs = shapely.get_coordinates(shapes), CRS.from_user_input(meta["crs"]) if meta["crs"] else None
        if len(xy) and crs and frame.crs and describes(crs, xy):
            xy = project(xy, crs, frame.crs)
        if len(xy) and np.abs(xy := frame.from_source(xy)).max() < FARTHEST:
            parts += list(shapely.make_valid(shapely.set_coordinates(shapes, xy)))
    if not parts:
        raise InputError(f"{path}: holds no polygon; draw one around the part that stayed put")
    return shapely.union_all(parts)
