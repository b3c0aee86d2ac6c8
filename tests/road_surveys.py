"""Graded road surveys and street inventories, typed in by hand."""

import warnings

import numpy as np
import pyogrio.raw
import pyproj
import shapely

from infra_gis.io.crs import project
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Coverage, Distress, Survey

FRAME = Frame(pyproj.CRS(26915), origin=(480000.0, 4980000.0, 250.0))
KINDS = ("crack", "alligator_crack", "block_crack", "pothole", "rutting", "depression")
STREET = shapely.LineString([(0, 0), (150, 0)])
"""Six metres wide, it has four units of 37.5 m and 225 m²."""


def survey(seen, distresses=(), frame=FRAME):
    coverage = seen if isinstance(seen, list) else [Coverage(seen, area_m2=seen.area)]
    return Survey(frame, "test", tuple(distresses), coverage, KINDS)


def crack(points, severity="M"):
    line = shapely.force_3d(shapely.LineString(points))
    return Distress("crack", line, 10, severity, length_m=line.length, width_m=0.012)


def area(kind, code, shape, severity, depth=None):
    return Distress(kind, shapely.force_3d(shape), code, severity, area_m2=shape.area, depth_m=depth)


def write_shapes(path, shapes, crs=26915, layer="streets", **fields):
    """Shapes in the survey's metres, as a GIS file in another CRS."""
    shapes = shapely.transform(shapes, lambda xy: project(FRAME.to_source(xy), FRAME.crs, pyproj.CRS(crs)))
    columns = [np.array(values, object if isinstance(values[0], str) else None) for values in fields.values()]
    kind = "MultiLineString" if shapely.get_dimensions(shapes[0]) == 1 else "MultiPolygon"
    options = {"driver": "OpenFileGDB"} if path.suffix == ".gdb" else {}
    with warnings.catch_warnings(action="ignore"):
        pyogrio.raw.write(
            path,
            shapely.to_wkb(shapes),
            columns,
            list(fields),
            layer=layer,
            crs=f"EPSG:{crs}",
            geometry_type=kind,
            promote_to_multi=True,
            **options,
        )
    return path
