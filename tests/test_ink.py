"""Choosing among the lines around a section, from a trace that has followed the wrong ones."""

import math

import numpy as np
import pytest
import shapely
from shapely import affinity

from infra_gis.geometry.templates import build_shape, scale_shape
from infra_gis.io.drawings import read_sheets
from infra_gis.io.pdf_canvas import PdfCanvas, Pen
from infra_gis.learn.section_scores import parameter_errors
from infra_gis.model.section import Section
from infra_gis.model.sheet import Sheet
from infra_gis.sections import review
from infra_gis.sections.evidence import Evidence
from infra_gis.sections.joints import may_be_plated
from infra_gis.sections.locate import CLOSE_UP
from infra_gis.sections.outline import Found, fit_outline
from infra_gis.sections.strokes import Strokes
from infra_gis.sections.trace import SPACING, Trace
from infra_gis.synth.drawings.scene import rings_of

PX = 0.01
SIZE, TOP = (1300, 500), (650, 150)
TIPS = {"cantilever_left": 1.6, "cantilever_right": 1.6, "flange_thickness": 0.25}
BAYS = {"girders": 2, "girder_spacing": 4.5, "slab_thickness": 0.25}
DOUBLE_T = build_shape("t", {"depth": 1.5, "web_width": 0.6} | TIPS | BAYS)
CELL = {"web_width": 0.4, "top_slab_thickness": 0.25, "bottom_slab_thickness": 0.25}
BOX = build_shape("box", {"depth": 2.0, "bottom_width": 5.0} | CELL | TIPS)
HALF = DOUBLE_T.width / 2
PEN, FINE = Pen(2.5), Pen(1.5)


@pytest.fixture
def page(tmp_path):
    """Draws pairs of a figure in metres and a pen or a grey, with a frame in the finer pen."""

    def draw(*marks, vector=False):
        canvas = PdfCanvas(*SIZE, 200)
        for figure, style in ((shapely.box(-5, -2.6, 5, 0.7), FINE), *marks):
            rings = rings_of(figure) or [shapely.get_coordinates(figure)]
            rings = [ring / PX + (TOP[0], SIZE[1] - TOP[1]) for ring in rings]
            if isinstance(style, Pen):
                canvas.lines(rings, style, closed=bool(figure.area))
            else:
                canvas.fill(rings, style)
        (tmp_path / "page.pdf").write_bytes(canvas.finish())
        sheet = next(read_sheets(tmp_path / "page.pdf")[1])
        return sheet if vector else Sheet("page", 1, sheet.image)

    return draw


def fitted(sheet, traced, true):
    """The worst error in metres of the fit that starts from a trace, and its doubts."""
    zoom = CLOSE_UP * PX / math.sqrt(traced.envelope.area)
    outline = affinity.affine_transform(traced, zoom * np.array([1 / PX, 0, 0, 1 / PX, TOP[0], -TOP[1]]))
    found = fit_outline(sheet, Trace(outline, zoom, Evidence.along(outline, SPACING)))
    errors = parameter_errors(true, scale_shape(found.drawn, PX))
    return max(map(abs, errors.values())), found.reasons


def inset(shape, metres):
    return shape.outline.buffer(-metres, join_style="mitre")


@pytest.mark.parametrize(("cover", "pen", "stirrup"), [(0.035, 3.6, 3.6), (0.045, 2, 3.2)])
def test_a_stirrup_is_not_the_face_whether_or_not_it_runs_into_the_outline(cover, pen, stirrup, page):
    sheet = page((DOUBLE_T.outline, Pen(pen)), (inset(DOUBLE_T, cover), Pen(stirrup)))
    error, reasons = fitted(sheet, inset(DOUBLE_T, cover / 2), DOUBLE_T)
    assert (error < 0.015, reasons) == (True, ())


def test_a_trace_on_a_deep_stirrup_is_for_review(page):
    sheet = page((DOUBLE_T.outline, PEN), (inset(DOUBLE_T, 0.08), PEN))
    assert review.LINED in fitted(sheet, inset(DOUBLE_T, 0.08), DOUBLE_T)[1]


def test_a_grey_fill_with_no_line_ends_at_its_face(page):
    assert (
        fitted(
            page((DOUBLE_T.outline, 0.6), (shapely.box(-1, 0.3, 1, 0.5), 0)), inset(DOUBLE_T, 0.015), DOUBLE_T
        )[0]
        < 0.01
    )


def test_a_tip_is_not_taken_on_the_cap_round_it(page):
    caps = [shapely.box(way * (HALF + 0.3), -0.4, way * (HALF - 1), 0.2) for way in (-1, 1)]
    sheet = page(*((cap - DOUBLE_T.outline, PEN) for cap in caps), (DOUBLE_T.outline, PEN))
    assert fitted(sheet, DOUBLE_T.outline | shapely.box(0, -0.25, HALF + 0.3, 0), DOUBLE_T)[0] < 0.01


def test_a_tip_is_not_taken_on_a_dimension_line_across_the_cantilever(page):
    line = shapely.LineString([(HALF - 0.2, -0.5), (HALF - 0.2, 0.3)])
    sheet = page((DOUBLE_T.outline, PEN), (line, PEN))
    assert fitted(sheet, DOUBLE_T.outline & shapely.box(-9, -9, HALF - 0.2, 1), DOUBLE_T)[0] < 0.01


def test_unequal_cantilevers_that_are_drawn_stay_unequal(page):
    shape = build_shape("t", DOUBLE_T.parameters | {"cantilever_right": 1.4})
    assert fitted(page((shape.outline, PEN)), shape.outline, shape) == (pytest.approx(0, abs=0.005), ())


def test_a_soffit_is_found_past_the_reach_of_the_trace(page):
    short = DOUBLE_T.outline & shapely.box(-9, -1.38, 9, 1)
    assert fitted(page((DOUBLE_T.outline, PEN)), short, DOUBLE_T)[0] < 0.01


def test_a_haunch_that_the_trace_lacks_is_found_in_the_ink(page):
    corner = {"cell_bottom_haunch_height": 0.2, "cell_bottom_haunch_length": 0.2}
    shape = build_shape("box", BOX.parameters | corner)
    assert fitted(page((shape.outline, PEN)), BOX.outline, shape)[0] < 0.02


@pytest.mark.parametrize("taper", [0.5, 0.9, 1.6])
def test_a_box_with_leaning_webs_gets_no_stub_of_a_cantilever(taper, page):
    shape = build_shape("box", {"depth": 2.0, "bottom_width": 5.0, "web_taper": taper} | CELL)
    blunt = shape.outline & shapely.box(0.1 - shape.width / 2, -9, shape.width / 2 - 0.1, 9)
    assert fitted(page((shape.outline, Pen(3))), blunt, shape)[0] < 0.01


def test_a_corner_that_is_drawn_two_ways_is_for_review(page):
    corner = {"cell_bottom_haunch_height": 0.15, "cell_bottom_haunch_length": 0.15}
    haunched = build_shape("box", BOX.parameters | corner).outline
    reasons = fitted(page((BOX.outline, PEN), (haunched, PEN)), haunched, BOX)[1]
    assert any("cell_bottom_haunch_height" in reason for reason in reasons)


def test_rounded_corners_on_vector_paths_are_no_haunches(page):
    rounded = DOUBLE_T.outline.buffer(0.03, quad_segs=4).buffer(-0.03, quad_segs=4)
    assert fitted(page((rounded, PEN), vector=True), rounded, DOUBLE_T)[0] < 0.001


@pytest.mark.parametrize(("tone", "joint"), [(1.0, Pen(1.5, 0.55)), (0.75, PEN)])
def test_a_wall_under_a_faint_joint_or_in_shade_may_be_steel(tone, joint, page):
    under = shapely.box(-2.5, -2, 2.5, -0.25)
    found = Found(scale_shape(BOX, 1 / PX), TOP, ())
    assert may_be_plated(page((under, tone), (under, joint), (BOX.outline, PEN)).image, found)
    assert not may_be_plated(page((BOX.outline, tone), (BOX.outline, PEN)).image, found)


@pytest.mark.parametrize(("pen", "plated"), [(Pen(1.5, 0.55), False), (PEN, True)])
def test_a_broad_solid_web_may_be_steel_only_under_a_full_line(pen, plated, page):
    shape = build_shape("t", {"depth": 1.2, "web_width": 1.5} | TIPS)
    line = shapely.LineString([(-0.75, -0.25), (0.75, -0.25)])
    found = Found(scale_shape(shape, 1 / PX), TOP, ())
    assert may_be_plated(page((line, pen), (shape.outline, PEN)).image, found) == plated


def test_a_joint_is_followed_over_the_crown(page):
    fall = {"crossfall_left": 4, "crossfall_right": 4}
    shape = build_shape("tapered_t", {"depth": 2.5, "web_width": 1.5, "web_taper": 1.5} | TIPS | fall)
    joint = shapely.LineString([(-2.25, -0.34), (0, -0.25), (2.25, -0.34)])
    found = Found(scale_shape(shape, 1 / PX), TOP, ())
    assert may_be_plated(page((joint, PEN), (shape.outline, PEN)).image, found)
    assert not may_be_plated(page((shape.outline, PEN)).image, found)


@pytest.mark.parametrize(("scale", "reasons"), [(1.0, (review.HOLLOW,)), (0.5, ())])
def test_a_massive_web_is_doubted_at_its_present_scale(scale, reasons):
    drawn = build_shape("t", {"depth": 2.4, "web_width": 2.2} | TIPS)
    section = Section("page", 1, (0, 0, 1, 1), TOP, drawn, scale_shape(drawn, scale), None, (review.HOLLOW,))
    assert review.with_size_doubted(section).reasons == reasons


def test_stubs_under_a_slab_may_be_haunches_over_steel(page):
    shape = build_shape("t", {"depth": 0.45, "web_width": 0.6} | TIPS | BAYS)
    assert any("steel" in reason for reason in fitted(page((shape.outline, PEN)), shape.outline, shape)[1])


def test_one_thin_web_under_a_wide_deck_may_be_steel(page):
    reach = {"cantilever_left": 4.0, "cantilever_right": 4.0}
    shape = build_shape("t", {"depth": 2.0, "web_width": 0.15} | TIPS | reach)
    assert any("steel" in reason for reason in fitted(page((shape.outline, PEN)), shape.outline, shape)[1])


def test_a_slab_that_thins_under_its_crossfall_has_no_cantilevers(page):
    shape = build_shape(
        "slab", {"depth": 0.4, "bottom_width": 9.0, "crossfall_left": 3, "crossfall_right": 3}
    )
    bellied = shape.outline - shapely.MultiPolygon(
        [shapely.Polygon([(2 * way, -0.4), (4.6 * way, -0.41), (4.6 * way, -0.35)]) for way in (-1, 1)]
    )
    assert fitted(page((shape.outline, PEN)), bellied, shape)[0] < 0.01


def test_a_fill_that_fades_from_deep_inside_is_learnt(monkeypatch):
    strokes = Strokes.__new__(Strokes)
    strokes.unit, strokes._half_pen, strokes._merged = 1.0, 1.2, 2.0
    monkeypatch.setattr(strokes, "profiles", lambda _, offsets: np.linspace(1, 0, len(offsets))[None])
    strokes.learn(None)
    assert strokes._look[0] > strokes._look[-1]
