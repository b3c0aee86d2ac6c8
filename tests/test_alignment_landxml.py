import math

import pytest
from alignment_files import (
    EAST,
    LINE,
    NORTH,
    QUARTER_LEFT,
    US_FOOT,
    alignment,
    clothoid_end,
    landxml,
    point,
    profile,
)
from numpy.testing import assert_allclose

from infra_gis.errors import InfraGisError, InputError, UsageError
from infra_gis.io.alignments import read_alignment

X, Y = clothoid_end(60, 200)
SPIRAL_RIGHT = (
    '<Spiral spiType="clothoid" rot="cw" length="60" radiusStart="INF" radiusEnd="200">'
    f"{point('Start', 100, 0)}{point('End', 100 + X, -Y)}</Spiral>"
)
LOOP = f'<Curve rot="ccw">{point("Start", 100, 0)}{point("Center", 100, 50)}{point("End", 50, 50)}</Curve>'
POLYLINE = (
    f"<IrregularLine>{point('Start', 100, 0)}{point('End', 130, 40)}"
    f"<PntList2D>{NORTH} {EAST + 100} {NORTH} {EAST + 130}</PntList2D></IrregularLine>"
)
LEVEL = "<PVI>0 10</PVI><PVI>100 10</PVI>"


def end_of(road):
    return road.frame.to_source(road.position(road.length))[0] - (EAST, NORTH)


@pytest.mark.parametrize(
    ("element", "length", "end", "heading"),
    [
        (QUARTER_LEFT, 25 * math.pi, (150, 50), math.pi / 2),
        (QUARTER_LEFT.replace(point("Center", 100, 50), ""), 25 * math.pi, (150, 50), math.pi / 2),
        (LOOP, 75 * math.pi, (50, 50), 1.5 * math.pi),
        (
            LOOP.replace(point("End", 50, 50), point("End", 100, 0)).replace("ccw", 'ccw" length="314.16'),
            100 * math.pi,
            (100, 0),
            2 * math.pi,
        ),
        (SPIRAL_RIGHT, 60, (100 + X, -Y), -60 / 400),
        (SPIRAL_RIGHT.replace("INF", "0"), 60, (100 + X, -Y), -60 / 400),
        (POLYLINE, 70, (130, 40), math.pi / 2),
        (f"<Line>{point('Start', 100, 0)}{point('End', 100, 0)}</Line><Feature/>", 0, (100, 0), 0),
    ],
)
def test_plan_elements(tmp_path, element, length, end, heading):
    road = read_alignment(landxml(tmp_path, alignment(LINE + element)))
    assert road.length == pytest.approx(100 + length)
    assert_allclose(end_of(road), end, atol=1e-6)
    assert_allclose(road.heading([100, road.length]), [0, heading], atol=1e-9)


@pytest.mark.parametrize("namespace", ["", "http://www.inframodel.fi/inframodel"])
def test_point_references_in_any_namespace(tmp_path, namespace):
    points = f'<CgPoints><CgPoint name="A">{NORTH} {EAST}</CgPoint>'
    points += f'<CgPoint name="B">{NORTH + 9} {EAST} 3</CgPoint>'
    plan = '<Line><Start pntRef="A"/><End pntRef="B"/></Line><Chain>B A</Chain>'
    road = read_alignment(
        landxml(tmp_path, alignment(plan), head=points + "</CgPoints>", namespace=namespace)
    )
    assert_allclose(road.position([9, 18]), [[0, 9], [0, 0]], atol=1e-9)
    assert road.frame.crs is None


@pytest.mark.parametrize(
    ("curve", "height"),
    [
        ('<ParaCurve length="40">1050 15</ParaCurve>', 14),
        ('<UnsymParaCurve lengthIn="10" lengthOut="30">1050 15</UnsymParaCurve>', 14.25),
        ('<CircCurve length="39.9" radius="-200">1050 15</CircCurve>', 15 - 200 * (math.hypot(1, 0.1) - 1)),
        ("<PVI>1050 15</PVI><PVI>1050 15</PVI>", 15),
    ],
)
def test_profiles_in_feet_keep_internal_stations(tmp_path, curve, height):
    extra = '<StaEquation staInternal="1020" staAhead="5000"/>'
    extra += profile(f"<PVI>1000 10</PVI>{curve}<PVI>1100 10</PVI>")
    road = read_alignment(landxml(tmp_path, alignment(extra=extra, start=1000), unit="USSurveyFoot"))
    assert road.distance_at("50+30") == pytest.approx(50 * US_FOOT)
    assert_allclose(road.elevation(50 * US_FOOT), height * US_FOOT)


def test_equations_by_station_back_and_at_the_start(tmp_path):
    extra = '<StaEquation staInternal="0" staAhead="200"/><StaEquation staBack="260" staAhead="900"/>'
    road = read_alignment(landxml(tmp_path, alignment(extra=extra)))
    assert [road.station_at(distance) for distance in (0, 70)] == [200, 910]


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (profile('<PVI>0 0</PVI><ParaCurve length="150">50 1</ParaCurve><PVI>100 0</PVI>'), "overlaps"),
        (
            '<StaEquation staInternal="50" staAhead="70"/>' + profile("<PVI>0 0</PVI><PVI>120 1</PVI>"),
            "follow",
        ),
    ],
)
def test_a_faulty_profile_gives_no_heights_but_leaves_the_plan_usable(tmp_path, extra, cause):
    road = read_alignment(landxml(tmp_path, alignment(extra=extra)))
    with pytest.raises(InputError, match=rf"road\.xml.*{cause}.*--elevation"):
        road.elevation(0)
    assert road.with_elevation(3).elevation(0) == 3


@pytest.mark.parametrize(
    ("unit", "system", "crs", "epsg", "heights", "east", "length"),
    [
        ("meter", 'epsgCode="25832" verticalDatum="EPSG:7837"', None, 25832, "EPSG:7837", EAST, 100),
        ("meter", 'horizontalDatum="EPSG:25832"', "25832", 25832, None, EAST, 100),
        ("meter", 'epsgCode="5555"', None, 25832, "EPSG:5783", EAST, 100),
        ("meter", 'epsgCode="0"', "EPSG:25832+7837", 25832, "EPSG:7837", EAST, 100),
        ("meter", "", "EPSG:3044", 3044, None, EAST, 100),  # northing first
        ("foot", 'epsgCode="2965"', None, 2965, None, EAST, 100 * US_FOOT),
        ("USSurveyFoot", "", "EPSG:26973", 26973, None, EAST * US_FOOT, 100 * US_FOOT),
    ],
)
def test_crs_and_units(tmp_path, unit, system, crs, epsg, heights, east, length):
    road = read_alignment(landxml(tmp_path, unit=unit, head=f"<CoordinateSystem {system}/>"), crs=crs)
    assert (road.frame.crs.to_epsg(), road.frame.height_system) == (epsg, heights)
    assert road.frame.to_source(road.position(0))[0, 0] == pytest.approx(east, abs=1e-6)
    assert road.length == pytest.approx(length, abs=1e-7)


@pytest.mark.parametrize(
    ("system", "crs", "note"),
    [('name="Site grid"', None, "'Site grid', is not a known"), ("", "EPSG:27700", "outside the area")],
)
def test_doubts_about_the_crs_are_noted(tmp_path, system, crs, note):
    road = read_alignment(landxml(tmp_path, head=f"<CoordinateSystem {system}/>"), crs=crs)
    assert note in road.notes[0]


@pytest.mark.parametrize(
    ("crs", "cause"),
    [
        ("EPSG:25833", "states EPSG:25832 but --crs gives EPSG:25833"),
        ("EPSG:25832+5783", "states EPSG:7837 but --crs gives EPSG:5783"),
        ("EPSG:4326", "in degrees"),
        ("somewhere", "not a known CRS"),
    ],
)
def test_unusable_crs(tmp_path, crs, cause):
    path = landxml(tmp_path, head='<CoordinateSystem epsgCode="25832" verticalDatum="EPSG:7837"/>')
    with pytest.raises(UsageError, match=cause):
        read_alignment(path, crs=crs)


def test_choosing_among_alignments_and_profiles(tmp_path):
    designs = profile(LEVEL, "Old") + profile(LEVEL.replace(" 10", " 12"), "New")
    broken = alignment(LINE + LINE, name="Broken")
    path = landxml(tmp_path, alignment(extra=designs), broken, alignment(name="Ramp"), alignment(name="Ramp"))
    with pytest.raises(UsageError, match="'Road/Old', 'Road/New', 'Broken', 'Ramp#1', 'Ramp#2'"):
        read_alignment(path)
    with pytest.raises(UsageError, match=r"2 alignments named 'Road'.*'Road/Old', 'Road/New'$"):
        read_alignment(path, name="Road")
    with pytest.raises(UsageError, match="no alignment is named 'Rail'"):
        read_alignment(path, name="Rail")
    assert read_alignment(path, name="road/new").elevation(0) == 12
    assert read_alignment(path, name="Ramp#2").profile is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("clothoid", "bloss", "'bloss' spirals are not supported"),
        ('radiusEnd="200"', 'radiusEnd="50"', "misses its <End>"),
        ('length="60"', 'length="60,0"', "'60,0' in place of"),
        ('rot="cw"', "", "lacks rot"),
        (SPIRAL_RIGHT, QUARTER_LEFT.replace("ccw", "cw"), "northing, then easting"),
        (SPIRAL_RIGHT, QUARTER_LEFT.replace(point("End", 150, 50), point("End", 151, 50)), "miss its circle"),
        (point("End", 100, 0), point("End", 99, 0), r"jumps by 1\.000 m"),
        (point("End", 100, 0), '<End pntRef="7"/>', "not defined"),
        (point("End", 100, 0), "", "lacks its <End>"),
        ("</Alignment>", '<StaEquation staInternal="50" staBack="60" staAhead="9"/></Alignment>', "disagree"),
        ('linearUnit="meter"', "", "states no unit"),
        ('"meter"', '"cubit"', "'cubit' is unknown"),
        ("CoordGeom", "Other", "holds no alignment"),
        ("</LandXML>", "", "not readable XML"),
        ("<LandXML", '<!DOCTYPE LandXML [<!ENTITY a "b">]><LandXML', "entities"),
    ],
)
def test_faults_give_one_line_that_names_the_file(tmp_path, old, new, cause):
    path = landxml(tmp_path, alignment(LINE + SPIRAL_RIGHT))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InfraGisError, match=rf"^[^\n]*road\.xml: .*{cause}.*$"):
        read_alignment(path)


def test_missing_files_and_other_formats(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_alignment(tmp_path / "road.xml")
    with pytest.raises(InputError, match="not a format"):
        read_alignment(landxml(tmp_path).rename(tmp_path / "road.dwg"))
