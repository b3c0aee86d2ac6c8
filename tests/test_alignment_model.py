import math
from dataclasses import replace

import numpy as np
import pytest
from alignment_files import clothoid_end
from numpy.testing import assert_allclose

from infra_gis.errors import GeometryError, InputError, UsageError
from infra_gis.model.alignment import Alignment
from infra_gis.model.frame import Frame
from infra_gis.model.plan import Plan, PlanSegment
from infra_gis.model.profile import Profile, ProfileSegment, Pvi
from infra_gis.model.stationing import StationEquation, Stationing, parse_station


def with_equation(*equation):
    """300 m from station 1000, with an equation."""
    return replace(Alignment.straight(300), stationing=Stationing(1000, (StationEquation(*equation),)))


def with_pvis(*pvis):
    return replace(Alignment.straight(200), profile=Profile.through(pvis))


def test_frame_converts_both_ways_with_a_unit_for_each_direction():
    frame = Frame(origin=(1e6, 2e6, 10), horizontal_unit=0.3048, vertical_unit=1)
    assert_allclose(frame.from_source([[1e6 + 10, 2e6, 12]]), [[3.048, 0, 2]])
    assert_allclose(frame.to_source([[3.048, 0, 2]]), [[1e6 + 10, 2e6, 12]], rtol=1e-15)


@pytest.mark.parametrize(
    ("length", "curvatures", "end"),
    [
        (10, (0, 0), (10, 0)),
        (25 * math.pi, (0.02, 0.02), (50, 50)),
        (50 * math.pi, (-0.02, -0.02), (0, -100)),
        (25 * math.pi, (0.02, 0.02 + 1e-15), (50, 50)),
        (80, (0, 1 / 200), clothoid_end(80, 200)),
        (300, (0, 1 / 20), clothoid_end(300, 20)),
    ],
)
def test_segment_ends(length, curvatures, end):
    assert_allclose(PlanSegment(0, 0, 0, length, *curvatures).end, end, atol=1e-6)


def test_heading_keeps_kinks_and_drops_full_turns():
    plan = Plan((PlanSegment(0, 0, math.pi, 10), PlanSegment(-10, 0, 0.1 - math.pi, 10)))
    alignment = Alignment("Bent", Frame(), plan)
    assert_allclose(alignment.heading([0, 10]), [math.pi, math.pi + 0.1])
    assert_allclose(alignment.heading([0, 10], before=True), [math.pi, math.pi])


def test_jumps_are_refused():
    with pytest.raises(GeometryError, match=r"jumps by 0\.500 m between segments 1 and 2"):
        Plan((PlanSegment(0, 0, 0, 10), PlanSegment(10, 0.5, 0, 10)))
    with pytest.raises(GeometryError, match=r"gap or overlap of 0\.200 m"):
        Profile((ProfileSegment(0, 10, 0, 0, 0), ProfileSegment(10, 10, 0.2, 0, 0)))


@pytest.mark.parametrize(
    ("pvi", "drop"),
    [
        (Pvi(100, 10), 0),
        (Pvi(100, 10, 40, 40), 0.2 * 80 / 8),
        (Pvi(100, 10, 20, 60), 0.2 * 20 * 60 / (2 * 80)),
        (Pvi(100, 10, radius=500), 500 * (math.hypot(1, 0.1) - 1)),
    ],
)
def test_vertical_curves_pass_below_the_crest_by_the_textbook_ordinate(pvi, drop):
    alignment = with_pvis(Pvi(0, 0), pvi, Pvi(200, 0))
    assert_allclose(alignment.elevation([0, 10, 100, 190, 200]), [0, 1, 10 - drop, 1, 0], atol=1e-9)
    distances = np.arange(0.5, 200)
    slopes = (alignment.elevation(distances + 1e-3) - alignment.elevation(distances - 1e-3)) / 2e-3
    assert_allclose(alignment.grade(distances), slopes, atol=1e-8)


@pytest.mark.parametrize(
    ("pvis", "cause"),
    [
        ([Pvi(0, 0), Pvi(50, 1, 60, 60), Pvi(200, 0)], r"overlaps its neighbour by 10\.000 m"),
        ([Pvi(0, 0), Pvi(0, 1)], "steps or runs backwards"),
        ([Pvi(0, 0), Pvi(50, 1, 5, 5)], "ends in a curve"),
        ([Pvi(0, 0)], "only one point"),
    ],
)
def test_impossible_profiles(pvis, cause):
    with pytest.raises(GeometryError, match=cause):
        Profile.through(pvis)


def test_breaks_and_range_stay_on_the_plan():
    alignment = with_pvis(Pvi(20, 0), Pvi(100, 1, 10, 10), Pvi(250, 0))
    assert alignment.breaks.tolist() == [0, 20, 90, 110, 200]
    assert alignment.profile_range == (20, 200)


def test_nothing_is_extrapolated_beyond_rounding():
    alignment = with_pvis(Pvi(20, 5), Pvi(100, 5))
    assert alignment.elevation([19.995, 100.005]).tolist() == [5, 5]
    with pytest.raises(InputError, match=r"only from station 20\.000 to 100\.000.*--elevation"):
        alignment.elevation([50, 100.1])
    with pytest.raises(InputError, match=r"no profile.*--elevation"):
        replace(alignment, profile=None).grade(50)
    with pytest.raises(UsageError, match=r"does not reach 201\.000 m"):
        alignment.position(201)


def test_elevation_is_given_in_the_unit_of_the_source():
    alignment = replace(Alignment.straight(10), frame=Frame(vertical_unit=0.3048))
    assert_allclose(alignment.with_elevation(100).elevation([0, 10]), 30.48)


@pytest.mark.parametrize("length", [0, -1, math.nan, math.inf])
def test_a_straight_needs_a_length(length):
    with pytest.raises(UsageError, match="--length"):
        Alignment.straight(length)


@pytest.mark.parametrize(
    ("text", "station"),
    [
        ("230", 230),
        ("12+34.56", 1234.56),
        ("1+234.5", 1234.5),
        ("0+230", 230),
        (" 230,5 ", 230.5),
        ("1 + 234,500", 1234.5),
        ("-0+008.25", -8.25),
        ("-153.1", -153.1),
    ],
)
def test_stations_as_typed(text, station):
    assert parse_station(text) == station


@pytest.mark.parametrize("text", ["", "abc", "nan", "1+5", "1+2345", "1+23+45", "1,234", "1,234.5"])
def test_unclear_stations_are_refused(text):
    with pytest.raises(UsageError, match="write"):
        parse_station(text)


@pytest.mark.parametrize(
    ("equation", "station", "distance"),
    [
        ((100, 2000), 1050, 50),
        ((100, 2000), 1100, 100),
        ((100, 2000), "2+050", 150),
        ((100, 2000), 2200.004, 300),
        ((100, 1080), "1090@1", 90),
        ((100, 1080), "10+90@2", 110),
        ((100, 500, False), 450, 150),
    ],
)
def test_stations_follow_equations(equation, station, distance):
    assert with_equation(*equation).distance_at(station) == pytest.approx(distance)


@pytest.mark.parametrize(
    ("equation", "station", "cause"),
    [
        ((100, 2000), 999, r"off the alignment; choose one from 1000\.000 to 1100\.000 or 2000\.000 to 2200"),
        ((100, 2000), 1500, "in the gap"),
        ((100, 1080), 1090, "1090@1 or 1090@2"),
        ((100, 1080), "1050@2", "not in region 2"),
        ((100, 1080), "1050@x", "write its region"),
    ],
)
def test_stations_that_name_no_single_place(equation, station, cause):
    with pytest.raises(UsageError, match=cause):
        with_equation(*equation).distance_at(station)


def test_an_equation_has_a_station_back_and_a_station_ahead():
    alignment = with_equation(100, 2000)
    assert (alignment.station_at(100, before=True), alignment.station_at(100)) == (1100, 2000)
