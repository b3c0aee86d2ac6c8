"""Adding defects, and their totals, to an IFC model whose own entities stay as they are written."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from pathlib import Path

import ifcopenshell
import numpy as np
from ifcopenshell.util.element import get_container
from ifcopenshell.util.representation import get_context
from ifcopenshell.util.unit import calculate_unit_scale

from infra_gis.geometry.rigid import move
from infra_gis.io.ifc_entities import Entities, Entity, Property
from infra_gis.io.ifc_text import IfcText
from infra_gis.model.colours import KIND_COLOURS
from infra_gis.model.elements import ElementTotals, Feature, Structure
from infra_gis.model.frame import Floats
from infra_gis.model.survey import KINDS

DEFECT, CONDITION = "InfraGIS_Defect", "InfraGIS_Condition"
"""The property set of a defect, and that of an element's latest date. An earlier date's ends in that date."""

SIZES = {
    "Length_m": "length_m",
    "Width_m": "width_m",
    "WidthError_m": "width_error_m",
    "Area_m2": "area_m2",
    "Depth_m": "depth_m",
    "Volume_m3": "volume_m3",
    "Station_m": "station_m",
    "Offset_m": "offset_m",
    "Confidence": "confidence",
}
"""Plain numbers with the unit in their name, since a model's own units may be any."""

_SHARED = ("IfcRoot", "IfcOwnerHistory", "IfcRepresentationContext")
"""What is never removed for being left unused."""


def is_defect(product: Entity) -> bool:
    """Whether it is one that `write_defects` added."""
    return product.ObjectType == DEFECT


def earlier_dates(model: ifcopenshell.file) -> list[str]:
    """The dates of the totals that a model already holds."""
    values = (each for found in _own_sets(model) for each in found.HasProperties if each.Name == "SurveyedOn")
    return sorted({each.NominalValue.wrappedValue for each in values})


def _own_sets(model: ifcopenshell.file) -> list[Entity]:
    return [each for each in model.by_type("IfcPropertySet") if (each.Name or "").startswith(CONDITION)]


def _without_earlier(model: ifcopenshell.file) -> dict[int, str]:
    """What becomes of each statement that goes, or changes, when earlier defects and totals are taken out."""
    defects = list(filter(is_defect, model.by_type("IfcElement")))
    sets = [each for each in model.by_type("IfcPropertySet") if each.Name == DEFECT]
    gone, changed = {*defects, *sets, *_own_sets(model)}, {}
    for relation in {user for each in gone for user in model.get_inverse(each)}:
        for index, value in enumerate(tuple(relation)):
            members = value if isinstance(value, tuple) else (value,)
            kept = [each for each in members if each not in gone]
            if not kept:
                gone.add(relation)
            elif len(kept) < len(members):
                relation[index] = kept
                changed[relation.id()] = str(relation.to_string())
    waiting = list(gone)
    while waiting:
        whole = waiting.pop()
        styles = getattr(whole, "StyledByItem", ()) if whole.is_a("IfcRepresentationItem") else ()
        gone.update(styles)
        waiting += styles
        for part in model.traverse(whole, max_levels=1)[1:]:
            if part.id() and part not in gone and not any(map(part.is_a, _SHARED)):
                users = model.get_inverse(part) - set(getattr(part, "StyledByItem", ()))
                if users <= gone:
                    gone.add(part)
                    waiting.append(part)
    return changed | {each.id(): "" for each in gone}


class _Bodies:
    """Makes the shapes of defects, in the model's own coordinates."""

    def __init__(self, new: Entities, to_model: Floats):
        model = new.model
        self._new, self._to_model, self._styles = new, to_model, dict[str, Entity]()
        self._is_old = model.schema == "IFC2X3"
        self._decimals = 5 + round(np.log10(calculate_unit_scale(model)))
        self._context = get_context(model, "Model", "Body") or get_context(model, "Model")
        self._context = self._context or model.by_type("IfcGeometricRepresentationContext")[0]

    def _style(self, kind: str) -> Entity:
        create = self._new.model.create_entity
        if kind not in self._styles:
            colour = create(
                "IfcColourRgb", None, *(part / 255 for part in bytes.fromhex(KIND_COLOURS[kind][1:]))
            )
            style = create("IfcSurfaceStyle", KINDS[kind], "BOTH", [create("IfcSurfaceStyleShading", colour)])
            self._styles[kind] = create("IfcPresentationStyleAssignment", [style]) if self._is_old else style
        return self._styles[kind]

    def _faces(self, points: Floats, triangles: np.ndarray) -> tuple[str, Entity]:
        create = self._new.model.create_entity
        if not self._is_old:
            listed = create("IfcCartesianPointList3D", points.tolist())
            return "Tessellation", create(
                "IfcTriangulatedFaceSet", listed, None, None, (triangles + 1).tolist()
            )
        made = [create("IfcCartesianPoint", point) for point in points.tolist()]
        loops = (create("IfcPolyLoop", [made[index] for index in triangle]) for triangle in triangles)
        faces = [create("IfcFace", [create("IfcFaceOuterBound", loop, True)]) for loop in loops]
        return "SurfaceModel", create("IfcFaceBasedSurfaceModel", [create("IfcConnectedFaceSet", faces)])

    def of(self, feature: Feature) -> dict[str, Entity]:
        """The attributes of a product that place and shape it. Its points count from its own middle."""
        if not len(feature.corners):
            return {}
        corners = move(self._to_model, feature.corners.reshape(-1, 3))
        middle = corners.mean(axis=0).round()
        points, index = np.unique((corners - middle).round(self._decimals) + 0.0, axis=0, return_inverse=True)
        triangles = index.reshape(-1, 3)
        triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
        if not len(triangles):
            return {}
        create, (form, faces) = self._new.model.create_entity, self._faces(points, triangles)
        create("IfcStyledItem", faces, [self._style(feature.distress.kind)])
        body = create("IfcShapeRepresentation", self._context, "Body", form, [faces])
        return {
            "ObjectPlacement": self._new.placement(None, middle.tolist()),
            "Representation": create("IfcProductDefinitionShape", None, None, [body]),
        }


def _day(day: datetime.date | None) -> Property:
    return "IfcLabel", day and day.isoformat()


def _defect_properties(feature: Feature) -> dict[str, Property]:
    distress = feature.distress
    sizes = {label: getattr(distress, name) for label, name in SIZES.items()}
    return {
        "Kind": ("IfcLabel", distress.kind),
        "Element": ("IfcText", feature.element.name),
        "SurveyedOn": _day(feature.surveyed_on),
        "ProposedConditionState": ("IfcLabel", feature.state or None),
        "AASHTODefect": ("IfcInteger", feature.defect),
        **{
            label: ("IfcReal", None if size is None else round(float(size), 6))
            for label, size in sizes.items()
        },
        "WidthIsUpperBound": ("IfcBoolean", True if distress.width_is_bound else None),
        "ShareOnElement": ("IfcReal", round(feature.share, 3)),
        "Source": ("IfcText", distress.source),
        "Note": ("IfcText", distress.note),
    }


def _totals_properties(totals: ElementTotals) -> dict[str, Property]:
    properties = {"SurveyedOn": _day(totals.surveyed_on)}
    for name, amount in totals.amounts.items():
        properties[name] = ("IfcInteger", int(amount)) if name.endswith("Count") else ("IfcReal", amount)
    for row in totals.states:
        own = f"_{row.number}" if totals.states[1:] else ""
        numbers = {"AASHTOElement": row.number, "TotalQuantity": row.total}
        numbers |= {"CS1": row.state_1, "CS2": row.state_2, "CS3": row.state_3}
        numbers |= {"Undetermined": row.undetermined, "Unseen": row.unseen}
        properties |= {name + own: ("IfcInteger", number) for name, number in numbers.items()}
        properties |= {f"Unit{own}": ("IfcLabel", row.unit), f"Note{own}": ("IfcText", row.note or None)}
    return properties


def write_defects(
    path: Path,
    text: IfcText,
    structure: Structure,
    features: Sequence[Feature],
    totals: Sequence[ElementTotals],
) -> None:
    """Write the model with these defects and totals in place of any that were added before.

    ``totals`` come in order of date. The text's entities are changed in memory, so it serves only once.
    """
    model, replaced = text.model, _without_earlier(text.model)
    last = text.last_id
    model.create_entity("IfcCartesianPoint", (0.0, 0.0, 0.0), id=last + 1)  # New numbers follow this one.
    project = model.by_type("IfcProject")[0]
    new = Entities(model, f"defects {project.GlobalId}")
    bodies, hosted = _Bodies(new, structure.to_model), dict[int, list[Entity]]()
    adheres = model.schema == "IFC4X3" and not text.schema.startswith(
        ("IFC4X3_RC1", "IFC4X3_RC2", "IFC4X3_RC3")
    )
    is_old = model.schema == "IFC2X3"
    kind = "IfcBuildingElementProxy" if is_old else "IfcSurfaceFeature"
    form = {} if is_old else {"PredefinedType": "DEFECT" if adheres else "USERDEFINED"}
    for feature in features:
        key = f"{feature.element.id} {feature.label}"
        defect = new.add(kind, key, Name=feature.label, ObjectType=DEFECT, **form, **bodies.of(feature))
        new.describe([defect], DEFECT, _defect_properties(feature))
        hosted.setdefault(feature.element.entity, []).append(defect)
    for number, defects in hosted.items():
        host, guid = model.by_id(number), defects[0].GlobalId
        if adheres:
            new.add("IfcRelAdheresToElement", guid, RelatingElement=host, RelatedSurfaceFeatures=defects)
            continue
        new.add("IfcRelAssignsToProduct", guid, RelatedObjects=defects, RelatingProduct=host)
        if container := get_container(host):
            relation = "IfcRelContainedInSpatialStructure"
            new.add(relation, guid, RelatedElements=defects, RelatingStructure=container)
    latest = {each.element.entity: each.surveyed_on for each in totals}
    for each in totals:
        ending = (
            "" if each.surveyed_on == latest[each.element.entity] else f"_{each.surveyed_on or 'undated'}"
        )
        new.describe([model.by_id(each.element.entity)], CONDITION + ending, _totals_properties(each))
    added = [model.by_id(number) for number in range(last + 2, model.get_max_id() + 1)]
    for entity in added:
        if is_old and entity.is_a("IfcRoot"):
            entity.OwnerHistory = project.OwnerHistory
    path.write_bytes(text.changed(replaced, [str(entity.to_string()) for entity in added]))
