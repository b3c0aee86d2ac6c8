"""The fit and the snap on true outlines, apart from the network."""

import math

import cv2
import numpy as np
import pytest
import shapely
from shapely import affinity

from infra_gis.geometry.templates import TEMPLATES, build_shape, count_webs, scale_shape
from infra_gis.io.drawings import read_sheets
from infra_gis.io.pdf_canvas import PdfCanvas, Pen
from infra_gis.learn.section_scores import family, parameter_errors
from infra_gis.model.section import Shape
from infra_gis.model.sheet import Sheet
from infra_gis.sections.evidence import Evidence
from infra_gis.sections.locate import CLOSE_UP
from infra_gis.sections.outline import fit_outline
from infra_gis.sections.paper import ciou_loss, fit_paper, paper_polygon
from infra_gis.sections.snap import snap
from infra_gis.sections.strokes import Strokes
from infra_gis.sections.trace import SPACING, Trace, trace_masks
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings import PLATE
from infra_gis.synth.drawings.scene import rings_of
from infra_gis.synth.drawings.shapes import odd_shape, random_shape
from infra_gis.synth.drawings.steel import widened

PX = 0.008


def page_of(shape, tmp_path, *, tone=1.0, vector=False):
    """The shape drawn alone, and a trace of it that is too fat and has rounded corners."""
    width, height = int(shape.width / PX) + 200, int(-shape.outline.bounds[1] / PX) + 200
    canvas = PdfCanvas(width, height, 200)
    rings = [ring / PX + (width / 2, height - 100) for ring in rings_of(shape.outline)]
    canvas.fill(rings, tone)
    canvas.lines(rings, Pen(2.5), closed=True)
    (tmp_path / "page.pdf").write_bytes(canvas.finish())
    sheet = next(read_sheets(tmp_path / "page.pdf")[1])
    zoom = CLOSE_UP * PX / math.sqrt(shape.width * shape.depth)
    outline = affinity.affine_transform(
        shape.outline, zoom * np.array([1 / PX, 0, 0, 1 / PX, width / 2, -100])
    )
    outline = widened(outline, PLATE * CLOSE_UP).buffer(1.2).buffer(-2).buffer(1.3)
    trace = Trace(outline, zoom, Evidence.along(outline, SPACING))
    return (sheet if vector else Sheet("page", 1, sheet.image)), trace


@pytest.mark.parametrize("template", [name for name in TEMPLATES if not TEMPLATES[name].is_steel])
@pytest.mark.parametrize(("seed", "tone"), [(0, 1.0), (1, 0.7), (2, 1.0)])
def test_every_template_is_recovered(template, seed, tone, tmp_path):
    shape = random_shape(Dice(seed), template)
    sheet, trace = page_of(shape, tmp_path, tone=tone)
    found = fit_outline(sheet, trace)
    fitted = scale_shape(found.drawn, PX)
    assert (family(fitted), found.reasons) == (family(shape), ())
    # Lengths that differ by less than a pixel of the close-up are made equal.
    assert shapely.hausdorff_distance(fitted.outline, shape.outline) < max(PX, PX / trace.zoom)
    assert found.origin[1] == pytest.approx(100, abs=0.3)


@pytest.mark.parametrize("template", ["steel_girder_deck", "steel_box_deck"])
@pytest.mark.parametrize("seed", [0, 1])
def test_steel_is_recovered_from_its_widened_mask_for_review(template, seed, tmp_path):
    shape = random_shape(Dice(seed), template)
    found = fit_outline(*page_of(shape, tmp_path))
    fitted = scale_shape(found.drawn, PX)
    assert (fitted.template, count_webs(fitted)) == (template, count_webs(shape))
    assert (fitted.width, fitted.depth) == pytest.approx((shape.width, shape.depth), abs=0.03)
    assert any("steel plates" in reason for reason in found.reasons)


@pytest.mark.parametrize("template", TEMPLATES)
def test_vector_paths_give_half_a_millimetre(template, tmp_path):
    shape = random_shape(Dice(4), template)
    fitted = scale_shape(fit_outline(*page_of(shape, tmp_path, vector=True)).drawn, PX)
    assert max(map(abs, parameter_errors(shape, fitted).values())) < 0.0005


def test_fit_is_deterministic_and_keeps_no_needless_parameter(tmp_path):
    values = {
        "depth": 1.2,
        "web_width": 0.4,
        "cantilever_left": 1,
        "cantilever_right": 1,
        "flange_thickness": 0.2,
    }
    page = page_of(build_shape("t", values), tmp_path)
    found = fit_outline(*page)
    assert found == fit_outline(*page)
    assert found.drawn.template == "t"
    assert {name for name, value in found.drawn.parameters.items() if value} == set(values)


def test_girders_of_unequal_depth_and_spacing(tmp_path):
    values = {"girders": 3, "girder_spacing": 2.5, "girder_spacing_1": 3.0, "depth": 1.2, "depth_2": 1.4}
    values |= {"web_width": 0.4, "cantilever_left": 1, "cantilever_right": 1.5}
    shape = build_shape("t", values | {"flange_thickness": 0.2, "slab_thickness": 0.2})
    fitted = scale_shape(fit_outline(*page_of(shape, tmp_path)).drawn, PX)
    assert shapely.hausdorff_distance(fitted.outline, shape.outline) < PX


def test_an_edge_that_rises_against_the_crossfall(tmp_path):
    values = {
        "depth": 1.2,
        "web_width": 3,
        "cantilever_left": 2.5,
        "cantilever_right": 2.5,
        "flange_thickness": 0.25,
    }
    values |= {"crossfall_left": 4, "crossfall_right": -4, "edge_rise_left": 0.1, "edge_width_left": 1.6}
    fitted = scale_shape(fit_outline(*page_of(build_shape("t", values), tmp_path)).drawn, PX)
    assert fitted.parameters == pytest.approx(values, abs=0.03)


def test_halves_of_two_sections_keep_their_bulbs_and_are_for_review(tmp_path):
    values = {
        "girders": 4,
        "girder_spacing": 1.8,
        "depth": 1.7,
        "slab_thickness": 0.15,
        "flange_thickness": 0.15,
    }
    values |= {"cantilever_left": 0.8, "cantilever_right": 0.8, "bottom_flange_width": 0.4, "web_width": 0.18}
    values |= {
        "bottom_flange_thickness": 0.2,
        "bottom_flange_taper": 0.12,
        "web_width_1": 0.4,
        "web_width_2": 0.4,
    }
    found = fit_outline(*page_of(build_shape("bulb_t", values), tmp_path))
    assert found.drawn.template == "bulb_t"
    assert "halves" in found.reasons[0]


@pytest.mark.parametrize("seed", range(10))
def test_an_odd_shape_is_followed_closely_or_is_for_review(seed, tmp_path):
    shape = odd_shape(Dice(seed))
    found = fit_outline(*page_of(shape, tmp_path))
    assert found.reasons or found.drawn.area * PX**2 == pytest.approx(shape.area, rel=0.02)


def test_a_curved_soffit_keeps_its_trace(tmp_path):
    shape = Shape(
        "traced", {}, affinity.scale(shapely.Point(0, 0).buffer(1), 4, 1.5) & shapely.box(-4, -2, 4, 0)
    )
    found = fit_outline(*page_of(shape, tmp_path))
    assert (found.drawn.template, len(found.reasons)) == ("traced", 1)
    assert found.drawn.area * PX**2 == pytest.approx(shape.area, rel=0.02)


@pytest.mark.parametrize("x", [-500.0, 500.0])
def test_an_edge_off_the_page_has_no_line(x, tmp_path):
    sheet, trace = page_of(build_shape("slab", {"bottom_width": 4, "depth": 0.6}), tmp_path)
    strokes = Strokes(sheet.image, trace)
    strokes.learn(trace.edge)
    assert snap(sheet, strokes, np.array([[10 * x, -50.0]]), np.array([[10 * x, -10.0]])).share == 0


def test_ciou_adds_distance_to_lost_overlap():
    # A third overlaps, and the centres are 1 apart in a box with a diagonal of the root of 13.
    assert ciou_loss(shapely.box(0, 0, 2, 2), shapely.box(1, 0, 3, 2)) == pytest.approx(2 / 3 + 1 / 13)


def test_papers_fit_recovers_a_slab():
    true = np.array([50, 40, 30, 60, 0, 150, 300, 0])
    p, loss = fit_paper(paper_polygon(true), "slab")
    assert loss < 0.02
    assert p == pytest.approx(true, abs=8)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.filterwarnings("error")
def test_a_random_blob_gives_a_sound_shape(seed):
    rng = np.random.default_rng(seed)
    masks = np.zeros((2, 300, 500), np.float32)
    for _ in range(rng.integers(1, 9)):
        ends = rng.integers((20, 20), (480, 280), (2, 2))
        ends[1, seed % 2] = ends[0, seed % 2] + rng.integers(-15, 15)
        draw = cv2.line if rng.random() < 0.5 else cv2.rectangle
        draw(masks[int(rng.random() < 0.2)], *ends.tolist(), rng.uniform(0.4, 1), int(rng.integers(2, 40)))
    masks = np.array([cv2.blur(mask, (3, 3)) for mask in masks])
    trace = trace_masks(masks, (0, 0, 500, 300), 1.0, np.array([1.0, -1.0]), np.zeros(2))
    found = trace and fit_outline(Sheet("blank", 1, np.full((300, 500), 255, np.uint8)), trace)
    assert found is None or (found.reasons and found.drawn.outline.is_valid and found.drawn.depth > 0)
