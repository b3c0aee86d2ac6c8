"""Surveys with known answers, for the tests of the GeoPackage and the GeoJSON."""

import datetime
import sqlite3
from contextlib import closing

import pyproj
import shapely
from shapely import LineString, MultiLineString, Point, Polygon

from infra_gis.model.frame import Frame
from infra_gis.model.survey import Coverage, Distress, Input, Survey

US_FOOT = 1200 / 3937
UTM = Frame(pyproj.CRS(25832), "EPSG:7837", (500_000.0, 5_400_000.0, 100.0))
FEET = Frame(pyproj.CRS(2263), None, (1_000_000.0, 200_000.0, 50.0), US_FOOT, US_FOOT)
NORTH_FIRST = Frame(pyproj.CRS(31467), None, (3_500_000.0, 5_400_000.0, 0.0))
CUSTOM = Frame(
    pyproj.CRS("+proj=tmerc +lon_0=10.3 +lat_0=47 +x_0=1234 +datum=WGS84"), None, (50.0, 70.0, 0.0)
)
DEGREES = Frame(pyproj.CRS(4326), None, (-70.6, -33.4, 500.0), curved=True)
MERCATOR = Frame(pyproj.CRS(3857), None, (1_100_000.0, 8_400_000.0, 0.0), curved=True)
NOWHERE = Frame(origin=(10.0, 20.0, 0.0))

TEXT = 'Süd "A" <b>&\'; DROP TABLE surveyed; --\n橋'
FULL = {
    "pci_code": 10,
    "severity": "M",
    "length_m": 5.1,
    "width_m": 0.002,
    "width_error_m": 0.0003,
    "area_m2": 0.01,
    "depth_m": 0.0,
    "volume_m3": 1e-5,
    "rotation_deg": -0.25,
    "confidence": 0.9,
    "asset": "007",
    "element": "pier 2",
    "station_m": 1234.5,
    "offset_m": -2.0,
    "source": "after.laz",
    "note": TEXT,
    "width_is_bound": True,
    "length_px": 2550.0,
    "width_px": 1.0,
    "width_error_px": 0.15,
    "area_px": 2500.0,
    "placed": "surface",
    "review": "accepted",
    "trend": "grown",
    "trend_note": "Against 2023-02-28: length 4 to 5.1 m.",
    "condition_state": 2,
}
DISTRESSES = (
    Distress("crack", LineString([(1, 1, 2), (2, 3.5, 2.5), (4, 5, 3)]), **FULL),
    Distress("spalling", Polygon([(6, 1, 0), (8, 1, 0), (8, 3, 1), (6, 3, 1)]), area_m2=4.47),
    Distress("rust", Point(3, 8, 1)),
    Distress("wet_spot", Polygon([(1, 10, 0), (4, 11, 0), (4, 11, 2), (1, 10, 2)]), note="on a wall"),
    Distress("crack", LineString([(6, 10, 0), (6, 10, 3)]), length_m=3.0, note="plumb"),
    Distress("hinge", MultiLineString([[(9, 5), (9, 7)], [(9, 8), (9, 11)]])),
    Distress("pothole", shapely.box(5, 5, 8, 8).difference(shapely.box(6, 6, 7, 7))),
)
COVERAGE = (
    Coverage(shapely.box(0, 0, 10, 12), area_m2=150.0, source="after.laz"),
    Coverage(shapely.box(10, 0, 14, 12), surveyed=False, area_m2=48.0, note="seen in one epoch"),
)


def survey(frame=UTM, **changes):
    """Seven distresses: with and without heights, on a wall, plumb, in parts and with a hole."""
    values = {
        "method": "change",
        "distresses": DISTRESSES,
        "coverage": COVERAGE,
        "looked_for": ("crack", "hinge", "spalling", "wet_spot", "rust", "pothole"),
        "change_only": True,
        "surveyed_on": datetime.date(2024, 2, 29),
        "inputs": (Input("before", TEXT, "a" * 64), Input("before", "2.laz", "b" * 64)),
        "facts": {"smallest_change_m": 0.002, "registration": {"moved_m": [0.1, 0.0]}, "weights": "12"},
    }
    return Survey(frame, **values | changes)


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        return database.execute(statement).fetchall()
