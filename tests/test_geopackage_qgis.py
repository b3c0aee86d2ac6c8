import dataclasses

import geopackage_surveys as surveys
import numpy as np
import pytest
import shapely
from geopackage_surveys import run_sql, survey
from gis_checks import check_in_qgis, open_in_qgis, validate

from infra_gis.io.geopackage import read_survey, write_survey
from infra_gis.model.survey import Distress


@pytest.fixture
def path(tmp_path):
    return tmp_path / "distress.gpkg"


@pytest.mark.parametrize("frame", ["FEET", "NORTH_FIRST", "CUSTOM", "DEGREES", "NOWHERE"])
def test_qgis_draws_each_distress_in_its_place_and_colour(path, frame):
    frame = getattr(surveys, frame)
    write_survey(path, survey(frame))
    validate(path)
    view = check_in_qgis(path)
    assert len(view.maps) == (2 if frame.crs else 1)
    for drawn in view.maps:
        assert drawn.shows("wet_spot", frame.to_source((2.5, 10.5)))  # The middle of an area on a wall.
        assert drawn.shows("crack", frame.to_source((6, 10)))  # A plumb crack is a point in plan.
        assert not drawn.shows("crack", frame.to_source((4, 2)))


def test_a_web_map_shows_the_survey_at_its_longitude_and_latitude(path):
    # Easting 500 000 at northing 0 is where zone 32's central meridian, 9 degrees east, meets the equator.
    frame = dataclasses.replace(surveys.UTM, origin=(499_997.0, -8.0, 0.0))
    unlisted = Distress("graffiti", shapely.Point(2, 6))
    write_survey(path, survey(frame, distresses=(*surveys.DISTRESSES, unlisted)))
    view = check_in_qgis(path, maps=["EPSG:3857"])
    assert view.maps[0].shows("rust", (9, 0), crs="EPSG:4326")
    assert view.layers["distress_lines"]["type"] == "MultiLineStringZ"
    assert view.layers["distress_lines"]["widgets"]["kind"] == "ValueMap"

    def colours_at(x, y):
        column, row = view.maps[0].pixels(frame.to_source((x, y)))[0].astype(int)
        return view.maps[0].pictures["surveyed"][row - 12 : row + 12, column - 12 : column + 12].astype(int)

    seen, unseen = colours_at(5, 6), colours_at(12, 6)
    assert np.ptp(seen, axis=(0, 1)).max() == 0 and seen[0, 0, 1] > seen[0, 0, 0] + 8  # An even green.
    assert np.ptp(unseen) > 100 and np.ptp(unseen, axis=2).max() <= 1  # A grey hatch.
    assert [label for label, _ in view.layers["surveyed"]["legend"].values()][:2] == [
        "Surveyed",
        "Not surveyed",
    ]


def test_a_survey_that_found_nothing_opens_and_is_valid(path):
    write_survey(path, survey(distresses=()))
    validate(path)
    view = check_in_qgis(path, maps=[None])
    assert view.layers["distress_areas"]["count"] == 0
    assert (view.maps[0].pictures["all"] == view.maps[0].pictures["surveyed"]).all()
    assert (view.maps[0].pictures["surveyed"] < 255).any(axis=-1).mean() > 0.3


def test_edits_saved_in_qgis_are_read(path):
    write_survey(path, survey())
    added = "MultiLineString Z ((500001 5400002 103, 500002 5400002 103))"
    changes = {"set": {1: {"severity": "H"}}, "delete": [5], "add": [("crack", added)]}
    open_in_qgis(path, edits={"distress_lines": changes})
    read = read_survey(path)
    kinds = ["crack", "spalling", "rust", "wet_spot", "hinge", "pothole", "crack"]
    assert [distress.kind for distress in read.distresses] == kinds
    assert read.distresses[0] == dataclasses.replace(surveys.DISTRESSES[0], severity="H")
    assert read.distresses[-1] == Distress("crack", shapely.LineString([(1, 2, 3), (2, 2, 3)]))
    assert dataclasses.replace(read, distresses=()) == survey(distresses=())


def test_the_checks_fail_a_file_that_is_wrong(path):
    write_survey(path, survey())
    run_sql(path, "UPDATE layer_styles SET styleQML = replace(styleQML, '\"0.8\"', '\"8\"')")
    with pytest.raises(AssertionError, match="out of place"):
        check_in_qgis(path, maps=[None])
    run_sql(path, "UPDATE gpkg_geometry_columns SET z = 0")
    with pytest.raises(AssertionError, match="Req"):
        validate(path)
