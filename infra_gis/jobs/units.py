"""Lengths, scales, boxes and methods as users type them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from infra_gis.errors import UsageError
from infra_gis.model.section import Box

METRES = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "'": 0.3048, "in": 0.0254, '"': 0.0254}

LONGEST = 1e7
"""Metres, and the greatest scale: a quarter of the way round the Earth."""

_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"


def _number(text: str, option: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise UsageError(f"{option} {text}: the comma may mark thousands or decimals; write it without one")
    return float(text.replace(",", "."))


def parse_length(length: str | float, option: str) -> float:
    """A positive length in metres.

    >>> parse_length("9 mm", "--pixel-size"), parse_length("0,009", "--pixel-size")
    (0.009, 0.009)
    """
    match = re.fullmatch(rf"({_NUMBER})\s*(\D*)", str(length).strip().lower())
    if match and match[2] in METRES:
        metres = round(_number(match[1], option) * METRES[match[2]], 15)
        if 0 < metres < LONGEST:
            return metres
    raise UsageError(f"{option} {length}: give a positive length in metres, or with mm, cm, ft or in")


def parse_scale(scale: str | float) -> float:
    """The ground length of one unit of paper.

    >>> parse_scale("1:50"), parse_scale("M 1/50"), parse_scale('1/4" = 1\\'-0"'), parse_scale("1in=10ft")
    (50.0, 50.0, 48.0, 120.0)
    """
    text = str(scale).strip().lower()
    if re.search(r"[:/]\s*[1-9]\d{0,2}\.\d{3}$", text):
        raise UsageError(f"--scale {scale}: the point may mark thousands or decimals; write it without one")
    ratio = 0.0
    if match := re.fullmatch(rf"(?:(?:m\s*)?1\s*[:/]\s*)?({_NUMBER})", text):
        ratio = _number(match[1], "--scale")
    elif match := re.fullmatch(
        r"(?:(\d+)[ -])?(\d+)(?:/([1-9]\d*))?\s*(?:\"|in)\s*=\s*(\d+)\s*(?:'|ft)(?:\s*-?\s*0\"?)?", text
    ):
        inches = float(match[1] or 0) + float(match[2]) / float(match[3] or 1)
        ratio = 12 * float(match[4]) / inches if inches else 0.0
    if not 1 <= ratio < LONGEST:
        raise UsageError(f"--scale {scale}: give a ratio such as 1:50, or inches to feet as in 1/4in=1ft")
    return ratio


def parse_box(box: str | Sequence[float]) -> Box:
    """Four fractions of a page.

    >>> parse_box("0, 0.25, 1, 0.5")
    (0.0, 0.25, 1.0, 0.5)
    """
    fault = f"--box {box}: give X0,Y0,X1,Y1 as fractions of the page from 0 to 1, top left corner first"
    try:
        x0, y0, x1, y1 = map(float, box.strip("[]() ").split(",") if isinstance(box, str) else box)
    except ValueError as error:
        raise UsageError(fault) from error
    if not (0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1):
        raise UsageError(fault)
    return x0, y0, x1, y1


def check_method(method: str) -> None:
    if method not in ("default", "paper"):
        raise UsageError(f"--method {method}: give default or paper")
