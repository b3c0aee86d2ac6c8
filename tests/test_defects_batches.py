"""The defects command, and many images in one survey."""

import datetime
import json
import re

import numpy as np
import pyogrio
import pytest
from image_files import DEGREES, GREY, MERCATOR, UTM, colour_model, geotiff, photo
from PIL import Image
from pyproj import Transformer

from infra_gis.errors import InputError, OutputError, UsageError
from infra_gis.io.geopackage import read_survey
from infra_gis.jobs.defects import detect_defects
from infra_gis.jobs.defects_notes import describe_image
from infra_gis.jobs.synth_defects import generate_defects
from infra_gis.synth.orthophotos import make_orthophoto

HERE = ("N", (50, 0, 0), "E", (9, 0, 36))


@pytest.fixture
def run(tmp_path):
    model = colour_model(tmp_path / "m.onnx")
    return lambda images, **options: detect_defects(images, tmp_path / "out", model=model, **options)


def written(tmp_path):
    return read_survey(tmp_path / "out/distress.gpkg")


def test_an_unreadable_photo_is_named_and_namesakes_are_both_written(tmp_path, cli):
    photo(tmp_path / "in/north/1.jpg")
    photo(tmp_path / "in/south/1.jpg", np.full((80, 90, 3), GREY, np.uint8))
    (tmp_path / "in/2.jpg").write_bytes((tmp_path / "in/north/1.jpg").read_bytes()[:1500])
    (tmp_path / "scales.csv").write_text("photo,pixel_size\nnorth/1.jpg,0.5mm\n")
    model = colour_model(tmp_path / "m.onnx")
    done = cli("defects", "in", "-o", "out", "--model", model, "--masks", "--scales", "scales.csv", "--json")
    assert done.returncode == 1 and "error: in/2.jpg: the image is broken or cut off" in done.stderr
    north, south = json.loads(done.stdout)["images"]
    assert north["found"]["crack"]["length_m"] == pytest.approx(0.1, rel=0.04)
    assert (south["source"], south["found"]["crack"]) == (
        "south/1.jpg",
        {"count": 0, "length_m": None, "length_px": 0},
    )
    assert {path.name for path in tmp_path.glob("out/masks/*.rust.png")} == {
        "north_1.rust.png",
        "south_1.rust.png",
    }
    assert {path.name for path in tmp_path.glob("out/overlays/*")} == {"north_1.jpg", "south_1.jpg"}
    assert [part.source for part in written(tmp_path).coverage] == ["north/1.jpg", "south/1.jpg"]
    report = (tmp_path / "out/report.html").read_text("utf-8")
    assert (
        "in/2.jpg" in report and "do not add up" in report and re.search(r">(1\.9|2\.[01])\d ± 0\.", report)
    )


def test_nothing_is_written_or_lost_when_no_input_can_be_read(tmp_path, run):
    (tmp_path / "a.jpg").write_text("Not found")
    with pytest.raises(InputError, match=r"a\.jpg: is not a readable"):
        run(tmp_path / "a.jpg")
    assert not (tmp_path / "out").exists()
    run(photo(tmp_path / "b.png"))
    with pytest.raises(OutputError, match="--overwrite"):
        run(tmp_path / "b.png")
    with pytest.raises(UsageError, match="is an input"):
        run(tmp_path / "out/overlays/b.jpg", overwrite=True)
    assert [each.source for each in written(tmp_path).distresses] == ["b.png"] * 2


def test_a_name_that_is_not_unicode_does_not_lose_the_batch(tmp_path, run):
    result = run([photo(tmp_path / "Brücke <b>.png"), tmp_path / "br\udcfccke.png"])
    assert len(result.failures) == 1 and "Brücke &lt;b&gt;" in (tmp_path / "out/report.html").read_text(
        "utf-8"
    )


def test_coarse_imagery_says_so_and_is_not_said_to_have_no_cracks(tmp_path, run):
    paths = [geotiff(tmp_path / f"{size}.tif", pixel=size / 1000) for size in (10, 20, 50)]
    result = run(paths)
    fine, middle, coarse = written(tmp_path).coverage
    assert (fine.looked_for, middle.looked_for, coarse.surveyed) == (None, ("rust", "bearing"), False)
    assert [each.source for each in result.survey.distresses if each.kind == "crack"] == ["10.tif"]
    assert all("too coarse for cracks" in describe_image(image) for image in result.images[1:])
    assert "crack" not in result.summary()["images"][1]["found"] and "too coarse" in coarse.note
    run(paths[2], overwrite=True)
    assert written(tmp_path).looked_for == ()


def test_a_coarse_world_file_and_an_empty_raster_are_not_surveyed(tmp_path, run):
    (tmp_path / "a.pgw").write_text("0.5\n0\n0\n-0.5\n1000\n2000\n")
    empty = geotiff(tmp_path / "b.tif", np.zeros((50, 50, 3), np.uint8), nodata=0)
    result = run([photo(tmp_path / "a.png"), empty])
    assert "give --crs" in result.images[0].reason and "nodata" in result.images[1].reason
    assert not any(part.surveyed for part in written(tmp_path).coverage)


def test_a_geotagged_photo_puts_its_defects_at_the_camera(tmp_path, run):
    tagged = photo(tmp_path / "a.jpg", gps=HERE, taken="2024:05:06 07:08:09")
    run(tagged, pixel_size="1mm")
    survey = written(tmp_path)
    assert (survey.frame.crs, survey.surveyed_on) == (DEGREES, datetime.date(2024, 5, 6))
    assert pyogrio.read_info(tmp_path / "out/distress.gpkg", layer="distress_points")["features"] == 2
    for each in survey.distresses:
        assert survey.frame.to_source(each.geometry.coords[0]) == pytest.approx([9.01, 50])
        assert each.placed == "camera" and "camera's position" in each.note
    assert survey.distresses[0].length_m == pytest.approx(0.2, rel=0.04)
    assert (survey.coverage[0].placed, survey.coverage[0].area_m2) == ("camera", pytest.approx(0.06))
    run(photo(tmp_path / "b.jpg"), overwrite=True, date="2025-01-02")
    assert not (tmp_path / "out/distress.geojson").exists()
    assert written(tmp_path).surveyed_on == datetime.date(2025, 1, 2)


def test_images_of_every_kind_share_one_map_and_none_gets_an_invented_place(tmp_path, run):
    images = [
        photo(tmp_path / "plain.jpg"),
        geotiff(tmp_path / "utm.tif"),
        geotiff(tmp_path / "web.tif", crs=MERCATOR),
        photo(tmp_path / "tagged.jpg", gps=HERE, taken="2024:05:06 07:08:09"),
    ]
    result, survey = run(images), written(tmp_path)
    rust = {each.source: each for each in survey.distresses if each.kind == "rust"}
    assert (survey.frame.crs, survey.surveyed_on) == (UTM, None)
    assert rust["plain.jpg"].geometry.is_empty and rust["plain.jpg"].placed == "nowhere"
    assert rust["plain.jpg"].area_px == pytest.approx(1200, rel=0.02)
    assert rust["web.tif"].geometry.hausdorff_distance(rust["utm.tif"].geometry) < 0.001
    camera = Transformer.from_crs(DEGREES, UTM, always_xy=True).transform(9.01, 50)
    assert survey.frame.to_source(rust["tagged.jpg"].geometry.coords[0]) == pytest.approx(camera, abs=0.01)
    assert any("do not add up" in note for note in result.notes)


def test_a_bad_row_of_the_scale_table_stops_the_job_before_it_starts(tmp_path, run):
    image, table = photo(tmp_path / "a.png"), tmp_path / "scales.csv"
    for row, error, cause in (
        ("a.png,-1", UsageError, "line 2"),
        ("b.png,1mm", InputError, "none of the images"),
    ):
        table.write_text(f"photo,pixel_size\n{row}\n")
        with pytest.raises(error, match=cause):
            run(image, scales=table)


def test_the_shipped_model_needs_no_option(cli, tmp_path):
    Image.fromarray(make_orthophoto(1, (200, 400), [3.0]).image).save(tmp_path / "wall.png")
    run = cli("defects", "wall.png", "--pixel-size", "0.5mm", "-o", "out")
    assert run.returncode == 0, run.stderr
    survey = read_survey(tmp_path / "out/distress.gpkg")
    assert {"crack", "spalling", "exposed_rebar", "rust", "pothole"} <= set(survey.looked_for)
    assert max(each.length_m for each in survey.distresses if each.kind == "crack") > 0.05


def test_synth_does_not_delete_a_photo_that_was_added_to_its_set(tmp_path):
    generate_defects(tmp_path, count=1, size=64)
    generate_defects(tmp_path, count=1, size=64, seed=1, overwrite=True)
    mine = photo(tmp_path / "images/pier.jpg")
    with pytest.raises(OutputError, match=r"pier\.jpg: was not generated"):
        generate_defects(tmp_path, count=1, size=64, overwrite=True)
    assert mine.exists()
