"""A rated road's files, corrected in QGIS and completed by a walking survey."""

import csv
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import shapely
from gis_checks import check_in_qgis, open_in_qgis, validate
from road_surveys import FRAME, STREET, area, crack, survey, write_shapes
from shapely import LineString, Point, box

from infra_gis import read_survey, score_pci
from infra_gis.condition.pci import score_unit
from infra_gis.errors import InputError
from infra_gis.io.geopackage import write_survey
from infra_gis.io.qgis_styles import RATED_ALPHA
from infra_gis.jobs.pci_report import pci_spans
from infra_gis.jobs.road_streets import Streets, lay_out
from infra_gis.jobs.road_units import write_rated
from infra_gis.model.frame import Frame
from infra_gis.model.pci import RATINGS

HEADER = "section_id,sample_id,sample_size,sample_size_unit,distress_code,severity,quantity,quantity_unit"
ROAD = survey(
    shapely.union(box(0, -3, 75, 3), box(75, -3, 112.5, 0)),
    [
        crack([(5, 1), (15, 1)]),
        crack([(5, -1), (25, -1)]),
        crack([(40, 1), (45, 1)], "L"),
        area("alligator_crack", 1, box(50, -2, 60, 0), "H"),
        area("pothole", 13, Point(65, 1).buffer(0.07), "L", depth=0.03),
        area("pothole", 13, Point(68, 1).buffer(0.04), None, depth=0.03),
        crack([(80, -1), (90, -1)]),
    ],
)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("road")
    streets = Streets(write_shapes(folder / "streets.gpkg", [STREET], section_id=["007"], width=[6.0]))
    return folder, write_rated(folder, ROAD, lay_out(streets, ROAD))


@pytest.fixture
def path(written, tmp_path):
    return shutil.copyfile(written[0] / "distress.gpkg", tmp_path / "distress.gpkg")


def layer(path, name):
    meta, _, _, columns = pyogrio.raw.read(path, layer=name)
    return dict(zip(meta["fields"], map(list, columns), strict=True))


def quantities(scores, number):
    return {record[:2]: record.quantity for record in scores.rated_units[number].inspection.records}


def change(path, *statements):
    """Edit values as a GIS does. The spatial index's triggers name functions that plain SQLite lacks."""
    with closing(sqlite3.connect(path)) as database, database:
        for name in ("IsEmpty", "MinX", "MaxX", "MinY", "MaxY"):
            database.create_function(f"ST_{name}", 1, lambda _: 0)
        database.executescript(";".join(statements))


def test_everything_says_upper_bound_and_reads_back(written):
    folder, rated = written
    assert not (folder / "paver.xml").exists()
    for name in ("pci_distresses.csv", "pci_samples.csv", "pci_sections.csv"):
        row = next(csv.DictReader((folder / name).read_text("utf-8").splitlines()))
        assert row["pci_basis"] == "upper bound" and "13 potholes" in row["assessed"]
    for name in ("sample_units", "sections"):
        values = layer(folder / "distress.gpkg", name)
        assert (values["section_id"][0], values["pci_basis"][0]) == ("007", "upper bound")
        assert "15 rutting" in values["assessed"][0]
    assert "upper bound" in rated.lines()[0] and any("Assessed: 1 alligator" in note for note in rated.notes)
    assert [span.is_bound for span in pci_spans(rated)["007"]] == [True] * len(rated.rated_units)
    for name in ("distress.gpkg", "pci_distresses.csv"):
        again = score_pci(folder / name)
        assert [row | {"note": ""} for row in again.units] == [row | {"note": ""} for row in rated.units]
        assert again.sections == rated.sections and not any("GIS" in note for note in again.notes)


def test_qgis_colours_units_and_sections_by_pci(written):
    folder, rated = written
    validate(folder / "distress.gpkg")
    view = check_in_qgis(folder / "distress.gpkg", maps=[None])
    assert view.layers["sample_units"]["legend"]["Good"][0] == "Good, 85 to 100 (upper bound)"
    for row, x in zip(rated.units, (20, 55), strict=False):
        column, line = view.maps[0].pixels(FRAME.to_source((x, 0)))[0].astype(int)
        colour = np.array(list(bytes.fromhex(RATINGS[row["rating"]][1][1:])))
        expected = 255 + (colour - 255) * RATED_ALPHA / 255
        assert view.maps[0].pictures["sample_units"][line, column] == pytest.approx(expected, abs=2)
    assert view.maps[0].shows(rated.sections[0]["rating"], FRAME.to_source((130, 3)), layer="sections")


def test_quantities_follow_edits_in_qgis(path, tmp_path):
    def wkt(shape):
        return shapely.force_3d(shapely.transform(shape, FRAME.to_source)).wkt

    lines = {
        "delete": [1],
        "set": {2: {"geometry": wkt(LineString([(5, -1), (12, -1)]))}, 3: {"severity": "H"}},
        "add": [("crack", wkt(LineString([(30, 2), (40, 2)])), {"severity": "L"})],
    }
    areas = {
        "set": {4: {"kind": "block_crack"}, 5: {"geometry": wkt(box(65, 1, 65.5, 1.5))}},
        "add": [("patch", wkt(box(78, -2, 84, 0)), {"severity": "M"})],
    }
    open_in_qgis(path, edits={"distress_lines": lines, "distress_areas": areas})
    scores = score_pci(path, tmp_path / "out")
    assert quantities(scores, 0) == {(10, "L"): 7.5, (10, "M"): 7}
    assert quantities(scores, 1) == {(3, "H"): 20, (10, "L"): 2.5, (10, "H"): 5, (13, "H"): 1}
    assert quantities(scores, 2) == {(10, "M"): 6, (11, "M"): 12}
    assert layer(tmp_path / "out/pci.gpkg", "sample_units")["pci"][:3] == [
        row["pci"] for row in scores.units[:3]
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("length_m = 12", {(10, "M"): 12}),
        ("width_m = 0.08", {(10, "H"): 10}),
        ("width_m = 0.08, severity = 'low'", {(10, "L"): 10}),
        ("pci_code = 8", {(8, "M"): 10}),
        ("severity = NULL", {}),
        ("id = NULL, pci_code = NULL, severity = NULL, length_m = NULL", {(10, "M"): 10}),
    ],
)
def test_typed_values_count(path, values, expected):
    change(path, f"UPDATE distress_lines SET {values} WHERE id = 7")
    assert quantities(score_pci(path), 2) == expected


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("severity = 'bad'", "unknown severity"),
        ("pci_code = 77", "unknown distress code"),
        ("length_m = -2", "negative"),
        ("length_m = 'long'", "not a number"),
        ("kind = 'patch'", "measured by its area"),
        ("kind = 'rust'", "no pavement distress"),
        ("id = NULL, severity = NULL, width_m = NULL", "has no severity"),
    ],
)
def test_an_edit_that_cannot_be_scored_names_its_feature(path, values, cause):
    change(path, f"UPDATE distress_lines SET {values} WHERE id = 7")
    with pytest.raises(InputError, match=f"feature 4 of distress_lines: .*{cause}"):
        score_pci(path)


def test_a_walking_survey_completes_its_units(path, tmp_path):
    walk, feet = tmp_path / "walk.csv", 225 / 0.3048**2
    rows = [
        "7,1,225,m2,,,,",
        "7,2,225,m2,13,H,2,count",
        f"7,3,{feet},ft2,11,M,{feet / 10},ft2",
        "7,4,225,m2,,,,",
    ]
    walk.write_text("\n".join([f"{HEADER},branch_id", *(f"{row},ELM" for row in rows)]))
    scores = score_pci([path, walk], tmp_path / "out")
    assert [row["pci_basis"] for row in scores.units] == ["full", "full", "full", "not rated"]
    assert quantities(scores, 1) == {(1, "H"): 20, (10, "L"): 5, (13, "H"): 2}
    assert scores.units[2]["pci"] == round(score_unit([(10, "M", 20), (11, "M", 22.5)], 225), 1)
    assert [(row["section_id"], row["pci_basis"]) for row in scores.sections] == [("007", "full")]
    sent = ElementTree.parse(tmp_path / "out/paver.xml").getroot()
    assert len(sent) == 3 and sent[2].get("units") == "English"
    assert float(sent[2].find(".//levelDistress").get("quantity")) == pytest.approx(20 / 0.3048)
    again = score_pci(tmp_path / "out/pci_distresses.csv")
    assert [row["pci"] for row in again.units] == [row["pci"] for row in scores.units]


def test_only_complete_units_go_to_paver_unless_asked(written, tmp_path):
    sensed, walk, out = written[0] / "pci_distresses.csv", tmp_path / "walk.csv", tmp_path / "out"
    walk.write_text(f"{HEADER},assessed\n007,1,225,m2,19,M,9,m2,\n007,4,225,m2,,,,,all\n007,2,225,m2,,,,,11")
    scores = score_pci([sensed, walk], out)
    assert [row["pci_basis"] for row in scores.units] == ["full", "upper bound", "upper bound", "full"]
    assert "11 patching" in scores.units[1]["assessed"] and scores.sections[0]["pci_basis"] == "upper bound"
    assert len(ElementTree.parse(out / "paver.xml").getroot()) == 2
    score_pci(sensed, out, paver=True, overwrite=True)
    assert (out / "paver.xml").read_text().count("upper bound") == 3
    score_pci(sensed, out, overwrite=True)
    assert not (out / "paver.xml").exists()


@pytest.mark.parametrize("source", ["distress.gpkg", "pci_distresses.csv"])
def test_a_walk_may_list_its_types(written, tmp_path, source):
    rows = [
        "007,1,225,m2,19,M,9,m2,2 4 5 8 9 11 12 14 16-20",
        "007,2,225,m2,13,H,2,count,potholes; raveling",
        "007,3,225,m2,10,H,4,m,19",
    ]
    (tmp_path / "walk.csv").write_text("\n".join([f"{HEADER},assessed", *rows]))
    scores = score_pci([tmp_path / "walk.csv", written[0] / source], tmp_path / "out")
    assert [row["pci_basis"] for row in scores.units] == ["full", "upper bound", "upper bound", "not rated"]
    assert quantities(scores, 0) == {(10, "M"): 30, (19, "M"): 9}
    assert quantities(scores, 1) == {(1, "H"): 20, (10, "L"): 5, (13, "H"): 2}
    assert quantities(scores, 2) == {(10, "H"): 4}
    assert len(ElementTree.parse(tmp_path / "out/paver.xml").getroot()) == 1


def test_a_mistyped_walked_unit_does_not_lift_its_section(path, tmp_path):
    (tmp_path / "walk.csv").write_text(f"{HEADER}\n007,12,225,m2,19,L,9,m2\nElm,1,225,m2,19,L,9,m2")
    scores = score_pci([path, tmp_path / "walk.csv"])
    assert [row["pci_basis"] for row in scores.units[4:]] == ["not rated", "full"]
    assert scores.sections[0]["pci"] == score_pci(path).sections[0]["pci"]
    assert any("unit 12 of section 007" in note and "no PCI" in note for note in scores.notes)


def test_two_surveys_of_one_unit_are_not_added_up(written, path):
    with pytest.raises(InputError, match="sample unit 1 of section 007 is also in"):
        score_pci([written[0] / "distress.gpkg", path])


def test_edits_to_the_units_and_the_surface_count(path):
    change(path, "UPDATE sample_units SET surface = 'Concrete' WHERE sample_id = '2'")
    assert [row["pci"] is None for row in score_pci(path).units] == [False, True, False, True]
    change(path, "UPDATE surveyed SET status = 'not_surveyed'")
    assert score_pci(path).sections[0]["pci"] is None


def test_a_tilted_survey_in_degrees_reads_back_unchanged(tmp_path):
    def tilt(shape):
        return shapely.transform(
            shapely.force_3d(shape), lambda xyz: xyz[:, [0, 1, 1]] * (1, 0.8, 0.6), include_z=True
        )

    road = replace(ROAD, frame=Frame(pyproj.CRS(4326), origin=(-93.2, 45.0, 0.0), curved=True))
    rated = write_rated(tmp_path, road, lay_out(Streets(), road), place=tilt)
    again = score_pci(tmp_path / "distress.gpkg")
    assert [row["pci"] for row in again.units] == [row["pci"] for row in rated.units]
    assert not any("GIS" in note for note in again.notes)


def test_traced_roads_of_two_files_are_two_sections(tmp_path):
    for name in ("north", "south"):
        (tmp_path / name).mkdir()
        write_rated(tmp_path / name, ROAD, lay_out(Streets(), ROAD))
    assert len(score_pci(sorted(tmp_path.glob("*/distress.gpkg"))).sections) == 2


def test_a_file_without_ratings_opens_but_has_no_pci(tmp_path):
    write_survey(tmp_path / "old.gpkg", ROAD)
    change(tmp_path / "old.gpkg", "ALTER TABLE sample_units DROP COLUMN surface")
    assert len(read_survey(tmp_path / "old.gpkg").distresses) == 7
    with pytest.raises(InputError, match="holds no rated road"):
        score_pci(tmp_path / "old.gpkg")


def test_a_size_at_the_limit_of_a_severity_gives_the_pci_a_range(tmp_path):
    holes = [
        area("pothole", 13, Point(x, 1).buffer(0.3), severity, depth=depth)
        for x, severity, depth in ((20, "M", 0.0249), (50, "H", 0.04), (90, "L", 0.0249))
    ]
    road = survey(box(0, -3, 150, 3), holes)
    streets = Streets(write_shapes(tmp_path / "streets.gpkg", [STREET], section_id=["7"], width=[6.0]))
    rated = write_rated(tmp_path, road, lay_out(streets, road))
    high, medium = (score_unit([(13, severity, 1)], 225) for severity in "HM")
    assert [row["note"][-22:] for row in rated.units] == [f"between {high:.1f} and {medium:.1f}.", "", "", ""]
    pci = rated.rated_sections[0].pci
    assert f"between {pci - (medium - high) / 4:.1f} and {pci:.1f}" in rated.sections[0]["note"]
    for row, doubtful in (("11,L,9,m2", True), ("13,M,1,count", False)):
        (tmp_path / "walk.csv").write_text(f"{HEADER}\n7,1,225,m2,{row}")
        note = score_pci([tmp_path / "distress.gpkg", tmp_path / "walk.csv"]).units[0]["note"]
        assert ("between" in note) == doubtful


@pytest.mark.parametrize(
    ("row", "basis"), [("11,L,9,m2,", "upper bound"), ("10,L,9,m,", "full"), (",,,,all", "full")]
)
def test_cracks_that_nobody_recorded_are_not_taken_as_absent(tmp_path, row, basis):
    (tmp_path / "sensed.csv").write_text(
        f"{HEADER},assessed,pci_basis\n7,1,225,m2,13,M,1,count,13,upper bound"
    )
    (tmp_path / "walk.csv").write_text(f"{HEADER},assessed\n7,1,225,m2,{row}")
    assert score_pci([tmp_path / "sensed.csv", tmp_path / "walk.csv"]).units[0]["pci_basis"] == basis
