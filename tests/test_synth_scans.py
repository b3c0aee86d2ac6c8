"""Generated scans: their points must bear out their own truth."""

import json
import math
from dataclasses import replace

import laspy
import numpy as np
import pytest
from scipy.spatial import KDTree

from infra_gis.errors import OutputError, UsageError
from infra_gis.io.scans import read_scan
from infra_gis.jobs.synth_scans import generate_scans
from infra_gis.learn.change_scores import score_change
from infra_gis.model.survey import KINDS
from infra_gis.synth.dice import Dice
from infra_gis.synth.scans import Setting, make_pair, make_scene, pair_scans
from infra_gis.synth.scans.mechanism import make_mechanism
from infra_gis.synth.scans.structures import make_structure

SMALL = Setting(points=20_000)
CLEAN = Setting(points=400_000, noise=0, station_error=0, misregistration=0, obstacles=False)


def registered(pair):
    return pair.after.xyz @ pair.to_before[:3, :3].T + pair.to_before[:3, 3]


def test_a_seed_gives_the_same_pair_in_memory_and_in_chunks():
    pair = make_pair(3, SMALL)
    for points, scan in zip((pair.before, pair.after), pair_scans(3, SMALL), strict=True):
        assert len(points) == scan.count == SMALL.points
        assert len(list(scan.chunks())) == len(scan.stations) >= 3
        assert np.array_equal(scan.read().xyz, points.xyz)
        assert np.array_equal(scan.read().intensity, points.intensity)
    assert not np.array_equal(make_pair(4, SMALL).after.xyz, pair.after.xyz)


@pytest.mark.parametrize("structure", ["arch", "tunnel", "deck"])
@pytest.mark.parametrize("seed", range(3))
def test_every_defect_has_its_points(structure, seed):
    pair = make_pair(seed, Setting(structure=structure, points=100_000, unrelated=True))
    assert {"crack", "spalling", "bulge", "wet_spot"} <= {d.kind for d in pair.defects} <= set(KINDS)
    assert set(pair.labels) == set(range(len(pair.defects) + 1))
    for label, defect in enumerate(pair.defects, 1):
        assert np.linalg.norm(registered(pair)[pair.labels == label] - defect.centre, axis=1).min() < 0.3


def test_an_unchanged_pair_differs_only_in_how_it_was_scanned():
    pair = make_pair(1, replace(SMALL, unchanged=True, intensity=False))
    assert not (pair.defects or pair.labels.any() or pair.displacement.any())
    assert pair.before.intensity is None and pair.after.intensity is None
    assert np.array_equal(pair.before.xyz, make_pair(1, SMALL).before.xyz)
    assert KDTree(pair.stations[0]).query(pair.stations[1])[0].max() > 0.3
    assert np.linalg.norm(registered(pair) - pair.after.xyz, axis=1).mean() == pytest.approx(0.02, rel=0.3)


@pytest.mark.parametrize(
    ("structure", "movement", "spreads", "settles"),
    [("arch", "x", 1, 0), ("arch", "z", 0, 1), ("arch", "xz", 1, 1), ("tunnel", "squat", 0, 0)],
)
def test_hinges_give_the_support_the_movement_asked_for(structure, movement, spreads, settles):
    for seed in range(20):
        dice = Dice(seed)
        built = make_structure(dice, Setting(structure=structure))
        mechanism = make_mechanism(dice, built, movement, math.radians(0.25))
        angles = np.degrees([hinge.angle for hinge in mechanism.hinges])
        assert np.abs(angles).min() == pytest.approx(0.25, rel=0.02)
        assert (angles[1:] * angles[:-1] < 0).all()
        assert angles.sum() == pytest.approx(0, abs=1e-9)
        feet = built.section([0, built.girth])[0]
        left, right = mechanism.displacement(feet, np.ones(2), np.array([0, len(angles)]))
        assert min(abs(left), abs(right)) < 1e-9
        moved = np.array([(right - left).real, -(right + left).imag])
        asked = np.array([spreads, settles], bool)
        assert (moved[asked] > 0.002).all()
        assert (np.abs(moved[~asked]) < 0.02 * moved.max() + 1e-9).all()


def test_blocks_stay_rigid_and_only_an_intrados_hinge_opens():
    dice = Dice(5)
    built = make_structure(dice, Setting())
    mechanism = make_mechanism(dice, built, "xz", math.radians(0.5))
    for block, (hinge, defect) in enumerate(zip(mechanism.hinges, mechanism.defects(), strict=True)):
        points = built.section([hinge.s, hinge.s, hinge.s + 0.7])[0]
        moved = points + mechanism.displacement(points, np.ones(3), block + np.array([0, 1, 1]))
        gap = built.thickness * hinge.angle if defect.face == "intrados" else 0
        assert abs(moved[1] - moved[0]) == pytest.approx(gap, abs=1e-6) == (defect.width_m or 0)
        assert abs(moved[2] - moved[1]) == pytest.approx(abs(points[2] - points[1]))


def test_a_tilting_support_settles_more_at_one_end():
    pair = make_pair(2, replace(CLEAN, points=20_000, movement="tilt", defects=()))
    foot = (pair.after.xyz[:, 2] < 0.8) & (pair.displacement[:, 2] < 0)
    drop = -pair.displacement[foot, 2]
    assert abs(np.corrcoef(pair.after.xyz[foot, 1], drop)[0, 1]) > 0.99
    assert drop.max() > 1.5 * drop.min()


def test_relief_and_reflectance_move_with_the_material():
    pair = make_pair(2, replace(CLEAN, movement="x", hinge_angle=1, defects=(), unrelated=True))
    moving = np.linalg.norm(pair.displacement, axis=1) > 0.03
    tree = KDTree(pair.before.xyz)
    distance, nearest = tree.query((registered(pair) - pair.displacement)[moving])
    same = distance < 0.002
    assert same.sum() > 1000
    assert np.corrcoef(pair.after.intensity[moving][same], pair.before.intensity[nearest[same]])[0, 1] > 0.7
    assert np.median(distance) < 0.4 * np.median(tree.query(registered(pair)[moving][::20])[0])


def test_a_crack_is_dark_and_a_hidden_hinge_is_not():
    setting = replace(CLEAN, movement="x", defects=(), hinge_angle=0.5)
    moved, still = make_pair(6, setting), make_pair(6, replace(setting, unchanged=True))
    darker = moved.after.intensity < 0.8 * still.after.intensity
    assert [defect.face for defect in moved.defects] == ["extrados", "intrados", "extrados"]
    assert darker.sum() > 100
    assert set(moved.labels[darker]) == {2}


@pytest.mark.parametrize(("kind", "sign"), [("spalling", -1), ("bulge", 1)])
def test_stated_sizes_are_those_of_the_points(kind, sign):
    setting = replace(CLEAN, structure="deck", defects=(kind,))
    pair = make_pair(7, setting)
    (defect,) = pair.defects
    points = pair.after.xyz[pair.labels == 1]
    normal = np.linalg.svd(points - points.mean(0), full_matrices=False)[2][2]
    axis = np.abs(normal).argmax()
    plane = [other for other in range(3) if other != axis]
    earlier = pair.before.xyz[np.abs(pair.before.xyz[:, axis] - defect.centre[axis]) < 0.05]
    grid = np.mgrid[-1:1:0.005, -1:1:0.005].reshape(2, -1).T + np.take(defect.centre, plane)
    same_face = np.abs(pair.after.xyz[:, axis] - defect.centre[axis]) < 0.08
    later = KDTree(pair.after.xyz[same_face][:, plane]).query(grid)[1]
    inside = pair.labels[same_face][later] == 1
    was = earlier[KDTree(earlier[:, plane]).query(grid[inside])[1], axis]
    rise = (pair.after.xyz[same_face][later[inside], axis] - was) * -np.sign(defect.centre[axis])
    assert inside.sum() * 0.005**2 == pytest.approx(defect.area_m2, rel=0.1)
    assert sign * rise.sum() * 0.005**2 == pytest.approx(defect.volume_m3, rel=0.15)
    assert np.quantile(sign * rise, 0.99) == pytest.approx(defect.depth_m, rel=0.25)


def test_noise_lies_along_the_ray():
    setting = replace(CLEAN, points=30_000)
    exact, noisy = (
        next(make_scene(1, replace(setting, noise=n)).before.sweeps()).points.xyz for n in (0, 0.002)
    )
    ray = exact - make_scene(1, setting).before.stations[0]
    assert np.abs(np.cross(ray, noisy - exact)).max() < 1e-9
    assert np.sqrt(np.square(noisy - exact).sum(1).mean()) == pytest.approx(0.002, rel=0.05)


def test_a_long_tunnel_is_read_in_bounded_chunks():
    before, _ = pair_scans(0, Setting(structure="tunnel", points=8_000_000))
    assert len(next(before.chunks())) <= 1_000_000
    assert np.ptp(before.stations[:, 1]) > 12


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"structure": "dam"}, "arch, tunnel, deck"),
        ({"structure": "tunnel", "movement": "x"}, "squat, none"),
        ({"defects": ("rust",)}, "no surface defect"),
        ({"points": 5}, "1,000 to"),
        ({"noise": math.nan}, "noise is nan"),
    ],
)
def test_a_wrong_setting_is_named(wrong, message):
    with pytest.raises(UsageError, match=message):
        Setting(**wrong)


def test_the_command_writes_pairs(cli, tmp_path):
    options = "--structure", "tunnel", "--points", 5000, "--defects", "crack, bulge", "--movement", "none"
    result = cli("synth", "change", "-o", "set", "--count", 2, "--seed", 4, *options, "--json")
    folders = json.loads(result.stdout)["pairs"]
    truth = json.loads((tmp_path / folders[1] / "truth.json").read_text())
    assert (truth["seed"], truth["crs"]) == (5, None)
    assert {defect["kind"] for defect in truth["defects"]} == {"crack", "bulge"}
    assert len(laspy.read(tmp_path / folders[1] / "before.laz")) == 5000


@pytest.mark.parametrize("crs", ["EPSG:25832", "EPSG:2263"])
def test_files_hold_the_pair_at_map_coordinates(tmp_path, crs):
    (folder,) = generate_scans(tmp_path, SMALL, seed=2, crs=crs)
    truth, pair = json.loads((folder / "truth.json").read_text()), make_pair(2, SMALL)
    after = laspy.read(folder / "after.laz")
    assert min(truth["origin"][:2]) > 100_000
    assert np.abs((after.xyz - truth["origin"]) * truth["unit_m"] - pair.after.xyz).max() < 2e-4
    assert np.array_equal(after.label, pair.labels)
    assert np.array_equal(after.intensity, pair.after.intensity)
    scan = read_scan(folder / "before.laz")
    assert scan.frame.crs.to_string() == truth["crs"] == crs
    assert np.ptp(scan.read().xyz, axis=0) == pytest.approx(np.ptp(pair.before.xyz, axis=0), abs=1e-3)
    with pytest.raises(OutputError, match="--overwrite"):
        generate_scans(tmp_path, SMALL, seed=2)


def test_degrees_are_refused(tmp_path):
    with pytest.raises(UsageError, match="no survey grid"):
        generate_scans(tmp_path, SMALL, crs="EPSG:4326")


def test_recall_weighs_each_defect_alike():
    xyz = np.column_stack([np.arange(12), np.zeros((12, 2))])
    labels = [1] * 8 + [0, 0, 3, 3]
    score = score_change(xyz, labels, xyz[[0, 1, 8, 10, 11]] + [0, 0.25, 0])
    assert (score.precision, score.recalls, score.recall) == (0.8, {1: 0.25, 3: 1.0}, 0.625)
    assert score.f1 == pytest.approx(2 * 0.8 * 0.625 / 1.425)


@pytest.mark.parametrize(
    ("label", "flagged", "f1"), [(0, [], 1), (1, [], 0), (0, [[0, 0, 0]], 0), (1, [[0.26, 0, 0]], 0)]
)
def test_scores_with_nothing_to_match(label, flagged, f1):
    assert score_change([[0, 0, 0]], [label], flagged).f1 == f1
