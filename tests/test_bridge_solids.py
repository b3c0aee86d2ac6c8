import math
from itertools import pairwise

import numpy as np
import pytest
import shapely
from bridge_checks import HILL, PARAMETERS, bridge_of, curve, in_section, pappus, position_error, probes

from infra_gis.errors import GeometryError
from infra_gis.geometry.sweep import sweep
from infra_gis.geometry.templates import TEMPLATES, build_shape
from infra_gis.model.alignment import Alignment
from infra_gis.model.bridge import PlacedSection
from infra_gis.model.frame import Frame
from infra_gis.model.plan import Plan, PlanSegment
from infra_gis.model.section import TRACED, Shape

STRAIGHT = Alignment.straight(60)


def solids(bridge):
    """The total volume and all triangles, once each member has proved closed, outward and free of slivers."""
    meshes = [member.mesh for member in sweep(bridge)]
    for mesh in meshes:
        edges = list(zip(mesh.triangles.flat, np.roll(mesh.triangles, 1, axis=1).flat, strict=True))
        assert len(set(edges)) == len(edges)
        assert set(edges) == {(b, a) for a, b in edges}
        a, b, c = mesh.points[mesh.triangles.T]
        assert np.linalg.norm(np.cross(b - a, c - a), axis=1).min() > 1e-9
        assert mesh.volume > 0
    return sum(mesh.volume for mesh in meshes), np.concatenate(
        [mesh.points[mesh.triangles] for mesh in meshes]
    )


def polyline(*points):
    segments = tuple(PlanSegment.between(*pair) for pair in pairwise(np.array(points, dtype=float)))
    return Alignment("Line", Frame(), Plan(segments), HILL)


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize(("radius", "mirror"), [(60, False), (-300, True)])
def test_every_template_on_a_curve(template, radius, mirror):
    bridge = bridge_of(template, curve(radius), 15, 21, 25, offset=(1.5, -0.08), mirror=mirror)
    volume, corners = solids(bridge)
    assert volume == pytest.approx(pappus(bridge), rel=1e-4)
    assert position_error(bridge, probes(corners)) < 0.0005


@pytest.mark.parametrize("template", TEMPLATES)
def test_every_template_with_skewed_ends(template):
    bridge = bridge_of(template, STRAIGHT, (0, 30), (25, 10), (60, -45))
    outline = bridge.sections[0].shape.outline
    length = 60 + outline.centroid.x * (-1 - math.tan(math.radians(30)))
    assert solids(bridge)[0] == pytest.approx(outline.area * length)


def test_positive_skew_puts_the_right_edge_ahead():
    [deck] = sweep(bridge_of("slab", STRAIGHT, (0, 45), 60))
    assert {(x, y) for x, y, _ in deck.mesh.points.round(6) if x < 60} >= {(4, -4), (-4, 4)}
    assert (deck.length, deck.plan_area, deck.section_area) == pytest.approx((60, 480, 4.8))


def test_skewed_spans_on_a_curve_fill_the_whole_and_stay_on_the_surface():
    whole, _ = solids(bridge_of("box", curve(), (20, 40), (80, 40)))
    volume, corners = solids(bridge_of("box", curve(), (20, 40), (50, -20), (80, 40)))
    assert volume == pytest.approx(whole, rel=1e-5)
    _, right, up = in_section(curve(), probes(corners))
    assert (
        shapely.distance(shapely.points(right, up), build_shape("box", PARAMETERS["box"]).outline).max()
        < 5e-4
    )


def test_a_loop_is_not_cut_by_the_planes_of_its_ends():
    bridge = bridge_of("slab", curve(18), (10, 10), (90, 10))
    assert solids(bridge)[0] == pytest.approx(pappus(bridge), rel=1e-4)


@pytest.mark.parametrize("supports", [(0, 80), (0, 40, 80), (0, 39.5, 43, 80)])
def test_a_kink_is_mitred(supports):
    line = polyline((0, 0), (40, 0), (72, 24))
    volume, corners = solids(bridge_of("slab", line, *supports))
    plan = shapely.LineString([(0, 0), (40, 0), (72, 24)]).buffer(4, cap_style="flat", join_style="mitre")
    assert volume == pytest.approx(plan.area * 0.6, rel=1e-5)
    assert shapely.distance(shapely.points(corners.reshape(-1, 3)[:, :2]), plan).max() < 1e-6


@pytest.mark.parametrize("end", [39.999, 40, 40.001])
def test_a_kink_at_the_end_is_left_to_the_road(end):
    _, corners = solids(bridge_of("slab", polyline((0, 0), (40, 0), (72, 24)), 0, end))
    assert corners[..., 0].max() == pytest.approx(end)


def test_traced_outline_with_two_polygons_and_a_void():
    hollow = shapely.box(-4, -1, -1, 0).difference(shapely.box(-3, -0.8, -2, -0.3))
    shape = Shape(TRACED, {}, shapely.MultiPolygon([hollow, shapely.box(1, -1, 4, 0)]))
    assert solids(bridge_of(shape, STRAIGHT, 0, 60))[0] == pytest.approx(5.5 * 60)


def test_depth_by_station_is_held_beyond_its_table():
    bridge = bridge_of("slab", STRAIGHT, 0, 60, tables={"depth": ((10, 0.5), (30, 1.5), (50, 0.5))})
    assert solids(bridge)[0] == pytest.approx(8 * (0.5 * 60 + 20))
    assert sweep(bridge)[0].section_area is None


def test_a_haunch_grows_from_nothing_between_two_sections():
    first = bridge_of("t", STRAIGHT, 0, 60).sections[0]
    haunched = build_shape("t", PARAMETERS["t"] | {"haunch_height": 0.1, "haunch_length": 0.6})
    bridge = bridge_of("t", STRAIGHT, 0, 60, sections=(first, PlacedSection(60, first.section, haunched)))
    # Two triangles, whose area grows with the square of the distance.
    assert solids(bridge)[0] == pytest.approx(60 * (first.shape.area + 0.1 * 0.6 / 3), rel=1e-5)


def test_a_changing_crossfall_keeps_the_twisted_top_within_tolerance():
    tables = {"crossfall_left": ((0, 2.5), (60, -5)), "crossfall_right": ((0, 2.5), (60, 5))}
    x, y, z = probes(solids(bridge_of("slab", STRAIGHT, 0, 60, tables=tables))[1]).T
    top = np.where(y > 0, -y * (0.025 - 0.075 * x / 60), y * (0.025 + 0.025 * x / 60))
    inner = (abs(y) < 3.99) & (z > -0.3) & (x > 0) & (x < 60)
    assert abs(z - top)[inner].max() < 0.0005


@pytest.mark.parametrize(
    ("bridge", "message"),
    [
        (bridge_of("slab", curve(3.9), 0, 10), "turns too tightly"),
        (bridge_of("slab", curve(20), 0, 10, offset=(-17, 0)), "turns too tightly"),
        (bridge_of("slab", polyline((0, 0), (40, 0), (41, 1), (41, 40)), 0, 80), "turns too tightly"),
        (bridge_of("slab", STRAIGHT, (10, 45), (17, -45)), "span from station 10 to 17 cross"),
        (bridge_of("slab", curve(20), (30, 70), 80), "does not cut across"),
        (
            bridge_of("t", STRAIGHT, 0, 60, tables={"depth": ((0, 1), (40, 0.1))}),
            "station 40: .* crosses itself",
        ),
        (
            bridge_of(
                "t", STRAIGHT, 0, 60, sections=sum((bridge_of(t, None).sections for t in ("t", "box")), ())
            ),
            "cannot be joined",
        ),
    ],
)
def test_impossible_bridges(bridge, message):
    with pytest.raises(GeometryError, match=message):
        sweep(bridge)
