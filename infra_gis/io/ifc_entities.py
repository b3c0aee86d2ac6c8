"""IFC objects, relationships and property sets whose GlobalIds are the same on every run."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import ifcopenshell
import ifcopenshell.guid

Entity = ifcopenshell.entity_instance

Property = tuple[str, Any] | tuple[str, Any, str]
"""The IFC type of a value, the value, and optionally what it means."""

NAMESPACE = uuid.UUID("5b0c3f6e-8a1d-4c57-9e42-71d6a3b9f0c8")
"""The root of all GlobalIds. Changing it, or a key below, cuts every link that users keep to their models."""

_QUANTITY = {"Length": "IfcQuantityLength", "Area": "IfcQuantityArea", "Volume": "IfcQuantityVolume"}


class Entities:
    """Adds to a model. A GlobalId follows from `identity`, the entity's class and a key within that class."""

    def __init__(self, model: ifcopenshell.file, identity: str):
        self.model, self._identity, self._properties = model, identity, dict[tuple[Any, ...], Entity]()

    def _guid(self, kind: str, key: str) -> str:
        return ifcopenshell.guid.compress(uuid.uuid5(NAMESPACE, ascii((self._identity, kind, key))).hex)

    def add(self, kind: str, key: str, **attributes: Any) -> Entity:
        return self.model.create_entity(kind, GlobalId=self._guid(kind, key), **attributes)

    def adopt(self, entities: Sequence[Entity]) -> None:
        """Replace the random GlobalIds that other code gave, by class and order of creation."""
        seen: Counter[str] = Counter()
        for entity in sorted(entities, key=lambda entity: entity.id()):
            seen[entity.is_a()] += 1
            entity.GlobalId = self._guid(entity.is_a(), f"adopted {seen[entity.is_a()]}")

    def axes(self, point: Sequence[float] = (0.0, 0.0, 0.0), **directions: Sequence[float]) -> Entity:
        """An IfcAxis2Placement3D; `directions` are its Axis and RefDirection."""
        create = self.model.create_entity
        ratios = {name: create("IfcDirection", direction) for name, direction in directions.items()}
        return create("IfcAxis2Placement3D", create("IfcCartesianPoint", point), **ratios)

    def placement(self, parent: Entity | None = None, point: Sequence[float] = (0.0, 0.0, 0.0)) -> Entity:
        relative_to = parent.ObjectPlacement if parent else None
        return self.model.create_entity("IfcLocalPlacement", relative_to, self.axes(point))

    def aggregate(self, whole: Entity, part: Entity) -> None:
        self.add("IfcRelAggregates", part.GlobalId, RelatingObject=whole, RelatedObjects=[part])

    def contain(self, structure: Entity, products: Sequence[Entity]) -> None:
        kind = "IfcRelContainedInSpatialStructure"
        self.add(kind, structure.GlobalId, RelatingStructure=structure, RelatedElements=products)

    def describe(self, products: Sequence[Entity], name: str, properties: Mapping[str, Property]) -> None:
        """Give products one property set, without the properties whose value is None."""
        values = [self._property(label, *each) for label, each in properties.items() if each[1] is not None]
        if values:
            self._define(products, "IfcPropertySet", name, HasProperties=values)

    def _property(self, label: str, kind: str, value: Any, meaning: str | None = None) -> Entity:
        """Sets share a property that they have in common, as IFC allows."""
        create, key = self.model.create_entity, (label, kind, value, meaning)
        if key not in self._properties:
            self._properties[key] = create("IfcPropertySingleValue", label, meaning, create(kind, value))
        return self._properties[key]

    def measure(self, product: Entity, name: str, quantities: Mapping[str, float | None]) -> None:
        """Give a product quantities, named ...Length, ...Area or ...Volume, without those that are None."""
        values = [
            self.model.create_entity(kind, label, None, None, round(value, 6))
            for label, value in quantities.items()
            for ending, kind in _QUANTITY.items()
            if value is not None and label.endswith(ending)
        ]
        self._define(
            [product], "IfcElementQuantity", name, MethodOfMeasurement="BaseQuantities", Quantities=values
        )

    def _define(self, products: Sequence[Entity], kind: str, name: str, **attributes: Any) -> None:
        key = f"{products[0].GlobalId} {name}"
        definition = self.add(kind, key, Name=name, **attributes)
        self.add(
            "IfcRelDefinesByProperties", key, RelatedObjects=products, RelatingPropertyDefinition=definition
        )
