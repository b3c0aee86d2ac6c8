"""A street inventory's centre lines, or a user's sample units, from any GIS file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio
import pyogrio.raw
import shapely
from pyproj import CRS

from infra_gis.errors import InputError
from infra_gis.io.crs import project
from infra_gis.io.lines import describes, reading_gis
from infra_gis.io.pci_words import squeeze
from infra_gis.io.spreadsheets import cell_text
from infra_gis.model.frame import FARTHEST, Frame

LINES, POLYGONS = 1, 2
_SHAPES = {LINES: ("lines", "LineString|Curve(?!P)"), POLYGONS: ("polygons", "Polygon|Surface")}


@dataclass(frozen=True)
class Features:
    """A layer's shapes of one dimension, in its own CRS, and their values as text."""

    path: Path
    crs: CRS | None
    numbers: np.ndarray
    shapes: np.ndarray
    values: dict[str, list[str]]

    def field(self, asked: str | None, patterns: Sequence[str], option: str) -> str | None:
        """The field that was asked for, in any case, or else the first with values that fits a pattern."""
        if asked is None:
            filled = [name for name, column in self.values.items() if any(column)]
            fitting = (
                name for pattern in patterns for name in filled if re.fullmatch(pattern, squeeze(name))
            )
            return next(fitting, None)
        if named := [name for name in self.values if name.casefold() == asked.strip().casefold()]:
            return named[0]
        raise InputError(f"{self.path}: has no field {asked}; give {option} one of: {', '.join(self.values)}")

    def column(self, field: str | None) -> list[str]:
        return self.values[field] if field else [""] * len(self.shapes)

    def in_frame(self, frame: Frame) -> np.ndarray:
        """The shapes in a survey's metres, or None where they have no place in it.

        Where either has no CRS, their coordinates are taken alike.
        """
        frame = frame.for_maps()
        xy, owners = shapely.get_coordinates(self.shapes, return_index=True)
        if self.crs and frame.crs and not frame.crs.is_engineering:
            xy = project(xy, self.crs, frame.crs)
        xy = frame.from_source(xy)
        lost = ~(np.abs(xy).max(axis=1) < FARTHEST)
        shapes = shapely.set_coordinates(self.shapes.copy(), np.where(lost[:, None], 0, xy))
        shapes[owners[lost]] = None
        return shapes


def read_features(path: Path, layer: str | None, dimension: int) -> Features:
    """Read the one layer of lines or of polygons, or the named one."""
    source = path.parent if path.parent.suffix.lower() == ".gdb" else path
    with reading_gis(path, "give a Shapefile, a .gdb folder or a GeoPackage"):
        name = _layer(source, layer, dimension)
        meta, numbers, wkb, columns = pyogrio.raw.read(source, layer=name, force_2d=True, return_fids=True)
        key = pyogrio.read_info(source, layer=name)["fid_column"]
        shapes = shapely.from_wkb(wkb, on_invalid="ignore")
        kept = (shapely.get_dimensions(shapes) == dimension) & (shapely.length(shapes) > 0)
    if not kept.any():
        raise InputError(
            f"{path}: layer {name} holds no {_SHAPES[dimension][0]}; choose another with --layer"
        )
    crs = CRS.from_user_input(meta["crs"]) if meta["crs"] else None
    values = {
        str(field): [cell_text(value) for value in column[kept].tolist()]
        for field, column in zip(meta["fields"], columns, strict=True)
    }
    if key:
        values.setdefault(key, [str(number) for number in numbers[kept]])
    crs = crs if describes(crs, shapely.get_coordinates(shapes[kept])) else None
    return Features(path, crs, numbers[kept], shapes[kept], values)


def _layer(path: Path, asked: str | None, dimension: int) -> str:
    what, pattern = _SHAPES[dimension]
    layers = [(name, kind) for name, kind in pyogrio.list_layers(path) if kind]
    names = [name for name, kind in layers if re.search(f"{pattern}|Unknown|Geometry", kind)]
    wanted = asked or "sample_units"
    chosen = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if chosen or (len(names) == 1 and asked is None):
        return str((chosen or names)[0])
    if not names:
        other = "--sample-units takes polygons, and --centerline lines"
        raise InputError(f"{path}: has no layer of {what}; {other}")
    fault = f"has no layer of {what} named {asked}" if asked else f"has several layers of {what}"
    raise InputError(f"{path}: {fault}; give --layer one of: {', '.join(names)}")
