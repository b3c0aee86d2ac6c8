import json

import numpy as np
import pytest
import shapely
from pyproj import CRS

from infra_gis import evaluate_field
from infra_gis.errors import InputError
from infra_gis.io.crs import to_degrees
from infra_gis.io.field_table import read_field_table
from infra_gis.io.geopackage import write_survey
from infra_gis.model.frame import Frame
from infra_gis.model.survey import Coverage, Distress, Survey

FRAME = Frame(CRS(32632), None, (500_000.0, 5_000_000.0, 0.0))
STATIONS, DEPTHS = [3, 7, 16, 22], [0.021, 0.032, 0.043, 0.05]
TAPED = [20, 30, 40]
"""Millimetres, of the first three: the survey is 1, 2 and 3 mm deeper."""


@pytest.fixture
def compare(tmp_path):
    def run(heading, places, error=None, separator=",", **options):
        holes = [
            Distress("pothole", shapely.Point(at, 1).buffer(0.2), depth_m=depth, station_m=at, offset_m=-1)
            for at, depth in zip(STATIONS, DEPTHS, strict=True)
        ]
        crack = Distress("crack", shapely.LineString([(3, 0), (3, 2)]), length_m=2, station_m=3, offset_m=-1)
        facts, seen = {"position_error_m": error}, [Coverage(shapely.box(0, -2, 30, 2))]
        survey = Survey(FRAME, "default", [*holes, crack], seen, ["pothole", "crack"], facts=facts)
        write_survey(tmp_path / "distress.gpkg", survey)
        rows = [(*place, "Pothole", depth) for place, depth in zip(places, [*TAPED, 60], strict=False)]
        lines = [(*heading, "Type", "Max depth (mm)"), *rows]
        (tmp_path / "field.csv").write_text("\n".join(separator.join(map(str, line)) for line in lines))
        return evaluate_field(tmp_path / "distress.gpkg", tmp_path / "field.csv", tmp_path / "out", **options)

    return run


def on_grid(shift=0.3):
    return FRAME.to_source([(at + shift, 1) for at in STATIONS[:3]])


@pytest.mark.parametrize(
    ("heading", "places", "options"),
    [
        (["ID"], [[1], [2], [3]], {}),
        (["No.", "Easting", "Northing"], [(9, *xy) for xy in on_grid()], {"separator": ";"}),
        (["lon", "lat"], to_degrees(FRAME.crs, on_grid()), {}),
        (["Chainage"], [["0+003.2"], ["6.5"], ["16"]], {}),
        (["station_ft", "offset_m"], [(10, -1), (23, -1), (52, -1)], {}),
        (["x", "y"], on_grid(4.1), {"error": 8.0}),
    ],
)
def test_bias_and_limits_however_the_rows_are_placed(compare, heading, places, options):
    (row,) = compare(heading, places, **options).agreement
    assert (row["kind"], row["quantity"], row["pairs"]) == ("pothole", "depth", 3)
    assert [row["bias"], row["lower_limit"], row["upper_limit"]] == pytest.approx([0.002, 0.00004, 0.00396])
    assert row["bias_percent"] == pytest.approx(100 * np.mean([1 / 20.5, 2 / 31, 3 / 41.5]), abs=0.001)


def test_a_row_of_totals_is_no_measurement(compare):
    result = compare(["ID"], [[1], [2], [3], ["Total:"]])
    assert (result.agreement[0]["pairs"], result.missed) == (3, [])
    assert any(note.endswith("totals: row 5.") for note in result.notes)


def test_a_section_may_have_the_name_of_a_total(tmp_path):
    (tmp_path / "a.csv").write_text("road,kind,station,length_m\nMean,crack,3,2\nMean,,,2\n,Crack total,,2\n")
    assert read_field_table(tmp_path / "a.csv").rows == [2]


def test_a_missed_distress_is_named(compare, cli, tmp_path):
    assert compare(["station"], [[3], [7], [16], [28]]).missed == [5]
    done = cli("evaluate", "field", "distress.gpkg", "field.csv", "-o", "again", "--json")
    assert json.loads(done.stdout)["missed_rows"] == [5]
    assert "has 3 of the 4" in (tmp_path / "again/report.html").read_text("utf-8")
    assert (tmp_path / "again/bland_altman.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("heading", "places", "cause"),
    [
        (["id", "width"], [(1, 3)], "'width' has no unit"),
        (["remark"], [["deep"]], "which distress a row is"),
        (["x", "y"], [(5, 5)], "no row that matches"),
        (["station"], [["3"], [""]], "row 3: has no usable station"),
    ],
)
def test_tables_that_cannot_be_compared(compare, tmp_path, heading, places, cause):
    with pytest.raises(InputError, match=cause):
        compare(heading, places)
    assert not (tmp_path / "out").exists()


def test_a_word_for_no_value_is_to_be_left_empty(tmp_path):
    (tmp_path / "a.csv").write_text("id,depth_mm\n1,n/a\n")
    with pytest.raises(InputError, match=r"row 2: .*leave the cell empty"):
        read_field_table(tmp_path / "a.csv")
