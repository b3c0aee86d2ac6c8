"""Damage that spans few cells, lies among old relief, or fades out; and a surface with no known side."""

import numpy as np
import pytest
from change_scenes import compare, disc, floor, kinds, wall

from infra_gis import Placement, Setting
from infra_gis.synth.scans import make_pair


def plain(seed, side, count, noise=0.002, speckle=0.03):
    random = np.random.default_rng(seed)
    u, v = side * random.random((2, count))
    return u, v, random.normal(0, noise, count), 0.5 * np.exp(random.normal(0, speckle, count))


def dome(u, v, centre, radius):
    return np.cos(np.pi / 2 * np.minimum(np.hypot(u - centre[0], v - centre[1]) / radius, 1)) ** 2


def test_damage_of_300_points_on_a_sparse_speckled_road(tmp_path):
    def road(seed):
        return np.hstack([plain(seed, 15, 112_000, 0.005, 0.25), plain(seed + 5, 8, 26_000, 0.005, 0.25)])

    u, v, relief, tone = road(2)
    crack = (np.abs(v - 6 - 0.3 * (u - 6)) < 0.033) & disc(u, v, (6, 6), 0.55)
    relief += 0.025 * (dome(u, v, (2, 6), 0.31) - disc(u, v, (2, 2), 0.31) - crack)
    tone *= 1 - 0.35 * disc(u, v, (6, 2), 0.31) - 0.5 * crack
    result = compare(floor(*road(1)), floor(u, v, relief, tone), tmp_path)
    assert kinds(result) == ["bulge", "crack", "spalling", "wet_spot"]


def test_a_small_spall_near_the_scanner_of_a_sparse_scan(tmp_path):
    def scan(seed, depth):
        u, v, relief, tone = np.hstack([plain(seed, 10, 60_000), plain(seed + 5, 1, 8000)])
        return floor(u, v, relief - depth * disc(u, v, (0.5, 0.5), 0.08), tone)

    [spall] = compare(scan(1, 0), scan(2, 0.015), tmp_path).survey.distresses
    assert (spall.kind, spall.area_m2) == ("spalling", pytest.approx(np.pi * 0.08**2, rel=0.35))


def test_a_crack_across_old_joints(tmp_path):
    def scan(seed, width):
        u, v, relief, tone = plain(seed, 2, 80_000)
        crack = (np.abs(v - 0.2 - 0.8 * u) < width) & disc(u, v, (1, 1), 0.6)
        return floor(u, v, relief - 0.02 * (crack | (u % 0.25 < 0.01)), tone * (1 - 0.6 * crack))

    [crack] = compare(scan(1, 0), scan(2, 0.004), tmp_path).survey.distresses
    assert (crack.kind, crack.length_m) == ("crack", pytest.approx(1.2, rel=0.15))


def test_the_far_half_of_an_old_joint_is_no_crack(tmp_path):
    def scan(seed, seen):
        u, v, relief, tone = plain(seed, 2, 80_000)
        near, far = abs(v - 1) < 0.005, (abs(v - 1.065) < 0.005) & (abs(u - 1) < 0.2) & seen
        return floor(u, v, relief - 0.016 * near - 0.03 * far, tone)

    assert kinds(compare(scan(1, False), scan(2, True), tmp_path)) == []


def test_damp_where_intensity_has_a_narrow_range(tmp_path):
    u, v, relief, tone = plain(2, 6, 200_000, speckle=0.01)
    after = floor(u, v, relief, tone * (1 - 0.35 * disc(u, v, (3, 3), 0.12)))
    assert kinds(compare(floor(*plain(1, 6, 200_000, speckle=0.01)), after, tmp_path)) == ["wet_spot"]


def test_an_area_that_fades_out_is_measured_to_its_foot(tmp_path):
    u, v, relief, tone = plain(2, 3, 150_000)
    relief += 0.02 * dome(u, v, (0.8, 0.8), 0.5)
    tone *= 1 - 0.4 * np.clip((0.5 - np.hypot(u - 2.1, v - 2.1)) / 0.1, 0, 1)
    result = compare(floor(*plain(1, 3, 150_000)), floor(u, v, relief, tone), tmp_path)
    areas = {distress.kind: distress.area_m2 for distress in result.survey.distresses}
    twentieth = 0.5 * np.arccos(0.05**0.5) / (np.pi / 2)
    assert areas == pytest.approx({"bulge": np.pi * twentieth**2, "wet_spot": np.pi * 0.5**2}, rel=0.09)


@pytest.mark.parametrize(("sign", "kind"), [(1, "bulge"), (-1, "spalling")])
@pytest.mark.parametrize("curved", [False, True])
def test_a_lone_smooth_wall_has_no_side_until_one_is_given(sign, kind, curved, tmp_path):
    def scan(seed, height):
        u, v, relief, tone = plain(seed, 2, 40_000, 0.001)
        return wall(u, v, relief + height * dome(u, v, (1, 1), 0.25) + curved * 0.2 * (u - 1) ** 2, tone)

    pair = scan(1, 0), scan(2, sign * 0.015)
    [found] = compare(*pair, tmp_path / "alone").survey.distresses
    assert (found.kind, found.depth_m) == ("anomaly", pytest.approx(0.015, rel=0.15))
    assert "a spall or a bulge" in found.note
    assert kinds(compare(*pair, tmp_path / "told", placement=Placement(scanners=["1, -5, 1"]))) == [kind]


def test_a_crack_does_not_run_on_along_a_formwork_line(tmp_path):
    pair = make_pair(8812, Setting(structure="deck", points=300_000))
    found = compare(pair.before, pair.after, tmp_path).survey.distresses
    [crack] = [one for one in found if one.kind == "crack"]
    assert 1.0 < crack.length_m < 1.74  # the true length, with tips that no ray struck


@pytest.mark.parametrize(("hole", "rise", "at", "found"), [(0.02, 0, 0.8, []), (0, 0.02, 1, ["bulge"])])
def test_a_repair_beside_a_crease_is_no_bulge_but_a_bulge_on_it_is(hole, rise, at, found, tmp_path):
    def scan(seed, hole, rise):
        u, v, relief, tone = plain(seed, 2, 30_000)
        relief += rise * dome(u, v, (1, at), 0.2) - hole * disc(u, v, (1, at), 0.15)
        return floor(u, v, relief + 0.4 * np.maximum(v - 1, 0), tone)

    assert kinds(compare(scan(1, hole, 0), scan(2, 0, rise), tmp_path)) == found
