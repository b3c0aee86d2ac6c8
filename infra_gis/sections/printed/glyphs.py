"""Reading the picture of one word, with the stacked fractions and raised digits that OCR runs together."""

from __future__ import annotations

import re

import numpy as np

from infra_gis.inference.ocr import Line, framed, read_line
from infra_gis.model.sheet import Image
from infra_gis.sections.printed.marks import boxes_of
from infra_gis.sections.printed.view import INK

RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")

DENOMINATORS = (2, 4, 8, 16, 32, 64)

_ONES = str.maketrans("|lI!i[]丨", "11111111")


def _read(picture: Image) -> Line:
    """Read with the margin that the recogniser was trained on."""
    rows = np.flatnonzero((picture < INK).any(axis=1))
    tight = picture[max(rows[0] - 1, 0) : rows[-1] + 2] if len(rows) else picture
    return read_line(framed(tight, (len(tight) // 6,) * 2, (0, 0)))


def _digits(picture: Image) -> tuple[str, float]:
    """A picture that holds only a small whole number."""
    rows, columns = np.nonzero(picture < INK)
    if not len(rows):
        return "", 0.0
    if np.ptp(columns) < 0.35 * np.ptp(rows):  # a bare stroke, which OCR takes for anything
        return "1", 1.0
    line = _read(picture)
    return line.text.translate(_ONES).replace(" ", "").strip("-_—"), line.confidence


def _stack(picture: Image, marks: np.ndarray) -> tuple[int, int] | None:
    """The columns of a stacked fraction: marks that reach both above and below the digit before them."""
    heights = marks[:, 3] - marks[:, 1]
    digits = marks[heights > 0.35 * len(picture)]
    if not len(digits):
        return None
    _, top, right, bottom = digits[0]
    later, slack = marks[(marks[:, 0] >= right - 1) & (heights > 0.25 * len(picture))], 0.17 * (bottom - top)
    over, under = later[later[:, 1] < top - slack], later[later[:, 3] > bottom + slack]
    if not (len(over) and len(under)) or over[0, 0] > under[-1, 2] or under[0, 0] > over[-1, 2]:
        return None
    start, end = min(over[0, 0], under[0, 0]), max(over[:, 2].max(), under[:, 2].max())
    return (start, end) if 0.25 < (end - start) / (bottom - top) < 1.7 else None


def _fraction(stack: Image) -> tuple[str, float]:
    """A numerator over a bar over a denominator; no confidence unless it is a fraction of an inch."""
    rows = np.flatnonzero((stack < INK).any(axis=1))
    stack = stack[rows[0] : rows[-1] + 1]
    darkness, first = 255.0 - stack.mean(axis=1), int(0.38 * len(stack))
    bar = first + int(darkness[first : len(stack) - first].argmax())
    reach = max(2, round(0.06 * len(stack)))
    upper, over = _digits(stack[: bar - reach + 1])
    if not (upper.isdecimal() and int(upper) % 2):
        return "", 0.0
    lower, under = _digits(stack[bar + reach :])
    sound = lower.isdecimal() and int(lower) in DENOMINATORS and int(upper) < int(lower)
    return f"{upper}/{lower}", min(over, under) if sound else 0.0


def _ends_raised(marks: np.ndarray) -> bool:
    heights = marks[:, 3] - marks[:, 1]
    digits = marks[heights > 0.45 * heights.max(initial=0)]
    if len(digits) < 2:
        return False
    base, height = np.median(digits[:-1, 3]), np.median(digits[:-1, 3] - digits[:-1, 1])
    return bool(base - digits[-1, 3] > 0.28 * height and digits[-1, 3] - digits[-1, 1] < 0.9 * height)


def read_glyphs(picture: Image) -> tuple[str, float]:
    """The text of an upright word and the confidence in it."""
    marks = boxes_of(picture < INK).astype(int)
    marks = marks[np.argsort(marks[:, 0])]
    line = _read(picture)
    text = line.text.strip()
    if len(text) < 12 and (columns := _stack(picture, marks)):
        fraction, confidence = _fraction(picture[:, columns[0] : columns[1]])
        if confidence:
            whole, odds = _digits(picture[:, : columns[0]])
            return f"{whole} {fraction}", min(confidence, odds)
        if not (line.confidence > 0.9 and re.fullmatch(r"[\d.,]{3,}", text)):
            return fraction, 0.0
    if re.search(r"\d\d$", text) and _ends_raised(marks):
        text = text[:-1] + text[-1].translate(RAISED)
    return text, line.confidence
