"""What a photo shows besides a built surface, and where an untagged image came from."""

import cv2
import numpy as np
import pytest
import shapely
from image_files import geotiff, photo
from PIL import Image

from infra_gis.defects.origin import shows_jpeg_blocks
from infra_gis.defects.scenery import scenery_outline
from infra_gis.inference.photos import PhotoModel, reach_out
from infra_gis.io.geopackage import read_survey
from infra_gis.jobs.defects import detect_defects
from infra_gis.jobs.project import run_project
from infra_gis.model.raster import Window
from infra_gis.synth.orthophotos import Look, make_orthophoto


def landscape():
    """Trees against the sky, whose branches look like cracks."""
    rng = np.random.default_rng(0)
    rgb = np.uint8(np.linspace((120, 165, 225), (245, 245, 250), 800)[:, None].repeat(1200, 1))

    def grow(start, angle, length):
        end = start + length * np.array([np.sin(angle), -np.cos(angle)])
        cv2.line(rgb, np.int32(start), np.int32(end), (50, 42, 35), int(length / 25) + 1, cv2.LINE_AA)
        for side in (-0.4, 0.4) if length > 9 else ():
            grow(end, angle + rng.normal(side, 0.25), length * rng.uniform(0.6, 0.85))
        for leaf in rng.normal(end, 12, (8 * (length < 30), 2)):
            cv2.circle(rgb, np.int32(leaf), 2, (rng.uniform(0.3, 1.5) * np.array([70, 100, 45])).tolist(), -1)

    for x in rng.uniform(0, 1200, 14):
        grow(np.array([x, 850]), 0, rng.uniform(0.5, 1) * 150)
    return cv2.resize(rgb, (600, 400), interpolation=cv2.INTER_AREA)


def test_a_landscape_is_not_surveyed_unless_that_is_asked_for(tmp_path):
    path = photo(tmp_path / "far.jpg", landscape())
    (image,) = detect_defects(path, tmp_path / "out").images
    survey = read_survey(tmp_path / "out/distress.gpkg")
    assert "too far away" in image.reason and not survey.distresses and not survey.looked_for
    assert [part.surveyed for part in survey.coverage] == [False]
    assert "crack" in detect_defects(path, tmp_path / "all", everywhere=True).survey.looked_for


def test_a_project_can_ask_for_it_too(tmp_path):
    photo(tmp_path / "far.jpg", landscape())
    survey = '[[assets.surveys]]\ndate = 2026-05-18\nphotos = "far.jpg"\neverywhere = true\n'
    (tmp_path / "project.toml").write_text(f'[[assets]]\nid = "W"\nkind = "structure"\n{survey}')
    run_project(tmp_path / "project.toml")
    assert "crack" in read_survey(tmp_path / "results/assets/W/2026-05-18/imagery/distress.gpkg").looked_for


def test_a_mossy_crack_and_rust_are_on_a_surface(tmp_path):
    made = make_orthophoto(3, (400, 600), [8.0], Look(0.6, 0.8, 0.04))
    moss = shapely.contains_xy(made.cracks[0].line.buffer(9), *np.indices((400, 600))[::-1])
    made.image[moss] = made.image[moss] * (0.55, 0.8, 0.3)
    made.image[20:120, 400:560] = made.image[20:120, 400:560] * (0.9, 0.45, 0.2)
    (image,) = detect_defects(photo(tmp_path / "a.jpg", made.image), tmp_path / "out").images
    assert image.findings.scenery.is_empty and "crack" in {each.kind for each in image.distresses}


def test_scenery_is_cut_from_the_findings_and_from_the_surveyed_surface(tmp_path, monkeypatch):
    half = np.float32(np.indices((24, 24, 2))[1] >= 12)
    monkeypatch.setattr(PhotoModel, "scenery", lambda *_: half)
    made = make_orthophoto(3, (400, 600), [3.0], Look(0.6, 0.8, 0.04))
    result = detect_defects(photo(tmp_path / "a.png", made.image), tmp_path / "out", pixel_size="1mm")
    (crack,), (seen, rest) = result.survey.distresses, result.survey.coverage
    assert crack.length_px == pytest.approx(
        (made.cracks[0].line & shapely.box(0, 0, 285, 400)).length, rel=0.1
    )
    assert seen.surveyed and not rest.surveyed and "sky, plants" in rest.note
    assert seen.area_m2 + rest.area_m2 == pytest.approx(0.24) and rest.area_m2 == pytest.approx(0.12, rel=0.1)
    mapped = detect_defects(geotiff(tmp_path / "a.tif", made.image), tmp_path / "map").survey
    assert [part.surveyed for part in mapped.coverage] == [True]


def test_a_doubtful_patch_goes_with_what_is_about_it():
    whole, chances = Window(0, 0, 300, 200), np.zeros((24, 24, 2), np.float32)
    chances[5:12, 5:12] = 0.7
    assert scenery_outline(chances, whole).is_empty
    assert scenery_outline(1 - chances, whole).area == pytest.approx(300 * 200)


def test_what_seems_ground_counts_only_beside_other_scenery():
    whole, chances = Window(0, 0, 300, 200), np.tile(np.float32([0.1, 0.99]), (24, 24, 1))
    assert scenery_outline(chances, whole).is_empty
    chances[:4] = 0.99
    assert scenery_outline(chances, whole).area == pytest.approx(300 * 200)


def test_a_spall_needs_a_hint_from_the_first_network():
    chances, hinted = np.full((30, 30), 0.8, np.float32), np.zeros((30, 30), bool)
    chances[14:16], hinted[3, 3] = 0, True
    reach_out(chances, hinted)
    assert (chances[:14] > 0.5).all() and (chances[14:] < 0.5).all()


def test_a_jpeg_that_was_cropped_and_saved_without_loss_keeps_its_widths(tmp_path):
    image = make_orthophoto(7, (200, 600), [4.0], Look(0.9, 0.85, 0.02, in_light=True)).image
    assert not shows_jpeg_blocks(image)
    Image.fromarray(image).save(tmp_path / "a.jpg", quality=95)
    path = photo(tmp_path / "a.png", np.asarray(Image.open(tmp_path / "a.jpg"))[3:, 5:])
    (crack,) = detect_defects(path, tmp_path / "out").survey.distresses
    assert crack.width_px == pytest.approx(4, abs=0.3)
