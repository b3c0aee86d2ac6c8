import datetime

import cv2
import numpy as np
import pytest
import shapely
from pyproj import CRS
from road_scans import bowl, found

from infra_gis import Streets, assess_pavement, read_scan
from infra_gis.io.las import write_laz
from infra_gis.io.road_set import write_inventory, write_views
from infra_gis.io.scan_crs import Stated
from infra_gis.io.surface_models import read_site, site_scan
from infra_gis.jobs.pavement_scan import survey_scan
from infra_gis.model.frame import Frame
from infra_gis.model.raster import Window
from infra_gis.model.road import Road
from infra_gis.model.scan import FromVideo, Points, Scan

FRAME = Frame(CRS(32632), None, (500_000.0, 5_000_000.0, 0.0))
DAY = datetime.date(2025, 6, 12)


def filmed(length, width, spacing, depth, tone=lambda x, y: 1 + 0 * x, noise=0.0007):
    """As a reconstruction gives it: on a grid, blurred, and with errors that neighbours share."""
    x, y = np.meshgrid(np.arange(-length / 2, length / 2, spacing), np.arange(-width / 2, width / 2, spacing))
    errors, grain = np.random.default_rng(0).standard_normal((2, *x.shape))
    z = cv2.GaussianBlur(7 * noise * errors - depth(x, y), (0, 0), 2)
    grey = cv2.GaussianBlur(100 * tone(x, y) * (1 + 0.15 * grain * (tone(x, y) <= 1)), (0, 0), 1)
    colour = np.repeat(grey.reshape(-1, 1), 3, 1).astype(np.uint8)
    return Points(np.column_stack([x.ravel(), y.ravel(), z.ravel()]), None, colour)


def test_blur_does_not_widen_what_is_real_and_mismatches_are_not_distress(tmp_path):
    def depth(x, y):
        on_paint, spike = bowl(x, y, 0.06, 0.05, (0, 0.8)), bowl(x, y, 0.025, 0.06, (1, 0))
        return bowl(x, y, 0.05, 0.03) + on_paint + spike

    def tone(x, y):
        crack = (np.abs(y + 0.6 + 0.03 * np.sin(9 * x)) < 0.0035) & (np.abs(x) < 1)
        return np.where(np.abs(y - 0.8) < 0.08, 2.2, 1 - 0.65 * crack)

    points = filmed(3, 2.4, 0.004, depth, tone)
    scan = Scan("road", Frame(), len(points), lambda: iter([points]), video=FromVideo(0.0007))
    scanned = survey_scan(scan, tmp_path)
    (hole,), (crack,) = found(scanned, "pothole"), found(scanned, "crack")
    assert (2 * np.sqrt(hole.area_m2 / np.pi), hole.depth_m) == pytest.approx((0.1, 0.03), rel=0.07)
    assert (crack.width_m, crack.depth_m) == (pytest.approx(0.007, abs=0.002), None)


@pytest.mark.parametrize(("spacing", "noise"), [(0.008, 0.0028), (0.004, 0.002)])
@pytest.mark.parametrize(("tone", "count"), [(0.8, 1), (1.0, 0)])
def test_a_wide_shallow_pothole_is_found_where_its_colour_agrees(tmp_path, tone, count, spacing, noise):
    def inside(x, y):
        return np.clip((0.28 - np.hypot(x, y)) / 0.05, 0, 1)

    def tones(x, y):
        return 1 - (1 - tone) * inside(x, y) - 0.2 * inside(x - 1, y)  # The second is a stain.

    points = filmed(3.2, 2.4, spacing, lambda x, y: 0.015 * inside(x, y), tones, noise=noise)
    scan = Scan("road", Frame(), len(points), lambda: iter([points]), video=FromVideo(noise))
    holes = found(survey_scan(scan, tmp_path), "pothole")
    assert [hole.geometry.contains(shapely.Point(0, 0)) for hole in holes] == [True] * count


@pytest.mark.parametrize(
    ("spacing", "noise", "assessed"),
    [(0.006, 0.003, ["crack"]), (0.008, 0.003, [])],
)
def test_what_noise_could_hide_is_not_called_sound(tmp_path, spacing, noise, assessed):
    points = filmed(4, 2.8, spacing, lambda x, y: bowl(x, y, 0.25, 0.06), noise=0.0005)
    write_laz(tmp_path / "road.laz", FRAME, [(points, {})], video=FromVideo(noise, 8.0, DAY))
    result = assess_pavement(tmp_path / "road.laz", tmp_path / "out")
    assert [kind for kind in result.survey.looked_for if kind in ("crack", "pothole")] == assessed
    assert len(found(result, "pothole")) == 1
    assert any("Potholes count as not looked" in note for note in result.notes)
    assert [one["pci"] is not None for one in result.rated.sections] == [bool(assessed)]


@pytest.mark.parametrize(("noise", "kinds"), [(0.0008, ["pothole", "rutting"]), (0.004, ["pothole"])])
def test_the_file_alone_says_how_far_to_trust_it(tmp_path, noise, kinds):
    def depth(x, y):
        return bowl(x, y, 0.25, 0.05, (2, -0.8)) + 0.012 * np.exp(-(((y - 0.8) / 0.3) ** 2))

    points = filmed(14, 3.5, 0.0095, depth, noise=0.0005)
    write_laz(tmp_path / "road.laz", FRAME, [(points, {})], video=FromVideo(noise, 8.0, DAY))
    write_inventory(tmp_path / "streets.gpkg", FRAME, Road("A", shapely.LineString([(-12, 5), (12, 5)]), 3.5))
    result = assess_pavement(
        tmp_path / "road.laz", tmp_path / "out", streets=Streets(tmp_path / "streets.gpkg")
    )
    survey = result.survey
    assert sorted({one.kind for one in survey.distresses}) == kinds
    assert ("rutting" in survey.looked_for) == ("rutting" in kinds)
    assert (survey.facts["noise_m"], survey.facts["position_error_m"], survey.surveyed_on) == (
        noise,
        8.0,
        DAY,
    )
    assert "iri" not in survey.facts
    (hole,) = found(result, "pothole")
    assert (hole.asset, hole.offset_m) == ("A", pytest.approx(0.8, abs=0.1))


def test_a_surface_model_says_so_too(tmp_path):
    paths, whole, video = (
        (tmp_path / "o.tif", tmp_path / "s.tif"),
        Window(0, 0, 8, 8),
        FromVideo(0.002, 6.0, DAY),
    )
    view = whole, np.full((8, 8, 3), 99, np.uint8), np.zeros((8, 8))
    write_views(paths, FRAME, (0, 0), 0.01, whole, [view], video=video)
    assert site_scan(read_site(paths, Stated()), coloured=True).video == video


def test_a_poles_shadow_does_not_hide_the_crack_that_it_crosses(tmp_path):
    def tone(x, y):
        crack = (np.abs(y + 0.04 * np.sin(9 * x)) < 0.007) & (np.abs(x) < 0.9)
        return (1 - 0.55 * crack) * (1 - 0.5 * (np.abs(x - 0.6 * y) < 0.035))

    points = filmed(2.4, 2.4, 0.005, lambda x, y: 0 * x, tone)
    scan = Scan("road", Frame(), len(points), lambda: iter([points]), video=FromVideo(0.0007))
    cracks = found(survey_scan(scan, tmp_path), "crack")
    assert sum(crack.length_m for crack in cracks) == pytest.approx(1.85, abs=0.25)


def test_a_surface_with_no_track_is_known_to_be_in_metres(tmp_path):
    points = filmed(0.2, 0.2, 0.01, lambda x, y: 0 * x)
    write_laz(tmp_path / "road.laz", Frame(), [(points, {})], video=FromVideo(0.001))
    assert not read_scan(tmp_path / "road.laz").notes
