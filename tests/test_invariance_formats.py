"""One fact, stated in each way that its format allows, is read alike."""

import numpy as np
import pytest
import rasterio
from image_files import geotiff
from PIL import ExifTags, Image
from placings import US_FOOT
from pyproj import CRS

from infra_gis import Frame, read_info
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
