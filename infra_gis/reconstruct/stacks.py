"""The views of a tile drawn on one surface, and how well they agree when that surface is lifted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.reconstruct import sweep
from infra_gis.reconstruct.tiles import Sight
from infra_gis.reconstruct.views import Image

PARALLAX = 0.6
"""Cells by which two typical views shift against each other from one lift to the next."""

DETAIL = 7
"""Cells. Shading coarser than this changes with the view, and is taken out."""

SHADING = 5
"""Cells. A slope of brightness that lasts longer is the light on a pothole's wall, not its grain."""

FLAT = 0.2
"""Grey levels a cell. A slope below this is rounding, and is not amplified."""

STRAIGHT = 0.25
"""The cameras' spread across their way, over that along it, below which they lie on a line."""

ASKEW = 0.3
"""The slope of the brightness along the way, over that across it, below which a place is a line."""

ONE_SIDED = 0.75
"""The share of that slope that has one sign. A crack has two sides, and is no such edge."""

RIM = 15
"""Pairs of cells across the ground that may hide a place."""

_EAST = np.outer([3, 10, 3], [-1, 0, 1]).astype(np.float32) / 32


def reduced(image: np.ndarray, zoom: int) -> np.ndarray:
    return cv2.resize(image, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)


def _detail(image: Image, seen: np.ndarray, way: Image | None, crisp: bool) -> Image:
    """At one contrast whatever the light. Of cameras on a line, only the change along their ``way``.

    Nothing else tells a height then: a painted line or a kerb that runs along the way would match at any.
    """
    soft = cv2.GaussianBlur(image, (3, 3), 0.5)
    if way is None:
        detail = (soft - cv2.blur(soft, (DETAIL, DETAIL))) * seen
    else:
        detail = cv2.filter2D(soft, -1, way[0] * _EAST + way[1] * _EAST.T)
        detail = (detail - cv2.blur(detail, (SHADING, SHADING)) if crisp else detail) * seen
    return detail / cv2.sqrt(cv2.blur(detail * detail + np.float32(FLAT**2), (DETAIL, DETAIL)))


@dataclass(frozen=True)
class Stack:
    """In cells that are ``zoom`` times the tile's. See `sweep.compare`.

    ``way`` is the direction of cameras that lie on a line, and ``grey`` the sum of the views by weight.
    """

    images: Image
    weights: Image
    eyes: Image
    boxes: np.ndarray
    zoom: int
    pad: int
    way: Image | None
    grey: Image

    @classmethod
    def on(
        cls, heights: Image, sights: Sequence[Sight], zoom: int, pad: int = 0, *, crisp: bool = True
    ) -> Stack:
        """Unless ``crisp``, shading counts as grain too."""
        sampling = min(zoom, 2)
        coarse = np.pad(reduced(heights, 2 * sampling), pad // (2 * sampling))
        rims = cv2.dilate(coarse, np.ones((RIM, RIM), np.uint8)) if zoom == 1 else None
        images, weights = np.zeros((2, len(sights), *(np.add(heights.shape, 2 * pad) // zoom)), np.float32)
        boxes, grey = np.zeros((len(sights), 4), np.int32), np.zeros_like(images[0])
        eyes = np.array([sight.eye_in(zoom, pad) for sight in sights])
        spreads, ways = np.linalg.eigh(np.cov(eyes[:, :2].T))
        way = ways[:, 1].astype(np.float32) if spreads[0] < STRAIGHT**2 * spreads[1] else None
        for number, sight in enumerate(sights):
            if not (draped := sight.drape(coarse, 2 * sampling, pad, rims)):
                continue
            pixels, weight, box = draped
            source = sight.soft if zoom > 1 else sight.grey
            drawn = cv2.remap(source, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            image = drawn.astype(np.float32)
            weight *= cv2.erode((weight > 0).view(np.uint8), np.ones((5, 5), np.uint8))
            if zoom > sampling:
                image, weight = (reduced(one, zoom // sampling) for one in (image, weight))
            left, top, right, bottom = boxes[number] = np.multiply(box, sampling) // zoom
            images[number, top:bottom, left:right] = _detail(image, weight > 0, way, crisp)
            weights[number, top:bottom, left:right] = weight
            grey[top:bottom, left:right] += image * weight
        return cls(images, weights, eyes, boxes, zoom, pad // zoom, way, grey)

    def step(self) -> float:
        """The lift at which typical pairs of views shift by `PARALLAX`."""
        flat = self.weights[:, ::8, ::8].reshape(len(self.eyes), -1)
        shared = np.triu(flat @ flat.T, 1) + 1e-9
        apart = ((self.eyes[:, None] - self.eyes) ** 2).sum(-1)
        spread = np.sqrt(np.average(apart, weights=shared)) / self.eyes[:, 2].mean()
        return PARALLAX / max(float(spread), 0.1)

    def scores(self, lifts: np.ndarray, window: float) -> Image:
        """(lifts, rows, columns): the mean correlation of all pairs of views, over a Gaussian ``window``."""
        scores = np.empty((len(lifts), *np.subtract(self.images.shape[1:], 2 * self.pad)), np.float32)
        for lift, score in zip(lifts, scores, strict=True):
            sums = sweep.compare(self.images, self.weights, self.eyes, self.boxes, float(lift), self.pad)
            products, energies = (
                cv2.GaussianBlur(one, (2 * round(2 * window) + 1,) * 2, window) for one in sums
            )
            cv2.divide(products, energies + np.float32(1e-4), score)
        return scores

    def lines(self) -> np.ndarray:
        """Where a strong edge runs along the way. A little askew, it still passes for a match."""
        if self.way is None:
            return np.zeros(self.grey.shape, bool)
        soft = cv2.GaussianBlur(self.grey / (self.weights.sum(0) + np.float32(1e-6)), (0, 0), 1.5)
        (x, y), patch = self.way, (9, 9)
        along, across = (cv2.filter2D(soft, -1, a * _EAST + b * _EAST.T) for a, b in ((x, y), (y, -x)))
        strength = cv2.blur(np.abs(across), patch)
        one_sided = np.abs(cv2.blur(across, patch)) > ONE_SIDED * strength
        return one_sided & (cv2.blur(np.abs(along), patch) < ASKEW * strength)

    def support(self) -> Image:
        """The weight of all views but the best. One alone tells no height."""
        return self.weights.sum(0) - self.weights.max(0)

    def trust(self) -> Image:
        """For each view, from 0 to 1. One that shows a passing car there is unlike the rest."""
        weighted = self.images * self.weights
        total, alike = weighted.sum(0), np.zeros_like(weighted)
        for number, (left, top, right, bottom) in enumerate(self.boxes.tolist()):
            if right:
                box = np.s_[top:bottom, left:right]
                own, rest = self.images[number][box], total[box] - weighted[number][box]
                ab, aa, bb = (cv2.blur(one, (11, 11)) for one in (own * rest, own * own, rest * rest))
                alike[number][box] = ab / np.sqrt(np.abs(aa * bb) + np.float32(1e-6))
        alike *= 2 / np.maximum(alike.max(0), 0.2)
        alike -= 0.4
        return np.clip(alike, 0.05, 1, out=alike)
