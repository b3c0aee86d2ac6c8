"""Finding the sections on a page, and tracing each at the size that the network knows best.

The network runs first over the whole page at several sizes, then again on a close-up of each thing it found.
So the time for a page is bounded, and a section's size on it does not matter.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import contourpy
import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon, affinity

from infra_gis.inference.ink import Ink, to_ink
from infra_gis.inference.segmenter import Predictor
from infra_gis.model.section import Box
from infra_gis.model.sheet import Image

CLOSE_UP = 220.0
"""Pixels across a section in its close-up, as the square root of its box's area."""

LOOKS = ((1.0, False), (1.0, True), (0.75, False), (0.75, True))
"""The zoom and mirroring of each pass over a close-up. Their mean is traced."""

SEARCH_PIXELS = 2.5e6
"""The largest image that the search runs on. A girder a fortieth of a sheet's width is 45 pixels there."""

SEARCH_SIZES = (32.0, 330.0)
"""Pixels across a thing that the search takes from one size of the page. Other sizes see the rest."""

LINKED = 0.3
"""The probability at which two pieces of a mask count as one section."""

MIN_CONFIDENCE = 0.75
"""The mean probability inside a trace, under which it is not a section."""

MIN_PAGE_PIXELS = 24.0
"""Pixels across a section on the page, under which there is nothing to measure."""

MAX_CLOSE_UPS = 40
"""Things looked at closely on one page."""

Masks = NDArray[np.float32]


@dataclass(frozen=True)
class Trace:
    """A section's outline in its close-up, y up, where the page's (x, y) lies at (x, -y) times ``zoom``."""

    outline: Polygon | MultiPolygon
    zoom: float
    confidence: float

    @property
    def bounds(self) -> Box:
        """Left, top, right and bottom in the page's pixels."""
        left, bottom, right, top = (side / self.zoom for side in self.outline.bounds)
        return left, -top, right, -bottom


def _across(box: Box) -> float:
    return math.sqrt((box[2] - box[0]) * (box[3] - box[1]))


def _covered(box: Box, by: Box) -> float:
    """The share of a box that lies inside another."""
    return shapely.box(*box).intersection(shapely.box(*by)).area / _across(box) ** 2


def _resized(image: NDArray, zoom: float) -> NDArray:
    size = [max(1, round(side * zoom)) for side in image.shape[::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def _seeds(image: Image, predict: Predictor) -> list[Box]:
    """Boxes that may hold a section, the likeliest to be a whole one first."""
    found = []
    level = _resized(image, min(1.5, math.sqrt(SEARCH_PIXELS / image.size)))
    while True:
        mask = predict(to_ink(level)).sum(axis=0)
        count, labels, stats, _ = cv2.connectedComponentsWithStats((mask > LINKED).astype(np.uint8))
        inside = labels > 0
        sure = np.bincount(labels[inside], mask[inside] > 0.7, count)
        step = image.shape[1] / level.shape[1]
        for (x, y, width, height, area), pixels in zip(stats[1:], sure[1:], strict=True):
            if SEARCH_SIZES[0] < math.sqrt(width * height) < SEARCH_SIZES[1] and pixels > 0.3 * area:
                box = (x * step, y * step, (x + width) * step, (y + height) * step)
                found.append((_across(box) * (pixels / area) ** 2, box))
        if math.sqrt(level.size) < SEARCH_SIZES[1] * 0.9:
            return [box for _, box in sorted(found, reverse=True)]
        level = _resized(level, 0.55)


def _look(ink: Ink, predict: Predictor, looks: tuple[tuple[float, bool], ...]) -> Masks:
    total = np.zeros((2, *ink.shape), np.float32)
    for zoom, mirrored in looks:
        order = slice(None, None, -1 if mirrored else 1)
        masks = predict(_resized(ink, zoom)[:, order])[:, :, order]
        total += [cv2.resize(mask, ink.shape[::-1]) for mask in masks]
    return total / np.float32(len(looks))


def _regions(mask: Masks) -> list[Polygon]:
    """The outer rings of where a mask passes one half, to a fraction of a pixel, without specks."""
    lines = contourpy.contour_generator(z=np.pad(mask, 1), line_type="Separate").lines(0.5)
    regions = [Polygon(np.asarray(line) - 0.5) for line in lines if len(line) > 12]
    return [region for region in regions if region.exterior.is_ccw and region.area > 12]


def _outline(masks: Masks, within: Box) -> tuple[Polygon | MultiPolygon, float] | None:
    """The largest section that reaches into a box, and the mean probability inside it."""
    envelope = masks.sum(axis=0).clip(0, 1)
    _, labels = cv2.connectedComponents((envelope > LINKED).astype(np.uint8))
    left, top, right, bottom = (max(0, round(side)) for side in within)
    votes = np.bincount(labels[top:bottom, left:right].ravel(), minlength=2)[1:]
    own = cv2.dilate((labels == votes.argmax() + 1).astype(np.uint8), np.ones((3, 3), np.uint8))
    if not votes.any() or not (shells := _regions(envelope * own)):
        return None
    largest = max(shell.area for shell in shells)
    solid = shapely.union_all([shell.buffer(0) for shell in shells if shell.area > 0.02 * largest])
    voids = [void.buffer(0) for void in _regions(masks[1] * own) if void.area > 0.004 * largest]
    if voids:
        solid -= shapely.union_all(voids) & solid.buffer(-1.0)
    core = cv2.erode(((envelope * own) > 0.5).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return shapely.simplify(solid, 0.1), float(masks.max(axis=0)[core].mean()) if core.any() else 0.0


def _close_up(
    image: Image, box: Box, predict: Predictor, looks: tuple[tuple[float, bool], ...]
) -> Trace | None:
    across = _across(box)
    zoom = CLOSE_UP / across
    margin = (0.3 * across + 0.05 * (box[2] - box[0]), 0.45 * across)
    left, top = (max(0, int(box[axis] - margin[axis])) for axis in (0, 1))
    crop = image[top : int(box[3] + margin[1]), left : int(box[2] + margin[0])]
    ink = to_ink(_resized(crop, zoom))
    sx, sy = ink.shape[1] / crop.shape[1], ink.shape[0] / crop.shape[0]
    inner = ((box[0] - left) * sx, (box[1] - top) * sy, (box[2] - left) * sx, (box[3] - top) * sy)
    if (traced := _outline(_look(ink, predict, looks), inner)) is None:
        return None
    to_page = [zoom / sx, 0, 0, -zoom / sy, left * zoom, -top * zoom]
    return Trace(affinity.affine_transform(traced[0], to_page), zoom, traced[1])


def _settle(image: Image, box: Box, predict: Predictor) -> Trace | None:
    """Follow a seed, which may be part of a section, until its close-up holds the whole."""
    for _ in range(4):
        trace = _close_up(image, box, predict, LOOKS[:1])
        if trace is None or _across(trace.bounds) < max(MIN_PAGE_PIXELS, 0.3 * _across(box)):
            return None
        settled = min(_covered(box, trace.bounds), _covered(trace.bounds, box)) > 0.8
        box = trace.bounds
        if settled:
            break
    return _close_up(image, box, predict, LOOKS)


def locate(image: Image, predict: Predictor) -> Iterator[Trace]:
    """The trace of every section in an image."""
    found: list[Trace] = []
    tried: list[Box] = []
    for seed in _seeds(image, predict):
        if len(tried) == MAX_CLOSE_UPS:
            break
        if any(_covered(seed, trace.bounds) > 0.6 for trace in found):
            continue
        if any(min(_covered(seed, box), _covered(box, seed)) > 0.7 for box in tried):
            continue
        tried.append(seed)
        trace = _settle(image, seed, predict)
        if not trace or trace.confidence < MIN_CONFIDENCE:
            continue
        if all(_covered(trace.bounds, other.bounds) < 0.6 for other in found):
            found = [other for other in found if _covered(other.bounds, trace.bounds) < 0.6] + [trace]
    return iter(found)
