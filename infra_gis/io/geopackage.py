"""distress.gpkg: a Survey as a styled GeoPackage."""

from __future__ import annotations

import dataclasses
import os
import shutil
import sqlite3
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from infra_gis.errors import OutputError
from infra_gis.io import geopackage_schema as schema
from infra_gis.io import survey_tables as tables
from infra_gis.io.geopackage_provenance import provenance_values
from infra_gis.io.geopackage_reader import read_survey, sqlite_uri
from infra_gis.io.geopackage_schema import Layer
from infra_gis.io.qgis_styles import qml
from infra_gis.io.whole_file import not_written, whole_file
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Survey

__all__ = ["Ratings", "check_closed", "read_survey", "write_ratings", "write_survey"]

OPTIONAL_Z = 2
"""The standard's code for a layer in which only some features have heights."""

_EXTRA_TABLES = """
CREATE TABLE layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256), f_table_schema TEXT(256),
    f_table_name TEXT(256), f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT, styleSLD TEXT,
    useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30),
    update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')));
INSERT INTO gpkg_contents (table_name, data_type, identifier)
    VALUES ('layer_styles', 'attributes', 'layer_styles');
CREATE TABLE gpkg_data_columns (
    table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT, description TEXT,
    mime_type TEXT, constraint_name TEXT,
    CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name), CONSTRAINT gdc_tn UNIQUE (table_name, name));
CREATE TABLE gpkg_data_column_constraints (
    constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT, min NUMERIC,
    min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
    CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value));
INSERT INTO gpkg_extensions (table_name, extension_name, definition, scope)
    SELECT column1, 'gpkg_schema', 'http://www.geopackage.org/spec130/#extension_schema', 'read-write'
    FROM (VALUES ('gpkg_data_columns'), ('gpkg_data_column_constraints'));
"""

Content = tuple[tables.Geometries | None, tables.Columns]


class Ratings(NamedTuple):
    """The shapes, in the survey's Frame, and values of the PCI layers, and what the provenance keeps."""

    layers: Mapping[Layer, tuple[tables.Geometries, tables.Columns]]
    facts: Mapping[str, object]


def write_survey(path: str | os.PathLike[str], survey: Survey, ratings: Ratings | None = None) -> None:
    """Write a survey in its source's coordinates, with styles, aliases and provenance.

    A file at ``path`` is replaced whole, or left as it was.
    """
    survey = dataclasses.replace(survey, frame=survey.frame.for_maps())
    write_contents(Path(path), survey_contents(survey, ratings or Ratings({}, {})), survey.frame)


def write_ratings(path: Path, frame: Frame, ratings: Ratings) -> None:
    """Write a GeoPackage of only the sample units and the sections."""
    write_contents(path, _rated(ratings, frame), frame)


def _rated(ratings: Ratings, frame: Frame) -> dict[Layer, Content]:
    return {
        layer: (shapely.transform(shapes, frame.to_source, include_z=None), values)
        for layer, (shapes, values) in ratings.layers.items()
    }


def write_contents(
    path: Path,
    contents: Mapping[Layer, Content],
    frame: Frame,
    finish: Callable[[sqlite3.Connection], None] | None = None,
) -> None:
    """Write styled layers whole or not at all. ``finish`` may add to the file before it is put in place."""
    check_closed(path)
    crs = frame.crs.to_wkt() if frame.crs else None
    # GDAL takes "!" in a path for an archive, and SQLite is slow on a network drive: build it elsewhere.
    with whole_file(path) as target, _writing(path), tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "distress.gpkg")
        for layer, content in contents.items():
            _write_layer(built, layer, content, crs)
        with closing(sqlite3.connect(built)) as database, database:
            database.executescript("PRAGMA synchronous = OFF;" + _EXTRA_TABLES)
            for layer, content in contents.items():
                _annotate(database, layer, content)
            if finish:
                finish(database)
        shutil.copyfile(built, target)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=RuntimeWarning, module="pyogrio")
            yield
    except (DataLayerError, DataSourceError, sqlite3.OperationalError) as error:
        raise not_written(path, error) from error


def check_closed(path: Path) -> None:
    """Refuse to replace a GeoPackage whose log is in use, since SQLite would apply it to the new file."""
    log = log_of(path)
    if log.is_file() and (log.stat().st_size or _is_held(path)):
        raise OutputError(f"{path}: is being edited ({log.name} exists); close it in QGIS and run again")


def log_of(path: Path) -> Path:
    """The write-ahead log, which exists while QGIS is editing the file."""
    return path.with_name(f"{path.name}-wal")


def _is_held(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(sqlite_uri(path, "rw"), 0, uri=True)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def survey_contents(survey: Survey, ratings: Ratings) -> dict[Layer, Content]:
    """Each layer's shapes, in the source's coordinates, and its values."""
    shapes = tables.in_source(survey.distresses, survey.frame, tables.SHAPES)
    dimensions, values = shapely.get_dimensions(shapes), tables.distress_columns(survey)
    contents: dict[Layer, Content] = {}
    for dimension, layer in enumerate(schema.DISTRESS_LAYERS):
        rows = dimensions == dimension
        contents[layer] = shapes[rows], {name: column[rows] for name, column in values.items()}
    contents[schema.COVERAGE] = (
        tables.in_source(survey.coverage, survey.frame, tables.AREAS),
        tables.columns(schema.COVERAGE.fields, tables.coverage_values(survey)),
    )
    contents[schema.COMPONENTS] = (
        tables.in_source(survey.components, survey.frame, tables.AREAS),
        tables.component_columns(survey),
    )
    for layer in schema.PCI_LAYERS:
        contents[layer] = np.empty(0, dtype=object), tables.columns(layer.fields, {})
    provenance = provenance_values(survey, ratings.facts)
    contents[schema.PROVENANCE] = None, tables.columns(schema.PROVENANCE.fields, provenance)
    return contents | _rated(ratings, survey.frame)


def _write_layer(path: Path, layer: Layer, content: Content, crs: str | None) -> None:
    from pyogrio import raw

    shapes, values = content
    data, nulls = [], []
    for field in layer.fields:
        column, whole = values[field.name], field.type == "INTEGER"
        data.append(np.nan_to_num(column).astype(np.int64) if whole else column)
        nulls.append(np.isnan(column) if whole else None)
    names = [field.name for field in layer.fields]
    if layer.key in values:
        data, nulls, names = [*data, values[layer.key]], [*nulls, None], [*names, layer.key]
    geometry, kind = None, None
    if shapes is not None:
        geometry = shapely.to_wkb(as_multi(shapes), flavor="iso")
        kind = f"{layer.geometry} Z" if shapely.has_z(shapes).any() else layer.geometry
    with warnings.catch_warnings(), _no_syncing():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        raw.write(
            path,
            geometry,
            data,
            names,
            field_mask=nulls,
            layer=layer.name,
            driver="GPKG",
            geometry_type=kind,
            crs=crs if kind else None,
            dataset_options={"VERSION": schema.GEOPACKAGE_VERSION},
            layer_options={
                "DESCRIPTION": layer.description,
                "GEOMETRY_NAME": schema.GEOMETRY_COLUMN,
                "FID": layer.key,
            },
        )


@contextmanager
def _no_syncing() -> Iterator[None]:
    """Keep GDAL from waiting for the disk after each statement, which a scratch file does not need."""
    import pyogrio

    option = "OGR_SQLITE_SYNCHRONOUS"
    before = pyogrio.get_gdal_config_option(option)
    pyogrio.set_gdal_config_options({option: False})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({option: before})


def as_multi(shapes: tables.Geometries) -> tables.Geometries:
    """Lines and areas as their layer's type, and None for an empty one. pyogrio promotes only 2D ones."""
    shapes = np.where(shapely.is_empty(shapes), np.array(None), shapes)
    types = shapely.get_type_id(shapes)
    lines = np.isin(types, (shapely.GeometryType.LINESTRING, shapely.GeometryType.LINEARRING))
    areas = types == shapely.GeometryType.POLYGON
    for rows, collect in ((lines, shapely.multilinestrings), (areas, shapely.multipolygons)):
        shapes[rows] = collect(shapes[rows, None])
    return shapes


def _annotate(database: sqlite3.Connection, layer: Layer, content: Content) -> None:
    """Add what pyogrio cannot: the default style, the aliases, and that heights are optional."""
    shapes, values = content
    column = schema.GEOMETRY_COLUMN if layer.geometry else ""
    shown = set(values.get("pci_basis" if layer.among(*schema.PCI_LAYERS) else "kind", ()))
    database.execute(
        "INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, "
        "styleName, styleQML, useAsDefault, description) VALUES ('', '', ?, ?, ?, ?, 1, ?)",
        (layer.name, column, layer.name, qml(layer, shown), layer.description),
    )
    database.executemany(
        "INSERT INTO gpkg_data_columns (table_name, column_name, name, title, description) "
        "VALUES (?, ?, ?, ?, ?)",
        [(layer.name, field.name, field.alias, field.alias, field.description) for field in layer.fields],
    )
    if shapes is not None and len(np.unique(shapely.has_z(shapes))) > 1:
        update = "UPDATE gpkg_geometry_columns SET z = ? WHERE table_name = ?"
        database.execute(update, (OPTIONAL_Z, layer.name))
