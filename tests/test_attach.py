import csv
import datetime
import json
import pickle
from dataclasses import replace

import ifcopenshell
import ifcopenshell.validate
import numpy as np
import pytest
import shapely
from bridge_checks import curve, faults, in_frame, read_with_ifcopenshell, read_with_web_ifc
from condition_scenes import DAY, FOOT, UTM, crack, in_feet, own_ifc, patch, survey_of, users_ifc
from ifcopenshell.util.element import get_psets
from pyproj import CRS, Transformer

from infra_gis import InfraGisError, attach_defects
from infra_gis.condition.aashto import CATEGORIES, judge
from infra_gis.io.geopackage import write_survey
from infra_gis.model.alignment import Alignment
from infra_gis.model.frame import Frame
from infra_gis.model.stationing import Stationing
from infra_gis.model.survey import Coverage, Distress

NUMBERS = {"Deck": 12, "Girder": 109, "IfcColumn": 205}


def box(x0, y0, x1, y1, turn=None):
    return in_feet([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], turn)


def scene(turn=None):
    """Half of the deck is imaged. A crack takes 10 ft2, of which 2 lie in a spall of 12 ft2."""
    distresses = [
        crack(in_feet([(10.1, 5.5), (19.9, 5.5)], turn), 0.5),
        patch("spalling", box(18, 4, 22, 7, turn)),
        crack(in_feet([(30.2, -6.05, -3.5), (32.8, -6.05, -2)], turn), 0.25),
        crack(in_feet([(30, -30), (32, -30)], turn), 1),
    ]
    return survey_of(distresses, box(-5, -40, 50, 20, turn), None if turn is None else UTM)


def quantities(result, element, number=None):
    row = [row for row in result.states if row.element == element and number in (None, row.number)][-1]
    found = row.state_1, row.state_2, row.state_3, row.undetermined, row.unseen
    assert sum(found) == row.total
    return found


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return users_ifc(tmp_path_factory.mktemp("model") / "own.ifc")


@pytest.fixture
def attach(model, tmp_path):
    def run(*surveys, **options):
        return attach_defects(
            model, surveys, tmp_path / "out", **{"elements": NUMBERS} | options, overwrite=True
        )

    return run


@pytest.mark.parametrize(
    ("schema", "unit", "turn", "header"),
    [
        ("IFC2X3", "mm", None, None),
        ("IFC2X3", "mm", 200, None),
        ("IFC4", "foot", 30, None),
        ("IFC4", "mm", -75, "IFC4X1"),
        ("IFC4X3_ADD2", "METRE", 30, "IFC4X3"),
        ("IFC4X3_ADD2", "foot", None, "IFC4X3_RC3"),
    ],
)
def test_a_users_model_gains_defects_and_keeps_every_byte(tmp_path, schema, unit, turn, header):
    source = users_ifc(tmp_path / "own.ifc", schema, unit, turn, header)
    result = attach_defects(source, scene(turn), tmp_path / "a", elements=NUMBERS)
    found = result.surveys[0].distresses
    assert [(each.element, each.condition_state) for each in found] == [
        ("Deck", 2),
        ("Deck", 3),
        ("Girder 2", 3),
        (None, None),
    ]
    backward = turn in (200, -75)  # The axis starts at the western or southern end.
    assert (found[0].station_m, found[0].offset_m) == pytest.approx(
        np.multiply((85, 5.5) if backward else (15, -5.5), FOOT), abs=0.002
    )
    assert quantities(result, "Deck") == (50 * 19 - 20, 8, 12, 0, 1050)
    assert quantities(result, "Girder 2") == (0, 0, 3, 0, 97)
    assert quantities(result, "Girder 1") == (0, 0, 0, 0, 100)
    assert result.unattached[0].reason == "it is 6.10 m from the nearest element"

    before, after = source.read_bytes(), result.files[0].read_bytes()
    cut = before.rindex(b"ENDSEC")
    assert after.startswith(before[:cut]) and after.endswith(before[cut:])
    again = attach_defects(result.files[0], scene(turn), tmp_path / "b", elements=NUMBERS)
    assert again.files[0].read_bytes().count(b"\n") == after.count(b"\n")
    assert attach_defects(again.files[0], [], tmp_path / "c").files[0].read_bytes() == before

    again.files[0].write_text(again.files[0].read_text().replace(f"'{header}'", f"'{schema}'"))
    written, logger = ifcopenshell.open(again.files[0]), ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(written, logger, express_rules=turn in (200, 30) and not header)
    missing = "AdheresToElement" if header == "IFC4X3_RC3" else "nothing"  # That release lacks it.
    assert [each["message"] for each in logger.statements if missing not in each["message"]] == []
    totals = get_psets(written.by_type("IfcSlab")[0])["InfraGIS_Condition"]
    assert (totals["DefectCount"], totals["CS3"], totals["SurveyedOn"]) == (2, 12, "2025-05-01")
    assert totals["CrackLength_m"] == pytest.approx(9.8 * FOOT, abs=1e-3)
    spall = read_with_ifcopenshell(again.files[0])["Spalling 2"].reshape(-1, 3)
    bounds = np.array([spall.min(axis=0), spall.max(axis=0)])
    assert bounds == pytest.approx(in_feet([(18, 4, 0), (22, 7, 0)]) + np.array([0, 0, 0.005]), abs=1e-4)


def test_our_curved_bridge_passes_the_rules_and_web_ifc_draws_its_defects(tmp_path):
    alignment = replace(curve(frame=UTM), stationing=Stationing(1000.0))
    source = own_ifc(tmp_path / "bridge.ifc", "t", alignment, 20, 30, 40)
    along = np.linspace(27, 32, 30)
    line = alignment.position(along) + 2.5 * np.c_[np.sin(along / 120), -np.cos(along / 120)]
    result = attach_defects(
        source, survey_of([crack(line, 2)], frame=UTM), tmp_path / "out", elements={"deck": 12}
    )
    assert [(each.element.name, round(each.share, 2)) for each in result.features] == [
        ("Span 1 Deck", 0.6),
        ("Span 2 Deck", 0.4),
    ]
    [found] = result.surveys[0].distresses
    with (tmp_path / "out/attached.csv").open() as file:
        lengths = [float(row["length_m"]) for row in csv.DictReader(file)]
    assert lengths == pytest.approx([0.6 * found.length_m, 0.4 * found.length_m], abs=0.03)
    assert (found.station_m, found.offset_m) == pytest.approx((1028.5, 2.5), abs=0.01)
    assert faults(result.files[0]) == []
    model = ifcopenshell.open(result.files[0])
    hosts = [each.AdheresToElement[0].RelatingElement.Name for each in model.by_type("IfcSurfaceFeature")]
    assert hosts == ["Span 1 Deck", "Span 2 Deck"]
    drawn = in_frame(result.files[0], UTM, read_with_web_ifc(result.files[0])["Crack 1"].reshape(-1, 3))
    assert shapely.distance(shapely.points(drawn[:, :2]), shapely.LineString(line)).max() < 0.011
    distances = np.arctan2(drawn[:, 0], 120 - drawn[:, 1]) * 120
    assert drawn[:, 2] == pytest.approx(alignment.elevation(distances) + 0.005, abs=0.002)
    assert pickle.loads(pickle.dumps(result)).states == result.states


@pytest.mark.parametrize(
    ("fields", "number", "expected"),
    [
        ({"width_m": 0.00025, "width_error_m": 1e-5}, 110, "1"),
        ({"width_m": 0.00025, "width_error_m": 1e-5}, 109, "3"),
        ({"width_m": 0.00025, "width_error_m": 5e-5}, 110, "undetermined"),
        ({"width_m": 0.0012, "width_error_m": 1e-4}, 110, "undetermined, at least 2"),
        ({"width_m": 0.002, "width_is_bound": True}, 110, "undetermined"),
        ({"width_m": 0.0002, "width_error_m": 2e-4, "width_is_bound": True}, 110, "1"),
        ({}, 110, "undetermined"),
        ({"width_m": 0.002}, 510, "undetermined"),
        ({"width_m": 0.02}, 510, "3"),
        ({"width_m": 0.07}, 12, "undetermined"),
        ({"width_m": 0.02, "depth_m": 0.0}, 510, "undetermined"),
        ({"width_m": 0.025, "note": "transverse, taken as sealed from its width"}, 12, "undetermined"),
        ({"width_m": 0.07, "depth_m": 0.03}, 12, "3"),
        ({"width_m": 0.07, "note": "Not sealed"}, 12, "3"),
        ({"kind": "alligator_crack", "note": "sealed"}, 12, "undetermined"),
        ({"width_m": 0.02}, 145, "undetermined"),
        ({"kind": "spalling", "length_m": 0.1}, 12, "undetermined, at least 2"),
        ({"kind": "spalling", "length_m": 0.1, "depth_m": 0.01}, 12, "2"),
        ({"kind": "spalling", "length_m": 0.1, "depth_m": 0.04}, 12, "3"),
        ({"kind": "spalling", "length_m": 0.155, "depth_m": 0.01}, 12, "undetermined, at least 2"),
        ({"kind": "alligator_crack", "width_m": 0.8}, 12, "undetermined, at least 2"),
        ({"kind": "graffiti"}, 12, "None"),
    ],
)
def test_states_of_a_distress(fields, number, expected):
    distress = Distress(**{"kind": "crack", "geometry": None} | fields)
    assert str(judge(distress, CATEGORIES[number].material, {})) == expected


@pytest.mark.parametrize(
    ("changes", "elements", "word"),
    [
        ({"pixel": 0.001}, NUMBERS, "0.30 mm"),
        ({"pixel": 0.0002}, {"Deck": 13}, "0.10 mm"),
        ({"pixel": None}, NUMBERS, "0.30 mm"),
        ({"kinds": ("crack", "rust")}, NUMBERS, "spalling"),
        ({"change_only": True}, NUMBERS, "change"),
        ({}, {}, "number"),
    ],
)
def test_surface_that_could_hide_a_defect_is_never_state_1(attach, changes, elements, word):
    result = attach(survey_of([], box(0, -10, 50, 0), **changes), elements=elements)
    assert quantities(result, "Deck") == (0, 0, 0, 500, 1500)
    assert word in result.states[0].note


def test_what_may_be_worse_makes_a_fair_crack_undetermined(attach):
    line = in_feet([(10.1, 0.5), (19.9, 0.5)])
    distresses = [
        crack(line, 0.5),
        patch("exposed_rebar", box(10, 0, 13, 2)),
        crack(line + np.array([0, 1]), 0.1),
    ]
    result = attach(survey_of(distresses, box(0, -10, 100, 10)))
    assert quantities(result, "Deck") == (1887, 7, 0, 6, 100)
    assert result.states[0].at_least_2 == 6


@pytest.mark.parametrize("seed", range(4))
def test_quantities_add_up_whatever_the_order_and_however_shapes_meet(attach, seed):
    random, distresses = np.random.default_rng(seed), []
    for x, y, long, wide in random.integers((-2, -12, 0, 0), (12, 11, 4, 4), (30, 4)):
        ends = [(x, y), (x + long, y + wide)]
        distresses += [
            crack(in_feet(ends), random.choice([0.1, 0.3, 0.6, 2])),
            crack(in_feet([(*end, -4) for end in ends]), random.choice([0.05, 0.15, 2])),
            patch(random.choice(["spalling", "hollow_area", "rust"]), box(*ends[0], *ends[1])),
        ][random.integers(3) :][:1]
    first, second = (attach(survey_of(distresses[::way], box(0, -10, 9, seed))) for way in (1, -1))
    assert first.states == second.states
    assert all(min(quantities(first, row.element)) >= 0 for row in first.states)
    assert 0 < first.states[0].state_1 < 9 * (10 + seed)


def test_a_crack_that_opened_is_at_least_that_wide(attach):
    lines = [in_feet([(x, -6, -3.5), (x, -6, -2)]) for x in (10.5, 20.5)]
    result = attach(
        survey_of([crack(lines[0], 0.5), crack(lines[1], 3)], change_only=True), elements={"Girder": 110}
    )
    assert quantities(result, "Girder 2") == (0, 0, 1, 1, 98)


def test_a_shape_drawn_in_plan_on_a_scan_is_not_draped(attach):
    drawn = crack(in_feet([(10, -5), (12, -5)]), 3)
    result = attach(survey_of([drawn, replace(drawn, element="Girder 2")], change_only=True))
    assert [each.element for each in result.surveys[0].distresses] == [None, "Girder 2"]
    assert "no heights" in result.unattached[0].reason


def test_surveys_of_one_date_combine_and_dates_stay_apart(attach):
    line = [crack(in_feet([(10.1, 0.5), (19.9, 0.5)]), 0.5)]
    cracks = survey_of(line, box(0, -10, 50, 0.0), kinds=("crack",))
    rest = survey_of(line, box(0, -10, 25, 0.0), kinds=("spalling", "rust", "exposed_rebar"), pixel=0.005)
    result = attach(cracks, survey_of([], box(0, -10, 10, 0), day=datetime.date(2024, 1, 1)), rest)
    assert quantities(result, "Deck") == (250, 10, 0, 250, 1490)
    written = ifcopenshell.open(result.files[0])
    sets = get_psets(written.by_type("IfcSlab")[0])
    assert (sets["InfraGIS_Condition"]["CrackCount"], sets["InfraGIS_Condition_2024-01-01"]["CS1"]) == (
        1,
        100,
    )
    assert sets["InfraGIS_Condition"]["CrackLength_m"] == pytest.approx(9.8 * FOOT, abs=1e-3)
    assert "2024-01-01" in attach_defects(result.files[0], cracks, result.files[0].parent / "b").notes[-1]


def test_draping_hits_the_top_and_heights_find_the_side(attach):
    wall = in_feet([(49.2, 3.9, -10), (50.8, 3.9, -10), (50.8, 3.9, -9), (49.2, 3.9, -9)])
    distresses = [
        crack(in_feet([(5, 9.5), (8, 9.5)]), 1),
        crack(in_feet([(5, -10.2), (8, -10.2)]), 1),
        patch("spalling", wall),
        Distress("rust", shapely.Point(in_feet([(70, 0, -1.2)])[0])),
        crack(in_feet([(70, 5, -4), (70, 5, -12)]), 1),
        crack(np.c_[in_feet([(5, 9.5), (8, 9.5)]), [0, 0]], 1),
    ]
    result = attach(survey_of(distresses))
    expected = ["Parapet", "Deck", "Column", "Deck", None, "Parapet"]
    assert [each.element for each in result.surveys[0].distresses] == expected
    assert quantities(result, "Column") == (0, 0, 1, 0, 0)
    assert attach(survey_of(distresses[1:4]), tolerance="1cm").features == []


def test_a_photo_needs_the_users_word(attach):
    camera = shapely.Point(in_feet([(30, 0)])[0])
    wide = Distress("crack", camera, length_m=1, width_m=0.003, source="north/IMG_1.JPG", placed="camera")
    survey = survey_of([wide, replace(wide, source="north/IMG_2.JPG")])
    survey = replace(survey, coverage=[Coverage(camera.buffer(0.5), source=wide.source, placed="camera")])
    assert "--photo" in attach(survey).unattached[0].reason
    assert quantities(attach(survey), "Deck") == (0, 0, 0, 0, 2000)
    assert len(attach(survey, photos={"img_1": "Girder 1"}).unattached) == 1
    earlier = replace(survey, surveyed_on=datetime.date(2024, 1, 1))
    with pytest.raises(InfraGisError, match="fits several photos; give 2024-01-01/north/IMG_1"):
        attach(earlier, survey, photos={"img_1": "Deck"})
    assert [
        each.surveyed_on for each in attach(earlier, survey, photos={f"{DAY}/img_1": "Deck"}).features
    ] == [DAY]
    result = attach(survey, photos={"north/*": "girder 1"})
    assert {
        (each.element, each.station_m, each.condition_state) for each in result.surveys[0].distresses
    } == {("Girder 1", None, 3)}
    assert quantities(result, "Girder 1") == (0, 0, 1, 0, 99)


def test_a_one_piece_box_has_a_deck_and_a_girder(tmp_path):
    source = own_ifc(tmp_path / "box.ifc", "box_beams", Alignment.straight(100 * FOOT), 0, 100 * FOOT)
    distresses = [crack([(3.1, 0.1), (3.9, 0.1)], 0.25), crack([(3.1, 0, -0.9), (3.9, 0, -0.9)], 0.25)]
    result = attach_defects(source, survey_of(distresses), tmp_path / "out", elements={"*": "104+16"})
    assert [each.condition_state for each in result.surveys[0].distresses] == [1, 3]
    assert quantities(result, "Girder 2", 104) == (0, 0, 3, 0, 97)
    assert quantities(result, "Girder 2", 16)[:4] == (0, 0, 0, 3)


def test_a_girder_that_is_wider_than_long_is_measured_along_the_bridge(tmp_path):
    source = own_ifc(tmp_path / "box.ifc", "box", curve(-90), (10, 45), (17, 45))
    result = attach_defects(source, [], tmp_path / "out", elements={"Girder": 104})
    assert quantities(result, "Girder 1") == (0, 0, 0, 0, round(7 / FOOT))


def test_other_crs_units_and_heights(tmp_path):
    source, survey = users_ifc(tmp_path / "own.ifc", turn=30), scene(30)
    move = Transformer.from_crs(UTM.crs, "EPSG:4258", always_xy=True).transform
    frame = Frame(CRS("EPSG:4258"), "Harbour datum", (*move(*UTM.origin[:2]), 0.0), 1.0, FOOT, curved=True)

    def elsewhere(item):
        def shift(points):
            mapped = UTM.to_source(points)
            return frame.from_source(np.c_[np.transpose(move(*mapped.T[:2])), (mapped[:, 2:] - 2) / FOOT])

        return replace(item, geometry=shapely.transform(item.geometry, shift, include_z=None))

    survey = replace(
        survey,
        frame=frame,
        distresses=[*map(elsewhere, survey.distresses)],
        coverage=[*map(elsewhere, survey.coverage)],
    )
    with pytest.raises(InfraGisError, match=r"Harbour datum.*--height-offset"):
        attach_defects(source, survey, tmp_path / "out")
    result = attach_defects(source, survey, tmp_path / "out", elements=NUMBERS, height_offset=2)
    assert quantities(result, "Deck") == (930, 8, 12, 0, 1050)
    assert quantities(result, "Girder 2") == (0, 0, 3, 0, 97)
    assert result.surveys[0].frame == frame
    imagery = replace(survey, distresses=survey.distresses[:2])
    assert not attach_defects(source, imagery, tmp_path / "plan").unattached
    with pytest.raises(InfraGisError, match="the model states no CRS"):
        attach_defects(users_ifc(tmp_path / "local.ifc"), imagery, tmp_path / "local")
    unknown = Frame(CRS("+proj=utm +zone=32 +ellps=bessel"), origin=UTM.origin)
    with pytest.raises(InfraGisError, match="no transformation"):
        attach_defects(source, replace(imagery, frame=unknown), tmp_path / "datum")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"elements": {"Dekc": 12}}, "no element 'Dekc'; give one such as Deck"),
        ({"elements": {"Deck": 999}}, "no AASHTO element number"),
        ({"elements": {"Deck": "12+13"}}, "join only"),
        ({"elements": {"Girder": 109, "IfcBeam": 110}}, "both fit Girder 1"),
        ({"photos": {"a.jpg": "Girder"}}, "name one element"),
        ({"photos": {"a.jpg": "Deck"}}, "no such photo"),
        ({"tolerance": 150}, "150mm"),
        ({"crack_limits": {"reinforced": [0.3, 1.27]}}, "0.3mm"),
    ],
)
def test_bad_options_write_nothing(attach, tmp_path, options, message):
    with pytest.raises(InfraGisError, match=message):
        attach(scene(), **options)
    assert not (tmp_path / "out").exists()


def test_a_narrower_name_and_an_agencys_limits_win(attach):
    limits = {"reinforced": ["0.2mm", "1mm"]}
    result = attach(scene(), elements={"Girder": 109, "Girder 2": 110}, crack_limits=limits)
    assert [row.number for row in result.states[1:3]] == [109, 110]
    assert result.surveys[0].distresses[2].condition_state == 2


@pytest.mark.parametrize("cut", [0, 2000])
def test_a_broken_model_is_named(model, tmp_path, cut):
    (tmp_path / "cut.ifc").write_bytes(model.read_bytes()[:cut])
    with pytest.raises(InfraGisError, match=r"cut\.ifc: it is not an IFC file"):
        attach_defects(tmp_path / "cut.ifc", [], tmp_path / "out")


def test_the_command(cli, tmp_path):
    source = users_ifc(tmp_path / "own.ifc", turn=30)
    source.write_text(source.read_text().replace("'Deck'", "'=Deck'"))
    write_survey(tmp_path / "distress.gpkg", scene(30))
    run = cli("attach", source, "distress.gpkg", ".", "-o", "out", "--element", "Deck=12", "--json")
    assert len(json.loads(run.stdout)["attached"]) == 3
    with (tmp_path / "out" / "condition_states.csv").open() as file:
        row = next(csv.DictReader(file))
    assert [row[name] for name in ("surveyed_on", "element", "state_1", "state_3")] == [
        str(DAY),
        "'=Deck",
        "930",
        "12",
    ]
