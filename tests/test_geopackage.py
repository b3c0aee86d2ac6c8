import ctypes
import dataclasses
import datetime
import math
from importlib.metadata import version
from pathlib import Path

import geopackage_surveys as surveys
import numpy as np
import pyogrio
import pyogrio.raw
import pyproj
import pytest
import shapely
from geopackage_surveys import run_sql, survey

from infra_gis.errors import InputError, OutputError
from infra_gis.io import geopackage_schema as schema
from infra_gis.io.geopackage import read_survey, write_survey
from infra_gis.io.qgis_styles import COLOURS
from infra_gis.model.frame import Frame
from infra_gis.model.survey import KINDS, Coverage, Distress, Input

pytestmark = pytest.mark.filterwarnings("error")

CONTRACT = Path(__file__).parents[1] / "schemas" / "distress.gpkg.json"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "distress.gpkg"


@pytest.fixture
def written(path):
    write_survey(path, survey())
    return path


def read_with_gdal(path, layer):
    meta, _, wkb, columns = pyogrio.raw.read(path, layer=layer)
    return {"geometry": shapely.from_wkb(wkb), **dict(zip(meta["fields"], columns, strict=True))}


def assert_same_items(read, expected):
    for one, other in zip(read, expected, strict=True):
        assert dataclasses.replace(one, geometry=other.geometry) == other
        assert one.geometry.geom_type == other.geometry.geom_type
        points = [shapely.get_coordinates(item.geometry, include_z=True) for item in (one, other)]
        np.testing.assert_allclose(*points, atol=1e-6)


def test_the_published_contract_is_current():
    assert CONTRACT.read_text(encoding="utf-8") == schema.contract() + "\n"


def test_every_value_of_a_distress_has_a_field_and_every_kind_its_own_colour():
    own = {field.name for field in dataclasses.fields(Distress)} - {"geometry"}
    assert {field.name for field in schema.DISTRESS_FIELDS} == own | {"id", "method", "surveyed_on"}
    assert len({COLOURS[kind] for kind in KINDS}) == len(KINDS)


@pytest.mark.parametrize("changes", [{}, {"distresses": (), "coverage": (), "surveyed_on": None}])
def test_every_layer_is_present_with_the_contract_s_fields(path, changes):
    write_survey(path, survey(**changes))
    assert run_sql(path, "PRAGMA user_version") == [(10300,)]
    names = (
        "distress_lines distress_areas distress_points surveyed components sample_units sections provenance"
    )
    assert set(pyogrio.list_layers(path)[:, 0]) == {*names.split(), "layer_styles"}
    for layer in schema.LAYERS:
        columns = [row[1:3] for row in run_sql(path, f"PRAGMA table_info({layer.name})")]
        geometry = [("geom", layer.geometry.upper())] if layer.geometry else []
        assert columns == [("fid", "INTEGER"), *geometry, *((one.name, one.type) for one in layer.fields)]


def test_gdal_reads_coordinates_in_the_source_s_units_and_sizes_in_metres(path):
    write_survey(path, survey(surveys.FEET))
    assert pyogrio.read_info(path, layer="distress_lines")["crs"] == "EPSG:2263"
    lines = read_with_gdal(path, "distress_lines")
    foot = surveys.US_FOOT
    start = shapely.get_coordinates(lines["geometry"][0], include_z=True)[0]
    np.testing.assert_allclose(start - (1_000_000, 200_000, 50), (1 / foot, 1 / foot, 2 / foot))
    assert lines["id"].tolist() == [1, 5, 6]
    assert shapely.has_z(lines["geometry"]).tolist() == [True, True, False]
    assert {name: lines[name][0] for name in surveys.FULL} == surveys.FULL
    assert lines["surveyed_on"].tolist() == [datetime.date(2024, 2, 29)] * 3
    assert run_sql(path, "SELECT pci_code, length_m, note FROM distress_lines WHERE id = 6") == [(None,) * 3]


def test_gdal_sees_the_aliases(written):
    gdal = ctypes.CDLL(pyogrio._io.__file__)  # pyogrio's GDAL, which has no Python call for an alias.

    def call(name, *arguments, result=ctypes.c_void_p):
        function = getattr(gdal, name)
        function.restype = result
        return result(function(*arguments))

    dataset = call("OGROpen", bytes(written), 0, None)
    fields = call("OGR_L_GetLayerDefn", call("GDALDatasetGetLayerByName", dataset, b"distress_areas"))
    for index, field in enumerate(schema.DISTRESS_FIELDS):
        definition = call("OGR_FD_GetFieldDefn", fields, index)
        alias = call("OGR_Fld_GetAlternativeNameRef", definition, result=ctypes.c_char_p)
        # GDAL drops an alias that differs from the name only in case.
        assert alias.value.decode() == ("" if field.alias.lower() == field.name else field.alias)
    call("GDALClose", dataset)


def test_surface_that_was_not_surveyed_claims_nothing(written):
    coverage = read_with_gdal(written, "surveyed")
    assert coverage["status"].tolist() == ["surveyed", "not_surveyed"]
    assert coverage["looked_for"].tolist() == ["crack, hinge, spalling, wet_spot, rust, pothole", None]


def test_the_provenance_says_what_was_and_was_not_looked_for(written):
    about = dict(run_sql(written, "SELECT key, value FROM provenance WHERE topic = 'survey'"))
    assert (about["method"], about["version"], about["change_only"]) == (
        "change",
        version("infra-gis"),
        "true",
    )
    assert sorted(f"{about['looked_for']}, {about['not_looked_for']}".split(", ")) == sorted(KINDS)
    inputs = run_sql(written, "SELECT key, value, sha256 FROM provenance WHERE topic = 'input'")
    assert inputs == [("before", surveys.TEXT, "a" * 64), ("before", "2.laz", "b" * 64)]


def test_no_crs_is_invented(path):
    write_survey(path, survey(surveys.NOWHERE))
    assert [pyogrio.read_info(path, layer=layer.name)["crs"] for layer in schema.LAYERS] == [None] * 8
    assert read_with_gdal(path, "distress_points")["geometry"][0] == shapely.Point(13, 28, 1)


LOCAL = Frame(pyproj.CRS('LOCAL_CS["Site grid",LOCAL_DATUM["Site",0],UNIT["metre",1]]'))
FRAMES = ["UTM", "FEET", "NORTH_FIRST", "CUSTOM", "DEGREES", "MERCATOR", "NOWHERE"]


@pytest.mark.parametrize(
    "frame", [*(getattr(surveys, name) for name in FRAMES), LOCAL], ids=[*FRAMES, "LOCAL"]
)
def test_a_survey_reads_back_as_written(path, frame):
    write_survey(path, survey(frame))
    read = read_survey(path)
    assert dataclasses.replace(read, distresses=(), coverage=()) == survey(frame, distresses=(), coverage=())
    assert_same_items(read.distresses, surveys.DISTRESSES)
    assert_same_items(read.coverage, surveys.COVERAGE)


def test_geocentric_coordinates_are_written_in_degrees(path):
    write_survey(path, survey(Frame(pyproj.CRS(4978), None, (0.0, 6_378_147.0, 0.0), curved=True)))
    point = read_with_gdal(path, "distress_points")["geometry"][0]
    # At the equator a degree is 111 319 m east and 110 574 m north.
    assert (point.x - 90, point.y, point.z) == pytest.approx((3 / 111_319, 8 / 110_574, 11), rel=1e-4)
    assert_same_items(read_survey(path).distresses, surveys.DISTRESSES)


def test_values_as_a_stage_makes_them_are_stored_plainly(path):
    found = Distress("crack", shapely.LineString(), np.int32(7), length_m=np.float32(0.5), width_m=math.nan)
    facts = {"shift": np.array([1.0, np.nan]), "count": np.int64(3), "model": Path("a.onnx")}
    changes = {"distresses": [found], "facts": facts, "inputs": [Input("after", "br\udcfccke.las", "0")]}
    write_survey(path, survey(looked_for=(), change_only=np.False_, surveyed_on=None, **changes))
    read = read_survey(path)
    assert read.distresses == (Distress("crack", shapely.MultiLineString(), 7, length_m=0.5),)
    assert read.facts == {"shift": [1.0, None], "count": 3, "model": "a.onnx"}
    assert read.inputs[0].name == "br\\udcfccke.las"
    assert (read.looked_for, read.change_only, read.surveyed_on) == ((), False, None)


@pytest.mark.parametrize("folder", ["Brücke #2 (50%) 橋", "done!", "old.zip", "what?"])
def test_any_folder_name_serves_and_only_the_file_is_left(tmp_path, folder):
    path = tmp_path / folder / "distress.gpkg"
    path.parent.mkdir()
    write_survey(path, survey())
    write_survey(str(path), survey(distresses=surveys.DISTRESSES[:1]))
    assert len(read_survey(str(path)).distresses) == 1
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"distresses": [Distress("rust", shapely.GeometryCollection())]}, "Distress 1 cannot be a Geom"),
        ({"distresses": [Distress("rust", shapely.Point(0, math.inf))]}, "not finite"),
        ({"coverage": [Coverage(shapely.Point(0, 0))]}, "Coverage 1 cannot be a Point"),
    ],
)
def test_a_survey_that_cannot_be_written_leaves_the_old_file(written, changes, message):
    before = written.read_bytes()
    with pytest.raises(ValueError, match=message):
        write_survey(written, survey(**changes))
    assert written.read_bytes() == before


def test_a_missing_folder_or_a_file_being_edited_is_refused(written, tmp_path):
    with pytest.raises(OutputError, match="cannot be written"):
        write_survey(tmp_path / "none" / "distress.gpkg", survey())
    (tmp_path / "distress.gpkg-wal").write_bytes(b"edits")
    with pytest.raises(OutputError, match="close it in QGIS"):
        write_survey(written, survey())


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE provenance SET value = '2' WHERE key = 'format_version'", "format version 2.*upgrade"),
        ("DELETE FROM provenance WHERE key = 'horizontal_unit'", "provenance is missing or altered"),
        ("DROP TABLE provenance", "no such table: provenance"),
        ("DELETE FROM gpkg_geometry_columns WHERE table_name = 'surveyed'", "has no layer surveyed"),
        ("ALTER TABLE distress_areas RENAME depth_m TO depth", "no such column: depth_m"),
        (
            "UPDATE gpkg_geometry_columns SET srs_id = 4326",
            "is in WGS 84.*save the layer in the survey's CRS",
        ),
    ],
)
def test_an_altered_file_is_refused_by_name(written, statement, message):
    run_sql(written, statement)
    with pytest.raises(InputError, match=f"distress.gpkg: .*{message}"):
        read_survey(written)


@pytest.mark.parametrize(
    ("layer", "field", "value", "message"),
    [
        ("distress_points", "kind", "", "feature 2 of distress_points has no kind"),
        ("surveyed", "status", "yes", "feature 3 of surveyed has the status 'yes'"),
    ],
)
def test_an_added_feature_that_says_too_little_is_named(written, layer, field, value, message):
    meta, _, wkb, _ = pyogrio.raw.read(written, layer=layer)
    options = {"layer": layer, "append": True, "crs": meta["crs"], "geometry_type": meta["geometry_type"]}
    pyogrio.raw.write(written, wkb[:1], [np.array([value], dtype=object)], [field], **options)
    with pytest.raises(InputError, match=message):
        read_survey(written)


def test_a_missing_cut_off_or_foreign_file_is_refused(written):
    whole = written.read_bytes()
    for content in (b"", b"id,kind\n" * 99, whole[: len(whole) // 2]):
        written.write_bytes(content)
        with pytest.raises(InputError, match="cannot be read as a survey"):
            read_survey(written)
    written.unlink()
    with pytest.raises(InputError, match="no such file"):
        read_survey(written)
    assert not written.exists()
