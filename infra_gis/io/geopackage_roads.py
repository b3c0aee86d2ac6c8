"""A rated road in a GeoPackage: its sample units and sections, and the edits that a GIS made to it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from infra_gis.errors import InputError
from infra_gis.io import pci_words as words
from infra_gis.io.geopackage import Ratings
from infra_gis.io.geopackage_reader import distress_features, opened, read_layer
from infra_gis.io.geopackage_schema import SAMPLE_UNITS, SECTIONS, Layer
from infra_gis.io.pci_results import SAMPLE_COLUMNS, SECTION_COLUMNS, sample_row, section_row
from infra_gis.io.survey_tables import Columns, Geometries, columns
from infra_gis.model.distress_types import ASPHALT
from infra_gis.model.pci import RatedSection
from infra_gis.model.road import Edited, SampleUnit, Written
from infra_gis.model.survey import Survey

SEAM_M = 0.001
"""Units that are this close join into one outline of their section."""

Placed = Mapping[tuple[str, str], tuple[SampleUnit, float, float]]
"""By section and sample ID: a unit, its area and the area that sensors saw in it."""


@dataclass(frozen=True)
class RoadFile:
    """A road survey as a GIS left it. ``factor`` is the area on the surface for each square metre in plan."""

    survey: Survey
    features: Sequence[Edited]
    units: Sequence[SampleUnit]
    factor: float


def rated_layers(sections: Sequence[RatedSection], placed: Placed) -> Ratings:
    """The two layers, of the units that have a place on the map."""
    units, wholes = [], []
    for section in sections:
        own: list[dict[str, Any]] = []
        for rated in section.units:
            if found := placed.get((rated.inspection.section_id, rated.inspection.sample_id)):
                unit, area, seen = found
                sizes = {"area_m2": area, "area_seen_m2": seen, "start_m": unit.start_m, "end_m": unit.end_m}
                row = dict(zip(SAMPLE_COLUMNS, sample_row(rated), strict=True))
                own.append(row | sizes | {"geometry": unit.geometry})
        if own:
            row = dict(zip(SECTION_COLUMNS, section_row(section), strict=True))
            outline = _outline([one["geometry"] for one in own])
            wholes.append(row | {"geometry": outline, "area_m2": sum(one["area_m2"] for one in own)})
        units += own
    return Ratings({SAMPLE_UNITS: _content(SAMPLE_UNITS, units), SECTIONS: _content(SECTIONS, wholes)}, {})


def _outline(shapes: Sequence[shapely.Geometry]) -> shapely.Geometry:
    if len(shapes) == 1:
        return shapes[0]
    grown = shapely.union_all(shapely.buffer(shapes, SEAM_M, join_style="mitre"))
    return grown.buffer(-SEAM_M, join_style="mitre")


def _content(layer: Layer, rows: Sequence[Mapping[str, Any]]) -> tuple[Geometries, Columns]:
    values = {field.name: [row[field.name] for row in rows] for field in layer.fields}
    values = {name: [None if value == "" else value for value in column] for name, column in values.items()}
    return np.array([row["geometry"] for row in rows], dtype=object), columns(layer.fields, values)


def rating_facts(survey: Survey, factor: float) -> dict[str, object]:
    """What a later reading needs to tell an edited distress from a measured one."""
    return {"surface_factor": factor, "distresses": [Written.of(distress) for distress in survey.distresses]}


def read_road(path: Path) -> RoadFile:
    """Read the GeoPackage of a rated road, with the edits that were saved to it."""
    with opened(path) as (database, survey):
        stored = dict(database.execute("SELECT key, value FROM provenance WHERE topic = 'rating'"))
        try:
            factor = float(stored["surface_factor"])
            written = dict(enumerate(map(Written._make, json.loads(stored["distresses"])), 1))
        except (KeyError, TypeError, ValueError):
            remedy = "give a table, or a distress.gpkg that the pavement command wrote"
            raise InputError(f"{path}: holds no rated road with sample units; {remedy}") from None
        features = []
        for label, number, distress in distress_features(path, database, survey.frame):
            try:
                severity = words.read_severity(str(distress.severity or "")) or None
                if any(isinstance(getattr(distress, name), str) for name in Written._fields[3:-1]):
                    raise ValueError("one of its sizes is not a number; correct it")
            except ValueError as error:
                raise InputError(f"{label}: {error}") from None
            features.append(Edited(label, replace(distress, severity=severity), written.get(number or 0)))
        return RoadFile(survey, features, _units(path, database, survey), factor)


def _units(path: Path, database: sqlite3.Connection, survey: Survey) -> list[SampleUnit]:
    """Features that share their IDs, as after a split, are one unit."""
    names = ["section_id", "sample_id", "surface", "sample_type", "start_m", "end_m"]
    units: dict[tuple[str, str], SampleUnit] = {}
    for fid, shape, row in read_layer(path, database, SAMPLE_UNITS, names, survey.frame):
        section, sample, surface, kind = (str(value or "").strip() for value in row[:4])
        shape = shapely.make_valid(shapely.force_2d(shape), method="structure")
        try:
            if not (section and sample and shape.area):
                raise ValueError("lacks its section, its sample ID or its shape; complete it, or delete it")
            surface = surface if surface == words.UNKNOWN else words.read_surface(surface) or ASPHALT
            unit = SampleUnit(section, sample, shape, surface, words.is_additional(kind), *row[4:])
        except ValueError as error:
            raise InputError(f"{path}: feature {fid} of {SAMPLE_UNITS.name}: {error}") from None
        if (first := units.setdefault((section, sample), unit)) is not unit:
            units[section, sample] = replace(first, geometry=first.geometry.union(shape))
    return list(units.values())
