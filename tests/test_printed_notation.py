"""Lengths and notes as they are printed."""

# ruff: noqa: RUF001  (look-alike characters are the subject)

import cv2
import numpy as np
import pytest

from infra_gis.sections.printed.glyphs import read_glyphs
from infra_gis.sections.printed.notation import lengths, noted_unit, percent

INCH = 0.0254


@pytest.mark.parametrize(
    ("text", "unit", "metres"),
    [
        ("1 175", "mm", [1.175]),
        ("22,5", "cm", [0.225]),
        ("22,.5", "cm", [0.225]),
        ("12000/2", "mm", [6]),
        ("29940/2=14970", "mm", [14.97]),
        ("10x1240+9x10", "mm", [12.49]),
        ("3.80⁹", "m", [3.809]),
        ("36⁵", "cm", [0.365]),
        ("50", "m", [0.5, 50]),
        ("12.000", "mm", [0.012, 12]),
        ("⊥4.00", "m", [4]),
        ("b=180", "mm", [0.18]),
        ("2.455 m", "mm", [2.455]),
        ("7500 CARRIAGEWAY", "mm", [7.5]),
        ("2'-10", "mm", [34 * INCH]),
        ("2′-10″", None, [34 * INCH]),
        ("1'-1 3/4", None, [13.75 * INCH]),
        ('8½"', None, [8.5 * INCH]),
        ('2-17/32"', None, [2.53125 * INCH]),
        ("6 1/2", "in", [6.5 * INCH]),
        ("1-9", "in", [21 * INCH]),
        ("28'-0 ROADWAY", None, [336 * INCH]),
        ("5 SPA. @ 8'-0 = 40'-0", None, [480 * INCH]),
        ("3'-1 (TYP.)", None, [37 * INCH]),
    ],
)
def test_lengths(text, unit, metres):
    assert lengths(text, unit) == pytest.approx(metres)


@pytest.mark.parametrize(
    "text",
    ["VARIES", "", "R=75", "2.5%", "1,1 - 1,5", "5b1", "#5 @ 12", "2'-14", "1:50", "0", "007", "1/2", "²"],
)
def test_other_text_is_no_length(text):
    assert lengths(text, "mm") == ()


@pytest.mark.parametrize(
    ("note", "unit"),
    [
        ("1. ALL DIMENSIONS ARE IN MM UNLESS NOTED", "mm"),
        ("Levels are in metres, dimensions in millimetres", "mm"),
        ("DIMENSIONS IN METRES", "m"),
        ("Alle Maße in cm", "cm"),
        ("Cotes en centimètres", "cm"),
        ("本图尺寸均以厘米计，标高以米计", "cm"),
        ("DIMENSIONS ARE IN FEET AND INCHES", None),
        ("ALL LEVELS ARE IN METRES", None),
        ("DIMENSIONS SHOWN ARE FOR A 20 M SPAN", None),
    ],
)
def test_notes(note, unit):
    assert noted_unit(note) == unit


def test_slopes():
    assert [percent(text) for text in ("2,5 %", "ON A 4.6% SLOPE", "100%", "25")] == [2.5, 4.6, None, None]


def lettered(*pieces):
    picture = np.full((76, 200), 255, np.uint8)
    for text, x, y, size in pieces:
        cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, 0, 2, cv2.LINE_AA)
    return picture


def test_a_stacked_fraction_is_not_run_together():
    picture = lettered(("6", 10, 52, 1.4), ("3", 52, 31, 1), ("4", 52, 66, 1))
    picture[37:39, 48:74] = 0
    assert read_glyphs(picture[6:70, :80])[0] == "6 3/4"


def test_a_raised_digit_is_the_next_decimal():
    text, _ = read_glyphs(lettered(("3.80", 10, 60, 1.4), ("9", 112, 42, 0.9))[16:66, :140])
    assert lengths(text, "m") == (3.809,)
