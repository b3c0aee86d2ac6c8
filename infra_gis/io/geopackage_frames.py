"""Shapes taken from one Frame to another, and to a project's files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from infra_gis.io.crs import horizontal_part, unit_of
from infra_gis.io.survey_tables import Geometries
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.survey import Component, Coverage, Distress

Item = TypeVar("Item", Distress, Coverage, Component)

UNKNOWN_SHIFT_M = 2.0
"""How far two satellite datums may differ where PROJ states no accuracy for the way between them."""


def file_frame(crs: CRS | None, height_system: str | None = None) -> Frame:
    """The Frame of a project's file: its own x and y, and heights that it stores in its CRS's unit."""
    flat = crs and horizontal_part(crs)
    return Frame(flat, height_system, vertical_unit=unit_of(flat) if flat and flat.is_projected else 1.0)


def geometries(items: Sequence[Item]) -> Geometries:
    return np.array([one.geometry for one in items], dtype=object)


@dataclass(frozen=True)
class Move:
    """The way between two frames. Heights keep their own height system."""

    source: Frame
    target: Frame
    transformer: Transformer | None

    @classmethod
    def between(cls, source: Frame, target: Frame) -> Move | None:
        """None where only one has a CRS, or the shift between their datums is not known."""
        source, target = source.for_maps(), target.for_maps()
        if not (source.crs and target.crs):
            return None if source.crs or target.crs else cls(source, target, None)
        known, transformer = _transformer(source.crs, target.crs)
        return cls(source, target, transformer) if known else None

    @property
    def error_m(self) -> float:
        """What a change of datum adds to the error of a position."""
        accuracy = self.transformer.accuracy if self.transformer else 0.0
        return accuracy if accuracy >= 0 else UNKNOWN_SHIFT_M

    def __call__(self, shapes: Geometries | shapely.Geometry) -> Geometries:
        """Shapes in the target frame. A point beyond the reach of its CRS is infinite."""
        return shapely.transform(shapes, self._points, include_z=None)

    def items(self, items: Sequence[Item]) -> list[Item]:
        return [
            replace(one, geometry=shape) for one, shape in zip(items, self(geometries(items)), strict=True)
        ]

    def _points(self, points: Floats) -> Floats:
        source, target = self.source, self.target
        if source.crs is None:
            return target.from_source(source.to_source(points))
        xy = source.to_source(points[:, :2])
        if self.transformer:
            xy = np.column_stack(self.transformer.transform(*xy.T.tolist()))
        rise = source.origin[2] * source.vertical_unit - target.origin[2] * target.vertical_unit
        return np.c_[target.from_source(xy), points[:, 2:] + rise]


@lru_cache(64)
def _transformer(source: CRS, target: CRS) -> tuple[bool, Transformer | None]:
    if source.equals(target, ignore_axis_order=True):
        return True, None
    radii = {crs.ellipsoid and round(crs.ellipsoid.semi_major_metre) for crs in (source, target)}
    try:
        return True, Transformer.from_crs(source, target, always_xy=True, allow_ballpark=len(radii) == 1)
    except ProjError:
        return False, None
