"""Write a bridge as IFC4X3_ADD2. Bodies are face sets, the one form that all readers mesh alike."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import ifcopenshell
from ifcopenshell.util.representation import get_context

from infra_gis.io.ifc_alignment_writer import add_alignment
from infra_gis.io.ifc_entities import Entities, Entity
from infra_gis.io.ifc_georeference import add_map_conversion, model_shift, shifted
from infra_gis.io.ifc_properties import property_sets
from infra_gis.io.ifc_text import IfcText
from infra_gis.model.bridge import NOT_VERIFIED, Bridge, Member
from infra_gis.model.frame import Floats

SCHEMA_VERSION = (4, 3, 2, 0)
"""IFC4X3_ADD2."""

PRECISION_M = 1e-5
"""The distance below which a reader may take two points for one; IFC's customary value."""

DECIMALS = 6
"""Coordinates are written to a micrometre, a tenth of the precision."""

_UNITS = {
    "LENGTHUNIT": "METRE",
    "AREAUNIT": "SQUARE_METRE",
    "VOLUMEUNIT": "CUBIC_METRE",
    "PLANEANGLEUNIT": "RADIAN",
}


def _project(new: Entities, bridge: Bridge) -> Entity:
    create = new.model.create_entity
    units = [create("IfcSIUnit", UnitType=kind, Name=name) for kind, name in _UNITS.items()]
    context = create("IfcGeometricRepresentationContext", None, "Model", 3, PRECISION_M, new.axes())
    for name in ("Body", "Axis"):
        create(
            "IfcGeometricRepresentationSubContext",
            name,
            "Model",
            ParentContext=context,
            TargetView="MODEL_VIEW",
        )
    add_map_conversion(new.model, context, bridge.alignment.frame)
    assignment = create("IfcUnitAssignment", units)
    return new.add(
        "IfcProject", "", Name=bridge.name, RepresentationContexts=[context], UnitsInContext=assignment
    )


def _structure(new: Entities, project: Entity, name: str) -> tuple[Entity, Entity]:
    """The bridge on its site, and its superstructure."""
    site = new.add("IfcSite", "", Name="Site", ObjectPlacement=new.placement(), CompositionType="ELEMENT")
    facility = new.add(
        "IfcBridge",
        "",
        Name=name,
        Description=NOT_VERIFIED,
        ObjectPlacement=new.placement(site),
        CompositionType="ELEMENT",
        PredefinedType="GIRDER",
    )
    superstructure = new.add(
        "IfcBridgePart",
        "Superstructure",
        Name="Superstructure",
        ObjectPlacement=new.placement(facility),
        CompositionType="ELEMENT",
        UsageType="LONGITUDINAL",
        PredefinedType="SUPERSTRUCTURE",
    )
    for whole, part in ((project, site), (site, facility), (facility, superstructure)):
        new.aggregate(whole, part)
    return facility, superstructure


def _point_list(number: int, points: Floats) -> str:
    """Its statement. IfcOpenShell takes ten times as long over each number, which is most of a model."""
    rows = ",".join([f"(%.{DECIMALS}f,%.{DECIMALS}f,%.{DECIMALS}f)"] * len(points))
    return f"#{number}=IFCCARTESIANPOINTLIST3D(({rows % tuple(points.ravel().tolist())}),$)"


def _element(
    new: Entities, superstructure: Entity, member: Member, shift: Floats, statements: dict[int, str]
) -> Entity:
    """A slab or a beam. Its points count from its own middle, so that float32 viewers keep the millimetre."""
    create, points = new.model.create_entity, member.mesh.points + shift
    middle = ((points.min(axis=0) + points.max(axis=0)) / 2).round() + 0.0
    coordinates = create("IfcCartesianPointList3D")
    statements[coordinates.id()] = _point_list(coordinates.id(), (points - middle).round(DECIMALS) + 0.0)
    faces = create("IfcTriangulatedFaceSet", coordinates, None, True, (member.mesh.triangles + 1).tolist())
    body = create(
        "IfcShapeRepresentation", get_context(new.model, "Model", "Body"), "Body", "Tessellation", [faces]
    )
    quantities: dict[str, float | None] = {"Length": member.length}
    quantities |= dict.fromkeys(("GrossVolume", "NetVolume"), member.mesh.volume)
    if member.role == "deck":
        kind, types = "Slab", {"PredefinedType": "USERDEFINED", "ObjectType": "Bridge deck"}
        quantities |= dict.fromkeys(("GrossArea", "NetArea"), member.plan_area)
    else:
        kind, types = "Beam", {"PredefinedType": "GIRDER_SEGMENT"}
        quantities |= {"CrossSectionArea": member.section_area, "GrossSurfaceArea": member.mesh.area}
    element = new.add(
        f"Ifc{kind}",
        member.name,
        Name=member.name,
        ObjectPlacement=new.placement(superstructure, middle.tolist()),
        Representation=create("IfcProductDefinitionShape", None, None, [body]),
        **types,
    )
    new.measure(element, f"Qto_{kind}BaseQuantities", quantities)
    new.describe([element], f"Pset_{kind}Common", {"LoadBearing": ("IfcBoolean", True)})
    return element


def _supports(new: Entities, bridge: Bridge, alignment_entity: Entity) -> list[Entity]:
    """A referent where each support crosses the alignment, the two ends included."""
    create, alignment, referents = new.model.create_entity, bridge.alignment, []
    curve = new.model.by_type("IfcGradientCurve")[0]
    for number, (distance, skew) in enumerate(bridge.supports, 1):
        heading = float(alignment.heading(distance)[0])
        point = [*alignment.position(distance)[0].tolist(), float(alignment.elevation(distance)[0])]
        axes = new.axes(point, Axis=(0.0, 0.0, 1.0), RefDirection=(math.cos(heading), math.sin(heading), 0.0))
        along = create("IfcPointByDistanceExpression", create("IfcLengthMeasure", distance), BasisCurve=curve)
        placement = create("IfcLinearPlacement", None, create("IfcAxis2PlacementLinear", along), axes)
        name = f"Support {number}"
        referent = new.add(
            "IfcReferent",
            name,
            Name=name,
            Description=f"Station {bridge.station(distance)}, skew {skew:g} degrees",
            ObjectPlacement=placement,
            PredefinedType="POSITION",
        )
        station = alignment.station_at(distance) * alignment.station_unit
        new.describe([referent], "Pset_Stationing", {"Station": ("IfcLengthMeasure", station)})
        referents.append(referent)
    new.add(
        "IfcRelPositions", "Supports", RelatingPositioningElement=alignment_entity, RelatedProducts=referents
    )
    return referents


def write_ifc(path: str | os.PathLike[str], bridge: Bridge, members: Sequence[Member]) -> None:
    """Write the members that `geometry.sweep.sweep` made of a bridge, with its alignment and provenance."""
    shift = model_shift(bridge)
    bridge = replace(bridge, alignment=shifted(bridge.alignment, shift))
    model = ifcopenshell.file(schema_version=SCHEMA_VERSION)
    model.header.file_description.description = ("ViewDefinition [Alignment-basedView]",)
    model.header.file_name.name = Path(path).name
    model.header.file_name.originating_system = f"infra-gis {version('infra-gis')}"
    new = Entities(model, bridge.identity)

    project = _project(new, bridge)
    alignment = add_alignment(model, bridge.alignment)
    new.adopt([entity for entity in model.by_type("IfcRoot") if entity != project])
    facility, superstructure = _structure(new, project, bridge.name)
    new.add("IfcRelReferencedInSpatialStructure", "", RelatedElements=[alignment], RelatingStructure=facility)
    new.contain(facility, _supports(new, bridge, alignment))

    statements: dict[int, str] = {}
    elements = [_element(new, superstructure, member, shift, statements) for member in members]
    new.contain(superstructure, elements)
    materials = [bridge.material_of(member.role) for member in members]
    for name in dict.fromkeys(materials):
        made = [element for element, own in zip(elements, materials, strict=True) if own == name]
        material = model.create_entity("IfcMaterial", name)
        key = "" if name == bridge.material else name
        new.add("IfcRelAssociatesMaterial", key, RelatedObjects=made, RelatingMaterial=material)
    for name, properties in property_sets(bridge).items():
        new.describe([facility, *elements], name, properties)
    text = IfcText(model.to_string().encode("ascii"), model.schema_identifier, model)
    Path(path).write_bytes(text.changed(statements, []))
