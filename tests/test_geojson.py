import dataclasses
import json

import geopackage_surveys as surveys
import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from geopackage_surveys import survey

from infra_gis.io.geojson import write_geojson
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Distress

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "distress.geojson"


def export(path, found):
    assert write_geojson(path, found) is True
    return json.loads(path.read_bytes().decode("utf-8"), parse_constant=pytest.fail)


def shapes(collection):
    return [shapely.geometry.shape(feature["geometry"]) for feature in collection["features"]]


@pytest.mark.parametrize(
    ("frame", "place"),
    [
        # Each origin is the false origin in its CRS's definition.
        (dataclasses.replace(surveys.UTM, origin=(500_000.0, 0.0, 9.0)), (9, 0)),
        (dataclasses.replace(surveys.FEET, origin=(984_250.0, 0.0, 0.0)), (-74, 40 + 1 / 6)),
        (Frame(pyproj.CRS(3035), None, (4_321_000.0, 3_210_000.0, 0.0)), (10, 52)),
        (Frame(pyproj.CRS(4547), None, (500_000.0, 0.0, 0.0)), (114, 0)),
        (surveys.DEGREES, (-70.6, -33.4)),
    ],
)
def test_positions_are_longitude_then_latitude_with_no_height(path, frame, place):
    points = [Distress("rust", shapely.Point(x, 0, 5)) for x in (0, 3)]
    first, second = shapes(export(path, survey(frame, distresses=points)))
    assert first.coords[0] == pytest.approx(place, abs=2e-5)
    assert pyproj.Geod(ellps="WGS84").inv(first.x, first.y, second.x, second.y)[2] == pytest.approx(
        3, rel=0.01
    )


def test_each_distress_is_a_feature_with_the_geopackage_s_fields(path):
    collection = export(path, survey())
    assert "crs" not in collection
    assert [feature["id"] for feature in collection["features"]] == [1, 2, 3, 4, 5, 6, 7]
    first, second = (feature["properties"] for feature in collection["features"][:2])
    assert first == {
        "id": 1,
        "kind": "crack",
        "method": "change",
        "surveyed_on": "2024-02-29",
        **surveys.FULL,
    }
    assert type(first["pci_code"]) is int
    assert second["pci_code"] is None and second["length_m"] is None
    assert [shape.geom_type for shape in shapes(collection)] == [
        one.geometry.geom_type for one in surveys.DISTRESSES
    ]
    assert pyogrio.read_info(path)["features"] == 7


def test_rings_follow_the_right_hand_rule(path):
    holed = surveys.DISTRESSES[-1].geometry
    found = [Distress("pothole", shape) for shape in (holed, holed.reverse())]
    for shape in shapes(export(path, survey(distresses=found))):
        assert shape.exterior.is_ccw and not shape.interiors[0].is_ccw


def test_a_shape_across_the_antimeridian_is_cut_there(path):
    frame = Frame(pyproj.CRS(4326), None, (180.0, -16.8, 0.0), curved=True)
    found = [
        Distress("crack", shapely.LineString([(-1, 0), (2, 1)])),
        Distress("patch", shapely.box(-1, 0, 2, 1)),
    ]
    for shape in shapes(export(path, survey(frame, distresses=found))):
        bounds = shapely.bounds(shapely.get_parts(shape))
        metres_per_degree = 111_320 * np.cos(np.radians(16.8))
        assert (bounds[:, 2] - bounds[:, 0]) * metres_per_degree == pytest.approx([1, 2], rel=0.01)
        assert (bounds[0, 2], bounds[1, 0]) == (180, -180)


def test_finding_nothing_still_says_what_was_surveyed(path):
    collection = export(path, survey(distresses=(), surveyed_on=None, facts={"noise_m": np.nan}))
    about = collection["provenance"]
    assert collection["features"] == []
    assert [(part["surveyed"], part["area_m2"]) for part in about["coverage"]] == [(True, 150), (False, 48)]
    assert "bulge" in about["not_looked_for"] and about["change_only"] is True
    assert about["facts"] == {"noise_m": None}


@pytest.mark.parametrize(
    "frame",
    [
        surveys.NOWHERE,
        Frame(pyproj.CRS('LOCAL_CS["Site grid",LOCAL_DATUM["Site",0],UNIT["metre",1]]')),
        Frame(pyproj.CRS("+proj=tmerc +lon_0=9 +ellps=bessel")),
        dataclasses.replace(surveys.UTM, origin=(5e9, 0.0, 0.0)),
    ],
    ids=["no CRS", "a site grid", "an old datum with no known shift", "outside the projection"],
)
def test_a_survey_with_no_place_on_the_earth_gets_no_file(path, frame):
    assert write_geojson(path, survey(frame)) is False
    assert list(path.parent.iterdir()) == []
