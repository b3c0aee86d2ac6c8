"""One fact, stated in each way that its format allows, is read alike."""

import laspy
import numpy as np
import pytest
import rasterio
from image_files import geotiff
from PIL import ExifTags, Image
from placings import US_FOOT
from pyproj import CRS
from road_scans import bowl, lattice, points_of

from infra_gis import Frame, Points, assess_pavement, read_info, write_laz
from infra_gis.io.height_raster import write_heights
from infra_gis.io.scan_crs import Stated
from infra_gis.io.surface_models import read_site, site_scan

GRID = (0.02, 0, 590_000, 0, -0.02, 4_500_000)
STEP = np.repeat([[10.0] * 4 + [10.05] * 4], 8, 0)
"""Metres: a step of 50 mm."""


def step_in(path):
    return np.ptp(site_scan(read_site([path], Stated()), coloured=False).read().xyz[:, 2])


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize(("crs", "unit"), [("EPSG:26918+6360", US_FOOT), ("EPSG:2263+5703", 1.0)])
def test_a_surface_model_whose_heights_have_another_unit_than_its_plan(tmp_path, version, crs, unit):
    path = geotiff(tmp_path / "a.tif", STEP / unit, crs=crs, grid=GRID, geotiff_version=version)
    assert step_in(path) == pytest.approx(0.05)


@pytest.mark.parametrize(("unit", "scale"), [("mm", 1.0), ("", 0.001)])
def test_a_surface_model_in_whole_numbers_is_no_grey_picture(tmp_path, unit, scale):
    path = geotiff(tmp_path / "a.tif", np.uint16(np.rint(STEP * 1000)), crs="EPSG:26918", grid=GRID)
    with rasterio.open(path, "r+") as file:
        file.units, file.scales = [unit], [scale]
    assert step_in(path) == pytest.approx(0.05)


def test_a_written_surface_keeps_the_unit_of_its_heights(tmp_path):
    frame = Frame(CRS(26918), None, (590_000.0, 4_500_000.0, 0.0), 1.0, US_FOOT)
    write_heights(tmp_path / "a.tif", frame, 0.02, {(0, 0): STEP})
    assert step_in(tmp_path / "a.tif") == pytest.approx(0.05, abs=1e-5)


@pytest.mark.parametrize(("tags", "dpi"), [({}, 300), ({ExifTags.Base.FNumber: 4.0}, None)])
def test_a_camera_does_not_know_the_resolution_of_a_drawing(tmp_path, tags, dpi):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = tags
    Image.new("L", (64, 64), 255).save(tmp_path / "a.jpg", dpi=(300, 300), exif=exif)
    assert read_info(tmp_path / "a.jpg")["dpi"] == dpi


@pytest.mark.parametrize("point_format", [1, 8])
def test_a_labelled_cloud_keeps_what_its_files_said_of_each_point(tmp_path, point_format):
    x, y = lattice(1, 1, 0.01)
    header = laspy.LasHeader(point_format=point_format)
    header.scales, header.global_encoding.gps_time_type = [1e-4] * 3, 1
    header.add_extra_dim(laspy.ExtraBytesParams("range", "u2", scales=[0.01], offsets=[0]))
    header.add_extra_dims([laspy.ExtraBytesParams("normal", "3f4"), laspy.ExtraBytesParams("label", "f4")])
    cloud, count = laspy.LasData(header), np.arange(len(x))
    cloud.xyz = points_of(x, y, -bowl(x, y, 0.1, 0.04)).xyz
    cloud.gps_time, cloud.range, cloud.normal = 3e8 + count / 7, count / 100, np.c_[x, y, count]
    cloud.classification, cloud.return_number, cloud.withheld = count % 12, count % 3 + 1, count % 9 == 0
    cloud["nir" if point_format == 8 else "scan_angle_rank"] = count % 30
    cloud[x < 0.3].write(tmp_path / "a.laz")
    write_laz(tmp_path / "b.laz", Frame(), [(Points(cloud.xyz[x >= 0.3]), {})])
    assess_pavement(tmp_path / "?.laz", tmp_path / "out")
    given, written = cloud[(x < 0.3) & (count % 9 > 0)], laspy.read(tmp_path / "out/labelled.laz")
    first, rest = written[: len(given)], written[len(given) :]
    for name in ("x", "gps_time", "range", "normal", "classification", "return_number"):
        assert np.asarray(first[name]) == pytest.approx(np.asarray(given[name]), abs=1e-4, rel=0)
    own = first.nir if point_format == 8 else np.rint(first.scan_angle * 0.006)
    assert (own == given["nir" if point_format == 8 else "scan_angle_rank"]).all()
    assert len(rest) == (x >= 0.3).sum() and not rest.gps_time.any()
    assert set(written.label) == {0, 2} and written.header.global_encoding.gps_time_type == 1
