"""Finding the sections on a page, and tracing each at the size that the network knows best.

The network runs first over the whole page at several sizes, then again on a close-up of each thing it found.
So the time for a page is bounded, and a section's size on it does not matter.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from infra_gis.geometry.marks import marks_of
from infra_gis.geometry.zoom import zoomed
from infra_gis.inference.ink import Ink, to_ink
from infra_gis.inference.segmenter import Predictor
from infra_gis.model.section import Box
from infra_gis.model.sheet import Image
from infra_gis.sections.trace import LINKED, Masks, Trace, trace_masks

CLOSE_UP = 220.0
"""Pixels across a section in its close-up, as the square root of its box's area."""

LOOKS = ((0.7, False), (0.55, True), (0.62, False), (0.78, True), (0.88, False), (1.0, True))
"""The zoom and mirroring of each pass over a close-up. Their mean is traced; the first finds the box."""

SEARCH_PIXELS = 2.5e6
"""The largest image that the search runs on. A girder a fortieth of a sheet's width is 45 pixels there."""

SEARCH_SIZES = (32.0, 330.0)
"""Pixels across a thing that the search takes from one size of the page. Other sizes see the rest."""

MIN_PRESENCE = 0.65
"""The mean probability inside a trace, under which it is not even half a section."""

HOPELESS = 0.62
"""The same after one look, under which no more are spent."""

MIN_PAGE_PIXELS = 24.0
"""Pixels across a section on the page, under which there is nothing to measure."""

TAPER = 0.08
MAX_WEDGES = 4
"""The share by which a tapering blank face changes in height, and how many are looked at closely."""

MAX_CLOSE_UPS = 40
"""Things looked at closely on one page."""


def _across(box: Box) -> float:
    return math.sqrt((box[2] - box[0]) * (box[3] - box[1]))


def _covered(box: Box, by: Box) -> float:
    """The share of a box that lies inside another."""
    width, height = (max(0, min(box[axis + 2], by[axis + 2]) - max(box[axis], by[axis])) for axis in (0, 1))
    return width * height / _across(box) ** 2


def wedges(ink: Ink) -> list[tuple[int, ...]]:
    """Long blank faces that taper, the largest first: a slab under its crossfall, but no table's cell.

    An unfilled slab has no shape that the network could tell at the size of a sheet.
    """
    lines = np.pad(ink >= 0.4, 1, constant_values=True).view(np.uint8)
    rims, tree = cv2.findContours(lines, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for index in np.flatnonzero(tree[0, :, 3] >= 0).tolist():  # the holes in the lines
        x, y, width, height = np.subtract(cv2.boundingRect(rims[index]), (0, 0, 2, 2)).tolist()
        if not (height > 5 and max(4 * height, 2 * SEARCH_SIZES[0]) < width < 30 * height):
            continue
        blank = 1 - lines[1:, 1:][y : y + height, x : x + width]
        labels = cv2.connectedComponents(blank, connectivity=4)[1]
        face = labels == np.bincount(labels[blank > 0]).argmax()
        if (area := np.count_nonzero(face)) <= 0.55 * width * height:
            continue
        spans = height - face.argmax(axis=0) - face[::-1].argmax(axis=0)
        thirds = [np.median(third) for third in np.array_split(spans, 3)]
        if np.ptp(thirds) > max(0.9, TAPER * max(thirds)):
            left, _, right = np.argmax(thirds) == range(3)  # a centre line may part it from its other half
            found.append(
                (area, (max(0, x - left * width), y, min(ink.shape[1], x + (1 + right) * width), y + height))
            )
    return [box for _, box in sorted(found, reverse=True)[:MAX_WEDGES]]


def _seeds(image: Image, predict: Predictor) -> list[Box]:
    """Boxes that may hold a section, the likeliest to be a whole one first."""
    found = []
    level = zoomed(image, min(1.5, math.sqrt(SEARCH_PIXELS / image.size)))
    faces = np.reshape(wedges(ink := to_ink(level)), (-1, 4)) * image.shape[1] / level.shape[1]
    while True:
        mask = np.add(*predict(ink))
        labels, stats = marks_of(mask > LINKED)
        sure = np.bincount(labels[mask > 0.7], minlength=len(stats) + 1)[1:]
        step = image.shape[1] / level.shape[1]
        for (x, y, width, height, area), pixels in zip(stats, sure, strict=True):
            if SEARCH_SIZES[0] < math.sqrt(width * height) < SEARCH_SIZES[1] and pixels > 0.3 * area:
                box = (x * step, y * step, (x + width) * step, (y + height) * step)
                found.append((_across(box) * (pixels / area) ** 2, box))
        if math.sqrt(level.size) < SEARCH_SIZES[1] * 0.9:
            return [box for _, box in sorted(found, reverse=True)] + [tuple(box) for box in faces.tolist()]
        ink = to_ink(level := zoomed(level, 0.55))


def _look(ink: Ink, predict: Predictor, looks: tuple[tuple[float, bool], ...]) -> Masks:
    total = np.zeros((2, *ink.shape), np.float32)
    for zoom, mirrored in looks:
        order = slice(None, None, -1 if mirrored else 1)
        masks = predict(zoomed(ink, zoom)[:, order])[:, :, order]
        for own, mask in zip(total, masks, strict=True):
            own += cv2.resize(mask, ink.shape[::-1])
    return total / np.float32(len(looks))


def _margin(box: Box) -> tuple[float, float]:
    """What a close-up shows beside and above a box: the caps, parapets and dimensions that explain it."""
    return 0.25 * _across(box) + 0.15 * (box[2] - box[0]), 0.45 * _across(box)


def _close_up(
    image: Image, box: Box, predict: Predictor, looks: tuple[tuple[float, bool], ...]
) -> Trace | None:
    zoom, margin = CLOSE_UP / _across(box), _margin(box)
    left, top = (max(0, int(box[axis] - margin[axis])) for axis in (0, 1))
    crop = image[top : int(box[3] + margin[1]), left : int(box[2] + margin[0])]
    ink = to_ink(zoomed(crop, zoom))
    sx, sy = ink.shape[1] / crop.shape[1], ink.shape[0] / crop.shape[0]
    inner = ((box[0] - left) * sx, (box[1] - top) * sy, (box[2] - left) * sx, (box[3] - top) * sy)
    masks = _look(ink, predict, looks)
    if len(looks) == 1:  # only the box is wanted, and voids are dear to cut out
        masks = np.stack([np.add(*masks), np.zeros_like(ink)])
    scales, shift = zoom / np.array([sx, -sy]), zoom * np.array([left, -top])
    return trace_masks(masks, inner, zoom, scales, shift)


def settle(
    image: Image, box: Box, predict: Predictor, is_known: Callable[[Box], bool] = lambda box: False
) -> Trace | None:
    """Follow a seed, which may be part of a section, until its close-up holds the whole or a known thing."""
    seed = box
    for _ in range(6):
        trace = _close_up(image, box, predict, LOOKS[:1])
        if trace is None or _across(trace.bounds) < max(MIN_PAGE_PIXELS, 0.3 * _across(box)):
            return None
        if trace.presence < HOPELESS or is_known(trace.bounds) or not _covered(seed, trace.bounds):
            return None
        grown = np.multiply(np.subtract(trace.bounds, box), (-1, -1, 1, 1)) / np.tile(_margin(box), 2)
        settled = grown.max() < 0.7 and _covered(box, trace.bounds) > 0.8
        box = trace.bounds
        if settled:
            break
    return _close_up(image, box, predict, LOOKS)


def locate(image: Image, predict: Predictor) -> list[Trace]:
    """The trace of every section in an image."""
    found: list[Trace] = []
    tried: list[Box] = []

    def is_known(box: Box) -> bool:
        return any(_covered(box, trace.bounds) > 0.6 for trace in found)

    for seed in _seeds(image, predict):
        if len(tried) == MAX_CLOSE_UPS:
            break
        if is_known(seed) or any(min(_covered(seed, box), _covered(box, seed)) > 0.7 for box in tried):
            continue
        tried.append(seed)
        trace = settle(image, seed, predict, is_known)
        if trace and trace.presence >= MIN_PRESENCE and not is_known(trace.bounds):
            found = [other for other in found if _covered(other.bounds, trace.bounds) < 0.6] + [trace]
    return found
