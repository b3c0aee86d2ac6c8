"""What the default method finds and measures, and what it must not."""

from dataclasses import replace

import laspy
import numpy as np
import pytest
import shapely
from change_scenes import bricks, compare, disc, floor, kinds, moved, recalibrated, vault, wall

from infra_gis import Placement, Points, Setting
from infra_gis.geometry.rigid import move
from infra_gis.jobs import change_default
from infra_gis.learn.change_scores import score_change
from infra_gis.synth.scans import make_pair

OFF = {"turn": (0.1, -0.1, 0.2), "shift": (0.012, -0.01, 0.008)}


def damaged(seed, size=(3.0, 2.4)):
    """A spall 0.3 m wide and 20 mm deep, a damp patch 0.8 m wide, a bulge 12 mm high, a crack 1 m long."""
    u, v, relief, tone = bricks(seed, *size)
    relief -= 0.02 * disc(u, v, (0.6, 0.6), 0.15)
    tone *= np.where(disc(u, v, (2.2, 1.7), 0.4), 0.65, 1)
    relief += 0.012 * np.exp(-((u - 2.2) ** 2 + (v - 0.6) ** 2) / (2 * 0.15**2))
    crack = (np.abs(v - 1.4 - 0.75 * (u - 0.3)) < 0.005) & (u > 0.3) & (u < 1.1)
    return u, v, relief - 0.02 * crack, tone * np.where(crack, 0.35, 1)


@pytest.mark.parametrize("shape", [wall, floor, vault])
def test_damage_is_measured_on_the_surface(shape, tmp_path):
    after = recalibrated(moved(shape(*damaged(2)), **OFF))
    result = compare(shape(*bricks(1, 3.0, 2.4)), after, tmp_path)
    assert kinds(result) == ["bulge", "crack", "spalling", "wet_spot"]
    found = {distress.kind: distress for distress in result.survey.distresses}
    assert found["spalling"].area_m2 == pytest.approx(np.pi * 0.15**2, rel=0.2)
    assert found["spalling"].depth_m == pytest.approx(0.02, abs=0.003)
    assert found["spalling"].volume_m3 == pytest.approx(0.02 * np.pi * 0.15**2, rel=0.1)
    assert found["wet_spot"].area_m2 == pytest.approx(np.pi * 0.4**2, rel=0.08)
    assert found["wet_spot"].depth_m is None
    assert found["bulge"].depth_m == pytest.approx(0.012, abs=0.002)
    assert found["bulge"].volume_m3 == pytest.approx(0.012 * 2 * np.pi * 0.15**2, rel=0.15)
    assert found["crack"].length_m == pytest.approx(1.0, rel=0.1)
    assert found["crack"].width_m == pytest.approx(0.008, abs=found["crack"].width_error_m)
    assert all(distress.geometry.is_valid and distress.geometry.has_z for distress in found.values())
    assert result.survey.coverage[0].area_m2 == pytest.approx(3.0 * 2.4, rel=0.05)
    assert result.survey.change_only
    for kind, (u, v) in {"spalling": (0.6, 0.6), "wet_spot": (2.2, 1.7), "bulge": (2.2, 0.6)}.items():
        middle = shapely.get_coordinates(found[kind].geometry, include_z=True).mean(0)
        assert middle == pytest.approx(shape(*np.array([[u], [v], [0], [0]])).xyz[0], abs=0.08)


def test_old_damage_and_another_calibration_are_no_change(tmp_path):
    result = compare(vault(*damaged(1)), recalibrated(moved(vault(*damaged(2)), **OFF)), tmp_path)
    assert kinds(result) == []
    assert result.survey.facts["moved_parts"] == []
    assert 0.003 <= result.survey.facts["limits"]["depth_m"] < 0.008


def test_a_repair_and_a_patch_that_dried_are_no_damage(tmp_path):
    u, v, relief, tone = bricks(1, 3.0, 2.4)
    before = wall(
        u, v, relief - 0.02 * disc(u, v, (0.8, 1), 0.2), tone * (1 - 0.35 * disc(u, v, (2, 1), 0.4))
    )
    assert kinds(compare(before, wall(*bricks(2, 3.0, 2.4)), tmp_path)) == []


def test_a_scan_is_unchanged_from_itself(tmp_path):
    assert kinds(compare(wall(*damaged(1)), wall(*damaged(1)), tmp_path)) == []


@pytest.mark.parametrize(("degrees", "face"), [(0.25, "hidden"), (-0.25, "seen"), (2.0, "hidden")])
def test_a_hinge_with_no_surface_sign(degrees, face, tmp_path):
    before, after = (vault(*bricks(seed, 3.0, 4.7)) for seed in (1, 2))
    after = moved(after, (0, degrees, 0), centre=(0, 0, 1.5), where=after.xyz[:, 0] > 0)
    [hinge] = compare(before, moved(after, **OFF), tmp_path).survey.distresses
    assert (hinge.kind, hinge.note) == ("hinge", f"opens the {face} face")
    assert hinge.rotation_deg == pytest.approx(-degrees, rel=0.12)
    assert hinge.length_m == pytest.approx(3.0, abs=0.2)
    assert np.abs(shapely.get_coordinates(hinge.geometry)[:, 0]).max() < 0.1


def test_a_hinge_about_the_extrados_opens_by_thickness_times_angle(tmp_path):
    before, after = (vault(*bricks(seed, 3.0, 4.7)) for seed in (1, 2))
    after = moved(after, (0, -1.0, 0), centre=(0, 0, 2.0), where=after.xyz[:, 0] > 0)
    [hinge] = compare(before, after, tmp_path).survey.distresses
    assert hinge.width_m == pytest.approx(0.5 * np.radians(1.0), abs=0.0015)
    assert hinge.rotation_deg == pytest.approx(1.0, abs=0.1)


def test_smooth_bending_is_no_hinge(tmp_path):
    u, v, relief, tone = bricks(2, 3.0, 4.7)
    after = vault(u, v, relief + 0.008 * np.cos(2 * v / 1.5), tone)
    assert kinds(compare(vault(*bricks(1, 3.0, 4.7)), after, tmp_path)) == []


@pytest.mark.parametrize("stands_in", [0, 1])
@pytest.mark.parametrize("standoff", [0.12, 0.6])
def test_a_board_before_the_wall_is_not_surveyed(stands_in, standoff, tmp_path):
    sheets = [list(bricks(seed, 3.0, 2.4)) for seed in (1, 2)]
    u, v = sheets[stands_in][:2]
    sheets[stands_in][2] += standoff * ((np.abs(u - 1.5) < 0.3) & (np.abs(v - 1.2) < 0.4))
    result = compare(wall(*sheets[0]), wall(*sheets[1]), tmp_path)
    assert kinds(result) == []
    assert result.summary()["not_surveyed_m2"] > 0.4
    cloud = laspy.read(tmp_path / "change.laz")
    assert not ((np.abs(cloud.x - 1.5) < 0.25) & (np.abs(cloud.z - 1.2) < 0.35)).any()


def test_surface_seen_once_is_not_surveyed(tmp_path):
    before, after = floor(*bricks(1, 3.0, 2.4)), floor(*damaged(2))
    result = compare(before[before.xyz[:, 0] > 1.3], after, tmp_path)
    assert kinds(result) == ["bulge", "wet_spot"]
    seen, unseen = result.survey.coverage
    assert seen.geometry.contains(shapely.Point(2, 1)) and not seen.geometry.contains(shapely.Point(0.6, 0.6))
    assert not unseen.surveyed and unseen.geometry.contains(shapely.Point(0.6, 0.6))
    assert unseen.area_m2 == pytest.approx(1.3 * 2.4, rel=0.2)


def test_without_intensity_damp_is_not_looked_for(tmp_path):
    result = compare(wall(*bricks(1, 3.0, 2.4)), Points(wall(*damaged(2)).xyz), tmp_path)
    assert kinds(result) == ["bulge", "crack", "spalling"]
    assert "wet_spot" not in result.survey.looked_for
    assert any("Damp was not looked for" in note for note in result.notes)


def test_intensity_in_decibels(tmp_path):
    before, after = wall(*bricks(1, 3.0, 2.4)), wall(*damaged(2))
    after = replace(after, intensity=10 * np.log10(after.intensity / 65535))
    assert "wet_spot" in kinds(compare(before, after, tmp_path))


@pytest.mark.parametrize(("y", "kind"), [(-5, "spalling"), (5, "bulge")])
def test_the_scanner_says_which_side_is_air(y, kind, tmp_path):
    u, v, relief, tone = bricks(2, 2.0, 2.0)
    after = wall(u, v, relief - 0.015 * disc(u, v, (1, 1), 0.15), tone)
    placement = Placement(scanners=[f"1, {y}, 1"])
    assert kinds(compare(wall(*bricks(1, 2.0, 2.0)), after, tmp_path, placement=placement)) == [kind]


def test_tiles_leave_no_seams(tmp_path, monkeypatch):
    before, after = floor(*bricks(1, 9.0, 2.4)), floor(*damaged(2, (9.0, 2.4)))
    whole = compare(before, after, tmp_path / "whole")
    monkeypatch.setattr(change_default, "TILE", 100_000)
    tiled = compare(before, after, tmp_path / "tiled")
    assert kinds(tiled) == kinds(whole) == ["bulge", "crack", "spalling", "wet_spot"]
    assert tiled.summary()["surveyed_m2"] == pytest.approx(whole.summary()["surveyed_m2"], rel=0.002)
    counts = [laspy.open(tmp_path / name / "change.laz").header.point_count for name in ("whole", "tiled")]
    assert counts[1] == pytest.approx(counts[0], rel=0.002)


@pytest.mark.parametrize("structure", ["arch", "tunnel"])
def test_generated_scenes(structure, tmp_path):
    pair = make_pair(7, Setting(structure=structure, points=900_000, hinge_angle=0.25))
    matrix = compare(pair.before, pair.after, tmp_path).survey.facts["registration"]["matrix"]
    cloud = laspy.read(tmp_path / "change.laz")
    flagged = cloud.xyz[cloud.defect_id > 0]
    assert score_change(move(np.array(matrix), pair.after.xyz), pair.labels, flagged).f1 > 0.9
    assert cloud.score[cloud.defect_id == 0].max() < 0.5 <= cloud.score[cloud.defect_id > 0].min()


@pytest.mark.parametrize("structure", ["arch", "tunnel", "deck"])
def test_generated_scenes_that_did_not_change(structure, tmp_path):
    pair = make_pair(7, Setting(structure=structure, points=600_000, unchanged=True))
    assert kinds(compare(pair.before, pair.after, tmp_path)) == []


@pytest.mark.parametrize("radius", [0.7, 1.2])
def test_a_wide_damp_patch_on_a_vault_is_one_whole_area(radius, tmp_path):
    u, v, relief, tone = bricks(2, 4.0, 4.7, density=8000)
    after = recalibrated(vault(u, v, relief, tone * (1 - 0.3 * disc(u, v, (2, 2.2), radius))))
    [patch] = compare(vault(*bricks(1, 4.0, 4.7, density=8000)), after, tmp_path).survey.distresses
    assert (patch.kind, patch.area_m2) == ("wet_spot", pytest.approx(np.pi * radius**2, rel=0.08))


def pier(seed, square, chamfer=0.0):
    """Smooth, 1 m wide and 2.5 m tall, on level ground. A chamfer 0.5 m tall takes that much off its side."""
    random = np.random.default_rng(seed)
    plan = np.exp(2j * np.pi * random.random(120_000)) / 2
    plan /= 2 * np.maximum(abs(plan.real), abs(plan.imag)) if square else 1
    z = 2.5 * random.random(len(plan))
    diagonal = (plan.real + plan.imag) / 2**0.5
    plan -= (1 + 1j) / 2**0.5 * (diagonal - diagonal.max() + chamfer).clip(0) * (abs(z - 1.2) < 0.25)
    ground = random.uniform(-1.5, 1.5, (80_000, 2))
    ground = ground[np.linalg.norm(ground, np.inf if square else 2, axis=1) > 0.5]
    xyz = np.vstack([np.column_stack([plan.real, plan.imag, z]), np.pad(ground, ((0, 0), (0, 1)))])
    return Points(xyz + random.normal(0, 0.0015, xyz.shape))


@pytest.mark.parametrize(("square", "depth"), [(True, 0.07), (False, 0.03)])
def test_a_spall_on_the_corner_of_a_smooth_pier(square, depth, tmp_path):
    [spall] = compare(pier(1, square), pier(2, square, depth), tmp_path).survey.distresses
    assert (spall.kind, spall.depth_m) == ("spalling", pytest.approx(depth, rel=0.3))


def test_a_scan_from_the_air_rules_nothing_out(tmp_path):
    cloud = floor(*bricks(1, 2.0, 2.0))
    cloud = replace(cloud, xyz=cloud.xyz * [100, 100, 1])
    result = compare(cloud, cloud, tmp_path)
    assert result.survey.looked_for == () and any("too sparse" in note for note in result.notes)
