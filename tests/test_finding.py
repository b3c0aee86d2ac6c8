"""Finding sections on pages as they come: turned, skewed, halved, crowded and drawn line by line."""

import cv2
import numpy as np
import pytest
import shapely

from infra_gis.geometry.templates import build_shape, count_webs
from infra_gis.inference.segmenter import SECTION_WEIGHTS, load_predictor
from infra_gis.io.drawings import read_sheets
from infra_gis.io.pdf import render_pdf
from infra_gis.io.pdf_canvas import PdfCanvas, Pen
from infra_gis.learn.section_scores import parameter_errors
from infra_gis.model.section import Scale
from infra_gis.model.sheet import Sheet
from infra_gis.sections import CLASSES, find_sections, review
from infra_gis.sections.paths import exact_outline
from infra_gis.sections.upright import rotations, turned
from infra_gis.synth.drawings.scene import rings_of

PX, DPI, SIZE, TOP = 0.01, 200, (1500, 900), (750, 600)
WINGS = {"cantilever_left": 2, "cantilever_right": 2, "flange_thickness": 0.25, "flange_root_thickness": 0.45}
CELL = {"web_width": 0.45, "top_slab_thickness": 0.28, "bottom_slab_thickness": 0.24}
BOX = build_shape("box", WINGS | CELL | {"depth": 2.2, "bottom_width": 5, "web_taper": 0.5})
PLATES = {"top_flange_width": 0.5, "top_flange_thickness": 0.04, "web_width": 0.02}
PLATES |= {"bottom_flange_width": 0.6, "bottom_flange_thickness": 0.04}
SLAB = {"cantilever_left": 1, "cantilever_right": 1, "flange_thickness": 0.25, "slab_thickness": 0.25}
STEEL = build_shape("steel_girder_deck", SLAB | PLATES | {"depth": 1.8, "girders": 4, "girder_spacing": 2.8})


@pytest.fixture(scope="module")
def predict():
    return load_predictor(SECTION_WEIGHTS, CLASSES)


def page(outline, *, axis=False, loose=False, size=SIZE):
    """A framed PDF page with notes and an outline, whose lines are ``loose`` and in no order if so wished."""
    canvas = PdfCanvas(*size, DPI)
    canvas.lines(
        [np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.subtract(size, 60) + 30], Pen(3), closed=True
    )
    for row, note in enumerate(("ALL DIMENSIONS IN MILLIMETRES", "Concrete grade C35/45", "TYPICAL SECTION")):
        canvas.text(note, (100, 70 + 40 * row), "Helvetica", 24, 0, 0)
    for ring in rings_of(outline):
        edges = np.stack([ring[:-1], ring[1:]], axis=1) / PX + TOP
        if loose or axis:
            edges = edges[np.abs(edges[..., 0] - TOP[0]).max(axis=1) > (0.1 if axis else -1)]
            canvas.lines(np.random.default_rng(0).permutation(edges), Pen(2.5))
        else:
            canvas.lines([ring / PX + TOP], Pen(2.5), closed=True)
    if axis:
        canvas.lines([[(TOP[0], TOP[1] + 90), (TOP[0], TOP[1] - 320)]], Pen(1.2, dash=(30, 6, 4, 6)))
    return canvas.finish()


def scan(outline, **options):
    return Sheet("a", 1, render_pdf(page(outline, **options), DPI))


def found(sheet, predict, **options):
    return find_sections(sheet, predict, scale=Scale(PX * DPI / (sheet.dpi or DPI), "test"), **options)


def worst(true, section):
    return max(map(abs, parameter_errors(true, section.shape).values()))


@pytest.mark.parametrize("degrees", [90, 180, 270, 1.5, -4, 92])
def test_a_turned_scan_gives_the_upright_section_in_its_place(degrees, predict):
    lying = turned(scan(BOX.outline), -degrees)
    (section,) = found(lying.sheet, predict)
    assert section.rotation == pytest.approx(degrees, abs=0.06)
    assert (section.shape.template, section.status) == ("box", "ok")
    assert worst(BOX, section) < 0.015
    corners = lying.from_page(rings_of(BOX.outline)[0] / PX * (1, -1) + (TOP[0], SIZE[1] - TOP[1]))
    shares = corners / lying.sheet.image.shape[::-1]
    assert section.box == pytest.approx((*shares.min(axis=0), *shares.max(axis=0)), abs=0.003)
    assert (
        shapely.hausdorff_distance(
            shapely.Polygon(section.to_page(rings_of(section.drawn.outline)[0])), shapely.Polygon(corners)
        )
        < 2
    )


def test_a_box_is_given_on_the_page_as_it_is_shown(predict):
    sheet = turned(scan(BOX.outline), 90).sheet
    (section,) = found(sheet, predict)
    assert len(found(sheet, predict, box=section.box)) == 1
    assert found(sheet, predict, box=(0.7, 0.0, 1.0, 0.3)) == []


def test_superelevation_is_no_skew():
    slopes = {"crossfall_left": 4, "crossfall_right": -4, "soffit_slope": 4}
    sheet = scan(build_shape("box", {**BOX.parameters, **slopes}).outline)
    assert rotations(Sheet("view", 1, sheet.image[200:650, 100:1400]))[0] == 0


@pytest.mark.parametrize("way", [-1, 1])
def test_a_half_section_is_mirrored_for_review(way, predict):
    (section,) = found(scan(BOX.outline & shapely.box(0, -9, 9 * way, 9), axis=True), predict)
    assert review.MIRRORED in section.reasons
    assert section.shape.template == "box"
    assert worst(BOX, section) < 0.02
    assert (section.box[2] - section.box[0]) * SIZE[0] * PX == pytest.approx(BOX.width / 2, abs=0.1)


def test_a_whole_section_with_a_centre_line_is_not_mirrored(predict):
    (section,) = found(scan(BOX.outline, axis=True), predict)
    assert (section.status, section.shape.width) == ("ok", pytest.approx(BOX.width, abs=0.02))


def test_a_deck_on_steel_girders(predict):
    (section,) = found(scan(STEEL.outline), predict)
    assert (section.shape.template, count_webs(section.shape), section.status) == (
        STEEL.template,
        4,
        "review",
    )
    assert (section.shape.width, section.shape.depth) == pytest.approx((STEEL.width, 1.8), abs=0.03)


@pytest.mark.parametrize("shape", [BOX, STEEL], ids=["box", "steel"])
@pytest.mark.parametrize("loose", [False, True])
def test_a_vector_page_of_any_size_is_exact(shape, loose, predict, tmp_path):
    (tmp_path / "a.pdf").write_bytes(page(shape.outline, loose=loose, size=(1500.3, 800.2)))
    (section,) = found(next(read_sheets(tmp_path / "a.pdf")[1]), predict)
    assert worst(shape, section) < 0.0005


def test_paths_are_followed_through_a_junction_and_not_across_a_gap():
    corners = [(0, 0), (200, 0), (200, 60), (0, 60)]
    trace = shapely.Polygon(corners).buffer(1.5)
    lines = np.array(
        [[(-30, 0), (230, 0)], corners[1:3], corners[2:], corners[::-3], [(0, 66), (200, 66)]], float
    )
    assert exact_outline(lines, trace).equals(shapely.Polygon(corners))
    assert exact_outline(lines[[0, 1, 2, 4]], trace) is None


def test_a_small_section_on_an_a0_microfilm(predict):
    view = cv2.resize(scan(BOX.outline).image, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
    sheet = np.full((6622, 9362), 255, np.uint8)
    sheet[4000 : 4000 + view.shape[0], 7000 : 7000 + view.shape[1]] = view
    (section,) = find_sections(Sheet("a", 1, 225 - (sheet * 0.8).astype(np.uint8)), predict)
    assert section.drawn.width * PX / 0.6 == pytest.approx(BOX.width, abs=0.03)


def test_a_girder_under_a_broken_off_slab_is_measured_alone(predict):
    flanges = {"top_flange_width": 1.7, "top_flange_thickness": 0.2, "top_flange_taper": 0.25}
    flanges |= {"bottom_flange_width": 1.5, "bottom_flange_thickness": 0.3, "bottom_flange_taper": 0.3}
    slab = {"cantilever_left": 1.2, "cantilever_right": 0.3, "flange_thickness": 0.4, "slab_thickness": 0.4}
    edge = build_shape("i_girder_deck", flanges | slab | {"depth": 2.8, "web_width": 0.34})
    (section,) = found(scan(edge.outline), predict)
    assert (section.shape.template, section.reasons[0]) == ("i_girder", review.SLAB_BROKEN_OFF)
    assert (section.shape.width, section.shape.depth) == pytest.approx((1.7, 2.4), abs=0.03)


@pytest.mark.parametrize(("width", "depth"), [(12, 0.25), (4, 2), (0.3, 3)], ids=["layer", "block", "wall"])
def test_a_plain_rectangle_of_no_deck_shape_is_no_section(width, depth, predict):
    assert found(scan(shapely.box(-width / 2, -depth, width / 2, 0)), predict) == []


def test_a_box_whose_blank_walls_end_under_the_slab_may_be_steel(predict):
    sheet = scan(BOX.outline)
    (poured,) = found(sheet, predict)
    soffit = SIZE[1] - TOP[1] + round(CELL["top_slab_thickness"] / PX)
    cv2.line(sheet.image, (TOP[0] - 300, soffit), (TOP[0] + 300, soffit), 0, 2)
    (plated,) = found(sheet, predict)
    assert poured.status == "ok"
    assert review.PLATED in plated.reasons
