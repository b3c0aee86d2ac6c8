import math
import struct

import numpy as np
import pyogrio.raw
import pytest
import shapely
from alignment_files import EAST, NORTH, US_FOOT, geojson, gis_file
from numpy.testing import assert_allclose
from pyproj import Geod, Transformer

from infra_gis.errors import InfraGisError, InputError, UsageError
from infra_gis.io.alignments import read_alignment

DEGREES = [(9.0, 60.0), (9.002, 60.001)]
GROUND_M = Geod(ellps="WGS84").inv(*DEGREES[0], *DEGREES[1])[2]


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp"])
def test_a_projected_line_with_heights_and_a_repeated_vertex(tmp_path, suffix):
    vertices = np.array([(0, 0, 10), (30, 0, 13), (30, 0, 13), (30, 40, 9)]) + np.array([EAST, NORTH, 0])
    path = gis_file(tmp_path / f"road{suffix}", shapely.LineString(vertices), "EPSG:25832", "LineString Z")
    road = read_alignment(path, crs="EPSG:25832+7837")
    assert (road.frame.crs.to_epsg(), road.frame.height_system) == (25832, "EPSG:7837")
    assert road.breaks.tolist() == [0, 30, 70]
    assert_allclose(road.frame.to_source(road.position(50)), [[EAST + 30, NORTH + 20]], rtol=1e-14)
    assert_allclose(road.elevation([15, 50]), [11.5, 11])


@pytest.mark.parametrize(("crs", "height"), [("EPSG:2965", 700 * US_FOOT), ("EPSG:2965+5703", 700)])
def test_feet(tmp_path, crs, height):
    line = shapely.LineString([(300_000, 1_600_000, 700), (300_100, 1_600_000, 700)])
    road = read_alignment(gis_file(tmp_path / "road.gpkg", line, crs, "LineString Z"))
    assert road.distance_at("1+00") == pytest.approx(100 * US_FOOT)
    assert_allclose(road.elevation(0), height)


@pytest.mark.parametrize("source", ["EPSG:4326", "EPSG:3857"])
@pytest.mark.parametrize(("crs", "epsg"), [(None, 32632), ("EPSG:3044", 3044)])
def test_degrees_and_web_mercator_become_ground_metres(tmp_path, source, crs, epsg):
    line = shapely.LineString(Transformer.from_crs(4326, source, always_xy=True).itransform(DEGREES))
    road = read_alignment(gis_file(tmp_path / "road.gpkg", line, source), crs=crs)
    assert road.frame.crs.to_epsg() == epsg
    assert road.length == pytest.approx(GROUND_M, abs=1e-4)
    assert road.frame.to_source(road.position(0))[0, 0] == pytest.approx(500_000)
    assert road.notes == (f"The line is projected from {source} to EPSG:{epsg}.",)


@pytest.mark.parametrize(("crs", "epsg"), [(None, None), ("EPSG:25832", 25832)])
def test_geojson_in_map_coordinates_is_not_taken_for_degrees(tmp_path, crs, epsg):
    road = read_alignment(
        geojson(tmp_path, f"LINESTRING Z ({EAST} {NORTH} 0, {EAST + 9} {NORTH} 0)"), crs=crs
    )
    assert (road.frame.crs and road.frame.crs.to_epsg(), road.length, road.profile) == (epsg, 9, None)


def test_degrees_without_a_crs_need_one(tmp_path):
    path = gis_file(tmp_path / "road.shp", shapely.LineString(DEGREES), "EPSG:4326")
    path.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match="seems to be in degrees"):
        read_alignment(path)
    assert read_alignment(path, crs="EPSG:4326").length == pytest.approx(GROUND_M)


@pytest.mark.parametrize(
    "lines",
    [
        ["MULTILINESTRING Z ((520 0 2, 510 0 1), (500 0 3, 510 0 1))"],
        ["LINESTRING Z (520 0 2, 510 0 1)", "POINT (1 1)", "LINESTRING Z (500 0 3, 510 0 1)"],
    ],
)
def test_parts_merge_in_the_direction_of_the_first(tmp_path, lines):
    road = read_alignment(geojson(tmp_path, *lines))
    assert_allclose(road.frame.to_source(road.position([0, 20]))[:, 0], [520, 500])
    assert_allclose(road.elevation([0, 10, 20]), [2, 1, 3])


def test_separate_lines_are_chosen_by_name_or_number(tmp_path):
    lines = "LINESTRING (500 0, 510 0)", "LINESTRING (500 5, 520 5)"
    assert read_alignment(geojson(tmp_path, *lines, names=["A", "B"]), name="B").length == 20
    with pytest.raises(UsageError, match="'road#1', 'road#2'"):
        read_alignment(geojson(tmp_path, *lines))
    assert read_alignment(geojson(tmp_path, *lines), name="road#2").length == 20


@pytest.mark.filterwarnings("ignore:Registering non-standard", "ignore:A geometry of type")
def test_true_arcs_are_followed_within_a_millimetre(tmp_path):
    arc = struct.pack("<BII6d", 1, 8, 3, EAST - 500, NORTH, EAST, NORTH + 500, EAST + 500, NORTH)
    path = tmp_path / "road.gpkg"
    pyogrio.raw.write(path, np.array([arc], dtype=object), [], [], geometry_type="Unknown", crs="EPSG:25832")
    assert read_alignment(path).length == pytest.approx(500 * math.pi, abs=1e-3)


@pytest.mark.parametrize(
    ("line", "crs", "cause"),
    [
        ("MULTILINESTRING ((500 0, 510 0), (511 0, 520 0))", None, "gap or branch"),
        ("LINESTRING (500 0, 500 0)", None, "no length"),
        ("POINT (9 60)", None, "no alignment or valid line"),
        ("LINESTRING (9 60, 9.1 60)", "EPSG:3857", "does not give true lengths"),
        ("LINESTRING (9 60, 9.1 60)", "EPSG:32615", "does not give true lengths"),
    ],
)
def test_faults(tmp_path, line, crs, cause):
    with pytest.raises(InfraGisError, match=rf"road\.geojson: .*{cause}"):
        read_alignment(geojson(tmp_path, line), crs=crs)


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp"])
def test_damaged_files(tmp_path, suffix):
    path = tmp_path / f"road{suffix}"
    path.write_text("{ not a line")
    with pytest.raises(InputError, match="damaged"):
        read_alignment(path)


def test_unreadable_features_are_counted(tmp_path):
    path = geojson(tmp_path, "LINESTRING (500 0, 510 0)", "LINESTRING (777 5, 520 5)")
    path.write_text(path.read_text().replace("777.0", "null"))
    assert "1 feature(s) with no readable geometry" in read_alignment(path).notes[0]
