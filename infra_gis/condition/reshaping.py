"""A distress with the shape and the values that a user gave it, measured again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.condition.quantities import in_plan
from infra_gis.condition.targets import SAME_M, is_marker, is_placeless, samples
from infra_gis.measure.lines import stations
from infra_gis.model.distress_types import KIND_CODES
from infra_gis.model.frame import Floats
from infra_gis.model.review import EDITABLE, Decision
from infra_gis.model.survey import ADDED, EDITED, IN_IMAGE, Distress

STEEP = 2.0
"""A shape that is this many times as large as its plan is on a wall, where the map cannot measure it."""

HEIGHT_STEP_M = 0.02
"""Between the points of the old shape that give their heights to new vertices."""

NOT_MEASURED = "Its new shape has no heights, so it is not measured."


def is_same_shape(shape: shapely.Geometry, other: shapely.Geometry) -> bool:
    """A height that one of them lacks makes no difference."""
    first, second = (shapely.get_coordinates(one, include_z=True) for one in (shape, other))
    return first.shape == second.shape and not (np.abs(first - second) > SAME_M).any()


def size_of(shape: shapely.Geometry) -> float:
    """The length of a line or the size of an area, on its own slope if it has heights.

    >>> size_of(shapely.LineString([(0, 0, 0), (3, 0, 4)]))
    5.0
    >>> size_of(shapely.Polygon([(0, 0, 0), (2, 0, 0), (2, 0, 3), (0, 0, 3)]))
    6.0
    """
    if not shape.has_z:
        return float(in_plan(shape).area if shapely.get_dimensions(shape) == 2 else shape.length)
    parts = shapely.get_parts(shape)
    if shapely.get_dimensions(shape) < 2:
        return float(sum(stations(shapely.get_coordinates(part, include_z=True))[-1] for part in parts))
    total = 0.0
    for part in parts:
        outer, *holes = (_ring_area(ring) for ring in shapely.get_rings(part))
        total += outer - sum(holes)
    return max(total, in_plan(shape).area)


def _ring_area(ring: shapely.Geometry) -> float:
    points = shapely.get_coordinates(ring, include_z=True)
    points -= points[0]
    return float(np.linalg.norm(np.cross(points[:-1], points[1:]).sum(0)) / 2)


def _has_heights(shape: shapely.Geometry) -> bool:
    return bool(np.isfinite(shapely.get_coordinates(shape, include_z=True)).all())


def _is_steep(shape: shapely.Geometry) -> bool:
    return _has_heights(shape) and size_of(shape) > STEEP * size_of(shapely.force_2d(shape))


def _on_surface(shape: shapely.Geometry, old: shapely.Geometry | None) -> shapely.Geometry:
    """A vertex that was drawn on the map takes the height of the old shape beside it, or none has any."""
    if _has_heights(shape):
        return shape
    if old is None or old.is_empty or not _has_heights(old) or _is_steep(old):
        return shapely.force_2d(shape)
    known = samples(old, HEIGHT_STEP_M)

    def lift(points: Floats) -> Floats:
        beside = known[KDTree(known[:, :2]).query(points[:, :2])[1], 2]
        return np.c_[points[:, :2], np.where(np.isfinite(points[:, 2]) & shape.has_z, points[:, 2], beside)]

    return shapely.transform(shapely.force_3d(shape), lift, include_z=True)


def _measured(distress: Distress, old: Distress | None) -> Distress:
    """The distress with the size of its shape, and without the sizes that belonged to the old one."""
    shape, dimension = distress.geometry, shapely.get_dimensions(distress.geometry)
    if dimension == 0:
        return distress
    size: float | None = size_of(shape)
    pixels = None
    if distress.placed == IN_IMAGE:
        metres, before = (
            ((old.length_m, old.length_px), (old.area_m2, old.area_px))[dimension - 1] if old else (0, 0)
        )
        size, pixels = size_of(shape) * metres / before if metres and before else None, size
    elif old and _is_steep(old.geometry) and not shape.has_z:
        size, distress = None, replace(distress, note=f"{distress.note or ''} {NOT_MEASURED}".lstrip())
    if dimension == 1:
        return replace(distress, length_m=size, length_px=pixels, area_m2=None, area_px=None, volume_m3=None)
    distress = replace(distress, area_m2=size, area_px=pixels, volume_m3=None, length_px=None, width_px=None)
    return replace(distress, length_m=None, width_m=None, width_error_m=None) if old else distress


def is_reshaped(decision: Decision, current: Distress | None) -> bool:
    """Whether the user changed the shape, which is not the same as its differing from this run's."""
    shape = decision.drawn.geometry
    if shape.is_empty or (current and is_marker(decision)):
        return False
    seen = decision.target.geometry if decision.target else decision.original
    if current and not decision.target and (seen is None or decision.copy_of is None):
        seen = current.geometry
    return seen is not None and not is_same_shape(shape, seen)


def edited(current: Distress, decision: Decision) -> Distress:
    """A copy holds all its values. Any other feature holds those that were filled in."""
    drawn, copy = decision.drawn, decision.copy_of is not None
    values = {name: getattr(drawn, name) for name in EDITABLE}
    values = {
        name: value for name, value in values.items() if value not in ("", None) or (copy and name != "kind")
    }
    new = replace(current, **values, review=EDITED)
    if new.width_m != current.width_m:
        new = replace(new, width_error_m=None, width_is_bound=None, width_px=None, width_error_px=None)
    reshaped = is_reshaped(decision, current)
    if not (
        drawn.geometry.is_empty or is_marker(decision) or is_same_shape(drawn.geometry, current.geometry)
    ):
        new = replace(new, geometry=_on_surface(drawn.geometry, current.geometry))
    if not reshaped:
        return new
    new = replace(new, station_m=None, offset_m=None)
    return new if is_placeless(current) else _measured(new, current)


def added(decision: Decision, placed: str | None) -> Distress:
    """A size that was typed or pasted holds until the shape changes."""
    drawn = decision.drawn
    if drawn.geometry.is_empty:
        raise ValueError("it has no shape on this survey's map; draw it, or delete it")
    if not (drawn.kind or drawn.pci_code):
        raise ValueError("it has no kind; choose one")
    coded = (kind for kind, codes in KIND_CODES.items() if drawn.pci_code in codes)
    drawn = replace(drawn, kind=drawn.kind or next(coded, "anomaly"))
    new = replace(drawn, geometry=_on_surface(drawn.geometry, decision.original), placed=placed, review=ADDED)
    if is_reshaped(decision, None):
        pasted = decision.copy_of is not None and decision.original is not None
        return _measured(new, replace(drawn, geometry=decision.original) if pasted else None)
    size = (0.0, new.length_m, new.area_m2)[shapely.get_dimensions(new.geometry)]
    return _measured(new, None) if size is None else new
