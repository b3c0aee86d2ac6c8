"""The text of a PDF page, in runs with their places."""

from __future__ import annotations

import ctypes
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from infra_gis.model.sheet import Array, Word

MAX_CHARACTERS = 100_000
"""Several times the most crowded sheet. Past this the text is left to OCR."""

WORD_GAP = 0.33
RUN_GAP = 1.1
"""Letter heights between two characters from which they are two words, and two runs."""

STROKED_TEXT = "AutoCAD SHX Text"
"""The author of the annotations in which AutoCAD repeats the text that it draws as strokes."""

_INVISIBLE = 3
_STACKED = re.compile(r"([⁰¹²³⁴⁵⁶⁷⁸⁹]+) (?=(?:2|4|8|16|32)\b)")
_UNSOUND = "\ufffd" + bytes([*range(0x82, 0x8D), 0x8E, 0x95]).decode("cp1252")


@dataclass(frozen=True)
class _Character:
    """Places are along and above the writing direction, which is ``angle`` radians anticlockwise."""

    text: str
    angle: float
    start: float
    end: float
    low: float
    high: float
    base: float
    owner: int
    hidden: bool


def _characters(text: pdfium.PdfTextPage) -> Iterator[_Character]:
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    for index in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(text.raw, index)
        letter = "-" if code in (2, 0xFFFE) else chr(code) if 0 < code < 0xD800 else "\ufffd"  # 2: a hyphen
        owner = raw.FPDFText_GetTextObject(text.raw, index)
        if not owner or raw.FPDFText_IsGenerated(text.raw, index):
            continue
        raw.FPDFText_GetMatrix(text.raw, index, matrix)
        raw.FPDFText_GetCharOrigin(text.raw, index, x, y)
        angle = round(math.atan2(matrix.b, matrix.a), 2)
        cos, sin = math.cos(angle), math.sin(angle)
        left, bottom, right, top = text.get_charbox(index)
        along = [u * cos + v * sin for u in (left, right) for v in (bottom, top)]
        above = [v * cos - u * sin for u in (left, right) for v in (bottom, top)]
        hidden = raw.FPDFTextObj_GetTextRenderMode(owner) == _INVISIBLE
        if hidden:  # a stand-in font is stretched over the strokes, and is lower than they are
            above.append(min(above) + min(1.7 * (max(above) - min(above)), 1.1 * (max(along) - min(along))))
        base, address = y.value * cos - x.value * sin, ctypes.addressof(owner.contents)
        yield _Character(letter, angle, min(along), max(along), min(above), max(above), base, address, hidden)


def _runs(characters: Iterator[_Character]) -> Iterator[list[_Character]]:
    run: list[_Character] = []
    height = 0.0
    for one in characters:
        if run:
            last, size = run[-1], max(height, one.high - one.low)
            in_row = (one.text + last.text).isdigit() and abs(one.base - last.base) < 0.1 * size
            reach = WORD_GAP if in_row and one.owner != last.owner else RUN_GAP
            follows = last.start - size < one.start < last.end + reach * size
            if one.owner != last.owner and one.text.isdigit() and abs(one.base - last.base) < 0.1 * size:
                # Numbers in a crowded chain touch, but each is written by itself.
                whole = len(run) > 2 and run[-3].owner == last.owner and last.text in '0123456789"'
                follows = follows and not whole and one.start > last.end - 0.1 * size
            if not (one.angle == last.angle and follows and abs(one.base - run[0].base) < 0.9 * size):
                yield run
                run, height = [], 0.0
        if run or not one.text.isspace():
            run.append(one)
            height = max(height, one.high - one.low)
    if run:
        yield run


def _spelt(run: list[_Character]) -> str:
    """The run's text, with a space at each gap and with small raised digits as superscripts."""
    text, height = "", max(one.high - one.low for one in run)
    for last, one in zip([run[0], *run], run, strict=False):
        lift = (one.base - run[0].base) / max(height, 1e-9)
        if one.text in "0123456789" and lift > 0.2 and one.high - one.low < 0.9 * height:
            text += "⁰¹²³⁴⁵⁶⁷⁸⁹"[int(one.text)]
        else:
            kerned = one.owner == last.owner and not (one.text.isalpha() or last.text.isalpha())
            apart = not kerned and one.start - last.end > WORD_GAP * height
            text += " " * (apart or last.base - one.base > 0.2 * height) + one.text
    text = _STACKED.sub(lambda stack: f" {unicodedata.normalize('NFKC', stack[1])}/", text)
    return " ".join(text.split())


def _is_sound(text: str) -> bool:
    """CAD fonts keep fractions and symbols under the codes of other characters."""
    return not any(unicodedata.category(letter)[0] == "C" or letter in _UNSOUND for letter in text)


def _stroked(page: pdfium.PdfPage) -> Iterator[tuple[str, Array]]:
    """The text and box of each annotation that stands for stroked text."""

    def field(annotation: ctypes.c_void_p, key: bytes) -> str:
        buffer = (ctypes.c_ushort * 512)()
        raw.FPDFAnnot_GetStringValue(annotation, key, buffer, ctypes.sizeof(buffer))
        return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")

    box = raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        if field(annotation, b"T") == STROKED_TEXT and raw.FPDFAnnot_GetRect(annotation, box):
            yield field(annotation, b"Contents"), np.array([(box.left, box.top), (box.right, box.bottom)])
        raw.FPDFPage_CloseAnnot(annotation)


def read_words(
    page: pdfium.PdfPage, to_pixels: Callable[[Array], Array], *, scanned: bool
) -> tuple[Word, ...]:
    """The page's text. Hidden text is some scanner's OCR on a scan, and a CAD program's own elsewhere."""
    words = []
    with closing(page.get_textpage()) as text:
        for run in _runs(_characters(text)) if text.count_chars() <= MAX_CHARACTERS else ():
            inked = [one for one in run if not one.text.isspace()]
            start, end = min(one.start for one in inked), max(one.end for one in inked)
            low, high = min(one.low for one in inked), max(one.high for one in inked)
            cos, sin = math.cos(run[0].angle), math.sin(run[0].angle)
            corners = np.array([(start, high), (end, high), (end, low), (start, low)]) @ [
                [cos, sin],
                [-sin, cos],
            ]
            spelt = _spelt(run)
            if high > low and end > start and not (scanned and run[0].hidden):
                words.append(Word(spelt, to_pixels(corners), float(_is_sound(spelt))))
    for spelt, box in _stroked(page):
        (left, top), (right, bottom) = np.sort(to_pixels(box), axis=0)
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        upwards = len(spelt) > 1 and bottom - top > right - left
        if right > left and bottom > top:
            words.append(Word(spelt, np.roll(corners, int(upwards), axis=0), float(_is_sound(spelt))))
    return tuple(words)
