"""Ribs and bearing pads inside the faces of a fitted section."""

import cv2
import numpy as np
import pytest

from infra_gis.geometry.templates import build_shape
from infra_gis.inference.segmenter import SECTION_WEIGHTS, load_predictor
from infra_gis.model.sheet import Sheet
from infra_gis.sections import CLASSES, find_sections, review
from infra_gis.sections.faces import with_faces_checked
from infra_gis.sections.outline import Found
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings import make_drawing
from infra_gis.synth.drawings.scene import rings_of
from infra_gis.synth.drawings.shapes import random_shape

ORIGIN = (400, 50)
BEAMS = {"girders": 2, "girder_width": 300, "web_width": 34, "top_slab_thickness": 34}


def beams(pad=0):
    return build_shape("box_beams", BEAMS | {"depth": 200 + pad, "bottom_slab_thickness": 36 + pad})


def picture(shape):
    rings = [(ring * (1, -1) + ORIGIN).round().astype(np.int32) for ring in rings_of(shape.outline)]
    return cv2.polylines(np.full((330, 800), 255, np.uint8), rings, True, 0, 2)


def test_a_steel_box_that_is_read_as_concrete_needs_review():
    shape = random_shape(Dice(3), "steel_box_deck")
    drawing = make_drawing(3, pixel_size=round(Dice(4)(0.01, 0.02), 5), shapes=[shape], worn=False)
    (section,) = find_sections(Sheet("a", 1, drawing.image), load_predictor(SECTION_WEIGHTS, CLASSES))
    assert review.RIBBED in section.reasons


def test_hatching_is_neither_ribs_nor_pads():
    image, found = picture(beams()), Found(beams(), ORIGIN, ())
    rows, columns = np.indices(image.shape)
    rings = [(ring * (1, -1) + ORIGIN).astype(np.int32) for ring in rings_of(beams().outline)]
    image[(cv2.fillPoly(np.zeros_like(image), rings, 1) > 0) & ((rows + columns) % 16 < 2)] = 0
    assert with_faces_checked(image, found) == found


@pytest.mark.parametrize("pen", [2, cv2.FILLED])
def test_pads_are_left_out_of_a_box_beam(pen):
    image = picture(beams())
    for left, right in ((115, 230), (270, 530), (570, 685)):
        cv2.rectangle(image, (left, 250), (right, 264), 0, pen)
    found = with_faces_checked(image, Found(beams(pad=14), ORIGIN, ()))
    assert found.reasons == (review.ON_PADS,)
    assert found.drawn.parameters == pytest.approx(beams().parameters, abs=2)


def test_the_cover_under_a_stirrup_is_no_pad():
    image, found = picture(beams()), Found(beams(), ORIGIN, ())
    for left in (110, 410):
        cv2.rectangle(image, (left, 60), (left + 280, 240), 0, 2)
    assert with_faces_checked(image, found) == found


def girder(pad=0):
    tips = {"cantilever_left": 80, "cantilever_right": 80, "flange_thickness": 25}
    bulb = {"bottom_flange_width": 130, "bottom_flange_thickness": 35 + pad, "bottom_flange_taper": 25}
    return build_shape("i_girder", tips | bulb | {"web_width": 30, "depth": 200 + pad})


def test_a_laminated_bearing_is_left_out_of_a_flange():
    image = picture(girder())
    for bottom in (254, 257, 260, 263):
        cv2.rectangle(image, (337, 250), (463, bottom), 0, 1, cv2.LINE_AA)
    found = with_faces_checked(image, Found(girder(pad=13), ORIGIN, ()))
    assert found.reasons == (review.ON_PADS,)
    assert found.drawn.parameters == pytest.approx(girder().parameters, abs=2)


@pytest.mark.parametrize("cover", [6, 10, 14])
def test_the_cover_under_a_flange_stirrup_is_no_pad(cover):
    image, found = picture(girder()), Found(girder(), ORIGIN, ())
    cv2.rectangle(image, (341, 220), (459, 250 - cover), 0, 2)
    assert with_faces_checked(image, found) == found
