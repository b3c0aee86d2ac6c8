"""Standing a page upright: the quarter turns from its lettering, and a scan's skew from its lines."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from infra_gis.geometry.marks import marks_of
from infra_gis.geometry.zoom import zoomed
from infra_gis.inference.ink import to_ink
from infra_gis.inference.ocr import on_cores, read_line
from infra_gis.model.sheet import Array, Image, Sheet

LETTER_PIXELS = 9e6
"""The largest image in which letters are sought. Those of 2.5 mm on an A0 sheet are 7 pixels high there."""

LETTER_SIZES = (6, 70)
"""Pixels along a letter's longer side."""

MIN_LETTERS = 12
SIDEWAYS = 1.3
PLAINLY_SIDEWAYS = 4.0
"""A page may lie on its side if this many letters run down it, and this many times those that run across.
Short of the last ratio they may be only the heights on an upright view, so the page is tried both ways."""

SMALL_PAGE = 2e6
"""Pixels. A tall picture with no lettering is also tried on each side, if it is no larger than this."""

PLOTTED = 500
"""A page with this many vector segments is no scan, and is not skewed."""

SAMPLES = 6
CLEAR_LEAD = 8
"""Lines of text are read both ways up, until one way leads by this many sure characters."""

SKEW_PIXELS = 2.5e6
MAX_SKEW = 8.0
MIN_SKEW = 0.1
"""Degrees. Less than this passes for a crossfall of under 0.2%."""

SHARPER = 1.12
"""Lines across and lines down must both gain this much from a turn: a crossfall tilts only the first."""

SQUARE = 0.4
"""Degrees within which the lines down the page must ask for that same turn on their own."""


@dataclass(frozen=True)
class Upright:
    """A page turned anticlockwise by ``degrees``. ``matrix`` takes the page's points to the turned one's."""

    sheet: Sheet
    degrees: float
    matrix: Array

    def from_page(self, points: Array) -> Array:
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def to_page(self, points: Array) -> Array:
        return (points - self.matrix[:, 2]) @ self.matrix[:, :2]


def _at_most(image: Image, pixels: float) -> Image:
    """The image shrunk by a whole factor, which is several times as quick as by any other."""
    factor = math.ceil(math.sqrt(image.size / pixels))
    height, width = (side - side % factor for side in image.shape)
    return zoomed(image[:height, :width], 1 / factor) if factor > 1 and height and width else image


def _letters(image: Image) -> Array:
    """The left, top, width and height of every mark that may be a letter."""
    marks = cv2.threshold(image, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    stats = marks_of(marks)[1].astype(float)
    short, long = np.sort(stats[:, 2:4], axis=1).T
    sized = (long >= LETTER_SIZES[0]) & (long <= LETTER_SIZES[1]) & (short > 0.3 * long)
    return stats[sized & (stats[:, 4] < 0.85 * short * long), :4]


def _runs(letters: Array) -> tuple[list[Array], list[Array]]:
    """The boxes of short runs of letters across the page and down it, each the fullest first."""
    centres, sizes = letters[:, :2] + letters[:, 2:] / 2, letters[:, 2:].max(axis=1)
    runs: tuple[list[tuple[float, Array]], ...] = ([], [])
    for index in range(0, len(letters), 1 + len(letters) // 300):
        offsets = np.abs(centres - centres[index]) / sizes[index]
        distances = offsets.sum(axis=1)
        distances[index] = np.inf
        axis = int(offsets[distances.argmin()].argmax())  # a letter's nearest neighbour is in its own word
        alike = np.abs(np.log(letters[:, 3 - axis] / letters[index, 3 - axis])) < 0.5
        run = letters[alike & (offsets[:, axis] < 4) & (offsets[:, 1 - axis] < 0.3)]
        if len(run) >= 3 and distances.min() < 1.5:
            margin = 0.25 * sizes[index]
            box = np.r_[run[:, :2].min(axis=0) - margin, (run[:, :2] + run[:, 2:]).max(axis=0) + margin]
            runs[axis].append((min(len(run), 7) * min(sizes[index], 20), box.clip(0).astype(int)))
    across, down = ([box for _, box in sorted(own, key=lambda run: -run[0])] for own in runs)
    return across, down


def _quarter_turns(image: Image) -> list[int]:
    """The anticlockwise quarter turns that may stand a page upright, the likeliest first."""
    image = _at_most(image, LETTER_PIXELS)
    across, down = _runs(_letters(image))
    turns = int(len(down) > max(MIN_LETTERS, SIDEWAYS * len(across)))
    boxes, lead = (across, down)[turns], 0
    if len(boxes) < MIN_LETTERS:
        return [0, 1, 3] if image.size < SMALL_PAGE and image.shape[0] > image.shape[1] else [0]
    for left, top, right, bottom in boxes[:: max(1, len(boxes) // (2 * SAMPLES))][:SAMPLES]:
        pictures = [np.rot90(image[top:bottom, left:right], turns + more).copy() for more in (0, 2)]
        for way, line in zip((1, -1), on_cores(read_line, pictures), strict=True):
            lead += way * sum(
                odd > 0.9 and sign.isalnum() for odd, sign in zip(line.odds, line.text, strict=True)
            )
        if lead >= CLEAR_LEAD:
            break
    if not turns:
        return [2 if lead <= -CLEAR_LEAD else 0]
    sideways = 1 if lead > 0 else 3
    return [sideways] if len(down) > PLAINLY_SIDEWAYS * (len(across) + MIN_LETTERS) else [0, sideways]


def _skew(image: Image) -> float:
    """The anticlockwise turn, in degrees, that makes a scan's lines level and plumb."""
    ink = to_ink(_at_most(image, SKEW_PIXELS))
    rows, columns = np.nonzero(ink - cv2.blur(ink, (9, 9)) > 0.15)
    if len(rows) < 100:
        return 0.0
    rng = np.random.default_rng(0)
    some = rng.permutation(len(rows))[:30_000]
    weights = ink[rows[some], columns[some]]
    x, y = np.array([columns[some], rows[some]]) + rng.random((2, len(some)))  # or the pixel grid would win

    def sharpness(degrees: float) -> Array:
        slope, reach = math.tan(math.radians(degrees)), max(ink.shape)
        sums = (np.bincount((at + reach).astype(int), weights) for at in (y - slope * x, x + slope * y))
        return np.array([np.square(total[2:] - total[:-2]).sum() for total in sums])

    angles = np.arange(-MAX_SKEW, MAX_SKEW + 0.1, 0.25)
    scores = np.array([sharpness(angle) for angle in angles])
    rough, plumb = angles[scores.prod(axis=1).argmax()], angles[scores[:, 1].argmax()]
    best = max(rough + 0.03 * np.arange(-6, 7), key=lambda angle: sharpness(angle).prod())
    gains = sharpness(best) / sharpness(0.0)
    clear = abs(best) >= MIN_SKEW and abs(plumb - best) < SQUARE and (gains > SHARPER).all()
    return round(float(best), 2) if clear else 0.0


def rotations(sheet: Sheet) -> list[float]:
    """The anticlockwise turns in degrees that may stand a page upright, the likeliest first."""
    skew = _skew(sheet.image) if sheet.own_pixels or len(sheet.segments) < PLOTTED else 0.0
    return [90.0 * turns + skew for turns in _quarter_turns(sheet.image)]


def turned(sheet: Sheet, degrees: float) -> Upright:
    """A page turned anticlockwise, on paper large enough to hold it."""
    if not degrees:
        return Upright(sheet, 0.0, np.eye(2, 3))
    matrix = np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1), float).round(12)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sheet.image.shape[::-1] @ matrix[:, :2].T
    matrix[:, 2] = -corners.min(axis=0)
    between_centres = np.c_[matrix[:, :2], matrix[:, 2] + (matrix[:, :2].sum(axis=1) - 1) / 2]
    size, paper = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist(), np.median(sheet.image[::7, ::7])
    image = cv2.warpAffine(sheet.image, between_centres, size, borderValue=float(paper))
    segments = sheet.segments @ matrix[:, :2].T + matrix[:, 2]
    return Upright(replace(sheet, image=np.asarray(image, np.uint8), segments=segments), degrees, matrix)
