"""What one image shows, and how large it is."""

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from image_files import (
    BLUE,
    DARK,
    DEGREES,
    FEET,
    GREY,
    MERCATOR,
    RUST,
    UTM,
    colour_model,
    geotiff,
    photo,
    wall,
)
from PIL import Image

from infra_gis.defects.findings import gather
from infra_gis.defects.plan import make_plan
from infra_gis.defects.tiles import examine
from infra_gis.inference.photos import reach_out
from infra_gis.io import raster_tiles
from infra_gis.io.geopackage import read_survey
from infra_gis.jobs.defects import detect_defects
from infra_gis.model.raster import Raster, Tile
from infra_gis.synth.orthophotos import Look, ground_grid, make_orthophoto


@pytest.fixture
def survey_of(tmp_path):
    def run(path, **options):
        detect_defects(path, tmp_path / "out", model=colour_model(tmp_path / "m.onnx"), **options)
        return read_survey(tmp_path / "out/distress.gpkg")

    return run


def of_kind(survey, kind):
    return [each for each in survey.distresses if each.kind == kind]


def found_with(rgb, mask, *, from_afar=None, **areas):
    """What the stage makes of an image when a network gives these masks of cracks, and of other kinds."""

    class Given:
        kinds = ("crack", *areas)

        def predict(self, seen, whole=False):
            cracks = mask if seen.shape == rgb.shape or from_afar is None else from_afar
            size = seen.shape[1::-1]
            return np.array([cv2.resize(np.float32(each), size) for each in (cracks, *areas.values())])

    raster = Raster(rgb.shape[1], rgb.shape[0], open=None)
    sighting, _ = examine(
        Tile(rgb, np.ones(mask.shape, bool), raster.whole, raster.whole), Given(), Given.kinds
    )
    return gather(raster, make_plan(raster, Given.kinds), [sighting]).found


def mask_of(made, spare=1.0):
    """As a network draws cracks: wider than they are, whatever their width."""
    bands = [crack.line.buffer(crack.width / 2 + spare) for crack in made.cracks]
    return shapely.contains_xy(shapely.union_all(bands), *np.indices(made.image.shape[:2])[::-1])


@pytest.mark.parametrize("width", [1.2, 1.7, 2.5, 6.3, 24.0])
@pytest.mark.parametrize("look", [Look(0.3, 0.9, 0.03), Look(0.7, 0.7, 0.04)])
def test_width_comes_from_the_image_and_not_from_the_mask(width, look):
    made = make_orthophoto(7, (160, 700), [width], look)
    (crack,) = found_with(made.image, mask_of(made))
    assert crack.width_px == pytest.approx(width, abs=0.3)
    assert abs(crack.width_px - width) < crack.width_error_px < 1 and not crack.width_is_bound
    assert crack.length_px == pytest.approx(made.cracks[0].line.length, rel=0.04)


def test_a_hairline_has_an_upper_bound_and_a_pale_crack_no_width():
    made = make_orthophoto(2, (160, 500), [0.5], Look(0.4, 0.85, 0.02))
    (crack,) = found_with(made.image, mask_of(made))
    assert (crack.width_px, crack.width_is_bound) == (1, True)
    (pale,) = found_with(np.full_like(made.image, 150), mask_of(made))
    assert pale.width_px is None and pale.length_px > 400 and "not measured" in pale.note


def test_a_crack_is_followed_through_a_gap_in_its_mask_only_where_it_goes_on():
    made = make_orthophoto(3, (160, 700), [3.0], Look(0.6, 0.7, 0.03))
    mask = mask_of(made)
    mask[:, 280:420] = False
    (crack,) = found_with(made.image, mask)
    assert crack.length_px == pytest.approx(made.cracks[0].line.length, rel=0.03)
    made.image[:, 280:420] = make_orthophoto(3, (160, 700), []).image[:, 280:420]
    assert len(found_with(made.image, mask)) == 2


@pytest.mark.parametrize("width", [4.0, 12.0])
def test_a_stark_crack_is_whole_although_the_network_marks_little_and_only_one_side(width):
    made = make_orthophoto(5, (200, 800), [width], Look(0.5, 0.85, 0.03))
    mask = mask_of(made, 0)
    mask &= np.roll(mask, int(width / 3), 0)
    mask[:, :350] = mask[:, 420:] = False
    (crack,) = found_with(made.image, mask)
    assert crack.length_px == pytest.approx(made.cracks[0].line.length, rel=0.04)
    assert crack.width_px == pytest.approx(width, abs=0.3)


@pytest.mark.parametrize(("darkness", "count"), [(0.7, 1), (0.15, 0)])
def test_a_line_that_is_a_crack_only_from_afar_counts_if_it_is_stark(darkness, count):
    made = make_orthophoto(6, (200, 700), [2.0], Look(0.4, darkness, 0.02))
    found = found_with(made.image, mask_of(made) & False, from_afar=mask_of(made, 3))
    assert [each.length_px for each in found] == pytest.approx([made.cracks[0].line.length] * count, rel=0.03)


@pytest.mark.parametrize(("wander", "length"), [(4, 815), (0, 100)])
def test_a_crack_that_wanders_gently_is_followed_and_a_bowed_joint_is_not(wander, length):
    rgb, x = np.full((100, 900, 3), GREY, np.uint8), np.arange(50, 851, 10)
    line = np.c_[x, 50 + wander * np.sin(x / 25) + 5 * ((x - 450) / 400) ** 2]
    cv2.polylines(rgb, [np.int32(16 * line)], False, DARK, 2, cv2.LINE_AA, 4)
    mask = rgb[..., 0] < 120
    mask[:, :400] = mask[:, 500:] = False
    assert [each.length_px for each in found_with(rgb, mask)] == pytest.approx([length], rel=0.04)


def test_a_crack_too_wide_for_the_network_is_found_from_afar_and_is_no_pothole():
    made = make_orthophoto(4, (140, 300), [15.0], Look(0.4, 0.8, 0.04))
    rgb, band = (cv2.resize(each, None, fx=4, fy=4) for each in (made.image, np.float32(mask_of(made, 0))))
    holes = band.copy()
    holes[:, 600:], holes[5:30, 900:1000] = 0, 1
    crack, pothole = found_with(rgb, band < 0, from_afar=band, pothole=holes)
    assert crack.length_px == pytest.approx(4 * made.cracks[0].line.length, rel=0.05)
    assert crack.width_px == pytest.approx(60, abs=1)
    assert (pothole.kind, pothole.area_px) == ("pothole", pytest.approx(2500, rel=0.01))


@pytest.mark.parametrize(("chance", "kind"), [(0.7, "spalling"), (0.95, "pothole")])
def test_one_hole_is_a_spall_or_a_pothole_and_may_hold_rust(chance, kind):
    rgb, (spall, pothole, rust) = np.full((200, 400, 3), GREY, np.uint8), np.zeros((3, 200, 400))
    spall[50:150, 50:150], pothole[55:155, 50:150], rust[80:100, 80:100] = 0.8, chance, 0.9
    assert [each.kind for each in found_with(rgb, rust < 0, rust=rust, spalling=spall, pothole=pothole)] == [
        kind,
        "rust",
    ]
    pothole[55:155, 50:120], pothole[55:155, 120:350] = 0, chance
    found = found_with(rgb, rust < 0, spalling=spall, pothole=pothole)
    assert len(found) == 2
    assert sum(each.area_px for each in found) == pytest.approx(((spall + pothole) > 0).sum(), rel=0.01)


@pytest.mark.parametrize("said_by", ["exposure", "software", "jpeg", "jpeg in a tiff", "option"])
def test_widths_are_right_where_a_lens_has_mixed_the_light(tmp_path, survey_of, said_by):
    image = make_orthophoto(7, (160, 600), [4.0], Look(0.9, 0.85, 0.02, in_light=True)).image
    image = np.uint8(np.repeat(image[..., :1] * (200 / np.median(image[..., 0])), 3, 2).clip(0, 255))
    path = photo(tmp_path / "a.png", image, exposed=said_by == "exposure")
    if said_by == "software":
        with rasterio.open(path := geotiff(tmp_path / "a.tif", image), "r+") as file:
            file.update_tags(TIFFTAG_SOFTWARE="ODM 3.5.1")
    elif said_by == "jpeg":
        path = photo(tmp_path / "a.jpg", image)
    elif said_by == "jpeg in a tiff":
        path = geotiff(tmp_path / "a.tif", image, compress="jpeg", photometric="ycbcr", jpeg_quality=90)
    (crack,) = survey_of(path, lens=said_by == "option").distresses
    assert crack.width_px == pytest.approx(4, abs=0.3)


def test_a_crack_as_black_as_nodata_is_still_a_crack(tmp_path, survey_of):
    rgb = np.full((200, 300, 3), GREY, np.uint8)
    rgb[48:54, 50:250], rgb[49:53, 51:249] = DARK, 0
    survey = survey_of(geotiff(tmp_path / "a.tif", rgb, nodata=0))
    assert [round(crack.length_px, -1) for crack in survey.distresses] == [200]
    assert [part.surveyed for part in survey.coverage] == [True]


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_photo_is_not_surveyed(tmp_path, survey_of, level):
    survey = survey_of(photo(tmp_path / "a.jpg", np.full((200, 300, 3), level, np.uint8)))
    assert not survey.distresses and [part.surveyed for part in survey.coverage] == [False]


def test_a_mask_holds_no_speck_that_the_layers_leave_out(tmp_path, survey_of):
    rgb = wall()
    rgb[170:174, 200:206] = DARK
    survey_of(photo(tmp_path / "a.png", rgb), masks=True)
    assert Image.open(tmp_path / "out/masks/a.crack.png").getbbox() == (50, 50, 250, 54)


def test_a_speck_does_not_claim_the_joint_that_it_lies_on():
    rgb, mask = np.full((100, 900, 3), GREY, np.uint8), np.zeros((100, 900), bool)
    rgb[49:52], mask[48:53, 400:430] = DARK, True
    assert sum(each.length_px for each in found_with(rgb, mask)) < 40


@pytest.mark.parametrize(
    ("crs", "place"), [(UTM, (9, 50)), (FEET, (-74, 40.7)), (MERCATOR, (10, 60)), (DEGREES, (151, -34))]
)
def test_sizes_are_true_to_the_ground_and_geometry_is_in_the_source_s_crs(tmp_path, survey_of, crs, place):
    grid = ground_grid(crs, *place, 0.002, turn=30)
    survey = survey_of(geotiff(tmp_path / "a.tif", crs=crs, grid=grid))
    (crack,), (rust,) = of_kind(survey, "crack"), of_kind(survey, "rust")
    assert (crack.length_m, crack.width_m) == pytest.approx((0.4, 0.008), rel=0.04)
    assert (rust.area_m2, rust.length_m, rust.width_m) == pytest.approx((0.0048, 0.08, 0.06), rel=0.01)
    assert survey.frame.crs == crs and (crack.placed, crack.source) == ("surface", "a.tif")
    middle = survey.frame.to_source(rust.geometry.centroid.coords[0])
    assert np.linalg.solve(np.reshape(grid, (2, 3))[:, :2], middle - grid[2::3]) == pytest.approx(
        (120, 135), abs=0.1
    )
    assert survey.coverage[0].area_m2 == pytest.approx(0.24, rel=0.01)


def test_pixels_that_are_not_square_on_the_ground(tmp_path, survey_of):
    rgb = wall(300, 400)
    rgb[60:260, 330:334] = DARK
    survey = survey_of(geotiff(tmp_path / "a.tif", rgb, grid=(0.002, 0, 5e5, 0, -0.004, 55e5)))
    sizes = sorted((crack.length_m, crack.width_m) for crack in of_kind(survey, "crack"))
    assert np.array(sizes) == pytest.approx(np.array([(0.4, 0.016), (0.8, 0.008)]), rel=0.04)


@pytest.mark.parametrize("pixel", [0.003, 0.0005])
def test_tiles_leave_no_seams(tmp_path, survey_of, monkeypatch, pixel):
    monkeypatch.setattr(raster_tiles, "SIDE", 384)
    rgb = np.full((600, 1300, 3), GREY, np.uint8)
    cv2.line(rgb, (30, 20), (1230, 320), DARK, 3, cv2.LINE_AA)
    cv2.line(rgb, (630, 170), (630, 370), DARK, 3, cv2.LINE_AA)
    rgb[400:580, 100:900] = RUST
    survey = survey_of(geotiff(tmp_path / "a.tif", rgb, pixel=pixel), masks=True)
    (crack,), (rust,) = of_kind(survey, "crack"), of_kind(survey, "rust")
    assert crack.length_px == pytest.approx(np.hypot(1200, 300) + 200, rel=0.01)
    assert rust.area_px == pytest.approx(180 * 800, rel=1e-3) and not rust.geometry.interiors
    assert [part.surveyed for part in survey.coverage] == [True]
    masks = {kind: np.asarray(Image.open(tmp_path / f"out/masks/a.{kind}.png")) for kind in ("crack", "rust")}
    assert np.array_equal(masks["crack"] == 255, rgb.max(2) < 127.5)
    assert ((masks["rust"] == 255) != (rgb == RUST).all(2)).sum() <= 4


@pytest.mark.parametrize("cell", [16, 60])
def test_a_dense_network_is_one_area_and_a_wide_one_stays_lines(tmp_path, survey_of, cell):
    rgb = np.full((400, 700, 3), GREY, np.uint8)
    for at in range(50, 291, cell):
        rgb[at : at + 2, 50:292] = rgb[50:292, at : at + 2] = DARK
    rgb[170:172, 290:650] = DARK
    survey = survey_of(geotiff(tmp_path / "a.tif", rgb, pixel=0.003))
    (network,), (tail,) = of_kind(survey, "alligator_crack"), of_kind(survey, "crack")
    assert (network.area_px, tail.length_px) == pytest.approx((242**2, 358), rel=0.05)
    if cell == 60:
        survey = survey_of(
            geotiff(tmp_path / "a.tif", np.kron(rgb, np.ones((2, 2, 1), np.uint8)), pixel=0.01),
            overwrite=True,
        )
        assert [each.kind for each in survey.distresses] == ["crack"]


@pytest.mark.parametrize("declared", ["nodata", "alpha", "nothing"])
def test_the_edge_of_the_data_is_no_crack_and_is_not_surveyed(tmp_path, survey_of, declared):
    rgb = wall(300, 400)
    rgb[:, 319] = 70
    rgb[:, 320:] = rgb[230:232] = 0
    options = {"nodata": {"nodata": 0}, "alpha": {"photometric": "rgb", "alpha": "yes"}, "nothing": {}}[
        declared
    ]
    pixels = np.dstack([rgb, rgb.any(2) * np.uint8(255)]) if declared == "alpha" else rgb
    survey = survey_of(geotiff(tmp_path / "a.tif", pixels, **options))
    assert [round(crack.length_px, -1) for crack in of_kind(survey, "crack")] == [200]
    areas = {part.surveyed: part.area_m2 / 0.002**2 for part in survey.coverage}
    assert areas == pytest.approx({True: 317 * 292, False: 400 * 300 - 317 * 292}, rel=0.01)


def test_without_a_scale_sizes_are_pixels_and_geometry_lies_on_the_photo(tmp_path, survey_of):
    survey = survey_of(photo(tmp_path / "a.jpg", np.rot90(wall()), orientation=6), masks=True)
    (crack,), (rust,) = of_kind(survey, "crack"), of_kind(survey, "rust")
    assert (crack.length_m, crack.width_m, crack.width_error_m, rust.area_m2) == (None,) * 4
    assert (crack.length_px, rust.area_px) == pytest.approx((200, 1200), rel=0.04)
    assert crack.width_px == pytest.approx(4, abs=0.3)
    assert rust.geometry.bounds == pytest.approx((100, -150, 140, -120)) and rust.placed == "image"
    assert survey.frame.crs is None and survey.coverage[0].area_m2 is None
    assert Image.open(tmp_path / "out/masks/a.rust.png").getbbox() == (100, 120, 140, 150)


def test_a_component_is_no_distress_and_other_kinds_are_not_looked_for(tmp_path, survey_of):
    rgb = wall()
    rgb[160:190, 200:260] = BLUE
    survey = survey_of(geotiff(tmp_path / "a.tif", rgb))
    assert [each.kind for each in survey.distresses] == ["crack", "rust"]
    assert [(each.kind, round(each.geometry.area, 4)) for each in survey.components] == [("bearing", 0.0072)]
    assert survey.looked_for == ("crack", "rust", "bearing", "alligator_crack")
    assert [(each.role, each.name) for each in survey.inputs] == [("image", "a.tif"), ("weights", "m.onnx")]


@pytest.mark.parametrize(("starts", "count"), [([100], 0), ([100, 200], 2), ([100, 400], 0)])
def test_a_short_mark_is_a_crack_only_beside_another(starts, count):
    mask = np.zeros((96, 512), bool)
    for start in starts:
        mask[47:50, start : start + 38] = True
    rgb = np.dstack([np.where(mask, 60, 170).astype(np.uint8)] * 3)
    rgb += np.random.default_rng(0).integers(0, 6, rgb.shape, np.uint8)
    assert len(found_with(rgb, mask)) == count


@pytest.mark.parametrize(("core", "areas"), [(0.9, [3600]), (0.4, [])])
def test_a_spall_reaches_as_far_as_it_is_likely_if_part_of_it_is_sure(core, areas):
    chances = np.zeros((128, 128), np.float32)
    chances[30:90, 30:90], chances[50:70, 50:70] = 0.3, core
    reach_out(chances)
    rgb = np.random.default_rng(0).integers(150, 170, (128, 128, 3), np.uint8)
    found = found_with(rgb, chances < 0, spalling=chances)
    assert [each.area_px for each in found] == pytest.approx(areas, rel=0.01)
