"""Finding and reading text with the two networks that the rapidocr package holds.

They are run directly, so that nothing can be downloaded and each character's odds are known.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from infra_gis.inference.segmenter import STRIDE, cores, open_session
from infra_gis.model.sheet import Array, Image

LINE_HEIGHT = 48
"""Pixels. The recogniser takes lines of this height."""

TEXT_LEVEL = 0.25
"""The detector's probability from which a pixel is the core of a line of text."""

GROWTH = 1.3
"""The detector marks a line's core, which is grown by this times its area over its perimeter."""

MAX_THREADS = 8
"""More would only wait on each other, since about a tenth of a reading is in Python."""

_Place = TypeVar("_Place")
_Text = TypeVar("_Text")

_NUMERIC = re.compile(r"(?=.*[\d'\u2019\u2032])[\dlIOoQ.,'\"\u2019\u2032″ -]+|B\d\d+")


@dataclass(frozen=True)
class Line:
    """Recognised text, with each character's probability."""

    text: str
    odds: Array

    @property
    def confidence(self) -> float:
        """The probability of the least sure letter or digit. Marks, with their look-alikes, do not count."""
        pairs = zip(self.odds, self.text, strict=True)
        return min((float(odd) for odd, character in pairs if character.isalnum()), default=0.0)


@cache
def _session(job: str) -> onnxruntime.InferenceSession:
    path = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{job}_small.onnx")
    return open_session(Path(str(path)), threads=int(job == "rec"))


def on_cores(read: Callable[[_Place], _Text], places: Sequence[_Place]) -> list[_Text]:
    """Read places side by side. One line is too little work to share among cores."""
    if len(places) < 2 or (threads := min(cores(), MAX_THREADS)) == 1:
        return [read(place) for place in places]
    _alphabet()  # or each thread would open the recogniser
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(read, places))


@cache
def _alphabet() -> list[str]:
    return ["", *_session("rec").get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


@cache
def _look_alikes() -> dict[int, list[int]]:
    """In a number, these letters are digits."""
    index = _alphabet().index
    return {
        index(digit): [index(one) for one in letters]
        for digit, letters in (("1", "lI"), ("0", "OoQ"), ("8", "B"))
    }


def framed(image: Image, rows: tuple[int, int], columns: tuple[int, int]) -> Image:
    """An image with so much white before and after its rows and its columns."""
    return np.asarray(cv2.copyMakeBorder(image, *rows, *columns, cv2.BORDER_CONSTANT, value=255), np.uint8)


def _run(job: str, image: Image) -> NDArray[np.float32]:
    levels = image.astype(np.float32) / 127.5 - 1
    return np.asarray(_session(job).run(None, {"x": np.repeat(levels[None, None], 3, axis=1)})[0][0])


def find_text(image: Image) -> list[Array]:
    """The four corners of each line of text, clockwise. Letters should be 10 to 30 pixels high."""
    height, width = image.shape
    odds = _run("det", framed(image, (0, -height % STRIDE), (0, -width % STRIDE)))[0]
    cores, _ = cv2.findContours(
        (odds > TEXT_LEVEL).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    boxes = []
    for core in cores:
        (x, y), (a, b), angle = cv2.minAreaRect(core)
        if min(a, b) >= 2:
            grown = 1 + GROWTH * (a + 1) * (b + 1) / (a + b + 2)
            boxes.append(cv2.boxPoints(((x + 0.5, y + 0.5), (a + grown, b + grown), angle)).astype(float))
    return boxes


def read_line(image: Image) -> Line:
    """The text in a picture of one upright line."""
    width = max(8, round(image.shape[1] * LINE_HEIGHT / image.shape[0]))
    method = cv2.INTER_AREA if image.shape[0] > LINE_HEIGHT else cv2.INTER_CUBIC
    sized = np.asarray(cv2.resize(image, (width, LINE_HEIGHT), interpolation=method), np.uint8)
    margin = LINE_HEIGHT // 4
    odds = _run("rec", framed(sized, (0, 0), (margin, margin + -width % 8)))
    line = _decoded(odds)
    if not _NUMERIC.fullmatch(line.text):
        return line
    for digit, letters in _look_alikes().items():
        odds[:, digit] += odds[:, letters].sum(axis=1)
        odds[:, letters] = 0
    return _decoded(odds)


def _decoded(odds: NDArray[np.float32]) -> Line:
    best = odds.argmax(axis=1)
    starts = np.flatnonzero(np.diff(best, prepend=0))
    peaks = np.maximum.reduceat(odds[np.arange(len(best)), best], starts) if len(starts) else np.empty(0)
    steps, peaks = starts[best[starts] > 0], peaks[best[starts] > 0]
    return Line("".join(_alphabet()[index][:1] for index in best[steps]), peaks.astype(float))
