"""A Survey's distresses as RFC 7946 GeoJSON, for web maps."""

from __future__ import annotations

import dataclasses
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.io import survey_tables as tables
from infra_gis.io.geopackage_schema import DISTRESS_FIELDS
from infra_gis.io.whole_file import whole_file
from infra_gis.model.survey import Survey

if TYPE_CHECKING:
    import pyproj

DECIMALS = 9
"""Of a degree: 0.1 mm, which keeps the shape of a crack."""

WGS84_RADIUS_M = 6378137.0
GEOCENTRIC_WITHIN_M = 1.0
"""A datum whose ellipsoid has WGS 84's radius is a satellite one, and lies within metres of WGS 84."""


def write_geojson(path: str | os.PathLike[str], survey: Survey) -> bool:
    """Write the distresses in WGS 84 longitude and latitude, and return whether a file was written.

    Every reader takes GeoJSON to be in WGS 84, so a survey that cannot be placed on the Earth gets no
    file, and ``path`` is left as it was. Heights are left out: the format allows only ellipsoidal ones.
    """
    shapes = _in_wgs84(dataclasses.replace(survey, frame=survey.frame.for_maps()))
    if shapes is None:
        return False
    values = tables.distress_columns(survey)
    rows = zip(*(_json_values(field.type, values[field.name]) for field in DISTRESS_FIELDS), strict=True)
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
    features = (
        f'{{"type":"Feature","id":{number},"geometry":{geometry or "null"},'
        f'"properties":{encode(dict(zip(values, row, strict=True)))}}}'
        for number, (geometry, row) in enumerate(zip(shapely.to_geojson(shapes), rows, strict=True), 1)
    )
    with whole_file(Path(path)) as target, target.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f'{{"type":"FeatureCollection","provenance":{json.dumps(_provenance(survey))},')
        file.write('"features":[\n' + ",\n".join(features) + "\n]}\n")
    return True


def _in_wgs84(survey: Survey) -> tables.Geometries | None:
    transformer = _transformer(survey.frame.crs)
    if transformer is None:
        return None
    shapes = shapely.force_2d(tables.in_source(survey.distresses, survey.frame, tables.SHAPES))
    east, north = transformer.transform(*shapely.get_coordinates(shapes).T)
    if not (np.isfinite(east).all() and (np.abs(north) <= 90).all()):
        return None
    shapes = shapely.set_coordinates(shapes, np.c_[(east + 180) % 360 - 180, north].round(DECIMALS))
    bounds = shapely.bounds(shapes)
    for index in np.flatnonzero(bounds[:, 2] - bounds[:, 0] > 180):
        shapes[index] = _cut_at_antimeridian(shapes[index])
    return np.where(shapely.is_empty(shapes), np.array(None), shapely.orient_polygons(shapes))


def _transformer(crs: pyproj.CRS | None) -> pyproj.Transformer | None:
    """None where the way to WGS 84 is unknown: ignoring an old datum's shift is off by hundreds of metres."""
    import pyproj

    if crs is None or crs.ellipsoid is None:
        return None
    geocentric = abs(crs.ellipsoid.semi_major_metre - WGS84_RADIUS_M) < GEOCENTRIC_WITHIN_M
    try:
        return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True, allow_ballpark=geocentric)
    except pyproj.exceptions.ProjError:
        return None


def _cut_at_antimeridian(shape: shapely.Geometry) -> shapely.Geometry:
    """Uncut, a shape that crosses longitude 180 would be drawn right round the world."""
    whole = shapely.transform(shape, lambda points: np.c_[points[:, 0] % 360, points[:, 1]])
    west, east = (shapely.clip_by_rect(whole, start, -90, start + 180, 90) for start in (0, 180))
    parts = shapely.get_parts([west, shapely.transform(east, lambda points: points - (360, 0))])
    return (
        shapely.multilinestrings(parts)
        if shapely.get_dimensions(shape) == 1
        else shapely.multipolygons(parts)
    )


def _json_values(kind: str, column: NDArray[Any]) -> list[Any]:
    if kind == "TEXT":
        return list(column)
    known = ~np.isnan(column)
    values = np.full(len(column), None)
    values[known] = column[known].astype({"DATE": str, "INTEGER": np.int64, "REAL": np.float64}[kind])
    return list(values)


def _provenance(survey: Survey) -> Any:
    """The features are distresses only, so the surface that was and was not seen is listed here."""
    coverage = [
        {"surveyed": part.surveyed, "area_m2": part.area_m2, "source": part.source, "note": part.note}
        | ({"looked_for": part.looked_for} if part.looked_for else {})
        for part in survey.coverage
    ]
    inputs = [dataclasses.asdict(file) for file in survey.inputs]
    more = {"coverage": coverage, "inputs": inputs, "facts": dict(survey.facts)}
    return tables.plain(tables.describe(survey) | more)
