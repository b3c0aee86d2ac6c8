"""Bringing a survey into a model's frame, which may have another CRS, unit, origin or height system."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError

from infra_gis.errors import InputError
from infra_gis.io.crs import label
from infra_gis.io.scan_crs import Settled, same_crs
from infra_gis.io.scan_placing import place
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.survey import ON_SURFACE, Survey

OWN_ZERO_M = 1e-6
"""Heights that are all zero in a file were never given: a GIS writes them for a shape drawn in plan."""


def doubts(own: Frame, frame: Frame, *, heights: bool) -> list[str]:
    """What may be off in combining two frames. Refuses datums between which no shift is known."""
    source, notes = own.for_maps().crs, []
    if own.curved and source and not frame.crs:
        raise InputError(f"it is in {label(source)} and the model states no CRS; give the model's with --crs")
    if source and frame.crs and not same_crs(source, frame.crs):
        try:
            move = Transformer.from_crs(source, frame.crs, always_xy=True, allow_ballpark=False)
            east, north = own.for_maps().to_source((0.0, 0.0))
            move.transform(east, north, errcheck=True)
        except ProjError:
            raise InputError(
                f"no transformation from {label(source)} to the model's {label(frame.crs)} is known here; "
                "give both in one CRS"
            ) from None
        accuracy = (move if move.accuracy >= 0 else move.get_last_used_operation()).accuracy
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
    """The survey in a frame, and what that assumes. ``lift`` stands in for a change of height system.

    What has no place on the surface stays as it is.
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

    def move(points: Floats) -> Floats:
        xyz = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
        return placing(own.to_source(xyz))[:, : points.shape[1]]

    def each_moved(items: list) -> list:
        return [
            replace(each, geometry=shapely.transform(each.geometry, move, include_z=None))
            if each.placed in (None, ON_SURFACE)
            else each
            for each in items
        ]

    distresses, coverage = each_moved([*survey.distresses]), each_moved([*survey.coverage])
    return replace(survey, frame=frame, distresses=distresses, coverage=coverage), [*assumed, *notes]
