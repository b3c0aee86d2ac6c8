"""Sample units, and the quantities of a survey in them."""

from dataclasses import replace

import numpy as np
import pyproj
import pytest
import shapely
from road_surveys import FRAME, STREET, area, crack, survey, write_shapes
from shapely import LineString, Point, box
from shapely.affinity import rotate, translate
from shapely.ops import substring

from infra_gis.condition.pci import score_unit
from infra_gis.errors import InputError, UsageError
from infra_gis.jobs.road_streets import Streets, check_streets, lay_out
from infra_gis.jobs.road_units import rate_survey, write_rated
from infra_gis.model.frame import Frame
from infra_gis.model.road import Road
from infra_gis.model.survey import Coverage

WHOLE = box(0, -3, 150, 3)
TURN = np.linspace(0, 2.2, 90)
BEND = LineString(np.c_[7 + 120 * np.sin(TURN), 120 - 120 * np.cos(TURN)])


@pytest.fixture
def streets(tmp_path):
    return Streets(write_shapes(tmp_path / "streets.gpkg", [STREET], SECTION_ID=["Elm"], WIDTH=[6.0]))


def test_chainage_and_offset_invert_on_a_curve():
    road, random = Road("A", BEND, start_m=100), np.random.default_rng(0)
    stations, offsets = random.uniform(95, 370, 200), random.uniform(-4, 4, 200)
    found = road.locate(road.place(stations, offsets))
    assert np.allclose(found[0], stations, atol=0.11) and np.allclose(found[1], offsets, atol=0.002)


@pytest.mark.parametrize(
    ("name", "crs", "fields"),
    [
        ("streets.shp", 4326, {"SEG_ID": [7, 8], "WIDTH_FT": [6 / 0.3048] * 2}),
        (
            "streets.gdb",
            26851,
            {"FacilityID": ["7", "8"], "PaveWidth": [6 / 0.3048] * 2, "ROW_WIDTH": [66] * 2},
        ),
        ("streets.gpkg", 3857, {"id": [7.0, 8.0], "width": ["6,0 m", ""]}),
    ],
)
def test_units_follow_an_inventory_in_any_format_and_crs(tmp_path, name, crs, fields):
    path = write_shapes(tmp_path / name, [STREET, translate(STREET, 0, 500)], crs, **fields)
    network = lay_out(Streets(path), survey(box(20, -3, 60, 3)))
    assert [(unit.section_id, unit.sample_id) for unit in network.units] == [("7", n) for n in "1234"]
    for number, unit in enumerate(network.units):
        assert unit.geometry.hausdorff_distance(box(37.5 * number, -3, 37.5 * (number + 1), 3)) < 0.02


def test_parts_join_and_corners_and_junctions_are_covered_once(tmp_path):
    lines = [
        LineString([(0, 0), (75, 0)]),
        LineString([(75, 75), (75, 0)]),
        LineString([(30, -40), (30, 40)]),
    ]
    path = write_shapes(tmp_path / "s.gpkg", lines, section=["A", "A", "B"], width=[6.0, 6.0, 5.0])
    paved = shapely.union(
        LineString([(0, 0), (75, 0), (75, 75)]).buffer(3, cap_style="flat"),
        lines[2].buffer(2.5, cap_style="flat"),
    )
    network = lay_out(Streets(path), survey(paved))
    shapes = [unit.geometry for unit in network.units]
    assert network.roads[0].centre.coords[0] == pytest.approx((0, 0), abs=1e-6)
    assert [unit.section_id for unit in network.units] == list("AAAABB")
    assert sum(shapely.area(shapes)) == pytest.approx(paved.area, abs=0.1)
    assert shapely.union_all(shapes).area == pytest.approx(paved.area, abs=0.1)
    assert shapes[0].area == pytest.approx(225)


def test_a_line_without_a_width_takes_the_surface_seen(tmp_path):
    path = write_shapes(tmp_path / "s.shp", [STREET, LineString([(70, 0), (70, -90)])], name=["Elm", "Oak"])
    years = [
        lay_out(Streets(path), survey(box(start, -edge, 150, 0))) for start, edge in ((0, 3.6), (22, 3.75))
    ]
    assert [[(unit.section_id, unit.start_m) for unit in year.units] for year in years] == [
        [("Elm", 0), ("Elm", pytest.approx(75))]
    ] * 2
    assert years[0].units[0].geometry.bounds == pytest.approx((0, -3.6, 75, 0), abs=0.01)


@pytest.mark.parametrize(
    "line", [BEND, *(rotate(LineString([(0, 0), (300, 0)]), a) for a in (0, 45, 90, 160))]
)
@pytest.mark.parametrize("frame", [FRAME, Frame(pyproj.CRS(4326), origin=(-93.2, 45.0, 0.0), curved=True)])
def test_traced_units_stay_when_the_scan_and_its_origin_move(line, frame):
    first = lay_out(Streets(), survey(line.buffer(3, cap_style="flat"), frame=frame))
    car = line.interpolate(100).buffer(1.2)
    later = substring(line, 13, line.length - 9).buffer(3.04, cap_style="flat").difference(car)
    moved = replace(frame, origin=tuple(frame.to_source((31.7, -12.2, 0))))
    later = shapely.transform(later, lambda xy: moved.from_source(frame.to_source(xy)))
    second = {unit.sample_id: unit for unit in lay_out(Streets(), survey(later, frame=moved)).units}
    assert len(first.roads) == 1 and first.roads[0].centre.hausdorff_distance(line) < 0.5
    assert sum(unit.geometry.area for unit in first.units) == pytest.approx(6 * line.length, rel=0.005)
    assert len(first.units) > 5
    for unit in first.units[2:-2]:
        again = shapely.transform(
            second[unit.sample_id].geometry, lambda xy: frame.from_source(moved.to_source(xy))
        )
        assert again.hausdorff_distance(unit.geometry) < 0.3
        assert 135 <= unit.geometry.area <= 320


@pytest.mark.parametrize(
    "seen",
    [
        WHOLE.union(box(70, 0, 75, 60)),
        Point(0, 0).buffer(30).difference(Point(0, 0).buffer(24)),
        box(0, 0, 30, 4).union(box(50, 0, 90, 4)),
        box(0, 0, 60, 50),
        Point(0, 0).buffer(15),
    ],
    ids=["junction", "ring", "gap", "car park", "disc"],
)
def test_traced_units_hold_all_of_any_surface_once(seen):
    shapes = [unit.geometry for unit in lay_out(Streets(), survey(seen)).units]
    assert seen.difference(shapely.union_all(shapes)).area < 0.002 * seen.area
    assert sum(shapely.area(shapely.intersection(shapes, seen))) < 1.002 * seen.area


@pytest.mark.parametrize("radius", [25, 60, 400])
def test_a_traced_line_passes_parked_cars_and_driveways_without_a_swerve(radius):
    turns = np.linspace(0, 110 / radius, 220)
    road = Road("", LineString(radius * np.column_stack([np.sin(turns), 1 - np.cos(turns)])))

    def beside(start, end, near, far):
        return shapely.transform(box(start, near, end, far).segmentize(0.5), lambda at: road.place(*at.T))

    seen = road.centre.buffer(3.5, cap_style="flat").union(beside(45, 49, 3, 6))
    for start, end, side in [(18, 23, 1), (24, 29, -1), (65, 76, 1), (98, 103, -1)]:
        seen = seen.difference(beside(start, end, 1.6 * side, 4 * side))
    (traced,) = lay_out(Streets(), survey(seen)).roads
    assert np.abs(road.locate(traced.place(np.arange(3, 107)))[1]).max() < 0.15


def test_a_close_up_has_no_pci():
    close = survey(Point(0, 0).buffer(0.3), [area("pothole", 13, Point(0, 0).buffer(0.1), "M")])
    (unit,) = rate_survey(close, lay_out(Streets(), close)).units
    assert unit["pci"] is None and unit["note"] == "Too little seen: 0.3 m²."


def test_distress_is_split_between_units_and_located(streets):
    found = [
        replace(crack([(27.5, -1), (42.5, -1)]), length_m=18.0),
        crack([(75, -2), (75, 2)], "H"),
        area("pothole", 13, Point(112.45, 2).buffer(0.15), "M"),
        area("alligator_crack", 1, box(110, 0, 120, 2), "L"),
        crack([(5, 0), (5.1, 0)], None),
        crack([(5, 8), (9, 8)]),
    ]
    graded = survey(WHOLE, found)
    rated = rate_survey(graded, lay_out(streets, graded))
    assert [[record[:3] for record in unit.inspection.records] for unit in rated.rated_units] == [
        [(10, "M", 12)],
        [(10, "M", 6), (10, "H", 2)],
        [(1, "L", 5), (10, "H", 2), (13, "M", 1)],
        [(1, "L", 15)],
    ]
    places = [(one.asset, one.element, one.station_m, one.offset_m) for one in rated.survey.distresses]
    assert places[0] == ("Elm", "1", 35, 1) and places[2] == ("Elm", "3", 112.45, -2)
    assert any("1 distress(es) lie partly or wholly outside" in note for note in rated.notes)


def test_density_is_over_the_area_on_which_each_type_was_looked_for(streets):
    coverage = [
        Coverage(box(0, -3, 75, 0)),
        Coverage(box(37.5, 0, 112.5, 3), looked_for=("pothole",)),
        Coverage(box(112.5, -3, 120, 3)),
    ]
    hole = area("pothole", 13, Point(50, 1).buffer(0.15), "M")
    graded = survey(coverage, [crack([(5, -1), (15, -1)]), crack([(40, -1), (50, -1)]), hole])
    rated = rate_survey(graded, lay_out(streets, graded))
    half, mixed, sparse, glimpsed = rated.units
    assert half["sample_size"] == 112.5 and half["pci"] == round(score_unit([(10, "M", 10)], 112.5), 1)
    assert mixed["pci"] == round(score_unit([(10, "M", 20), (13, "M", 1)], 225), 1)
    assert (sparse["pci"], sparse["pci_basis"], sparse["assessed"]) == (100, "upper bound", "13 potholes")
    assert (glimpsed["pci"], glimpsed["note"]) == (None, "Too little seen: 20% of the unit.")
    assert (rated.sections[0]["assessed"], rated.sections[0]["units_rated"]) == ("13 potholes", 3)


@pytest.mark.parametrize(
    ("stated", "given", "rated"),
    [("AC", None, True), ("PCC", "asphalt", False), ("Gravel", None, False), ("AC", "concrete", False)]
    + [("7", given, given is not None) for given in (None, "asphalt")],
)
def test_only_asphalt_has_a_sensor_pci(tmp_path, stated, given, rated):
    path = write_shapes(tmp_path / "s.gpkg", [STREET], width=[6.0], SURF_TYPE=[stated])
    scores = rate_survey(survey(WHOLE), lay_out(Streets(path, surface=given), survey(WHOLE)))
    assert {row["pci"] for row in scores.units + scores.sections} == {100 if rated else None}


def test_units_come_from_polygons_or_from_an_earlier_survey(tmp_path):
    shapes = [box(0, -3, 40, 3), box(40, -3, 80, 3), box(0, 900, 40, 906)]
    path = write_shapes(tmp_path / "u.shp", shapes, 4326, SectionID=["A", "A", "B"], UNIT=[1, 2, 1])
    network = lay_out(Streets(sample_units=path), survey(WHOLE))
    assert [(unit.section_id, unit.sample_id, round(unit.end_m)) for unit in network.units] == [
        ("A", "1", 40),
        ("A", "2", 80),
    ]
    rated = write_rated(tmp_path, survey(WHOLE), network)
    assert "420 m² of the surface seen lies in no sample unit." in rated.notes
    again = lay_out(Streets(sample_units=tmp_path / "distress.gpkg"), survey(box(30, -3, 90, 3)))
    for old, new in zip(network.units, again.units, strict=True):
        assert old.sample_id == new.sample_id and old.geometry.hausdorff_distance(new.geometry) < 1e-6


def test_an_inventory_that_cannot_serve_is_refused(tmp_path, streets):
    path = streets.centerline
    feet = write_shapes(tmp_path / "feet.shp", [STREET], width=[24.0])
    for wrong, error, cause in [
        (Streets(path, id_field="nr"), InputError, "no field nr; give --id-field one of: SECTION_ID, WIDTH"),
        (Streets(path, layer="kerbs"), InputError, "--layer one of: streets"),
        (Streets(sample_units=path), InputError, "no layer of polygons"),
        (Streets(tmp_path / "none.shp"), InputError, "is missing"),
        (Streets(feet), InputError, "--width-unit"),
        (Streets(path, path), UsageError, "give one"),
        (Streets(width=6), UsageError, "add --centerline"),
        (Streets(surface="ice"), UsageError, "asphalt, concrete or gravel"),
    ]:
        with pytest.raises(error, match=cause):
            check_streets(wrong)
    assert lay_out(Streets(feet, width_unit="ft"), survey(WHOLE)).roads[0].width_m == pytest.approx(7.3152)
    with pytest.raises(InputError, match="nothing in it lies on the surface"):
        lay_out(streets, survey(translate(WHOLE, 0, 80)))
