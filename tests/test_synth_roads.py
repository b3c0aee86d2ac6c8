import json
from dataclasses import replace

import laspy
import numpy as np
import pytest
import rasterio
import shapely

from infra_gis import RoadSetting, generate_roads, read_survey
from infra_gis.errors import OutputError, UsageError
from infra_gis.synth.roads import PARTS, make_road

SMALL = RoadSetting(length=6, width=3, spacing=0.02, every=True)


def only(*distresses, **changes):
    return RoadSetting(distresses=distresses, clutter=(), every=True, **changes)


def grid_over(shape, step):
    west, south, east, north = shape.buffer(0.03).bounds
    return np.meshgrid(np.arange(west, east, step), np.arange(south, north, step))


def test_a_seed_gives_one_road_whatever_its_scan():
    road, again = make_road(3, SMALL), make_road(3, replace(SMALL, spacing=0.05, noise=0.01, tilt=20))
    assert road.distresses == again.distresses != make_road(4, SMALL).distresses
    np.testing.assert_array_equal(road.scan().read().xyz, make_road(3, SMALL).scan().read().xyz)


def test_points_have_the_stated_spacing_noise_and_tilt():
    road = make_road(1, replace(SMALL, clutter=(), sides="none", noise=0.002, tilt=30))
    xyz = road.scan().read().xyz @ road.turn
    assert len(xyz) == pytest.approx(6 * 3 / 0.02**2, rel=0.01)
    assert np.std(xyz[:, 2] - road.at(*xyz[:, :2].T).height) == pytest.approx(0.002, rel=0.02)
    assert np.degrees(np.arccos(road.turn[2, 2])) == pytest.approx(30)


@pytest.mark.parametrize("seed", range(3))
def test_a_pothole_is_as_large_as_its_truth(seed):
    road = make_road(seed, only("pothole", length=6))
    hole = road.distresses[0]
    step = hole.width_m / 100
    ground = road.at(*grid_over(hole.geometry, step))
    below = (road.layout.height(ground.station, ground.offset) - ground.height)[ground.label == 2]
    assert len(below) * step**2 == pytest.approx(hole.area_m2, rel=0.02)
    assert below.sum() * step**2 == pytest.approx(hole.volume_m3, rel=0.03)
    assert below.max() == pytest.approx(hole.depth_m, abs=0.0015)


@pytest.mark.parametrize("kind", ["longitudinal", "transverse", "edge", "sealed"])
def test_a_crack_is_as_wide_as_its_truth(kind):
    road = make_road(2, only(kind, length=4, width=3, wear=0))
    (crack,) = road.distresses
    ground = road.at(*grid_over(crack.geometry, 0.002))
    assert (ground.label == 1).sum() * 0.002**2 == pytest.approx(crack.length_m * crack.width_m, rel=0.04)
    assert kind in crack.note


def test_every_kind_occurs_and_stays_on_the_carriageway():
    road = make_road(0, RoadSetting(length=80, width=7, every=True))
    assert {each.pci_code for each in road.distresses} == {1, 3, 6, 7, 10, 13, 15}
    assert all(road.carriageway.buffer(0.01).covers(each.geometry) for each in road.distresses)
    assert min(crack.width_m for crack in road.cracks) >= 0.005


def test_a_car_hides_the_ground_behind_it():
    road = make_road(0, RoadSetting(length=8, spacing=0.05, distresses=(), clutter=("car",), every=True))
    parts = np.concatenate([sweep.parts for sweep in road.sweeps()])
    assert (parts == PARTS.index("car")).any()
    assert len(parts) < road.scan().count - 3 * 1.2 / 0.05**2


def test_the_profile_has_the_iri_that_was_asked_for():
    road = make_road(5, only(length=100, iri=3.0))
    assert road.iri(road.layout.wheel_paths[0]) == pytest.approx(3.0, rel=0.02)


def test_the_files_lie_on_one_another(tmp_path):
    (folder,) = generate_roads(
        tmp_path, only("pothole", length=4, spacing=0.02), seed=2, crs="EPSG:2263", orthophoto=True
    )
    cloud, survey = laspy.read(folder / "road.laz"), read_survey(folder / "truth.gpkg")
    xyz = survey.frame.from_source(cloud.xyz)
    holes = shapely.union_all([each.geometry for each in survey.distresses if each.kind == "pothole"])
    assert (cloud.label == 2).any()
    assert shapely.contains_xy(holes.buffer(0.002), *xyz[cloud.label == 2, :2].T).all()
    with rasterio.open(folder / "surface.tif") as model:
        some = cloud.xyz[np.asarray(cloud.part) == 0][::100]
        assert np.nanmedian(np.abs(np.ravel(list(model.sample(some[:, :2]))) - some[:, 2])) < 0.01  # feet
    assert len(json.loads((folder / "truth.json").read_text())["distresses"]) == len(survey.distresses)
    with pytest.raises(OutputError, match="--overwrite"):
        generate_roads(tmp_path, SMALL, seed=2)
    generate_roads(tmp_path, SMALL, seed=2, overwrite=True)
    assert not (folder / "ortho.tif").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"spacing": 0}, "--spacing"),
        ({"length": float("nan")}, "--length"),
        ({"distresses": ("hole",)}, "'hole' is none of"),
        ({"sides": "wall"}, "--sides"),
        ({"length": 1000, "radius": 100}, "at least 400 m"),
    ],
)
def test_a_road_that_cannot_be_is_refused(changes, message):
    with pytest.raises(UsageError, match=message):
        RoadSetting(**changes)


def test_the_command_writes_a_road(cli, tmp_path):
    done = cli(
        "synth", "roads", "--length", 3, "--spacing", 0.05, "--radius", "inf", "--no-colour", "-o", "out"
    )
    assert done.returncode == 0, done.stderr
    assert "red" not in laspy.read(tmp_path / "out/0000000/road.laz").point_format.dimension_names
