import numpy as np
import pytest
import shapely
from road_scans import bowl, bowl_volume, found, labels_of, lattice, look, points_of
from scipy.spatial.transform import Rotation

from infra_gis.io.buckets import Buckets
from infra_gis.model.scan import Points
from infra_gis.pavement.bowls import greatest_depth
from infra_gis.pavement.grids import blur
from infra_gis.synth.roads import Setting, make_road


@pytest.mark.parametrize(
    ("radius", "depth", "side"), [(0.03, 0.025, 0.6), (0.15, 0.02, 1.0), (0.3, 0.08, 0.75)]
)
def test_a_pothole_is_measured_on_a_grade_however_closely_it_is_cropped(tmp_path, radius, depth, side):
    x, y = lattice(side, side, 0.004)
    hole = bowl(x, y, radius, depth)
    scanned = look(points_of(x, y, 0.08 * x - hole), tmp_path)
    (pothole,) = scanned.survey.distresses
    assert pothole.depth_m == pytest.approx(depth, rel=0.05)
    assert pothole.volume_m3 == pytest.approx(bowl_volume(radius, depth), rel=0.05)
    labelled = labels_of(scanned) == 2
    assert (labelled & (hole > 0)).sum() > 0.85 * (labelled | (hole > 0)).sum()


@pytest.mark.parametrize(
    ("degrees", "origin"), [(40, (3, 2, 1)), (-90, (0, 0, 0)), (180, (0, 0, 0.8)), (140, (0, 0.1, 0.9))]
)
def test_a_sensor_frame_is_levelled(tmp_path, degrees, origin):
    x, y = lattice(0.8, 0.8, 0.009)
    xyz = points_of(x, y, -bowl(x, y, 0.15, 0.04)).xyz
    turned = Rotation.from_euler("x", degrees, degrees=True).apply(xyz) + origin
    (pothole,) = look(Points(turned), tmp_path).survey.distresses
    assert pothole.volume_m3 == pytest.approx(bowl_volume(0.15, 0.04), rel=0.05)


def test_a_mound_is_no_pothole_unless_the_user_says_that_z_points_down(tmp_path):
    x, y = lattice(0.8, 0.8, 0.009)
    points = points_of(x, y, bowl(x, y, 0.15, 0.05))
    scanned = look(points, tmp_path)
    assert not scanned.survey.distresses
    assert "--up" in scanned.notes[0]
    assert len(found(look(points, tmp_path, up=np.array([0.0, 0, -1])), "pothole")) == 1


def test_a_shelf_about_a_deep_core_belongs_to_the_pothole(tmp_path):
    x, y = lattice(1, 1, 0.009)
    z = -0.018 * (np.hypot(x, y) < 0.25) - bowl(x, y, 0.1, 0.035)
    (pothole,) = look(points_of(x, y, z), tmp_path).survey.distresses
    assert pothole.volume_m3 == pytest.approx(np.pi * 0.25**2 * 0.018 + bowl_volume(0.1, 0.035), rel=0.05)


def test_a_rut_and_a_depression_are_no_potholes_but_a_hole_in_the_rut_is(tmp_path):
    x, y = lattice(6, 3.6, 0.015)
    rut = 0.012 * (1 + np.cos(np.pi * np.clip((y - 0.9) / 0.45, -1, 1)))
    dip = 0.02 * (1 + np.cos(np.pi * np.minimum(np.hypot(x + 1.5, y + 0.7) / 0.8, 1)))
    scanned = look(points_of(x, y, -rut - dip - bowl(x, y, 0.12, 0.03, (1, 0.9))), tmp_path)
    (pothole,) = scanned.survey.distresses
    assert pothole.geometry.contains(shapely.Point(1, 0.9))
    assert pothole.depth_m == pytest.approx(0.03, abs=0.005)


def test_the_road_leaves_out_a_footway_a_verge_and_a_car(tmp_path):
    x, y = lattice(12, 10, 0.03)
    car = (np.abs(x - 2) < 2) & (np.abs(y + 1.5) < 0.85)
    dropped = np.clip((np.abs(x + 3) - 0.6) / 0.5, 0, 1)
    grass = np.random.default_rng(2).normal(0, 0.015, len(x))
    z = 0.06 * x - 0.025 * np.abs(y) + 0.12 * (y > 2.5) * dropped + grass * (y < -2.5) + 1.3 * car
    z -= bowl(x, y, 0.3, 0.08, (-2, 0)) + bowl(x, y, 0.2, 0.06, (3, 4))
    scanned = look(points_of(x, y, z), tmp_path)
    road = shapely.union_all([part.geometry for part in scanned.survey.coverage])
    carriageway = shapely.box(-6, -2.5, 6, 2.5) - shapely.box(0, -2.35, 4, -0.65)
    assert (road & carriageway).area > 0.95 * carriageway.area
    assert (road - carriageway - shapely.box(-4.5, 2.5, -1.5, 5)).area < 0.04 * carriageway.area
    assert [one.geometry.contains(shapely.Point(-2, 0)) for one in scanned.survey.distresses] == [True]


def wavy_crack(x, y, width):
    """Whether places are in a crack along y = 0.05 sin 6x from x = -0.6 to 0.6, which is 1.23 m long."""
    return (np.abs(y - 0.05 * np.sin(6 * x)) < width / 2 * np.hypot(1, 0.3 * np.cos(6 * x))) & (abs(x) < 0.6)


@pytest.mark.parametrize(
    ("width", "depth", "shade", "reported"),
    [(0.008, 0.01, None, 0.01), (0.008, 0.0, 0.4, None), (0.02, 0.015, 0.5, 0.015), (0.05, 0.0, 0.4, 0.0)],
)
def test_a_crack_is_found_by_depth_or_by_darkness(tmp_path, width, depth, shade, reported):
    x, y = lattice(1.5, 0.7, 0.004)
    crack = wavy_crack(x, y, width)
    tone = None if shade is None else np.where(crack, shade, 1)
    scanned = look(points_of(x, y, -depth * crack, tone), tmp_path)
    (line,) = scanned.survey.distresses
    assert line.length_m == pytest.approx(1.23, rel=0.05)
    assert line.width_m == pytest.approx(width, rel=0.15)
    assert line.depth_m == (None if reported is None else pytest.approx(reported, rel=0.2))
    labelled = labels_of(scanned) == 1
    assert (labelled & crack).sum() > 0.8 * (labelled | crack).sum()


@pytest.mark.parametrize(("chance", "cracks"), [(0.9, 1), (0.1, 0)])
def test_the_photo_model_decides_on_a_straight_dark_line(tmp_path, chance, cracks):
    x, y = lattice(1.2, 0.5, 0.004)
    points = points_of(x, y, 0 * x, np.where(np.abs(y - 0.1 * x) < 0.004, 0.5, 1))
    scanned = look(points, tmp_path, model=lambda photo: np.full(photo.shape[:2], chance, np.float32))
    assert len(scanned.survey.distresses) == cracks


@pytest.mark.parametrize("half", [0.025, 0.035, 0.04])
def test_the_shadow_of_a_pole_is_no_sealant_where_it_crosses_a_crack(tmp_path, half):
    x, y = lattice(1.5, 2.4, 0.004)
    crack, shade = wavy_crack(x, y, 0.008), np.clip(0.5 + (half - np.abs(x - 0.4 * y)) / 0.03, 0, 1)
    tone = np.where(crack, 0.6, 1) * (1 - 0.5 * shade * (np.abs(y) < 1.1))
    lines = look(points_of(x, y, -0.01 * crack, tone, noise=0.003), tmp_path).survey.distresses
    assert sum(line.length_m for line in lines) == pytest.approx(1.23, rel=0.15)


def test_markings_stains_shadows_and_ironwork_are_no_distress(tmp_path):
    clutter = ("manhole", "drain", "marking", "stain", "shadow")
    road = make_road(7, Setting(length=3, width=3, spacing=0.005, distresses=(), clutter=clutter, every=True))
    scanned = look(road.scan().read(), tmp_path)
    assert not scanned.survey.distresses
    assert scanned.survey.components
    assert not labels_of(scanned).any()


@pytest.mark.parametrize(("seed", "spacing"), [(1, 0.012), (2, 0.018), (1, 0.025), (1, 0.035)])
def test_a_grate_is_no_pothole_where_the_scan_is_too_sparse_to_show_its_slots(tmp_path, seed, spacing):
    setting = Setting(length=4, width=3, spacing=spacing, distresses=(), clutter=("drain",), every=True)
    scanned = look(make_road(seed, setting).scan().read(), tmp_path)
    assert not scanned.survey.distresses


@pytest.mark.parametrize("radius", [0.06, 0.085, 0.12])
def test_a_small_hole_with_upright_walls_is_no_grate(tmp_path, radius):
    x, y = lattice(3, 3, 0.025)
    assert len(found(look(points_of(x, y, -0.08 * (np.hypot(x, y) < radius)), tmp_path), "pothole")) == 1


def test_cracks_are_looked_for_only_where_the_points_are_dense(tmp_path):
    (near, across), (far, beyond) = lattice(1.6, 1.6, 0.006), lattice(1.6, 1.6, 0.02)
    x, y = np.append(near - 0.8, far + 0.8), np.append(across, beyond)
    dense, sparse = look(points_of(x, y, 0 * x), tmp_path).survey.coverage
    assert (dense.looked_for, sparse.looked_for) == (("crack", "pothole"), ("pothole",))
    assert dense.geometry.contains(shapely.box(-1.4, -0.6, -0.1, 0.6))
    assert sparse.geometry.contains(shapely.box(0.4, -0.6, 1.4, 0.6))


def test_buckets_give_back_the_points_of_a_box_with_their_numbers(tmp_path):
    xyz = np.random.default_rng(0).uniform(-2, 2, (3000, 3)) + np.array([-5000, 9000, 0])
    buckets, low, high = Buckets(tmp_path / "points"), np.array([-5001, 8999.5]), np.array([-4999.7, 9001])
    for part in np.split(xyz, 3):
        buckets.add(Points(part))
    assert buckets.squares()[1].sum() == 3000
    points, numbers = buckets.read(low, high)
    assert sorted(numbers) == np.flatnonzero(((xyz[:, :2] >= low) & (xyz[:, :2] < high)).all(1)).tolist()
    assert np.abs(points.xyz - xyz[numbers]).max() < 1e-6


def test_a_wall_that_hides_from_the_camera_counts_in_volume_and_area(tmp_path):
    x, y = lattice(0.7, 0.7, 0.004)
    z, towards = -bowl(x, y, 0.15, 0.08), np.arange(0.004, 0.15, 0.004)[:, None]
    seen = (z + 0.7 * towards >= -bowl(x, y - towards, 0.15, 0.08)).all(0)
    (pothole,) = found(look(points_of(x[seen], y[seen], z[seen]), tmp_path), "pothole")
    assert pothole.volume_m3 == pytest.approx(bowl_volume(0.15, 0.08), rel=0.04)
    assert pothole.area_m2 == pytest.approx(np.pi * 0.15**2, rel=0.04)


def test_a_small_steep_pothole_is_no_larger_than_it_is(tmp_path):
    u, v = lattice(0.6, 0.6, 0.004)
    x, y = 0.8 * u + 0.6 * v, 0.8 * v - 0.6 * u
    (pothole,) = found(look(points_of(x, y, -0.03 * (np.hypot(x, y) < 0.045)), tmp_path), "pothole")
    assert pothole.area_m2 == pytest.approx(np.pi * 0.045**2, rel=0.06)


def test_noise_does_not_deepen_a_wide_floor():
    floor = np.ones((150, 150), bool)
    depths = [np.random.default_rng(seed).normal(0.024, 0.0015, floor.shape) for seed in range(8)]
    naive = np.mean([float(blur(one, 2).max()) for one in depths]) - 0.024
    assert np.mean([greatest_depth(one, floor, 2) for one in depths]) == pytest.approx(
        0.024, abs=0.65 * naive
    )


def test_a_deep_crack_is_as_wide_as_its_lips(tmp_path):
    x, y = lattice(1.5, 0.7, 0.004)
    across = np.abs(y - 0.05 * np.sin(6 * x)) / np.hypot(1, 0.3 * np.cos(6 * x)) / 0.01
    depths = 0.03 * np.maximum(1 - across**4, 0) * (abs(x) < 0.6)
    (line,) = look(points_of(x, y, -depths, np.where(depths > 0, 0.6, 1)), tmp_path).survey.distresses
    assert line.width_m == pytest.approx(0.02, rel=0.035)


def test_part_of_the_joint_of_a_sunken_cover_is_no_crack(tmp_path):
    x, y = lattice(2.4, 2.4, 0.005)
    away = np.hypot(x, y)
    joint = (np.abs(away - 0.3) < 0.005) & (x > 0.17)
    scanned = look(points_of(x, y, -0.006 * (away < 0.33) - 0.02 * joint, np.where(joint, 0.4, 1)), tmp_path)
    assert not scanned.survey.distresses
    assert len(scanned.survey.components) == 1


def test_a_sunken_cover_with_a_deep_joint_is_no_pothole(tmp_path):
    x, y = lattice(2.0, 2.0, 0.004)
    away = np.hypot(x, y)
    joint = np.abs(away - 0.26) < 0.008
    scanned = look(points_of(x, y, -0.013 * (away < 0.29) - 0.013 * joint), tmp_path)
    assert (len(scanned.survey.distresses), len(scanned.survey.components)) == (0, 1)


@pytest.mark.parametrize(("seen", "count"), [(0.0, 0), (0.5, 1)])
def test_a_dark_line_that_the_laser_does_not_see_is_a_shadow(tmp_path, seen, count):
    x, y = lattice(1.5, 1.0, 0.004)
    line = wavy_crack(x, y, 0.012)
    points = points_of(x, y, 0 * x, np.where(line, 0.5, 1))
    laser = (1 - seen * line) * np.random.default_rng(2).normal(100, 8, len(x))
    points = Points(points.xyz, laser.astype("f4"), points.colour)
    scanned = look(points, tmp_path, model=lambda photo: np.ones(photo.shape[:2], "f4"))
    assert len(found(scanned, "crack")) == count


def test_a_smear_and_a_groove_along_the_very_edge_are_no_cracks(tmp_path):
    x, y = lattice(1.5, 0.8, 0.004)
    smear, brink = (np.abs(x) < 0.17) & (np.abs(y) < 0.018), np.abs(y - 0.35) < 0.006
    points = points_of(x, y, -0.012 * brink, np.where(smear, 0.5, 1))
    assert not look(points, tmp_path, model=lambda photo: np.ones(photo.shape[:2], "f4")).survey.distresses
