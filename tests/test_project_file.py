import datetime
import json
import pickle
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import pyproj
import pytest
import shapely

from infra_gis import Frame, InfraGisError, draft_project
from infra_gis.io.project_file import project_schema, read_project
from infra_gis.io.saved_values import load_value, save_value
from infra_gis.jobs.project_steps import plan
from infra_gis.model.project import Asset

ROOT = Path(__file__).parents[1]

CLEAN = """name = "North"

[[assets]]
id = "B 1"
kind = "bridge"

[assets.bridge]
drawing = "plans/b1.pdf"
length = 20
supports = [
    5,
    15,
]

[[assets.surveys]]
date = 2025-04-03
photos = ["photos/a"]
pixel_size = "1mm"

[[assets]]
id = 7
kind = "road"

[[assets.surveys]]
date = 2025-04-03
scans = "road.laz"
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "project.toml").write_bytes(text.encode(encoding))
    return read_project(tmp_path / "project.toml")


def test_paths_are_taken_from_the_files_folder(tmp_path):
    bridge, road = read(tmp_path, CLEAN).assets
    assert sorted(bridge.files) == [str(tmp_path / "photos/a"), str(tmp_path / "plans/b1.pdf")]
    assert (road.id, road.surveys[0].date) == ("7", datetime.date(2025, 4, 3))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ('name = "North"', '\ufeffname = "North"'),
        ("pixel_size", "Pixel-Size"),
        ('"road"', '" Road"'),
        ("2025-04-03", '"2025/4/3"'),
        ("2025-04-03", "2025-04-03T14:30:00"),
        ('"plans/b1.pdf"', r"'plans\b1.pdf'"),
        ('"road.laz"', '["road.laz"]'),
    ],
)
def test_files_as_people_type_them(tmp_path, old, new):
    assert read(tmp_path, CLEAN.replace(old, new)) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pixel_size", "pixle_size", r"line 18, asset B 1: pixle_size is not a key .* nearest is pixel_size"),
        ("scans =", "scan =", r"line 26, asset 7: scan is not a key of \[\[assets.surveys\]\].* is scans"),
        ("supports", "suports", "line 10, asset B 1: .* nearest is supports"),
        ("name =", "nmae =", "line 1: nmae is not a key of the top of the file; the nearest is name"),
        ("id = 7", "idd = 7", "line 21: idd .* nearest is id"),
        ("[assets.bridge]", "[assets.brige]", "line 7, asset B 1: .* nearest is bridge"),
        ("length = 20", "length = 20\nscans = 'a'", r"scans belongs in \[\[assets.surveys\]\]"),
        ('kind = "road"', "", r"line 20, asset 7: kind is missing from \[\[assets\]\]"),
        ("2025-04-03", '"03/04/2025"', "line 16, asset B 1: date: give the year, the month and the day"),
        ("id = 7", 'id = "b 1"', "2 assets have the id b 1"),
        ("[[assets.surveys]]", "[assets.surveys]", r"write its heading as \[\[assets.surveys\]\]"),
        ("plans/b1", r"plans\b1", "line 8.*backslash"),
        ("plans/b1", r"C:\plans", "not valid TOML.*line 8.*write paths with /"),
        ('scans = "road.laz"', 'video = "a.mp4"', "give camera_height"),
        ('name = "North"', "schema_version = 2", "upgrade"),
        ("length = 20", 'ifc = "a.ifc"', "either drawing or ifc"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, old, new, message):
    with pytest.raises(InfraGisError, match=f"project.toml.*{message}"):
        read(tmp_path, CLEAN.replace(old, new))


def test_other_encodings_are_named(tmp_path):
    with pytest.raises(InfraGisError, match="save it as UTF-8"):
        read(tmp_path, CLEAN.replace("North", "Süd"), "cp1252")


def test_the_published_schema_is_current_and_admits_the_example():
    assert (ROOT / "schemas/project.schema.json").read_text() == project_schema()
    example = tomllib.loads((ROOT / "examples/district/project.toml").read_text())
    jsonschema.validate(json.loads(json.dumps(example, default=str)), json.loads(project_schema()))


def test_ids_give_distinct_folders_inside_the_results():
    ids = ["a/b", "a_b", "a\\b", "..", ".", "CON", "a.", "a" * 300, "a" * 301, "Brücke 1", ".done.json"]
    folders = [Asset(id=name, kind="bridge", bridge={"ifc": "a.ifc"}).folder for name in ids]
    assert len(set(folders)) == len(ids) and "Brücke 1" in folders
    assert not any(
        set(name) & set("/\\") or name[0] == "." or name[-1] == "." or name[80:] for name in folders
    )


def test_scans_are_compared_in_the_order_of_their_dates():
    surveys = [{"date": f"{year}-01-01", "scans": f"{year}.laz"} for year in (2026, 2024, 2025)]
    steps = plan(Asset(id="a", kind="bridge", bridge={"ifc": "a.ifc"}, surveys=surveys), Path())
    assert [(step.job, *step.inputs.values()) for step in steps] == [
        ("change", ["2024.laz"], ["2025.laz"]),
        ("change", ["2025.laz"], ["2026.laz"]),
        ("as_built", ["a.ifc"], ["2026.laz"]),
    ]


def test_saved_values_come_back_and_run_no_code(tmp_path):
    degrees = Frame(pyproj.CRS("EPSG:4326"), None, (7.0, 51.0, 0.0))
    assert degrees.to_source(np.zeros((1, 2))).shape == (1, 2)  # It now holds a transformer.
    value = [degrees, shapely.Point(1, 2), datetime.date(2025, 1, 1), np.float32(2), tmp_path]
    save_value(tmp_path / "saved", value)
    assert load_value(tmp_path / "saved") == value
    for function in (print, draft_project):
        save_value(tmp_path / "saved", function)
        with pytest.raises(pickle.UnpicklingError, match="no plain value"):
            load_value(tmp_path / "saved")
