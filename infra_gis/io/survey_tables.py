"""A Survey as the columns and rows that its GeoPackage and its GeoJSON share."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from operator import attrgetter
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.io.geopackage_schema import (
    COMPONENTS,
    DISTRESS_FIELDS,
    FORMAT_VERSION,
    NOT_SURVEYED,
    SURVEYED,
    Field,
)
from infra_gis.model.frame import Floats, Frame
from infra_gis.model.survey import KINDS, Component, Coverage, Distress, Survey

_version = cache(version)

Columns = dict[str, NDArray[Any]]
"""Values by field name. Numbers are floats with NaN for null, and text is objects with None."""

Geometries = NDArray[np.object_]

_Type = shapely.GeometryType
AREAS = (_Type.POLYGON, _Type.MULTIPOLYGON)
SHAPES = (_Type.POINT, _Type.LINESTRING, _Type.LINEARRING, _Type.MULTILINESTRING, *AREAS)


def in_source(
    items: Sequence[Distress | Coverage | Component], frame: Frame, allowed: Sequence[int]
) -> Geometries:
    """The items' geometries in the source's coordinates. Each must be finite and of an allowed type."""
    geometries = np.array([item.geometry for item in items], dtype=object)
    if len(wrong := np.flatnonzero(~np.isin(shapely.get_type_id(geometries), allowed))):
        item = items[wrong[0]]
        raise ValueError(f"{type(item).__name__} {wrong[0] + 1} cannot be a {type(item.geometry).__name__}")

    def convert(points: Floats) -> Floats:
        if not np.isfinite(points).all():
            raise ValueError("a geometry has a coordinate that is not finite")
        return frame.to_source(points)

    return shapely.transform(geometries, convert, include_z=None)


def distress_columns(survey: Survey) -> Columns:
    """Every field of every distress."""
    own = {field.name for field in dataclasses.fields(Distress)}
    count = len(survey.distresses)
    given = {"id": range(1, count + 1), **_shared(survey, count)}
    given |= {name: list(map(attrgetter(name), survey.distresses)) for name in own}
    return columns(DISTRESS_FIELDS, given)


def component_columns(survey: Survey) -> Columns:
    fields = COMPONENTS.fields
    return columns(fields, {one.name: list(map(attrgetter(one.name), survey.components)) for one in fields})


def coverage_values(survey: Survey) -> dict[str, Any]:
    """The values of the ``surveyed`` layer, by field name."""
    parts = survey.coverage
    return {
        "status": [SURVEYED if part.surveyed else NOT_SURVEYED for part in parts],
        "looked_for": [
            ", ".join(part.looked_for or survey.looked_for) if part.surveyed else None for part in parts
        ],
        **{name: [getattr(part, name) for part in parts] for name in ("area_m2", "source", "note", "placed")},
        **_shared(survey, len(parts)),
    }


def _shared(survey: Survey, count: int) -> dict[str, Any]:
    return {"method": [survey.method] * count, "surveyed_on": np.full(count, _day(survey), "datetime64[D]")}


def _day(survey: Survey) -> str | None:
    return survey.surveyed_on.isoformat()[:10] if survey.surveyed_on else None


def columns(fields: Sequence[Field], values: dict[str, Any]) -> Columns:
    """Type each field's values. A field with none is empty, and a number that is not finite is null."""
    return {field.name: _column(field.type, values.get(field.name, [])) for field in fields}


def _column(kind: str, values: Any) -> NDArray[Any]:
    if kind == "TEXT":
        cleaned = {value: text(value) for value in set(values)}
        return np.array([cleaned[value] for value in values], dtype=object)
    if kind == "DATE":
        return np.asarray(values, dtype="datetime64[D]")
    numbers = np.array(values, dtype=np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def text(value: object) -> str | None:
    """Text that UTF-8 can hold, which a file's name need not be."""
    return None if value is None else str(value).encode("utf-8", "backslashreplace").decode()


def describe(survey: Survey) -> dict[str, Any]:
    """What the survey says of itself, besides its inputs and facts."""
    return {
        "format_version": FORMAT_VERSION,
        "software": "infra-gis",
        "version": _version("infra-gis"),
        "method": survey.method,
        "surveyed_on": _day(survey),
        "looked_for": list(survey.looked_for),
        "not_looked_for": [kind for kind in KINDS if kind not in survey.looked_for],
        "change_only": bool(survey.change_only),
    }


def plain(value: object) -> Any:
    """A value as strict JSON holds it: arrays are lists, NaN is None, and paths and dates are text."""

    def convert(other: object) -> object:
        return other.tolist() if isinstance(other, np.ndarray | np.generic) else str(other)

    return json.loads(json.dumps(value, default=convert), parse_constant=lambda _: None)
