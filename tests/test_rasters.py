import datetime
import pickle

import numpy as np
import pytest
import rasterio
from image_files import DEGREES, FEET, MERCATOR, UTM, geotiff, photo, wall
from PIL import Image, ImageOps

from infra_gis.errors import InputError
from infra_gis.io import raster_tiles
from infra_gis.io.image_files import list_images
from infra_gis.io.rasters import read_raster
from infra_gis.io.scale_table import match_scales, read_scales
from infra_gis.jobs.info import read_info
from infra_gis.model.raster import Window

NOISE = np.random.default_rng(0).integers(1, 256, (60, 90, 3), np.uint8)


def pixels(path, window=None):
    raster = read_raster(path)
    with raster.open() as read:
        return read(window or raster.whole)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_window_of_a_turned_photo_is_what_a_viewer_shows(tmp_path, suffix, orientation):
    path = photo(tmp_path / f"a.{suffix}", NOISE, orientation=orientation)
    with path.open("rb") as file:
        shown = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert read_raster(path).whole.shape == shown.shape[:2]
    assert np.array_equal(pixels(path, Window(5, 10, 30, 50))[0], shown[10:50, 5:30])


@pytest.mark.parametrize(
    ("gps", "camera"),
    [
        (("S", (33, 30, 0), "W", (70, 15, 36)), (-70.26, -33.5)),
        (("N", (0, 0, 0), "E", (0, 0, 0)), None),
        (("N", (95, 0, 0), "E", (1, 0, 0)), None),
        (("", (5, 0, 0), "", (1, 0, 0)), None),
    ],
)
def test_the_camera_s_position_and_day(tmp_path, gps, camera):
    raster = read_raster(photo(tmp_path / "a.jpg", gps=gps, taken="2024:02:29 10:00:00"))
    assert raster.camera == (camera and pytest.approx(camera))
    assert (raster.taken_on, raster.pixel_size) == (datetime.date(2024, 2, 29), None)


@pytest.mark.parametrize("top", [255, 1023, 4095, 65535])
def test_every_window_of_a_16_bit_file_gets_the_same_stretch(tmp_path, top):
    rgb = NOISE.copy()
    rgb[:30] //= 8
    path = geotiff(tmp_path / "a.tif", np.rint(rgb * (top / 255)).astype(np.uint16))
    assert np.array_equal(pixels(path)[0], rgb)
    assert np.array_equal(pixels(path, Window(0, 0, 90, 30))[0], rgb[:30])


def test_grey_palette_and_band_order(tmp_path):
    assert np.array_equal(pixels(geotiff(tmp_path / "g.tif", NOISE[..., 0]))[0], NOISE[..., [0, 0, 0]])
    with rasterio.open(geotiff(tmp_path / "p.tif", NOISE[..., 0]), "r+") as file:
        file.write_colormap(1, {index: (index, 255 - index, 7, 255) for index in range(256)})
    assert pixels(tmp_path / "p.tif")[0][0, 0].tolist() == [NOISE[0, 0, 0], 255 - NOISE[0, 0, 0], 7]
    with rasterio.open(geotiff(tmp_path / "b.tif", NOISE, photometric="minisblack"), "r+") as file:
        file.colorinterp = [rasterio.enums.ColorInterp[name] for name in ("blue", "green", "red")]
    assert np.array_equal(pixels(tmp_path / "b.tif")[0], NOISE[..., ::-1])


def test_alpha_nodata_and_a_mask_each_hide_pixels(tmp_path):
    rgba = np.dstack([NOISE, np.full((60, 90), 255, np.uint8)])
    rgba[:10, :, 3], rgba[50:, :, :3], rgba[30, :, 0] = 0, 0, 0
    valid = pixels(geotiff(tmp_path / "a.tif", rgba, nodata=0, photometric="rgb", alpha="yes"))[1]
    assert (
        np.flatnonzero(valid.all(1)).tolist() == np.flatnonzero(valid.any(1)).tolist() == list(range(10, 50))
    )
    with rasterio.open(geotiff(tmp_path / "m.tif", NOISE), "r+") as file:
        file.write_mask(valid)
    assert np.array_equal(pixels(tmp_path / "m.tif")[1], valid)


@pytest.mark.parametrize(
    ("crs", "place", "unit"),
    [
        (UTM, (9, 50), "metre"),
        (FEET, (-74, 40.7), "US survey foot"),
        (MERCATOR, (10, 60), "metre"),
        (DEGREES, (10, 60), "degree"),
    ],
)
def test_pixels_have_their_size_on_the_ground(tmp_path, crs, place, unit):
    path = geotiff(tmp_path / "a b#1!.tif", crs=crs, place=place, pixel=0.003)
    info = read_info(path)
    assert (info["kind"], info["crs"], info["unit"], info["pixels"]) == ("raster", crs.srs, unit, [300, 200])
    assert (
        read_raster(path, pixel_size=0.5).pixel_size == info["pixel_size_m"] == pytest.approx(0.003, rel=1e-3)
    )


def test_a_world_file_has_a_place_but_no_unit(tmp_path):
    path = photo(tmp_path / "a.jpg")
    (tmp_path / "a.jgw").write_text("0\n0.01\n0.01\n0\n1000000.005\n200000.005\n")
    assert read_info(path)["bounds"] == pytest.approx([1e6, 2e5, 1e6 + 2, 2e5 + 3], abs=1e-6)
    assert read_raster(path).pixel_size is None
    assert read_raster(path, crs=FEET).pixel_size == pytest.approx(0.003048, rel=1e-4)
    assert read_raster(path, pixel_size=0.004).pixel_size == pytest.approx(0.004)


def test_the_other_pages_of_a_tiff_are_not_left_out_in_silence(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(NOISE)])
    assert "only the first" in read_raster(tmp_path / "a.tif").notes[0]
    assert read_raster(photo(tmp_path / "b.tif")).notes == ()


def test_info_of_a_photo(tmp_path):
    path = photo(tmp_path / "a.jpg", orientation=6, gps=("N", (1, 0, 0), "E", (2, 0, 0)))
    assert (
        read_info(path).items()
        >= {"kind": "photo", "crs": None, "pixels": [200, 300], "camera": [2, 1]}.items()
    )


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_file_that_was_cut_off(tmp_path, suffix):
    path = geotiff(tmp_path / "a.tif", NOISE) if suffix == "tif" else photo(tmp_path / f"a.{suffix}", NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=rf"a\.{suffix}: the image is broken or cut off"):
        pixels(path)


def test_what_is_no_picture_is_refused(tmp_path):
    (tmp_path / "v.tif").write_text(
        '<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand/></VRTDataset>'
    )
    photo(tmp_path / "preview.tif").rename(tmp_path / "a.dng")
    geotiff(tmp_path / "dsm.tif", np.ones((50, 50), np.float32))
    huge = {"tiled": True, "sparse_ok": True, "blockxsize": 8192, "blockysize": 8192, "dtype": "uint8"}
    rasterio.open(
        tmp_path / "huge.tif",
        "w",
        "GTiff",
        400_000,
        400_000,
        1,
        transform=rasterio.Affine.scale(2),
        compress="lzw",
        **huge,
    ).close()
    causes = {
        "v.tif": "not a readable",
        "a.dng": "export it",
        "dsm.tif": "heights",
        "huge.tif": "gigapixels",
        "b.jpg": "no such",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_raster(tmp_path / name)


@pytest.mark.parametrize("step", [1, 3])
def test_tiles_cover_an_image_once_and_can_be_sent_to_another_process(tmp_path, monkeypatch, step):
    monkeypatch.setattr(raster_tiles, "SIDE", 64)
    rgb = wall(201, 300)
    raster, joined = read_raster(geotiff(tmp_path / "a.tif", rgb)), np.zeros((201 // step, 300 // step, 3))
    with raster.open() as read:
        tiles = pickle.loads(pickle.dumps(list(raster_tiles.Tiling(raster.whole, step, 8, 8).tiles(read))))
    for tile in tiles:
        joined[tile.core.within(Window(0, 0, 0, 0))] += tile.rgb[tile.core.within(tile.window)]
    assert len(tiles) > 3 and all(
        max(tile.window.shape) <= 64 and tile.window.left % 8 == 0 for tile in tiles
    )
    assert joined == pytest.approx(rgb.reshape(-1, step, 300 // step, step, 3).mean((1, 3)), abs=0.51)


def test_a_folder_gives_each_image_once_and_nothing_else(tmp_path):
    names = "a.JPG a.dng b.heic ._a.JPG notes.txt sub/a.JPG o/distress.gpkg o/masks/a.png o/overlays/a.jpg"
    for name in names.split():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).touch()
    (tmp_path / "in/sub/loop").symlink_to(tmp_path / "in")
    (tmp_path / "empty").mkdir()
    files, faults = list_images([tmp_path / "in", tmp_path / "in/a.JPG", tmp_path / "empty"])
    assert [file[1:] for file in files] == [("in/a.JPG", "in_a"), ("b.heic", "b"), ("sub/a.JPG", "sub_a")]
    assert faults == [f"{tmp_path / 'empty'}: holds no JPEG, PNG or TIFF; check the folder"]


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("photo,pixel_size\nx/a.jpg,0.5 mm\n\nb.jpg,\n", "0.5 mm"),
        ("\ufeffFile name;Pixel size (mm);Remark\r\nX\\A.JPG;0,5;north\r\n", "0,5mm"),
        ("Pier 3, north\n\nphoto;GSD (mm/px)\nx/a.jpg;0.5\n", "0.5mm"),
        ("gsd_m\timage\n0.0005\tx/a\n", "0.0005m"),
    ],
)
def test_scale_tables_as_they_are_saved(tmp_path, text, size):
    (table := tmp_path / "scales.csv").write_text(text, "utf-8")
    photos = [tmp_path / name for name in ("x/a.jpg", "y/a.jpg", "b.jpg")]
    assert {path: row.size for path, row in match_scales(table, read_scales(table), photos).items()} == {
        photos[0]: size
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("photo,pixel_size\na.jpg,1mm", "line 2 fits both"),
        ("photo,pixel_size\nx/a.jpg,1mm\nx/a,2mm", "lines 2 and 3 differ"),
        ("photo,pixel_size_mm\nx/a.jpg,1,5", "row 2: has more cells"),
        ("x/a.jpg,1mm", "head them"),
        ("", "head them"),
        ("photo,pixel size (µm)\nx/a.jpg,500", "head them"),
    ],
)
def test_an_ambiguous_scale_table_is_refused(tmp_path, text, cause):
    (table := tmp_path / "scales.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        match_scales(table, read_scales(table), [tmp_path / "x/a.jpg", tmp_path / "y/a.jpg"])


def test_a_scale_table_finds_a_name_however_its_accents_and_spaces_are_stored(tmp_path):
    (table := tmp_path / "scales.csv").write_text("photo,pixel_size\nBr\u00fccke\u00a02.jpg,1mm", "utf-8")
    assert len(match_scales(table, read_scales(table), [tmp_path / "Bru\u0308cke 2.jpg"])) == 1


def test_a_prj_gives_a_world_file_its_crs(tmp_path):
    (tmp_path / "a.jgw").write_text("0.002\n0\n0\n-0.002\n500000\n5500000\n")
    (tmp_path / "a.prj").write_text(UTM.to_wkt("WKT1_ESRI"))
    raster = read_raster(photo(tmp_path / "a.jpg"))
    assert raster.frame.crs.to_epsg() == 25832 and raster.pixel_size == pytest.approx(0.002, rel=1e-3)


def test_a_tiff_in_which_white_is_zero(tmp_path):
    raster = read_raster(geotiff(tmp_path / "a.tif", 255 - wall()[..., 1], photometric="miniswhite"))
    with raster.open() as read:
        assert np.array_equal(read(raster.whole)[0][..., 1], wall()[..., 1])
