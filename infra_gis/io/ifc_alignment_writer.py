"""Writing an alignment into an IFC4X3_ADD2 model.

Entities are created directly: IfcOpenShell's alignment API rebuilds the curve for each segment that it adds.
"""

from __future__ import annotations

import math

import ifcopenshell
import ifcopenshell.guid
import numpy as np
from ifcopenshell.util.representation import get_context

from infra_gis.io.ifc_alignment_curves import Curves
from infra_gis.io.ifc_alignment_frame import Entity
from infra_gis.model.alignment import Alignment
from infra_gis.model.plan import Plan, PlanSegment
from infra_gis.model.profile import ProfileSegment
from infra_gis.model.stationing import StationEquation

PLAN_TYPES = {"line": "LINE", "arc": "CIRCULARARC", "clothoid": "CLOTHOID"}
PROFILE_TYPES = {"grade": "CONSTANTGRADIENT", "parabola": "PARABOLICARC", "circle": "CIRCULARARC"}

MAX_CLOTHOID_TURN = math.tau
"""Radians from a clothoid's straight end. IfcOpenShell integrates from there, and is 1 mm off by 20."""

ARC_MISS_M = 1e-5
"""How far an arc that stands in for part of a clothoid may end from it: the usual precision of a model."""


def add_alignment(model: ifcopenshell.file, alignment: Alignment) -> Entity:
    """Add the layouts, curves and stationing of an alignment, in its Frame's metres; return the IfcAlignment.

    The model needs an IfcProject in metres and radians, and a Model/Axis subcontext.
    """
    new, curves = model.create_entity, Curves(model)
    origin = new("IfcAxis2Placement3D", new("IfcCartesianPoint", (0.0, 0.0, 0.0)))
    placement = new("IfcLocalPlacement", None, origin)
    entity = _rooted(model, "IfcAlignment", Name=alignment.name, ObjectPlacement=placement)
    _rooted(model, "IfcRelAggregates", RelatingObject=model.by_type("IfcProject")[0], RelatedObjects=[entity])

    plan = _plan_segments(alignment)
    pieces = curves.plan(plan)
    footprint = new("IfcCompositeCurve", pieces, False)
    designs = [_plan_design(model, *pair) for pair in zip(plan, pieces, strict=True)]
    layouts = [_layout(model, "IfcAlignmentHorizontal", designs)]
    shapes = [("Axis", "Curve2D", [footprint])]
    if profile := _profile_segments(alignment):
        axis = new("IfcGradientCurve", curves.profile(profile), False, footprint)
        layouts.append(
            _layout(model, "IfcAlignmentVertical", [_profile_design(model, each) for each in profile])
        )
        shapes = [("FootPrint", "Curve2D", [footprint]), ("Axis", "Curve3D", [axis])]
    _nest(model, entity, layouts)

    context = get_context(model, "Model", "Axis")
    representations = [new("IfcShapeRepresentation", context, *shape) for shape in shapes]
    entity.Representation = new("IfcProductDefinitionShape", None, None, representations)
    _nest(
        model, entity, [_referent(model, alignment, each, footprint) for each in alignment.stationing.regions]
    )
    return entity


def _plan_segments(alignment: Alignment) -> list[PlanSegment]:
    """The segments, then the one of no length that IFC wants at the end of a layout."""
    last = alignment.plan.segments[-1]
    x, y = last.end.tolist()
    segments = [piece for segment in alignment.plan.segments for piece in _evaluable(segment)]
    return [*segments, PlanSegment(x, y, last.end_heading, 0.0)]


def _evaluable(segment: PlanSegment) -> list[PlanSegment]:
    """The segment itself or, for a clothoid between nearly equal radii, arcs that follow it."""
    curvature, length = segment.start_curvature, segment.length
    rate = (segment.end_curvature - curvature) / length
    if segment.kind != "clothoid" or curvature**2 <= 2 * abs(rate) * MAX_CLOTHOID_TURN:
        return [segment]
    count = math.ceil(length * (abs(rate) / (12 * ARC_MISS_M)) ** (1 / 3))
    step, plan = length / count, Plan((segment,))
    starts = np.arange(count) * step
    means = curvature + rate * (starts + step / 2)
    rows = np.column_stack([plan.position(starts), plan.heading(starts), np.full(count, step), means, means])
    return [PlanSegment._make(row) for row in rows.tolist()]


def _profile_segments(alignment: Alignment) -> list[ProfileSegment]:
    """The part of the profile that lies over the plan, then the end marker."""
    if alignment.profile is None or alignment.profile_range is None:
        return []
    first, last = alignment.profile_range
    height, grade = float(alignment.elevation(last)[0]), float(alignment.grade(last, before=True)[0])
    return [*alignment.profile.between(first, last), ProfileSegment(last, 0.0, height, grade, grade)]


def _plan_design(model: ifcopenshell.file, segment: PlanSegment, piece: Entity) -> Entity:
    first, last = (1 / each if each else 0.0 for each in (segment.start_curvature, segment.end_curvature))
    return model.create_entity(
        "IfcAlignmentHorizontalSegment",
        StartPoint=piece.Placement.Location,
        StartDirection=math.remainder(segment.heading, math.tau),
        StartRadiusOfCurvature=first,
        EndRadiusOfCurvature=last,
        SegmentLength=float(segment.length),
        PredefinedType=PLAN_TYPES[segment.kind],
    )


def _profile_design(model: ifcopenshell.file, segment: ProfileSegment) -> Entity:
    return model.create_entity(
        "IfcAlignmentVerticalSegment",
        StartDistAlong=segment.start,
        HorizontalLength=segment.length,
        StartHeight=segment.height,
        StartGradient=segment.start_grade,
        EndGradient=segment.end_grade,
        RadiusOfCurvature=segment.radius,
        PredefinedType=PROFILE_TYPES[segment.kind],
    )


def _layout(model: ifcopenshell.file, kind: str, designs: list[Entity]) -> Entity:
    layout = _rooted(model, kind)
    _nest(model, layout, [_rooted(model, "IfcAlignmentSegment", DesignParameters=each) for each in designs])
    return layout


def _referent(
    model: ifcopenshell.file, alignment: Alignment, region: StationEquation, curve: Entity
) -> Entity:
    """The start of a region. Its name is the station in the source's unit; its properties are in metres."""
    new, distance = model.create_entity, float(region.distance)
    point = new("IfcPointByDistanceExpression", new("IfcLengthMeasure", distance), BasisCurve=curve)
    heading = float(alignment.heading(distance)[0])
    fallback = new(
        "IfcAxis2Placement3D",
        new("IfcCartesianPoint", np.append(alignment.position(distance), 0.0).tolist()),
        new("IfcDirection", (0.0, 0.0, 1.0)),
        new("IfcDirection", (math.cos(heading), math.sin(heading), 0.0)),
    )
    placement = new("IfcLinearPlacement", None, new("IfcAxis2PlacementLinear", point), fallback)
    name = f"{region.station:.3f}"
    referent = _rooted(model, "IfcReferent", Name=name, ObjectPlacement=placement, PredefinedType="STATION")

    stations = {"Station": region.station}
    if distance:
        stations["IncomingStation"] = alignment.station_at(distance, before=True)
    values = {
        key: new("IfcLengthMeasure", float(each * alignment.station_unit)) for key, each in stations.items()
    }
    values["HasIncreasingStation"] = new("IfcBoolean", region.increasing)
    properties = [new("IfcPropertySingleValue", key, None, value) for key, value in values.items()]
    pset = _rooted(model, "IfcPropertySet", Name="Pset_Stationing", HasProperties=properties)
    _rooted(model, "IfcRelDefinesByProperties", RelatedObjects=[referent], RelatingPropertyDefinition=pset)
    return referent


def _nest(model: ifcopenshell.file, parent: Entity, children: list[Entity]) -> None:
    _rooted(model, "IfcRelNests", RelatingObject=parent, RelatedObjects=children)


def _rooted(model: ifcopenshell.file, kind: str, **attributes: object) -> Entity:
    return model.create_entity(kind, GlobalId=ifcopenshell.guid.new(), **attributes)
