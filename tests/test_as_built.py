import json
import pickle
from dataclasses import replace

import laspy
import numpy as np
import pytest
from bridge_checks import curve
from condition_scenes import UTM, on_the_map, own_ifc, scan_of, slab_of

from infra_gis import InfraGisError, Points, compare_as_built, write_laz
from infra_gis.condition import skin
from infra_gis.geometry.rigid import move, rigid_matrix
from infra_gis.geometry.triangles import Triangles, spread_over

ROAD, ENDS = curve(300, UTM), (20, 30)
"""The T of bridge_checks on it is 9 m wide, with webs at 2.75 m left and 2.25 m right, 1 m deep."""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return own_ifc(tmp_path_factory.mktemp("model") / "bridge.ifc", "t", ROAD, *ENDS)


@pytest.fixture
def compare(model, tmp_path):
    def run(points, matrix=None, frame=UTM, **options):
        xyz = move(np.eye(4) if matrix is None else matrix, on_the_map(ROAD, points))
        write_laz(tmp_path / "scan.laz", frame, [(Points(xyz), {})])
        return compare_as_built(model, tmp_path / "scan.laz", tmp_path / "out", overwrite=True, **options)

    return run


def of(result, kind):
    return [region for region in result.regions if region.kind == kind]


def test_surfacing_parapets_and_clutter_are_no_departures(compare):
    points, normals = scan_of("t", ENDS)
    along, right, _ = points.T
    points[normals[:, 1] > 0.9, 2] += 0.08
    behind = ((normals[:, 0] > 0.9) & (right > 4.4)) | (
        (normals[:, 1] < -0.9) & (abs(right) < 0.5) & (along < 24)
    )
    fascia, board = slab_of((20, 4.2, -0.3), (30, 4.6, 1.0)), slab_of((20, -0.5, -0.4), (24, 0.5, -0.35))
    points = np.r_[points[~behind], fascia[fascia[:, 1] == 4.6], board[board[:, 2] == -0.4]]
    result = compare(points[(points[:, 0] < 27) | (points[:, 1] > -2)])
    assert of(result, "departure") == [] and result.misplacement.greatest_m < 0.003
    assert of(result, "surfacing")[0].distance_m == pytest.approx(0.08, abs=0.002)
    assert [(each.element, each.face) for each in of(result, "parapet")] == [("Deck", "right side")]
    [board] = of(result, "object")
    assert (board.distance_m, board.offset_m) == pytest.approx((0.15, 0), abs=0.03)
    unscanned = [
        each for each in of(result, "not_scanned") if (each.element, each.face) == ("Girder 1", "underside")
    ]
    assert (unscanned[0].station_from_m, unscanned[0].station_to_m) == pytest.approx((27, 30), abs=0.3)
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_misplacement_is_told_from_deeper_girders(compare):
    middle = on_the_map(ROAD, np.array([[25, 0, -0.3]]))[0]
    sideways = on_the_map(ROAD, np.array([[25, 0.4, -0.3]]))[0] - middle
    matrix = rigid_matrix([0, 0, np.radians(0.2)], sideways - [0, 0, 0.12], middle)
    result = compare(scan_of("t", ENDS, depth=0.06)[0], matrix)
    moved = result.misplacement
    assert (moved.right_m, moved.up_m) == pytest.approx((0.4, -0.12), abs=0.003)
    assert moved.turn_deg == pytest.approx(0.2, abs=0.02) and moved.along_m is None
    found = sorted(of(result, "departure"), key=lambda region: region.element)
    assert [(each.element, each.face) for each in found] == [
        ("Girder 1", "underside"),
        ("Girder 2", "underside"),
    ]
    assert [each.distance_m for each in found] == pytest.approx([0.06, 0.06], abs=0.003)
    assert [each.offset_m for each in found] == pytest.approx([-2.75, 2.25], abs=0.05)
    cloud = laspy.read(result.files[0])
    departing = np.asarray(cloud.region) == found[0].id
    assert np.median(cloud.departure[departing]) == pytest.approx(0.06, abs=0.003)
    assert (cloud.red[departing] > cloud.blue[departing]).all()


def test_a_flange_that_is_off_by_its_thickness_is_not_as_drawn(tmp_path):
    model = own_ifc(tmp_path / "steel.ifc", "steel_girder_deck", ROAD, 20, 24)
    xyz = on_the_map(ROAD, scan_of("steel_girder_deck", (20, 24), depth=0.05)[0])
    write_laz(tmp_path / "scan.laz", UTM, [(Points(xyz), {})])
    regions = compare_as_built(model, tmp_path / "scan.laz", tmp_path / "out").regions
    listed = [each.area_m2 for each in regions if (each.element, each.face) == ("Girder 1", "underside")]
    assert sum(listed) > 0.8 * 0.7 * 4


def test_a_sag_is_no_misplacement(compare):
    points = scan_of("t", ENDS)[0]
    points[:, 2] -= 0.05 * (1 - ((points[:, 0] - 25) / 5) ** 2)
    result = compare(points)
    assert result.misplacement.up_m is None
    top, soffit = (
        next(each for each in of(result, "departure") if each.face == face) for face in ("top", "underside")
    )
    assert (top.greatest_m, soffit.greatest_m) == pytest.approx((-0.05, 0.05), abs=0.004)
    assert (soffit.station_from_m, soffit.station_to_m) == pytest.approx((21.1, 28.9), abs=0.4)


def test_only_a_bare_top_can_show_the_height(compare):
    points, normals = scan_of("t", ENDS)
    top = points[normals[:, 1] > 0.9] + [0, 0, 0.07]
    surfaced, bare = compare(top), compare(top, bare_deck=True)
    assert surfaced.misplacement.up_m is None and "None of the structure" in surfaced.findings[0]
    assert bare.misplacement.up_m == pytest.approx(0.07, abs=0.002) and "up_m" in bare.misplacement.one_sided


def test_scans_that_cannot_be_compared_are_refused(compare, tmp_path):
    points = scan_of("t", ENDS, density=200)[0]
    with pytest.raises(InfraGisError, match="same coordinates"):
        compare(points, rigid_matrix(np.zeros(3), [0, 0, 45]))
    with pytest.raises(InfraGisError, match="--height-offset"):
        compare(points, frame=replace(UTM, height_system="EPSG:5703"))
    with pytest.raises(InfraGisError, match="give --tolerance"):
        compare(points, tolerance="2mm")
    assert not (tmp_path / "out").exists()


def test_the_command_with_other_heights(cli, model, tmp_path):
    xyz = on_the_map(ROAD, scan_of("t", ENDS, density=200, web_width=0.08)[0]) + np.array([0, 0, 45])
    write_laz(tmp_path / "scan.laz", replace(UTM, height_system="EPSG:5703"), [(Points(xyz), {})])
    summary = json.loads(
        cli("as-built", model, "scan.laz", "-o", "out", "--height-offset=-45", "--json").stdout
    )
    sides = [
        each for each in summary["regions"] if each["kind"] == "departure" and "Girder" in each["element"]
    ]
    assert [each["distance_m"] for each in sides] == pytest.approx([0.04] * 4, abs=0.003)
    assert summary["misplacement"]["greatest_m"] < 0.003


def test_thinning_holds_memory_to_a_bound(monkeypatch):
    monkeypatch.setattr(skin, "MOST_POINTS", 2000)
    faces = Triangles(np.array([[[0, 0, 0], [20, 0, 0], [0, 20, 0.0]]]), np.zeros(1, int))
    random = np.random.default_rng(0)
    xyz, size = skin.thin((random.uniform(0, 40, (5000, 3)) * [1, 1, 0] for _ in range(20)), faces)
    assert 1000 < len(xyz) <= 4000 and size > 0.3 and xyz[:, :2].sum(axis=1).max() < 25


def test_the_tree_finds_what_dense_samples_do():
    random = np.random.default_rng(1)
    corners = random.uniform(0, 4, (60, 1, 3)) + random.normal(0, 0.5, (60, 3, 3))
    points, dense = random.uniform(0, 4, (200, 3)), spread_over(corners, 0.03).xyz
    expected = np.array([np.linalg.norm(dense - point, axis=1).min() for point in points])
    gaps = expected - np.abs(Triangles(corners, np.zeros(60, int)).nearest(points, np.inf).distance)
    assert gaps.min() > -1e-9 and gaps.max() < 0.04
