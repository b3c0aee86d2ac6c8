import math

import pytest
import shapely

from infra_gis.errors import GeometryError
from infra_gis.geometry.templates import (
    TEMPLATES,
    build_profile,
    build_shape,
    count_webs,
    describe,
    scale_shape,
)
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings.shapes import random_shape

TIPS = {"cantilever_left": 2.0, "cantilever_right": 2.0, "flange_thickness": 0.2}
DOUBLE_T = TIPS | {"girders": 2, "girder_spacing": 5.0, "slab_thickness": 0.2, "depth": 1.0, "web_width": 0.5}
CELL = {"depth": 2.0, "web_width": 0.3, "top_slab_thickness": 0.25, "bottom_slab_thickness": 0.25}
BULB = {"bottom_flange_width": 0.6, "bottom_flange_thickness": 0.2, "bottom_flange_taper": 0.1}


@pytest.mark.parametrize(
    ("template", "values", "width", "area", "webs"),
    [
        ("slab", TIPS | {"depth": 0.6, "bottom_width": 6}, 10, 6 * 0.6 + 2 * 2 * 0.4, 0),
        ("t", DOUBLE_T, 9.5, 9.5 * 0.2 + 2 * 0.5 * 0.8, 2),
        ("t", DOUBLE_T | {"haunch_height": 0.1, "haunch_length": 1}, 9.5, 2.7 + 0.1, 2),
        ("t", DOUBLE_T | {"web_width_1": 0.7}, 9.6, 9.6 * 0.2 + 1.2 * 0.8, 2),
        ("tapered_t", TIPS | {"depth": 1.2, "web_width": 1, "web_taper": 0.5}, 6, 6 * 0.2 + 1.5, 1),
        ("bulb_t", TIPS | BULB | {"depth": 1.5, "web_width": 0.2}, 4.2, 0.84 + 0.2 + 0.04 + 0.12, 1),
        ("box", CELL | {"bottom_width": 4}, 4, 8 - 3.4 * 1.5, 2),
        ("multi_cell_box", CELL | {"bottom_width": 6, "cells": 2}, 6, 12 - 5.1 * 1.5, 3),
        ("box_beams", CELL | {"girders": 3, "girder_width": 1}, 3, 3 * (2 - 0.4 * 1.5), 6),
        (
            "u_girder",
            {"depth": 1, "bottom_width": 2, "web_width": 0.2, "bottom_slab_thickness": 0.25},
            2,
            0.8,
            2,
        ),
        (
            "voided_slab",
            {
                "depth": 1,
                "bottom_width": 4,
                "voids": 3,
                "void_width": 0.6,
                "void_spacing": 1,
                "void_cover": 0.2,
            },
            4,
            4 - 3 * math.pi * 0.3**2,
            0,
        ),
    ],
)
def test_width_area_and_webs(template, values, width, area, webs):
    shape = build_shape(template, values)
    assert (shape.width, shape.area, count_webs(shape)) == pytest.approx((width, area, webs))


def test_depth_is_through_the_member_whatever_the_crossfall():
    shape = build_shape("t", DOUBLE_T | {"crossfall_left": 5, "crossfall_right": -5, "soffit_slope": 5})
    assert shape.depth == pytest.approx(1.0)
    assert shape.outline.bounds[3] == pytest.approx(0.05 * 9.5 / 2)
    assert describe(shape) == "double T"


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("seed", range(8))
def test_parts_fill_the_section_without_overlap(template, seed):
    shape = random_shape(Dice(seed), template)
    parts = [
        shapely.Polygon(part.rings[0], part.rings[1:])
        for part in build_profile(template, shape.parameters).parts
    ]
    assert all(part.exterior.is_ccw for part in parts)
    assert sum(part.area for part in parts) == pytest.approx(shape.area)
    assert scale_shape(shape, 10).area == pytest.approx(100 * shape.area)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"flange_thickness": 1.2}, "too thick"),
        ({"girder_spacing": 0.4}, "girder_spacing is less"),
        ({"haunch_height": 0.1, "haunch_length": 3}, "haunch_length exceeds"),
        ({"haunch_height": 0.1}, "needs haunch_length"),
        ({"web_width": -1}, "positive length"),
        ({"depth": math.nan}, "give a number"),
        ({"girders": 2.5}, "whole number"),
        ({"crossfall_left": 250}, "slope within"),
        ({"web_with": 1}, "did you mean web_width"),
        ({"depth_3": 1}, "no parameter depth_3"),
    ],
)
def test_values_that_give_no_section_are_refused(change, message):
    with pytest.raises(GeometryError, match=message):
        build_shape("t", DOUBLE_T | change)
