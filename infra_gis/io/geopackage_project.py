"""A project's distress.gpkg: the surveys of all assets and dates in one CRS."""

from __future__ import annotations

import datetime
import json
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from pyproj import CRS

from infra_gis.io import geopackage_schema as schema
from infra_gis.io import survey_tables as tables
from infra_gis.io.crs import label, vertical_part
from infra_gis.io.geopackage import Content, Ratings, survey_contents, write_contents
from infra_gis.io.geopackage_edits import keep_as_written
from infra_gis.io.geopackage_provenance import provenance_values
from infra_gis.io.scan_crs import height_name
from infra_gis.io.survey_placing import Item, Move, file_frame, geometries
from infra_gis.model.frame import Frame
from infra_gis.model.survey import NOWHERE, Survey

KEYS = 2**30
"""The range of the distresses' feature numbers, which programs with 32-bit ones can still add to."""


class Entry(NamedTuple):
    """A survey, what it is in its project, its PCI layers, and the distresses not checked since."""

    asset: str
    kind: str
    date: datetime.date
    surveys_ago: int
    survey: Survey
    ratings: Ratings | None = None
    unchecked: Sequence[int] = ()


def project_frame(crs: CRS | None, frames: Sequence[Frame]) -> Frame:
    """The CRS given, or else the first survey's. Heights are in its height system, or else the commonest."""
    vertical = vertical_part(crs)
    crs = crs or next((frame.for_maps().crs for frame in frames if frame.crs), None)
    systems = Counter(
        frame.height_system for frame in frames if frame.height_system and (frame.crs or not crs)
    )
    return file_frame(
        crs, height_name(vertical) if vertical else max(systems, key=systems.__getitem__, default=None)
    )


def write_project(
    path: Path,
    frame: Frame,
    entries: Sequence[Entry],
    outlines: Mapping[str, tuple[Frame, Mapping[str, shapely.Geometry]]],
    applied: Sequence[str],
) -> list[str]:
    """Write the file, and say what is not on its map. ``applied`` are the decisions that it shows."""
    about = {
        "format_version": schema.PROJECT_FORMAT_VERSION,
        "crs": frame.crs and frame.crs.to_wkt(),
        "height_system": frame.height_system,
        "decisions": list(applied),
    }
    rows = {
        "topic": ["project"] * len(about),
        "key": list(about),
        "value": list(map(json.dumps, about.values())),
    }
    parts: dict[str, list[Content]] = {name: [] for name in schema.PROJECT_LAYERS}
    parts[schema.PROVENANCE.name].append((None, rows))  # type: ignore[arg-type]
    notes, count = [], 0
    for number, entry in enumerate(entries, 1):
        contents, remarks = _survey(entry, frame)
        notes += [f"{entry.asset}, {entry.kind} of {entry.date}: {remark}" for remark in remarks]
        shared = {"asset": entry.asset, "surveyed_on": entry.date, "surveys_ago": entry.surveys_ago}
        for layer, (shapes, values) in contents.items():
            if layer in schema.DISTRESS_LAYERS:
                sections = values["asset"] if entry.kind == "road" else np.full(len(values["id"]), None)
                values = values | {
                    "id": values["id"] + count,
                    "id_in_survey": values["id"],
                    "section_id": sections,
                }
            size = len(values[layer.fields[0].name])
            own = {name: np.full(size, value) for name, value in (shared | {"survey": number}).items()}
            if layer in schema.DISTRESS_LAYERS:
                own["surveys_ago"][np.isin(values["id_in_survey"] - 1, entry.unchecked)] = 0
            parts[layer.name].append((shapes, values | own))
        count += len(entry.survey.distresses)
    for asset, (own_frame, named) in outlines.items():
        if move := Move.between(own_frame, frame):
            shapes = move(shapely.force_2d(np.array(list(named.values()), dtype=object)))
            kept = np.isin(shapely.get_type_id(shapes), tables.AREAS) & _finite(shapes)
            names = np.array(list(named), dtype=object)[kept]
            parts[schema.ASSETS.name].append(
                (shapes[kept], {"asset": np.full(len(names), asset), "element": names})
            )
    layers = {layer: _joined(layer, parts[name]) for name, layer in schema.PROJECT_LAYERS.items()}
    write_contents(path, layers, frame, keep_as_written)
    return notes


def _finite(shapes: tables.Geometries) -> np.ndarray:
    return ~np.isinf(shapely.bounds(shapes)).any(-1)


def _survey(entry: Entry, frame: Frame) -> tuple[dict[schema.Layer, Content], list[str]]:
    survey = replace(entry.survey, frame=entry.survey.frame.for_maps(), surveyed_on=entry.date)
    move, notes = Move.between(survey.frame, frame), []
    all_shapes = np.concatenate([geometries(survey.distresses), geometries(survey.coverage)])
    if move and not _finite(move(all_shapes)).all():
        move = None
    flat = survey.frame.height_system != frame.height_system
    if move is None:
        assert frame.crs
        cause = (
            f"its CRS cannot be transformed to {label(frame.crs)}" if survey.frame.crs else "it has no CRS"
        )
        notes.append(f"{cause}, so it is listed without a place on the map.")
    elif flat and shapely.has_z(all_shapes).any():
        system = survey.frame.height_system or "no stated system"
        notes.append(f"its heights are in {system}, not {frame.height_system}, so the map has none for it.")

    def place(shapes: tables.Geometries) -> tables.Geometries:
        if move is None:
            empty = shapely.from_wkt([f"{layer.geometry} EMPTY" for layer in schema.DISTRESS_LAYERS])
            return empty[shapely.get_dimensions(shapes)]
        return move(shapely.force_2d(shapes) if flat else shapes)

    def placed(items: Sequence[Item]) -> list[Item]:
        shapes = place(geometries(items))
        return [
            replace(one, geometry=shape, placed=one.placed if move else NOWHERE)
            for one, shape in zip(items, shapes, strict=True)
        ]

    moved = replace(
        survey,
        frame=replace(frame, crs=None),
        distresses=placed(survey.distresses),
        coverage=placed(survey.coverage),
        components=placed(survey.components),
        facts={},
    )
    rated = entry.ratings.layers if entry.ratings else {}
    layers = {layer: (place(shapes), values) for layer, (shapes, values) in rated.items()}
    contents = survey_contents(moved, Ratings(layers, {}))
    told: dict[str, Any] = provenance_values(replace(survey, facts={**survey.facts, "visit": entry.kind}), {})
    told["value"] = [
        schema.PROJECT_FORMAT_VERSION if key == "format_version" else value
        for key, value in zip(told["key"], told["value"], strict=True)
    ]
    return contents | {schema.PROVENANCE: (None, told)}, notes


def _joined(layer: schema.Layer, parts: Sequence[Content]) -> Content:
    given: dict[str, list[Any]] = {field.name: [] for field in layer.fields}
    for _, values in parts:
        blank = [None] * len(values[layer.fields[0].name])
        for name, column in given.items():
            own = values.get(name, blank)
            column += own.tolist() if isinstance(own, np.ndarray) else own
    values = tables.columns(layer.fields, given)
    if layer.geometry is None:
        return None, values
    shapes = np.concatenate(
        [np.empty(0, dtype=object), *(shapes for shapes, _ in parts if shapes is not None)]
    )
    if layer.among(*schema.DISTRESS_LAYERS):
        values[layer.key] = _keys(shapes, given)
    return shapes, values


def _keys(shapes: tables.Geometries, given: Mapping[str, Sequence[Any]]) -> np.ndarray:
    """Feature numbers that follow from what a distress is, not from its place in the list.

    QGIS saves an edit by that number. One that was still unsaved during a run must not land on another row.
    """
    names = ("asset", "surveyed_on", "kind", "source", "length_px", "area_px")
    keys: dict[int, None] = {}
    for wkb, *row in zip(shapely.to_wkb(shapes), *(given[name] for name in names), strict=True):
        key = zlib.crc32(ascii(row).encode(), zlib.crc32(wkb)) % KEYS + 1
        while key in keys:
            key += 1
        keys[key] = None
    return np.array(list(keys), dtype=np.int64)
