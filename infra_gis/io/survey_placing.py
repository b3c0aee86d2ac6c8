"""Bringing a survey's shapes into a frame that may have another CRS, unit, origin or height system."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from infra_gis.errors import InputError
from infra_gis.io.crs import horizontal_part, label, unit_of
from infra_gis.io.scan_crs import Settled, same_crs
from infra_gis.io.scan_placing import Placing, place
from infra_gis.io.survey_tables import Geometries
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.survey import ON_SURFACE, Component, Coverage, Distress, Survey

Item = TypeVar("Item", Distress, Coverage, Component)

UNKNOWN_SHIFT_M = 2.0
"""How far two satellite datums may differ where PROJ states no accuracy for the way between them."""

OWN_ZERO_M = 1e-6
"""Heights that are all zero in a file were never given: a GIS writes them for a shape drawn in plan."""


def file_frame(crs: CRS | None, height_system: str | None = None) -> Frame:
    """The Frame of a project's file: its own x and y, and heights that it stores in its CRS's unit."""
    flat = crs and horizontal_part(crs)
    return Frame(flat, height_system, vertical_unit=unit_of(flat) if flat and flat.is_projected else 1.0)


def geometries(items: Sequence[Item]) -> Geometries:
    return np.array([one.geometry for one in items], dtype=object)


@dataclass(frozen=True)
class Move:
    """The way from one frame to another. ``placing`` takes the coordinates of the source's file there."""

    source: Frame
    placing: Placing

    @classmethod
    def between(cls, source: Frame, target: Frame) -> Move | None:
        """Heights keep their own height system. None where only one has a CRS, or their datums differ
        by a shift that is not known."""
        source, target = source.for_maps(), target.for_maps()
        if not (source.crs and target.crs):
            return None if source.crs or target.crs else cls(source, Placing(target))
        way = _transformer(source.crs, target.crs)
        return cls(source, Placing(source, target=target, between=way)) if way else None

    @property
    def accuracy_m(self) -> float | None:
        """Of the change of datum at the source's origin. None where PROJ only guesses at it."""
        if (way := self.placing.between) is None:
            return 0.0
        accuracy = way.accuracy
        if accuracy < 0 and np.isfinite(way.transform(*self.source.origin[:2])).all():
            accuracy = way.get_last_used_operation().accuracy
        return accuracy if accuracy >= 0 else None

    @property
    def error_m(self) -> float:
        """What a change of datum adds to the error of a position."""
        return UNKNOWN_SHIFT_M if (accuracy := self.accuracy_m) is None else accuracy

    def __call__(self, shapes: Geometries | shapely.Geometry) -> Geometries:
        """Shapes in the target frame. A point beyond the reach of its CRS is infinite."""
        return shapely.transform(shapes, self._points, include_z=None)

    def items(self, items: Sequence[Item]) -> list[Item]:
        return [
            replace(one, geometry=shape) for one, shape in zip(items, self(geometries(items)), strict=True)
        ]

    def _points(self, points: Floats) -> Floats:
        """A height that is unknown stays so, and does not reach PROJ, which would lose the place with it."""
        solid = np.pad(np.nan_to_num(points), ((0, 0), (0, 3 - points.shape[1])))
        placed = self.placing(self.source.to_source(solid))[:, : points.shape[1]]
        return np.where(np.isnan(points), np.nan, placed)


@lru_cache(64)
def _transformer(source: CRS, target: CRS) -> Transformer | None:
    if same_crs(source, target):
        return Transformer.from_crs(source, source, always_xy=True)
    radii = {crs.ellipsoid and round(crs.ellipsoid.semi_major_metre) for crs in (source, target)}
    try:
        return Transformer.from_crs(source, target, always_xy=True, allow_ballpark=len(radii) == 1)
    except ProjError:
        return None


def doubts(own: Frame, frame: Frame, *, heights: bool) -> list[str]:
    """What may be off in bringing data to a model. Refuses datums between which no shift is known."""
    source, notes = own.for_maps().crs, []
    if own.curved and source and not frame.crs:
        raise InputError(f"it is in {label(source)} and the model states no CRS; give the model's with --crs")
    if source and frame.crs:
        move = Move.between(own, frame)
        if move is None or (accuracy := move.accuracy_m) is None:
            raise InputError(
                f"no transformation from {label(source)} to the model's {label(frame.crs)} is known here; "
                "give both in one CRS"
            )
        notes += [f"the shift between its datum and the model's is good to {accuracy:g} m."] * (accuracy > 0)
    if heights and bool(own.height_system) != bool(frame.height_system):
        side = "the model states" if own.height_system else "it states"
        notes.append(
            f"{side} no height system, so both are taken to be in {own.height_system or frame.height_system}."
        )
    return notes


def with_heights(survey: Survey) -> Survey:
    """The survey without the heights that are only placeholders."""

    def stated(shape: shapely.Geometry) -> shapely.Geometry:
        heights = survey.frame.to_source(shapely.get_coordinates(shape, include_z=True))[:, 2]
        return (
            shape
            if np.isfinite(heights).all() and (np.abs(heights) > OWN_ZERO_M).any()
            else shapely.force_2d(shape)
        )

    distresses = [replace(each, geometry=stated(each.geometry)) for each in survey.distresses]
    return replace(survey, distresses=distresses)


def has_heights(survey: Survey) -> bool:
    return any(each.geometry.has_z for each in survey.distresses)


def moved(survey: Survey, frame: Frame, lift: float | None) -> tuple[Survey, list[str]]:
    """The survey in a model's frame and height system, as a scan joins it, and what that assumes.

    ``lift`` stands in for a change of height system. What has no place on the surface stays as it is.
    """
    placements = {each.placed for each in survey.distresses} | {each.placed for each in survey.coverage}
    if not placements & {None, ON_SURFACE}:
        return replace(survey, frame=frame), []
    solid = has_heights(survey)
    own = survey.frame.for_maps()
    own = own if solid else replace(own, height_system=None)
    notes = doubts(own, frame, heights=solid and lift is None)
    placing, assumed = place(
        Settled(own, 1.0, own.to_source(np.zeros(3)), True, ()), frame, lift if solid else None
    )

    def each_moved(items: Sequence[Item]) -> list[Item]:
        pairs = zip(items, Move(own, placing).items(items), strict=True)
        return [there if each.placed in (None, ON_SURFACE) else each for each, there in pairs]

    distresses, coverage = each_moved(survey.distresses), each_moved(survey.coverage)
    return replace(survey, frame=frame, distresses=distresses, coverage=coverage), [*assumed, *notes]
