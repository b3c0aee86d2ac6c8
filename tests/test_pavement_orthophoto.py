import cv2
import numpy as np
import pytest
import rasterio
import shapely
from pyproj import CRS

from infra_gis import assess_pavement
from infra_gis.errors import InputError
from infra_gis.io.road_set import write_inventory
from infra_gis.jobs.pavement_orthophoto import survey_orthophotos
from infra_gis.jobs.road_streets import Streets
from infra_gis.model.frame import Frame
from infra_gis.model.road import Road
from infra_gis.model.survey import Distress
from infra_gis.pavement.grading import grade
from infra_gis.pavement.photo_lines import true_cracks

PIXEL, FOOT = 0.004, 1200 / 3937
WEST, NORTH = 500_000.0, 200_000.0


def write(path, values, pixel, crs="EPSG:25832", unit=1.0, east=0.0):
    bands = np.moveaxis(np.atleast_3d(values), -1, 0)
    grid = rasterio.Affine(pixel / unit, 0, WEST + east / unit, 0, -pixel / unit, NORTH)
    count, height, width = bands.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, crs, grid, values.dtype) as file:
        file.write(bands)
    return path


@pytest.fixture(scope="module")
def scene():
    """3.2 by 2.56 m with a crack 2.4 m long and 14 mm wide, and a bowl 0.4 m across and 40 mm deep."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[:640, :800] * PIXEL
    away = np.abs(y - 0.6 - 0.05 * np.sin(3 * x) - 0.004 * np.sin(40 * x))
    crack = np.clip((0.007 - away) / PIXEL + 0.5, 0, 1) * (np.abs(x - 1.6) < 1.2)
    bowl = 0.04 * np.maximum(1 - (np.hypot(x - 1.6, y - 1.7) / 0.2) ** 4, 0)
    grey = (120 + cv2.GaussianBlur(random.normal(0, 20, x.shape), (0, 0), 0.8)) * (1 - 0.6 * crack)
    height = 50 + 0.03 * x - bowl - 0.012 * crack + random.normal(0, 0.001, x.shape)
    return np.dstack([grey] * 3).astype(np.uint8), height.astype(np.float32)


def surveyed(tmp_path, *paths, **options):
    found = survey_orthophotos(paths, tmp_path, **options)
    west, south, east, north = found.survey.coverage[0].geometry.bounds
    road = Road("A", shapely.LineString([(west, (south + north) / 2), (east, (south + north) / 2)]))
    return grade(found.survey, [road], found.heights)


def check_crack(survey):
    cracks = [each for each in survey.distresses if each.severity and each.kind == "crack"]
    assert sum(each.length_m for each in cracks) == pytest.approx(2.42, rel=0.07)
    assert {each.severity for each in cracks} == {"M"}


def test_a_photo_alone_assesses_only_cracks_and_an_overlap_counts_once(scene, tmp_path):
    first = write(tmp_path / "a.tif", scene[0][:, :520], PIXEL)
    second = write(tmp_path / "b.tif", scene[0][:, 300:], PIXEL, east=300 * PIXEL)
    survey = surveyed(tmp_path, first, second)
    check_crack(survey)
    assert survey.looked_for == ("crack", "alligator_crack", "block_crack")
    assert survey.coverage[0].area_m2 == pytest.approx(3.2 * 2.56, rel=0.01)


@pytest.mark.parametrize(
    ("step", "crs", "unit"), [(1, "EPSG:25832", 1), (4, "EPSG:2263", FOOT), (1, None, 1)]
)
def test_a_surface_model_gives_the_pothole_its_depth(scene, tmp_path, step, crs, unit):
    heights = cv2.resize(scene[1], None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA) / unit
    heights[:8, :8] = -9999  # not declared
    model = write(tmp_path / "dsm.tif", heights.astype(np.float32), PIXEL * step, crs, unit)
    survey = surveyed(tmp_path, write(tmp_path / "ortho.tif", scene[0], PIXEL, crs, unit), model)
    check_crack(survey)
    (hole,) = (each for each in survey.distresses if each.kind == "pothole")
    assert (hole.depth_m, hole.severity) == (pytest.approx(0.04, rel=0.06), "M")
    assert hole.volume_m3 == pytest.approx(2 / 3 * np.pi * 0.2**2 * 0.04, rel=0.1)
    centre = survey.frame.to_source(shapely.get_coordinates(hole.geometry.centroid)[0])
    assert (centre - (WEST, NORTH)) * unit == pytest.approx([1.6, -1.7], abs=0.015)


def test_a_plain_photo_needs_its_pixel_size(scene, tmp_path):
    cv2.imwrite(tmp_path / "road.png", scene[0])
    with pytest.raises(InputError, match="--pixel-size"):
        surveyed(tmp_path, tmp_path / "road.png")
    check_crack(surveyed(tmp_path, tmp_path / "road.png", pixel_size=PIXEL))


@pytest.mark.parametrize(
    ("pixel", "model", "message"),
    [
        (0.05, None, "too coarse for cracks"),
        (PIXEL, {"crs": "EPSG:25833"}, "CRS"),
        (PIXEL, {"east": 50}, "nowhere"),
    ],
)
def test_rasters_that_cannot_show_a_road_are_refused(scene, tmp_path, pixel, model, message):
    paths = [write(tmp_path / "ortho.tif", scene[0], pixel)]
    paths += [write(tmp_path / "dsm.tif", scene[1], PIXEL, **model)] if model else []
    with pytest.raises(InputError, match=message):
        surveyed(tmp_path, *paths)


def test_a_photo_alone_reports_nothing_beyond_the_stated_width(scene, tmp_path):
    both = np.vstack([scene[0][:320], scene[0][:320]])  # Its cracks lie 0.6 and 1.88 m from the top.
    centre = shapely.LineString([(WEST, NORTH - 0.6), (WEST + 3.2, NORTH - 0.6)])
    write_inventory(tmp_path / "line.gpkg", Frame(CRS(25832)), Road("A", centre, 1.2))
    photo, streets = write(tmp_path / "ortho.tif", both, PIXEL), Streets(tmp_path / "line.gpkg")
    survey = (result := assess_pavement(photo, tmp_path / "out", streets=streets)).survey
    assert not any("give --centerline" in note for note in result.notes)
    check_crack(survey)
    assert sum(part.area_m2 for part in survey.coverage) == pytest.approx(3.2 * 1.2, rel=0.02)


def test_joints_shadows_and_smears_in_a_photo_are_no_cracks():
    def line(y, length, width, sway, error=0.001):
        x = np.arange(0, length, 0.008)
        shape = shapely.LineString(np.c_[x, y + sway * (np.sin(9 * x) + 0.3 * np.sin(70 * x))])
        return Distress("crack", shape, width_m=width, width_error_m=error)

    cracks = [line(0, 2, 0.008, 0.01), line(1, 3, 0.05, 0.04)]
    joint, pole, smear = line(2, 2, 0.008, 0.0003), line(3, 3, 0.08, 0.002), line(4, 0.4, 0.07, 0.02)
    assert true_cracks([*cracks, joint, pole, smear, line(5, 0.7, 0.01, 0.01, error=0.007)]) == cracks
    assert true_cracks([]) == []
