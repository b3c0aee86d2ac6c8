import json
from pathlib import Path

import numpy as np
import pyproj
import pytest
from geopackage_surveys import survey
from PIL import Image
from scan_files import UTM, cartesian, e57, las, ply

from infra_gis.errors import InputError
from infra_gis.io.geopackage import write_survey
from infra_gis.jobs.info import read_info

XYZ = np.array([[1.0, 2, 3], [4, 6, 5], [2, 3, 4]])
BOUNDS = np.array([1, 2, 3, 4, 6, 5])


def pick(record, *names):
    return tuple(record[name] for name in names)


def test_command(tmp_path, cli):
    las(tmp_path / "a.laz", XYZ + UTM, "EPSG:2991+6360", intensity=[1, 2, 3])
    record = json.loads(cli("info", "a.laz", "--json").stdout)
    assert pick(record, "kind", "crs", "unit", "points") == ("scan", "EPSG:2991", "metre", 3)
    assert pick(record, "vertical_unit", "intensity", "colour") == ("US survey foot", True, False)
    assert record["bounds"] == pytest.approx(BOUNDS + np.tile(UTM, 2), abs=1e-6)
    assert "bounds: 500001, 5700002, 103, 500004, 5700006, 105\n" in cli("info", "a.laz").stdout
    failed = cli("info", "b.laz")
    assert (failed.returncode, failed.stderr) == (2, "error: b.laz: no such file; check the path\n")


@pytest.mark.parametrize(
    ("keys", "crs", "unit"),
    [
        ({}, None, None),
        ({2048: 4326}, "EPSG:4326", "degree"),
        ({3076: 9002}, None, "foot"),
        ({3072: 26995, 3076: 9003}, "EPSG:2255", "US survey foot"),
    ],
)
def test_only_what_the_file_states(tmp_path, keys, crs, unit):
    assert pick(read_info(las(tmp_path / "a.las", XYZ, keys=keys)), "crs", "unit") == (crs, unit)


def test_a_crs_without_a_code_is_given_as_wkt(tmp_path):
    crs = pyproj.CRS("+proj=tmerc +lon_0=7.77 +ellps=GRS80")
    assert pyproj.CRS(read_info(las(tmp_path / "a.las", XYZ, crs.to_wkt()))["crs"]) == crs


def test_bounds_are_of_valid_points_after_poses(tmp_path):
    fields = cartesian(np.vstack([XYZ, [99, 99, 99]]), cartesianInvalidState=[0, 0, 0, 2])
    record = read_info(e57(tmp_path / "a.e57", (fields, {"pose/translation/z": 10})))
    assert pick(record, "unit", "points", "bounds") == ("metre", 3, [1, 2, 13, 4, 6, 15])
    record = read_info(ply(tmp_path / "a.ply", np.vstack([XYZ, [np.nan, 99, 99]])))
    assert pick(record, "unit", "points", "bounds") == (None, 3, BOUNDS.tolist())


@pytest.mark.parametrize(("write", "name"), [(las, "a.las"), (las, "a.laz"), (ply, "a.ply")])
def test_a_scan_with_no_points(tmp_path, write, name):
    assert pick(read_info(write(tmp_path / name, XYZ[:0])), "points", "bounds") == (0, None)


@pytest.mark.parametrize("name", ["a.pdf", "a.tif"])
def test_drawing(tmp_path, name):
    page = Image.new("L", (600, 300), 255)
    page.save(tmp_path / name, dpi=(300, 300), save_all=True, append_images=[page])
    assert pick(read_info(tmp_path / name), "kind", "crs", "unit", "pages", "paper_mm") == (
        "drawing",
        None,
        None,
        2,
        [51, 25],
    )


def test_landxml():
    record = read_info(Path(__file__).parents[1] / "examples/double_t/alignment.xml")
    assert pick(record, "kind", "crs", "unit") == ("alignment", "EPSG:25832", "metre")
    assert [row["profile"] for row in record["alignments"]] == [True]


def test_a_line_in_degrees_keeps_its_own_crs(tmp_path):
    (tmp_path / "a.json").write_text('{"type": "LineString", "coordinates": [[9, 51], [9, 51.001]]}')
    record = read_info(tmp_path / "a.json")
    assert pick(record, "kind", "crs", "unit") == ("alignment", "EPSG:4326", "degree")
    assert record["alignments"][0]["length_m"] == pytest.approx(111.2, abs=0.1)


def test_sections(tmp_path):
    outline = {"type": "Polygon", "coordinates": [[[0, 0], [8, 0], [8, 1], [0, 1], [0, 0]]]}
    (tmp_path / "a.json").write_text(
        json.dumps({"schema_version": 1, "sections": [{"template": "traced", "outline": outline}]})
    )
    record = read_info(tmp_path / "a.json")
    assert pick(record, "kind", "unit") == ("sections", "metre")
    assert pick(record["sections"][0], "width", "depth") == (8, 1)


def test_survey(tmp_path):
    write_survey(tmp_path / "distress.gpkg", survey())
    assert pick(read_info(tmp_path / "distress.gpkg"), "kind", "unit", "distresses") == (
        "survey",
        "metre",
        len(survey().distresses),
    )


@pytest.mark.parametrize("suffix", ["las", "e57", "ply", "json", "pdf", "png", "xml", "ifc", "gpkg", "docx"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("Not found\n" * 200)
    with pytest.raises(InputError, match=rf"a\.{suffix}: [^\n]*; [^\n]*$"):
        read_info(tmp_path / f"a.{suffix}")
