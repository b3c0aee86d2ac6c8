"""Where an IFC model's coordinates lie on the map."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import ifcopenshell
import numpy as np

from infra_gis.model.alignment import Alignment
from infra_gis.model.bridge import Bridge
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.plan import Plan
from infra_gis.model.profile import Profile

if TYPE_CHECKING:
    from pyproj import CRS

Entity = ifcopenshell.entity_instance


def model_shift(bridge: Bridge) -> Floats:
    """What to add to a point in the alignment's frame to get the model's coordinates, in metres.

    With a CRS, the model's origin is a round map position near the middle of the bridge, at height zero.
    Without one there can be no map conversion, so the model keeps the alignment file's own origin.
    """
    frame, origin = bridge.alignment.frame, np.zeros(3)
    if frame.crs:
        origin[:2] = frame.to_source(bridge.alignment.position((bridge.start + bridge.end) / 2)[0]).round()
    return -frame.from_source(origin)


def shifted(alignment: Alignment, shift: Floats) -> Alignment:
    """The same alignment with `shift` added to its coordinates, and its frame moved to match."""
    dx, dy, dz = shift.tolist()
    east, north, height = alignment.frame.to_source(-shift).round(6).tolist()
    plan = Plan(tuple(one._replace(x=one.x + dx, y=one.y + dy) for one in alignment.plan.segments))
    profile = alignment.profile and Profile(
        tuple(one._replace(height=one.height + dz) for one in alignment.profile.segments)
    )
    frame = replace(alignment.frame, origin=(east, north, height))
    return replace(alignment, frame=frame, plan=plan, profile=profile)


def _length_unit(model: ifcopenshell.file, name: str, metres: float) -> Entity:
    metre = model.create_entity("IfcSIUnit", UnitType="LENGTHUNIT", Name="METRE")
    if metres == 1:
        return metre
    factor = model.create_entity("IfcMeasureWithUnit", model.create_entity("IfcLengthMeasure", metres), metre)
    dimensions = model.create_entity("IfcDimensionalExponents", 1, 0, 0, 0, 0, 0, 0)
    return model.create_entity("IfcConversionBasedUnit", dimensions, "LENGTHUNIT", name, factor)


def _projected_crs(model: ifcopenshell.file, crs: CRS, height_system: str | None) -> Entity:
    axis, authority = crs.axis_info[0], crs.to_authority()
    target = model.create_entity(
        "IfcProjectedCRS",
        Name=":".join(authority) if authority else "WKT",
        Description=crs.name,
        GeodeticDatum=crs.datum.name if crs.datum else None,
        VerticalDatum=height_system,
        MapUnit=_length_unit(model, axis.unit_name, axis.unit_conversion_factor),
    )
    if not authority:
        model.create_entity("IfcWellKnownText", crs.to_wkt(), target)
    return target


def add_map_conversion(model: ifcopenshell.file, context: Entity, frame: Frame) -> None:
    """Tie a model in metres from the frame's origin to the frame's CRS, if it has one.

    IFC has one unit for the map's three axes, so heights are in the CRS's horizontal unit too.
    """
    if frame.crs is None:
        return
    metres = frame.crs.axis_info[0].unit_conversion_factor
    grid_factor = round(metres / frame.horizontal_unit, 12)
    factors = {} if grid_factor == 1 else {"FactorX": grid_factor, "FactorY": grid_factor, "FactorZ": 1.0}
    model.create_entity(
        "IfcMapConversionScaled" if factors else "IfcMapConversion",
        SourceCRS=context,
        TargetCRS=_projected_crs(model, frame.crs, frame.height_system),
        Eastings=frame.origin[0],
        Northings=frame.origin[1],
        OrthogonalHeight=frame.origin[2] * frame.vertical_unit / metres,
        XAxisAbscissa=1.0,
        XAxisOrdinate=0.0,
        Scale=1 / metres,
        **factors,
    )
