"""Finding words as rows of letter-sized marks: far quicker than a text detector, and with tight boxes."""

from __future__ import annotations

import cv2
import numpy as np
import shapely

from infra_gis.geometry.marks import marks_of
from infra_gis.model.sheet import Array, Image
from infra_gis.sections.printed.view import INK, LETTER

LINE = 2.6
"""Letter heights from which a straight stroke is a line."""

HEIGHTS = (0.5, 2.6)
"""Of a letter, against the usual one: from a raised digit to a title."""

DIGIT = (0.8, 1.35)
"""The height of a digit that stands alone, against the usual letter."""

GAP = 0.95
"""Letter heights between two marks of one run. It spans a space or a decimal point."""

SPARSE = 0.5
"""The strokes that the rows of a picture meet, for each of its columns. The thinnest numbers have 0.65."""

HATCHED = 0.55
"""The share by which edges along one diagonal outweigh the others in hatching, but not in italics."""

CROSSED = 0.75
"""A run is only letters of longer words that lie the other way, if they hold this share of its ink."""


def _lines(image: Image, turn: int) -> Image:
    """Only the level lines, or with a turn of -1 the upright ones, each a pixel wider on both sides."""
    along, across = (np.ones(size[::turn], np.uint8) for size in ((1, int(LINE * LETTER) | 1), (3, 1)))
    return np.asarray(cv2.morphologyEx(cv2.erode(image, across), cv2.MORPH_CLOSE, along), np.uint8)


def without_lines(image: Image) -> Image:
    """The image without its long level and upright lines, which OCR takes for parts of letters."""
    rest = image
    for turn in (1, -1):
        erased = rest | (_lines(image, turn) < rest.clip(0, 145) + 70).view(np.uint8) * 255
        # A stroke that crossed a line has ink on both sides of it.
        rest = np.maximum(cv2.morphologyEx(erased, cv2.MORPH_OPEN, np.ones((7, 1)[::turn], np.uint8)), rest)
    return rest


def boxes_of(ink: np.ndarray) -> Array:
    """Left, top, right and bottom of each mark."""
    _, stats = marks_of(ink)
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])[stats[:, 4] > 3].astype(float)


def is_strokes(picture: Image) -> bool:
    """Whether a picture holds only lines or convex marks, as of hatching, stipple and arrowheads."""
    ink = picture < INK
    if np.count_nonzero(ink[:, 1:] & ~ink[:, :-1]) < SPARSE * min(picture.shape[1], 5 * len(picture)):
        return True
    across, down = (way.astype(float).ravel() for way in cv2.spatialGradient(picture))
    if 2 * abs(across @ down) > HATCHED * (across @ across + down @ down):
        return True
    contours, _ = cv2.findContours(ink.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array(
        [(cv2.contourArea(one, True), cv2.contourArea(cv2.convexHull(one))) for one in contours]
    ).reshape(-1, 2)
    return bool((areas[:, 0] <= 0).all() and (areas.sum(axis=1) < 0.7 * LETTER).all())


def _joined(boxes: Array, pairs: np.ndarray) -> Array:
    """The bounds of each group that the pairs link."""
    leaders = np.arange(len(boxes))
    while np.ptp(linked := leaders[pairs], axis=1).any():
        np.minimum.at(leaders, linked.max(axis=1), linked.min(axis=1))
        while ((further := leaders[leaders]) != leaders).any():
            leaders = further
    firsts, groups = np.unique(leaders, return_inverse=True)
    low, high = boxes[firsts, :2], boxes[firsts, 2:]
    np.minimum.at(low, groups, boxes[:, :2])
    np.maximum.at(high, groups, boxes[:, 2:])
    return np.c_[low, high]


def _neighbours(boxes: Array) -> tuple[np.ndarray, Array, Array, Array]:
    """Pairs of marks that are near, the gaps between them across and down, and the sizes of each."""
    pairs = (
        shapely.STRtree(shapely.box(*boxes.T))
        .query(shapely.box(*(boxes + 2 * LETTER * np.array([-1, -0.2, 1, 0.2])).T))
        .T
    )
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    a, b = boxes[pairs[:, 0]], boxes[pairs[:, 1]]
    gaps = np.maximum(a[:, :2], b[:, :2]) - np.minimum(a[:, 2:], b[:, 2:])
    return pairs, gaps, a[:, 2:] - a[:, :2], b[:, 2:] - b[:, :2]


def _with_stacks_joined(boxes: Array) -> Array:
    """The marks, with each fraction's bar and digits as one."""
    pairs, gaps, a, b = _neighbours(boxes)
    pairs, gaps, bar, digit = np.r_[pairs, pairs[:, ::-1]], np.r_[gaps, gaps], np.r_[a, b], np.r_[b, a]
    near = (bar[:, 0] > 1.5 * bar[:, 1]) & (bar[:, 1] < 0.25 * LETTER) & (bar[:, 0] < 1.6 * LETTER)
    near &= (
        (gaps[:, 0] < -0.5 * digit[:, 0])
        & (abs(gaps[:, 1] - 2) < 4)
        & (abs(digit[:, 1] / LETTER - 0.7) < 0.35)
    )
    return _joined(boxes, pairs[near])


def _is_lettering(run: Array, marks: Array) -> bool:
    """Whether a run is neither letters on their sides, nor one mark that is no digit."""
    left, top, right, bottom = marks.T
    own = marks[(left >= run[0]) & (top >= run[1]) & (right <= run[2]) & (bottom <= run[3])]
    (length, height), sizes = (run[2:] - run[:2]) / LETTER, (own[:, 2:] - own[:, :2]) / LETTER
    widths, heights = sizes[sizes[:, 1] > 0.45 * height].T
    if height < DIGIT[0] + 0.1 and (widths > heights).all():
        return False
    # Bold digits run together into one long mark.
    digits = length > 1.25 or (height > DIGIT[0] and length < height)
    among_strokes = len(own) > 3  # as on hatching, which is taller than the number
    return bool(len(widths) > 1 or among_strokes or (digits and height < DIGIT[1]))


def _runs(image: Image, lettering: Image) -> Array:
    """Left, top, right and bottom of each level run of marks. ``lettering`` is the image less its lines."""
    boxes = boxes_of(lettering < INK)
    sizes = boxes[:, 2:] - boxes[:, :2]
    boxes = boxes[(sizes[:, 1] < HEIGHTS[1] * LETTER) & (sizes[:, 0] < 6 * LETTER)]
    if not len(boxes):
        return boxes
    # What is left of an arrowhead, a tick or an extension line lies across the dimension line.
    lines = cv2.integral((_lines(image, 1) < INK).astype(np.uint8))
    inset = 0.3 * (boxes[:, 3] - boxes[:, 1])
    left, top, right, bottom = (boxes + np.outer(inset, (0, 1, 0, -1))).astype(int).T
    struck = lines[bottom, right] - lines[top, right] - lines[bottom, left] + lines[top, left] > right - left
    left, top, right, bottom = boxes.astype(int).T
    touches = lines[bottom, right] - lines[top, right] - lines[bottom, left] + lines[top, left] > 0
    boxes = boxes[~(struck | (touches & (right - left < 0.35 * LETTER) & (bottom - top > 1.35 * LETTER)))]
    # A short dimension line with its extension lines is one mark, which frames its number.
    pairs, gaps, a, b = _neighbours(boxes)
    inner = np.minimum(a, b)
    nested = (
        (-gaps > 0.8 * inner).all(axis=1)
        & (inner[:, 1] > 0.6 * LETTER)
        & (np.maximum(a, b)[:, 0] > 1.3 * LETTER)
    )
    frames = np.where(a[:, 0] > b[:, 0], pairs[:, 0], pairs[:, 1])[nested]
    boxes = _with_stacks_joined(np.delete(boxes, frames, axis=0))
    pairs, gaps, a, b = _neighbours(boxes)
    low, high = np.minimum(a[:, 1], b[:, 1]), np.maximum(a[:, 1], b[:, 1])
    letters = (low > HEIGHTS[0] * LETTER) & (high < 2.2 * low) & (-gaps[:, 1] > 0.6 * low)
    letters &= gaps[:, 0] < GAP * low
    signs = (low <= HEIGHTS[0] * LETTER) & (high > HEIGHTS[0] * LETTER) & (-gaps[:, 1] > 0.3 * low)
    signs &= (gaps[:, 0] < 0.5 * LETTER) & (np.where(a[:, 1] < b[:, 1], a[:, 0], b[:, 0]) < 0.8 * LETTER)
    runs = _joined(boxes, pairs[letters | signs])
    pairs, gaps, a, b = _neighbours(runs)  # across a sign, as in 3'-1
    low = np.minimum(a[:, 1], b[:, 1])
    runs = _joined(
        runs,
        pairs[
            (gaps[:, 0] < 0.6 * LETTER)
            & (-gaps[:, 1] > 0.8 * low)
            & (low > 0.7 * np.maximum(a[:, 1], b[:, 1]))
        ],
    )
    width, height = (runs[:, 2:] - runs[:, :2]).T
    runs = runs[(height > 0.6 * LETTER) & (height < 3 * LETTER) & (width > 0.4 * np.minimum(height, LETTER))]
    return runs[np.array([_is_lettering(run, boxes) for run in runs], bool)]


def _uncrossed(runs: Array, others: Array, ink: np.ndarray) -> Array:
    """The runs that are not just letters of the others, which lie across them."""
    reach = np.zeros(ink.shape, np.int16)
    sizes = np.sort(others[:, 2:] - others[:, :2], axis=1)
    for index in np.argsort(sizes[:, 1]):
        left, top, right, bottom = others[index].astype(int)
        if sizes[index, 1] > 1.9 * sizes[index, 0]:
            reach[top:bottom, left:right] = sizes[index, 1]
    kept = []
    for left, top, right, bottom in runs.astype(int):
        longer = reach[top:bottom, left:right][ink[top:bottom, left:right]] > 1.3 * max(
            right - left, bottom - top
        )
        kept.append(longer.mean() < CROSSED)
    return runs[np.array(kept, bool)]


def find_runs(image: Image, lettering: Image) -> tuple[Array, Array]:
    """Left, top, right and bottom of the level runs of marks, and of the upright ones."""
    level = _runs(image, lettering)
    transposed = (np.asarray(cv2.transpose(one), np.uint8) for one in (image, lettering))
    upright = _runs(*transposed)[:, [1, 0, 3, 2]]
    ink = lettering < INK
    return _uncrossed(level, upright, ink), _uncrossed(upright, level, ink)
