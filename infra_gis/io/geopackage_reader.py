"""Reading distress.gpkg back, as written or as a GIS has edited it."""

from __future__ import annotations

import dataclasses
import math
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import shapely

from infra_gis.errors import InputError
from infra_gis.io import geopackage_schema as schema
from infra_gis.io.geopackage_provenance import Row, bare_survey
from infra_gis.io.geopackage_schema import Layer
from infra_gis.io.survey_tables import Geometries
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Component, Coverage, Distress, Survey

HEADER_BYTES = (8, 40, 56, 56, 72)
"""What precedes the WKB of a GeoPackage geometry, by the kind of envelope that its flags name."""

SAME_PLACE_M = 0.001
"""Two descriptions of one CRS agree far better than this, and no survey is finer."""

_REMEDY = "give a distress.gpkg that infra-gis wrote"


def read_survey(path: str | os.PathLike[str]) -> Survey:
    """Read a survey, with the edits that were saved to it.

    Distresses come in the order of their ``id``, and those without one come last. A line or an area of
    one part is a LineString or a Polygon.
    """
    path = Path(path)
    with opened(path) as (database, survey):
        return dataclasses.replace(
            survey,
            distresses=_distresses(path, database, survey.frame),
            components=_components(path, database, survey.frame),
        )


def sqlite_uri(path: Path, mode: str) -> str:
    """Not ``as_uri``, which gives a network drive's server as the host: SQLite refuses that."""
    return f"file:{quote(os.fsencode(path.resolve()), safe='')}?mode={mode}"


@contextmanager
def opened(path: Path) -> Iterator[tuple[sqlite3.Connection, Survey]]:
    """The file, read only, and its survey without distresses and components."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; {_REMEDY}")
    try:
        with closing(sqlite3.connect(sqlite_uri(path, "ro"), uri=True)) as database:
            survey = _provenance(path, database)
            yield database, dataclasses.replace(survey, coverage=_coverage(path, database, survey))
    except (sqlite3.Error, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path}: cannot be read as a survey ({error}); {_REMEDY}") from error


def _provenance(path: Path, database: sqlite3.Connection) -> Survey:
    from pyproj.exceptions import CRSError

    if database.execute("SELECT 1 FROM provenance WHERE topic = 'project'").fetchone():
        raise InputError(
            f"{path}: holds all the surveys of a project; give one survey's distress.gpkg from the "
            "folder assets, or run the project again to apply edits"
        )
    try:
        query = "SELECT value FROM provenance WHERE topic = 'survey' AND key = 'format_version'"
        (version,) = database.execute(query).fetchone()
        if int(version) > schema.FORMAT_VERSION:
            raise InputError(
                f"{path}: has format version {version}, and this infra-gis reads up to "
                f"{schema.FORMAT_VERSION}; upgrade infra-gis"
            )
        rows: list[Row] = database.execute("SELECT topic, key, value, sha256 FROM provenance").fetchall()
        return bare_survey(rows)
    except (KeyError, TypeError, ValueError, CRSError) as error:
        raise InputError(f"{path}: a row of its provenance is missing or altered; {_REMEDY}") from error


def distress_features(
    path: Path, database: sqlite3.Connection, frame: Frame
) -> Iterator[tuple[str, int | None, Distress]]:
    """Each distress, after the words that name it in a message, and its ``id``."""
    names = [field.name for field in dataclasses.fields(Distress) if field.name != "geometry"]
    for layer in schema.DISTRESS_LAYERS:
        for fid, geometry, (number, *values) in read_layer(path, database, layer, ["id", *names], frame):
            distress = Distress(geometry=geometry, **dict(zip(names, values, strict=True)))
            yield f"{path}: feature {fid} of {layer.name}", number, distress


def _distresses(path: Path, database: sqlite3.Connection, frame: Frame) -> tuple[Distress, ...]:
    found = []
    for label, number, distress in distress_features(path, database, frame):
        if not distress.kind:
            raise InputError(f"{label} has no kind; choose one in QGIS")
        found.append((math.inf if number is None else number, distress))
    return tuple(distress for _, distress in sorted(found, key=lambda pair: pair[0]))


def _components(path: Path, database: sqlite3.Connection, frame: Frame) -> tuple[Component, ...]:
    names = [field.name for field in schema.COMPONENTS.fields]
    features = read_layer(path, database, schema.COMPONENTS, names, frame)
    return tuple(
        Component(geometry=shape, **dict(zip(names, row, strict=True))) for _, shape, row in features
    )


def _coverage(path: Path, database: sqlite3.Connection, survey: Survey) -> tuple[Coverage, ...]:
    names, parts = ["status", "looked_for", "area_m2", "source", "note", "placed"], []
    features = read_layer(path, database, schema.COVERAGE, names, survey.frame)
    for fid, geometry, (status, listed, *rest) in features:
        if status not in schema.STATUSES:
            choices = " or ".join(schema.STATUSES)
            raise InputError(f"{path}: feature {fid} of surveyed has the status {status!r}; set {choices}")
        part = Coverage(geometry, status == schema.SURVEYED, *rest)
        kinds = tuple((listed or "").replace(",", " ").split())
        parts.append(
            part if kinds in ((), survey.looked_for) else dataclasses.replace(part, looked_for=kinds)
        )
    return tuple(parts)


def read_layer(
    path: Path, database: sqlite3.Connection, layer: Layer, names: Sequence[str], frame: Frame
) -> list[tuple[int, shapely.Geometry, Sequence[Any]]]:
    """Each feature's number, its geometry in the frame, and the named values."""
    column = geometry_column(path, database, layer, frame)
    held = {row[1] for row in database.execute(f"PRAGMA table_info({layer.name})")}
    listed = ", ".join("NULL" if name in schema.OPTIONAL_FIELDS - held else name for name in names)
    query = f"SELECT rowid, {layer.name}.{column}, {listed} FROM {layer.name} ORDER BY rowid"
    rows = database.execute(query).fetchall()
    shapes = read_shapes(path, layer, [row[1] for row in rows], frame)
    return [(row[0], shape, row[2:]) for row, shape in zip(rows, shapes, strict=True)]


def read_shapes(path: Path, layer: Layer, blobs: Sequence[bytes | None], frame: Frame) -> Geometries:
    """A layer's stored geometries in the frame. A missing one is empty."""
    try:
        wkb = [blob and blob[HEADER_BYTES[blob[3] >> 1 & 7] :] for blob in blobs]
    except (IndexError, TypeError) as error:
        raise InputError(f"{path}: a geometry of {layer.name} is damaged; {_REMEDY}") from error
    shapes = shapely.from_wkb(np.array(wkb, dtype=object))
    single = shapely.get_num_geometries(shapes) == 1
    shapes[single] = shapely.get_geometry(shapes[single], 0)
    shapes[shapely.is_missing(shapes)] = shapely.from_wkt(f"{layer.geometry} EMPTY")
    return shapely.transform(shapes, frame.from_source, include_z=None)


def stated_layer(path: Path, database: sqlite3.Connection, layer: Layer) -> tuple[str, str, str]:
    """The quoted name of a layer's geometry column, and the name and the WKT of its CRS."""
    cursor = database.execute(
        "SELECT * FROM gpkg_geometry_columns JOIN gpkg_spatial_ref_sys USING (srs_id) WHERE table_name = ?",
        (layer.name,),
    )
    cursor.row_factory = sqlite3.Row
    found = dict(cursor.fetchone() or {})
    if not found:
        raise InputError(f"{path}: has no layer {layer.name}; {_REMEDY}")
    wkt = found.get("definition_12_063", "undefined")
    return quoted(found["column_name"]), found["srs_name"], found["definition"] if wkt == "undefined" else wkt


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def geometry_column(path: Path, database: sqlite3.Connection, layer: Layer, frame: Frame) -> str:
    """The column's quoted name, once the layer is known to be still in the frame's CRS."""
    column, name, wkt = stated_layer(path, database, layer)
    if frame.crs and not _same_place(frame, wkt):
        raise InputError(
            f"{path}: {layer.name} is in {name}, and the survey in {frame.crs.name}; "
            "save the layer in the survey's CRS"
        )
    return column


def _same_place(frame: Frame, wkt: str) -> bool:
    """Whether coordinates mean the same in a CRS as in the frame's, however its text was rewritten."""
    import pyproj

    try:
        crs = pyproj.CRS.from_wkt(wkt)
        if crs.is_engineering or crs.equals(frame.crs, ignore_axis_order=True):
            return crs.is_engineering == getattr(frame.crs, "is_engineering", None)
        move = pyproj.Transformer.from_crs(crs, frame.crs, always_xy=True).transform
    except pyproj.exceptions.ProjError:
        return False
    return bool(np.hypot(*frame.from_source(move(*frame.to_source((0.0, 0.0))))) < SAME_PLACE_M)
