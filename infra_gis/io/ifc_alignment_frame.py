"""From an IFC alignment's own coordinates, through its placement and the map conversion, to a Frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import ifcopenshell
import numpy as np
from ifcopenshell.util.element import get_properties
from ifcopenshell.util.placement import get_axis2placement, get_local_placement
from ifcopenshell.util.unit import calculate_unit_scale, get_unit_scale
from pyproj import CRS

from infra_gis.errors import InputError
from infra_gis.io.alignment_crs import georeference, height_system
from infra_gis.io.crs import SAME_UNIT, is_in_area, stated_crs, unit_of
from infra_gis.model.frame import Floats, Frame

Entity = Any
"""An IFC entity: its attributes exist only at run time."""

GRID_SCALE_LIMIT = 0.01
"""A scale within this share of 1 is a grid scale factor; any other stands for a change of unit."""

SMALLEST_SURVEY_UNIT_M = 0.1
"""Nobody types stations or levels in a smaller unit: a model in millimetres has them in metres."""

LEVEL = 1e-7
"""Radians of tilt that count as none: 1 mm in 10 km."""


@dataclass(frozen=True)
class Placement:
    """Turns the alignment's own coordinates, in the project's unit, into metres in `frame`."""

    frame: Frame
    notes: tuple[str, ...]
    unit: float
    rotation: float
    shift: Floats

    def point(self, xy: tuple[float, ...]) -> Floats:
        return _rotate(xy, self.rotation) * self.unit + self.shift[:2]

    def height(self, z: float) -> float:
        return z * self.unit + float(self.shift[2])


class _Conversion(NamedTuple):
    """An IfcMapConversion. `unit` is metres per map unit; the scales are grid lengths over ground lengths."""

    unit: float
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)
    rotation: float = 0.0
    scale: float = 1.0
    height_scale: float = 1.0


def read_placement(
    model: ifcopenshell.file, placement: Entity, start: tuple[float, ...], given: CRS | None
) -> Placement:
    """Locate an alignment that has this object placement and begins at `start`."""
    unit = calculate_unit_scale(model)
    operation = _operation(model)
    matrix = get_local_placement(placement)
    if operation and operation.SourceCRS.is_a("IfcGeometricRepresentationContext"):
        matrix = np.linalg.inv(get_axis2placement(operation.SourceCRS.WorldCoordinateSystem)) @ matrix
    if not np.allclose(matrix[:3, 2], [0, 0, 1], atol=LEVEL, rtol=0):
        raise InputError("the alignment's placement is tilted; export it with a vertical z axis")

    unmapped = _Conversion(1.0 if unit < SMALLEST_SURVEY_UNIT_M else unit)
    conversion = _conversion(operation, unit) if operation else unmapped
    rotation = conversion.rotation + math.atan2(matrix[1, 0], matrix[0, 0])
    to_map = unit / conversion.unit * conversion.scale
    zero = np.array(conversion.offset[:2]) + _rotate(matrix[:2, 3], conversion.rotation) * to_map

    systems = () if model.schema == "IFC2X3" else model.by_type("IfcProjectedCRS")
    target = operation.TargetCRS if operation else next(iter(systems), None)
    texts = [each.WellKnownText for each in getattr(target, "WellKnownText", ())]
    texts = [target.Name, *texts] if target else []
    stated = stated_crs(*texts)
    heights = height_system(stated, given, getattr(target, "VerticalDatum", None))
    first = zero + _rotate(start, rotation) * to_map
    reference = georeference(first, conversion.unit, conversion.unit, stated, given, heights)

    # Memory holds the model's ground metres, so the grid scale factor goes into the Frame's units.
    frame = replace(
        reference.frame,
        horizontal_unit=reference.frame.horizontal_unit / conversion.scale,
        vertical_unit=reference.frame.vertical_unit / conversion.height_scale,
    )
    unit *= reference.unit / conversion.unit
    height = conversion.offset[2] * frame.vertical_unit + matrix[2, 3] * unit
    shift = np.append(reference.local(zero) / conversion.scale, height)
    return Placement(frame, reference.noting_unknown(*texts).notes, unit, rotation, shift)


def _operation(model: ifcopenshell.file) -> Entity:
    """The coordinate operation of the 3D model, where the plan has one too."""
    if model.schema == "IFC2X3":
        return _operation_in_property_sets(model)
    operations = model.by_type("IfcCoordinateOperation")
    return min(
        operations, key=lambda each: getattr(each.SourceCRS, "ContextType", "") != "Model", default=None
    )


def _operation_in_property_sets(model: ifcopenshell.file) -> Entity:
    """IFC2X3 has no map conversion, so buildingSMART's guide puts its attributes into two property sets."""
    sets = {
        each.Name.lower(): get_properties(each.HasProperties)
        for each in model.by_type("IfcPropertySet")
        if each.Name and each.Name.lower().startswith("epset_")
    }
    if "epset_mapconversion" not in sets:
        return None
    values, target = sets["epset_mapconversion"], sets.get("epset_projectedcrs", {})
    names = ("Eastings", "Northings", "OrthogonalHeight", "XAxisAbscissa", "XAxisOrdinate", "Scale")
    crs = SimpleNamespace(Name=target.get("Name"), VerticalDatum=target.get("VerticalDatum"))
    source = model.by_type("IfcGeometricRepresentationContext", include_subtypes=False)[0]
    numbers = {name: values.get(name) for name in names}
    return SimpleNamespace(SourceCRS=source, TargetCRS=crs, is_a="IfcMapConversion".__eq__, **numbers)


def _conversion(operation: Entity, project_unit: float) -> _Conversion:
    map_unit = getattr(operation.TargetCRS, "MapUnit", None)
    unit = get_unit_scale(map_unit) if map_unit else project_unit
    if operation.is_a("IfcRigidOperation"):
        east, north = operation.FirstCoordinate, operation.SecondCoordinate
        if not east.is_a("IfcLengthMeasure"):
            raise InputError("it is georeferenced in degrees; export it with a projected CRS")
        return _Conversion(unit, (east.wrappedValue, north.wrappedValue, operation.Height or 0.0))

    scale = operation.Scale or 1.0
    if not map_unit and abs(scale - 1) > GRID_SCALE_LIMIT:
        unit = min((1.0, 0.3048, 0.001), key=lambda each: abs(scale * each / project_unit - 1))
    elif not map_unit and (crs := stated_crs(operation.TargetCRS.Name)) and crs.is_projected:
        # The schema then has the offset in the project's unit, but programs write it in that of the CRS.
        place = np.array([operation.Eastings, operation.Northings])
        if is_in_area(crs, place) and not is_in_area(crs, place * unit / unit_of(crs), margin=0):
            unit = unit_of(crs)
    # The schema has Scale turn project units into map units. Some programs leave that out, or invert it.
    ratio = project_unit / unit
    grid = next(
        (each for each in (scale / ratio, scale, scale * ratio) if abs(each - 1) <= GRID_SCALE_LIMIT), 0
    )
    x, y, z = (getattr(operation, f"Factor{axis}", None) or 1.0 for axis in "XYZ")
    if not grid or not math.isclose(x, y, rel_tol=SAME_UNIT):
        raise InputError(
            f"its map conversion stretches the model (scale {scale:g}); correct the georeferencing"
        )
    rotation = math.atan2(operation.XAxisOrdinate or 0.0, operation.XAxisAbscissa or 0.0)
    offset = operation.Eastings, operation.Northings, operation.OrthogonalHeight or 0.0
    return _Conversion(unit, offset, rotation, grid * x, grid * z)


def _rotate(xy: tuple[float, ...] | Floats, angle: float) -> Floats:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([cos * xy[0] - sin * xy[1], sin * xy[0] + cos * xy[1]])
