"""Bringing a file's coordinates into a Frame that may have another CRS, unit, origin or height system."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np
from pyproj import CRS, Transformer
from pyproj.crs import CompoundCRS
from pyproj.exceptions import ProjError

from infra_gis.errors import InputError
from infra_gis.io import crs as systems
from infra_gis.io.crs import label
from infra_gis.io.scan_crs import ELLIPSOIDAL, Settled, same_crs
from infra_gis.model.frame import Floats, Frame

SAME_SITE = 20_000.0
"""Metres within which two sets of map coordinates are of one site."""


@dataclass(frozen=True)
class Placing:
    """The way from a file's coordinates to metres in memory.

    Attributes
    ----------
    source
        Turns the file's coordinates, times `factor`, into metres.
    between
        From the CRS of `source` to that of `target`, with heights in the metres times `height_units`.
        None where `source` gives the metres in memory by itself.
    lift
        Metres added to every height.
    """

    source: Frame
    factor: float = 1.0
    target: Frame | None = None
    between: Transformer | None = None
    height_units: tuple[float, float] = (1.0, 1.0)
    lift: float = 0.0

    def __call__(self, xyz: Floats) -> Floats:
        if self.factor != 1:
            xyz = xyz * [self.factor, self.factor, 1]
        if self.between and self.target:
            flat = self.source.for_maps()
            x, y, z = (xyz if flat is self.source else flat.to_source(self.source.from_source(xyz))).T
            z = z * (flat.vertical_unit / self.height_units[0])
            x, y, z = self.between.transform(x, y, z)
            z = np.asarray(z) * (self.height_units[1] / self.target.vertical_unit)
            placed = self.target.from_source(np.column_stack([x, y, z]))
        else:
            placed = self.source.from_source(xyz)
        if self.lift:
            placed[:, 2] += self.lift
        return placed


def heights_differ(first: Frame, second: Frame) -> bool:
    """Whether both state a height system, and not the same one in whatever unit."""
    return bool(first.height_system and second.height_system and _datum(first) != _datum(second))


def place(own: Settled, frame: Frame, lift: float | None) -> tuple[Placing, list[str]]:
    """How to bring a file into a frame, and what that assumes. `lift` stands in for a change of heights."""
    source, notes = own.frame, list[str]()
    if heights_differ(source, frame) and lift is None:
        placing = _with_heights(own, frame)
        notes.append(f"its heights are transformed from {source.height_system} to {frame.height_system}.")
        return placing, notes
    if not (source.crs and frame.crs):
        view, notes = seen_from(own, frame)
        placing = Placing(view, own.factor)
    elif same_crs(source.crs, frame.crs):
        height = frame.origin[2] * frame.vertical_unit / source.vertical_unit
        moved = replace(frame, origin=(*frame.origin[:2], height), vertical_unit=source.vertical_unit)
        placing = Placing(moved, own.factor)
    else:
        ellipsoidal = source.height_system == frame.height_system == ELLIPSOIDAL
        placing = _transformed(own, frame, with_heights=ellipsoidal, rough=True)
        if not _reaches(placing, own):
            raise InputError(
                f"its points cannot be moved from {label(source.crs)} to {label(frame.crs)}; check both CRSs"
            )
        notes.append(f"it is transformed from {label(source.crs)} to {label(frame.crs)}.")
    if lift:
        notes.append(f"{lift:+g} m is added to its heights.")
    return replace(placing, lift=lift or 0.0), notes


def seen_from(own: Settled, frame: Frame) -> tuple[Frame, list[str]]:
    """The frame that reads a file's coordinates as those of `frame`, where no CRS links them, and notes."""
    source, notes = own.frame, []
    if source.crs or frame.crs:
        side = "it states no CRS" if frame.crs else "the points that it joins have no CRS"
        notes.append(f"{side}, so its coordinates are taken as they are.")
    if not own.unit_known and frame.crs and (frame.curved or (_units(frame) != 1).any()):
        as_theirs = np.linalg.norm(frame.from_source(own.centre))
        as_metres = np.linalg.norm(own.centre - np.array(frame.origin) * _units(frame))
        if as_theirs < SAME_SITE and (frame.curved or as_theirs < as_metres):
            return frame, [*notes, "it is read in the units of the points that it joins, since they match."]
    if source.curved or frame.curved:
        return source, notes
    east, north, up = (np.array(frame.origin) * _units(frame) / _units(source)).tolist()
    return replace(source, origin=(east, north, up)), notes


def _units(frame: Frame) -> Floats:
    return np.array([frame.horizontal_unit, frame.horizontal_unit, frame.vertical_unit])


def _with_heights(own: Settled, frame: Frame) -> Placing:
    known = all(
        side.crs and (side.height_system == ELLIPSOIDAL or vertical_crs(side)) for side in (own.frame, frame)
    )
    placing = _transformed(own, frame, with_heights=True, rough=False) if known else None
    if placing and _reaches(placing, own):
        return placing
    raise InputError(
        f"its heights are in {own.frame.height_system} and those that it joins in {frame.height_system}, "
        "and no transformation is installed; give --height-offset, the metres to add to its heights"
    )


def _transformed(own: Settled, frame: Frame, *, with_heights: bool, rough: bool) -> Placing:
    """`rough` allows a guess at the shift between datums. `between` is None where PROJ knows no way."""
    target = frame.for_maps()
    ends = [_solid(side) if with_heights else side.crs for side in (own.frame.for_maps(), target)]
    first, second = (crs.axis_info[2].unit_conversion_factor if crs and with_heights else 1.0 for crs in ends)
    try:
        between = Transformer.from_crs(ends[0], ends[1], always_xy=True, allow_ballpark=rough)
    except ProjError:
        between = None
    return Placing(own.frame, own.factor, target, between, (first, second))


def _reaches(placing: Placing, own: Settled) -> bool:
    point = own.centre[np.newaxis] / [own.factor, own.factor, 1]
    return placing.between is not None and bool(np.isfinite(placing(point)).all())


def _solid(frame: Frame) -> CRS:
    assert frame.crs
    vertical = vertical_crs(frame)
    return CompoundCRS(frame.crs.name, [frame.crs, vertical]) if vertical else frame.crs.to_3d()


def vertical_crs(frame: Frame) -> CRS | None:
    """The frame's height system, where it is one with a code."""
    crs = systems.stated_crs(frame.height_system)
    return crs if crs and crs.is_vertical else None


def _datum(frame: Frame) -> str:
    crs = vertical_crs(frame)
    name = crs.datum.name if crs and crs.datum else str(frame.height_system)
    return re.sub(r"[\W_]", "", name.lower())
