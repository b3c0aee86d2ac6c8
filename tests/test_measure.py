"""Masks and points as lines and areas, and surfaces laid flat."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from infra_gis.geometry.rigid import move, rigid_matrix
from infra_gis.geometry.unroll import unroll
from infra_gis.io.spill import Box, Spill, cut_boxes
from infra_gis.measure.areas import measure_area
from infra_gis.measure.chart import make_chart
from infra_gis.measure.coverage import footprint
from infra_gis.measure.lines import centre_lines, stations
from infra_gis.model.scan import Points


def barrel(start, end, radius=2.0, length=1.0, step=0.01):
    around, along = np.meshgrid(np.arange(start, end, step / radius), np.arange(0, length, step))
    normals = -np.column_stack([np.cos(around.ravel()), np.zeros(around.size), np.sin(around.ravel())])
    return -radius * normals + np.outer(along.ravel(), [0, 1, 0]), normals


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.floats(-np.pi, np.pi))
def test_an_area_has_its_true_size_and_a_valid_plan_anywhere_on_a_ring(angle):
    xyz, normals = barrel(angle - 0.4, angle + 0.4)
    chart = make_chart(xyz, normals[len(normals) // 200], 0.01, 0.01)
    inside = (np.abs(xyz[:, 1] - 0.5) < 0.251) & (normals @ normals[len(normals) // 200] > np.cos(0.3))
    mask = inside[chart.nearest] & chart.seen
    area = measure_area(mask, chart.place, np.full(mask.shape, 0.1))
    assert (area.length, area.width, area.area, area.volume) == pytest.approx(
        (1.2, 0.51, 0.61, 0.061), rel=0.04
    )
    assert area.geometry.is_valid and area.geometry.area > 0
    corners = shapely.get_coordinates(area.geometry, include_z=True)
    assert np.abs(np.hypot(corners[:, 0], corners[:, 2]) - 2).max() < 0.25


def test_a_hole_is_no_part_of_an_area():
    mask = np.pad(np.zeros((10, 10), bool), 10, constant_values=True)
    area = measure_area(mask, lambda pixels: pixels)
    assert area.area == 800 and len(shapely.get_rings(shapely.get_parts(area.geometry))) == 2


def test_a_line_over_a_vault_is_as_long_as_the_arc():
    [line] = centre_lines(barrel(0, np.pi, length=0.03)[0], 0.025, 0.2, 0.03)
    assert stations(line)[-1] == pytest.approx(2 * np.pi, rel=0.01)


def test_a_branch_is_a_line_of_its_own():
    steps = np.arange(100.0)
    points = np.vstack([np.outer(steps, [1, 0]), np.outer(steps[1:31], [0, 1]) + np.array([50, 0])])
    assert [stations(line)[-1] for line in centre_lines(points, 1.5, 10, 1.5)] == pytest.approx(
        [99, 30], abs=1.5
    )


def test_a_wall_has_a_footprint():
    wall = np.array([(x, 0.0, z) for x in np.arange(0, 5, 0.02) for z in (0, 1)])
    assert footprint(wall, 0.04).area == pytest.approx(5 * 0.04, rel=0.05)


@pytest.mark.parametrize("arc", [(0.8, np.pi - 0.8), (0, np.pi), (0, 2 * np.pi)])
def test_a_vault_unrolls_to_its_girth_at_any_heading(arc):
    xyz, normals = barrel(*arc, length=3.0, step=0.03)
    turn = rigid_matrix([0, 0, 0.7], [0, 0, 0])
    [panel] = unroll(move(turn, xyz), move(turn, normals))
    assert np.ptp(panel.places, axis=0) == pytest.approx([2 * (arc[1] - arc[0]), 3.0], rel=0.03)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_the_tiles_of_a_spilled_scan_hold_each_point_once(tmp_path_factory, seed):
    random = np.random.default_rng(seed)
    points = Points(random.normal(size=(3000, 3)) * [30, 5, 1], np.arange(3000, dtype=np.float32))
    spill, matrix = (
        Spill(tmp_path_factory.mktemp("spill") / "scan"),
        rigid_matrix(*random.normal(size=(2, 3))),
    )
    for part in (points[:1000], points[1000:]):
        spill.add(part)
    boxes = cut_boxes(move(matrix, points.xyz), 500, 0.1)
    read = Points.join([spill.read(box, matrix) for box in boxes])
    assert len(boxes) == 8 and sorted(read.intensity) == list(range(3000))
    assert read.xyz == pytest.approx(move(matrix, points.xyz)[read.intensity.astype(int)])
    assert not len(spill.read(Box(np.full(3, 900.0), np.full(3, 901.0)), matrix))
