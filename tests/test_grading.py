"""Grading, on a straight road along x that is 30 m long and 7 m wide."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import shapely

from infra_gis.model.frame import Frame
from infra_gis.model.road import Road
from infra_gis.model.survey import Component, Coverage, Distress, Survey
from infra_gis.pavement.grading import grade
from infra_gis.pavement.heights import Heights
from infra_gis.pavement.quarter_car import iri
from infra_gis.pavement.ruts import straightedge_gaps
from infra_gis.synth.roads import Setting, make_road

ROAD = Road("A", shapely.LineString([(0, 0), (30, 0)]), 7.0)
SEEN = shapely.box(0, -3.5, 30, 3.5)
CELL = 0.04


def crack(*points, width=0.006, depth=0.008):
    line = shapely.LineString(points)
    return Distress("crack", line, length_m=line.length, width_m=width, depth_m=depth)


def mesh(xs, ys, **sizes):
    along = [crack((xs[0], y), (xs[-1], y), **sizes) for y in ys]
    return along + [crack((x, ys[0]), (x, ys[-1]), **sizes) for x in xs]


def graded(found=(), shape=None, roads=(ROAD,), seen=SEEN, noise=0.0003, **more):
    """``shape`` gives the height at x and y, to which a grade and a crown are added."""
    heights = None
    if shape:
        west, south, east, north = (round(edge / CELL) for edge in seen.bounds)
        x, y = np.meshgrid((np.arange(west, east) + 0.5) * CELL, (np.arange(south, north) + 0.5) * CELL)
        heights, scatter = Heights(CELL), np.random.default_rng(0).normal(0, noise, x.shape)
        heights.put(west, south, shape(x, y) + 0.05 * x - 0.025 * np.abs(y) + scatter)
    survey = Survey(Frame(), "test", found, [Coverage(seen, area_m2=seen.area)], ("crack", "pothole"), **more)
    return grade(survey, roads, heights)


def quantities(distresses):
    totals = Counter()
    for each in distresses:
        if each.severity:
            size = each.length_m if each.kind == "crack" else 1 if each.kind == "pothole" else each.area_m2
            totals[each.pci_code, each.severity] += size
    return dict(totals)


def bell(share):
    return 0.5 + 0.5 * np.cos(np.pi * np.clip(np.abs(share), 0, 1))


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (crack((2, 1), (8, 1.3)), (10, "L", "longitudinal")),
        (crack((2, -3.4), (2.5, 3.4), width=0.01), (10, "M", "transverse")),
        (crack((2, 1), (8, 1), width=0.08, depth=0.03), (10, "H", "longitudinal")),
        (crack((2, 1), (8, 1), width=0.08, depth=0.0), (10, "L", "longitudinal, sealed")),
        (crack((2, 3.2), (8, 3.1), width=0.02), (7, "M", "edge")),
        (crack((2, 1), (2.2, 1), width=0.02), (10, None, "longitudinal")),
        (replace(crack((2, 1), (8, 1), width=0.01), width_is_bound=True), (10, "L", "longitudinal")),
    ],
)
def test_single_cracks(found, expected):
    (one,) = graded([found]).distresses
    assert (one.pci_code, one.severity, one.note) == expected
    assert one.length_m == pytest.approx(found.length_m)


def test_the_edge_of_a_scanned_lane_is_not_the_edge_of_the_road():
    lane = shapely.box(0, -3.5, 30, 0)
    found = [crack((2, -0.2), (8, -0.2)), crack((2, -3.3), (5, -3.3))]
    assert quantities(graded(found, seen=lane).distresses) == pytest.approx({(10, "L"): 6, (7, "L"): 3})


def test_dashes_are_one_crack_and_its_severity_changes_piece_by_piece():
    dashes = [crack((x, 1), (x + 0.2, 1), width=0.006 if x < 4 else 0.02) for x in np.arange(0, 8, 0.25)]
    found = graded(dashes[::2] + dashes[1::2]).distresses
    assert quantities(found) == pytest.approx({(10, "L"): 3.2, (10, "M"): 3.2})
    assert len(found) == 2


def test_the_loose_ends_of_alligator_cracking_are_no_cracks():
    found = mesh(np.linspace(2, 5, 13), np.linspace(0, 1, 5))
    ends = [crack((x, 1), (x, 1.05), (x, 1.1)) for x in (2.5, 4)]
    kinds = [each.kind for each in graded([*found, *ends, crack((9, 0), (9.1, 0))]).distresses]
    assert kinds == ["alligator_crack", "crack"]


def test_crossing_cracks_keep_their_own_severity():
    arms = [crack((5, 0), end, width=0.02 if end[1] else 0.006) for end in [(2, 0), (8, 0), (5, 2), (5, -2)]]
    found = graded(arms).distresses
    assert sorted((each.note, each.severity) for each in found) == [
        ("longitudinal", "L"),
        ("transverse", "M"),
    ]


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (mesh(np.linspace(2, 5, 13), np.linspace(0, 1, 5)), {(1, "M"): 3}),
        (mesh(np.linspace(2, 5, 13), np.linspace(0, 1, 5), width=0.015), {(1, "H"): 3}),
        ([crack((2, y), (6, y)) for y in (0, 0.17, 0.34, 0.5)], {(1, "L"): 2}),
        ([crack((2, y), (6, y)) for y in (0, 0.2)], {(10, "L"): 8}),
        (mesh([2, 3.5, 5, 6.5], [-1, 0, 1], width=0.012), {(3, "M"): 9}),
        (mesh([2, 3.5, 5, 6.5], [-1, 0, 1], width=0.05, depth=0.0), {(3, "L"): 9}),
        (mesh([2, 4], [-1, 1]), {(10, "L"): 8}),
        (mesh([2, 8, 14, 20], [-1, 0, 1]), {(10, "L"): 62}),
    ],
    ids=["network", "spalled", "parallel", "pair", "blocks", "sealed", "one cell", "strips"],
)
def test_patterns(found, expected):
    assert quantities(graded(found).distresses) == pytest.approx(expected, rel=0.05)


def test_a_speck_of_crazing_is_no_alligator_cracking():
    found = graded(mesh([2, 2.15, 2.3], [0, 0.15, 0.3], width=0.02)).distresses
    assert {each.kind for each in found} == {"crack"}


def test_a_block_with_a_gap_in_its_outline_is_still_a_block():
    lines = mesh([2, 3, 4, 5], [-1, 0, 1])
    lines[0] = crack((2, -1), (4.6, -1))
    assert quantities(graded(lines).distresses)[3, "L"] == pytest.approx(6, rel=0.03)


def test_no_crack_counts_twice():
    blocks = mesh([2, 4, 6, 8], [-2, 0, 2])
    alligator = mesh(np.linspace(4, 6, 9), np.linspace(0, 1, 5))
    totals = quantities(graded([*blocks, *alligator, crack((8, 0), (14, 0))]).distresses)
    assert totals == pytest.approx({(3, "L"): 22, (1, "M"): 2, (10, "L"): 6}, rel=0.04)


@pytest.mark.parametrize("seed", range(6))
def test_any_tangle_of_cracks_keeps_its_length_and_its_areas_do_not_overlap(seed):
    random = np.random.default_rng(seed)
    walks = random.normal(0, 0.05 * (seed + 1), (60, 8, 2)).cumsum(1) + random.uniform(0, 3, (60, 1, 2))
    tangle = [crack(*walk, width=random.uniform(0.003, 0.05)) for walk in walks]
    found = graded(tangle).distresses
    assert sum(each.length_m for each in found) == pytest.approx(sum(each.length_m for each in tangle))
    areas = [each.geometry for each in found if each.area_m2]
    assert shapely.union_all(areas).area == pytest.approx(sum(area.area for area in areas), abs=0.01)


def test_potholes_count_from_100_mm_and_their_rims_are_no_cracks():
    def hole(x, across, depth):
        shape = shapely.Point(x, 0).buffer(across / 2)
        return Distress("pothole", shape, area_m2=shape.area, depth_m=depth)

    holes = [hole(2, 0.09, 0.04), hole(4, 0.3, 0.04), hole(6, 0.6, 0.06), hole(8, 0.3, None)]
    found = graded([*holes, crack(*holes[2].geometry.exterior.coords)]).distresses
    assert [each.severity for each in found] == [None, "M", "H", None]


def test_asphalt_codes_are_not_given_on_concrete():
    (one,) = graded([crack((2, 1), (8, 1))], roads=[replace(ROAD, surface="concrete")]).distresses
    assert (one.pci_code, one.severity, one.length_m) == (None, None, pytest.approx(6))


def test_the_straightedge_leaves_the_gap_of_the_best_chord():
    profile = np.random.default_rng(1).normal(size=30).cumsum() + 0.05 * (np.arange(30) - 15) ** 2
    chords = [(a, b) for a in range(30) for b in range(a, min(a + 10, 29) + 1)]
    best = [
        max(np.interp(x, ends, profile[list(ends)]) for ends in chords if ends[0] <= x <= ends[1])
        for x in range(30)
    ]
    np.testing.assert_allclose(straightedge_gaps(profile[None], 0.2)[0], best - profile, atol=1e-12)


@pytest.mark.parametrize(("depth", "severity"), [(0.004, None), (0.009, "L"), (0.018, "M"), (0.035, "H")])
def test_ruts(depth, severity):
    survey = graded(shape=lambda x, y: -depth * (bell((y - 0.9) / 0.5) + bell((y - 2.6) / 0.5)))
    assert {"rutting", "depression"} <= set(survey.looked_for)
    assert {each.severity for each in survey.distresses} == ({severity} if severity else set())
    for rut in survey.distresses:
        assert rut.depth_m == pytest.approx(depth, abs=0.001)
    assert sum(each.length_m for each in survey.distresses) == pytest.approx(60 if severity else 0, abs=1)


@pytest.mark.parametrize(("depth", "y", "severity"), [(0.01, 2, None), (0.02, 0, "L"), (0.06, 1.5, "H")])
def test_depressions(depth, y, severity):
    found = graded(shape=lambda u, v: -depth * bell(np.hypot(u - 12, v - y))).distresses
    assert quantities(found) == pytest.approx({(6, severity): 1.56} if severity else {}, rel=0.1)
    assert [each.depth_m for each in found] == pytest.approx([depth] * bool(severity), rel=0.05)


BUILT = {
    "gutter": lambda x, y: -0.03 * bell((np.abs(y) - 3.25) / 0.25),
    "valley at a parking bay": lambda x, y: 0.05 * np.maximum(y - 1.5, 0),
    "centre drain": lambda x, y: 0.05 * np.abs(y),
    "sloped kerb": lambda x, y: 0.08 * np.clip((y - 2) / 0.3, 0, 1),
    "channel": lambda x, y: -0.02 * (np.abs(y - 1.5) < 0.08),
    "hump": lambda x, y: 0.1 * bell((x - 15) / 2) * np.clip((3.3 - np.abs(y)) / 0.5, 0, 1),
    "hump on most of the width": lambda x, y: 0.08 * bell((x - 15) / 2) * np.clip((1.2 - y) / 0.4, 0, 1),
    "cushions": lambda x, y: (
        0.07 * np.clip(np.minimum(2.5 - np.abs(x - 15), 1 - np.abs(np.abs(y) - 1.5)) / 0.3, 0, 1)
    ),
    "sag": lambda x, y: (x - 15) ** 2 / 200,
    "drain": lambda x, y: -0.04 * bell(np.hypot(x - 15, y - 3.3)),
    "sunken cover": lambda x, y: -0.02 * (np.hypot(x - 15, y - 2) < 0.35),
    "superelevation": lambda x, y: y * (x - 15) / 300,
}


@pytest.mark.parametrize("name", BUILT)
def test_what_is_built_so_is_no_rut_and_no_depression(name):
    survey = graded(shape=BUILT[name])
    assert "rutting" in survey.looked_for
    assert not survey.distresses


def test_a_dish_about_a_drain_is_no_depression():
    drain = Component("cover", shapely.box(11.8, 0.8, 12.2, 1.2))
    assert not graded(shape=lambda x, y: -0.03 * bell(np.hypot(x - 12, y - 1)), components=[drain]).distresses


def test_a_noisy_scan_rules_out_no_rut_and_gives_no_iri():
    survey = graded(shape=lambda x, y: 0 * x, noise=0.03)
    assert survey.looked_for == ("crack", "pothole", "alligator_crack", "block_crack")
    assert "uneven" in survey.facts["ruts_not_looked_for"]["A"]
    assert not survey.distresses and not survey.facts["iri"]


def test_a_rough_road_beside_a_smooth_one_is_left_out_alone():
    roads = [
        replace(ROAD, id=name, centre=shapely.LineString([(x, 0), (x + 15, 0)]))
        for name, x in [("A", 0), ("B", 15)]
    ]
    survey = graded(shape=lambda x, y: 0.02 * np.sin(5 * x) * np.sin(5 * y) * (x > 15), roads=roads)
    areas = {"rutting" in part.looked_for: part.area_m2 for part in survey.coverage}
    assert areas == pytest.approx({True: 105, False: 105}, rel=0.05)


def test_the_iri_of_a_wave_is_the_golden_cars_response():
    wavelength, amplitude, step = 2.5, 0.002, 0.025
    s = 2j * np.pi * (80 / 3.6) / wavelength
    spring = 6.0 * s + 63.3
    body, axle = np.linalg.solve([[s**2 + spring, -spring], [-spring, 0.15 * s**2 + spring + 653]], [0, 653])
    expected = 1000 * abs(body - axle) * 4 * amplitude / wavelength * np.sinc(0.25 / wavelength)
    wave = amplitude * np.sin(2 * np.pi * np.arange(0, 1000, step) / wavelength)
    assert iri(wave, step) == pytest.approx(expected, abs=0.01)


def test_each_lane_has_its_own_iri():
    def wave(x):
        return 0.002 * np.sin(2 * np.pi * x / 2.5)

    left, right = graded(shape=lambda x, y: wave(x) * np.where(y > 0, 1, 0.5)).facts["iri"]
    expected = iri(wave(np.arange(0, 30, 0.025)), 0.025)
    assert (left["iri"], right["iri"]) == pytest.approx((expected, expected / 2), rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_the_true_cracks_of_a_curved_road_get_their_true_grades(seed):
    kinds = ("alligator", "block", "longitudinal", "transverse", "edge", "sealed")
    road = make_road(seed, Setting(length=40, radius=40, distresses=kinds, every=True))
    found = grade(replace(road.survey, distresses=road.cracks), [road.inventory], None).distresses
    assert quantities(found) == pytest.approx(quantities(road.distresses), rel=0.1)


def test_a_tyre_runs_straight_across_a_pothole():
    def shape(x, y):
        return 0.002 * np.sin(2 * np.pi * x / 2.5) - 0.02 * (abs(x - 12) < 0.15)

    hole = Distress("pothole", shapely.box(11.85, -4, 12.15, 4), area_m2=2.4, depth_m=0.02, width_m=0.3)
    expected = iri(0.002 * np.sin(2 * np.pi * np.arange(0, 30, 0.025) / 2.5), 0.025)
    assert graded(shape=shape).facts["iri"][0]["iri"] > 1.2 * expected
    assert graded([hole], shape=shape).facts["iri"][0]["iri"] == pytest.approx(expected, rel=0.03)


def test_a_crack_whose_width_wavers_about_a_limit_has_one_severity():
    widths = 0.0108, 0.0097, 0.011, 0.0098, 0.0109
    (whole,) = graded([crack((x, 1), (x + 1, 1), width=width) for x, width in enumerate(widths)]).distresses
    assert (whole.severity, whole.length_m) == ("M", pytest.approx(5))


def test_parallel_cracks_are_one_area_where_one_of_them_fades():
    lines = [crack((2, y), (3.8, y)) for y in (1, 1.15, 1.45)]
    found = graded([*lines, crack((2, 1.3), (3.25, 1.3)), crack((3.58, 1.3), (3.8, 1.3))]).distresses
    assert quantities(found) == pytest.approx({(1, "L"): 1.8 * 0.45}, rel=0.05)


def test_a_crossfall_that_changes_under_the_tyre_is_no_noise():
    def wave(x):
        return 0.002 * np.sin(2 * np.pi * x / 2.5)

    lanes = graded(shape=lambda x, y: wave(x) + 0.012 * np.sin(3 * x) * (y - 2.6), noise=0.0001).facts["iri"]
    assert lanes[0]["left"] == pytest.approx(iri(wave(np.arange(0.0125, 30, 0.025)), 0.025), abs=0.02)
