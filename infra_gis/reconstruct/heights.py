"""A tile's heights: where its views agree best, sought from coarse cells to fine ones. All is in cells."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.reconstruct import sweep
from infra_gis.reconstruct.stacks import Stack, reduced
from infra_gis.reconstruct.tiles import PAD, Sight
from infra_gis.reconstruct.views import Image

DOWN, UP = 0.2, 0.12
"""Camera heights below and above the road that are searched."""

SLOPE, CLIFF = 0.08, 1.0
"""Correlation that a cell must gain to lie one lift off its neighbour, or any number."""

WINDOWS, CLEAN = (1.6, 3.5), 0.5
"""The least and the greatest Gaussian over which views are correlated, and the scatter from which it grows.

It rounds a pothole's rim, so it is only as wide as the noise demands.
"""

TREND = 12.0
"""The Gaussian of the surface that scatter is measured about."""

CALM = 2.5
"""Times the scatter. Smaller differences between neighbours are smoothed, and greater ones are walls."""

ROUGHLY_ALIKE, LEAST_ALIKE = 0.45, 0.35
"""Correlations, in coarse cells and in fine. Water, a moving car and a place with no grain stay below."""

MOST_ERROR = 0.8
"""The likely error in height beyond which a cell is a hole."""

SAMPLES = 3.5
"""Independent samples of grain in a window, over the square of its Gaussian."""

ENCLOSED = 61
"""A narrower gap in the ground may be a hollow that is too small for the coarse cells."""

SPECK, ISLAND = 5, 2500
"""The width and the area below which what is found among holes is chance."""


@dataclass(frozen=True)
class Relief:
    """Over a tile and its margin.

    Attributes
    ----------
    heights
        Everywhere, but only those that are ``sure`` are measured.
    ground
        Where the views agree at least roughly, so that they show the ground and no passing car.
    trust
        For each view, how well it agrees with the others.
    noise
        The scatter of the sure heights.
    """

    heights: Image
    sure: np.ndarray
    ground: np.ndarray
    trust: Image
    noise: float


def _search(stack: Stack, lifts: np.ndarray, window: float) -> tuple[Image, Image]:
    """The lift of each of the tile's cells, and the stack's correlations. Neighbours help where grain is weak."""
    scores = stack.scores(lifts, window)
    turned = sweep.pool(np.array([cv2.transpose(one) for one in scores]), SLOPE, CLIFF)
    pooled = sweep.pool(scores, SLOPE, CLIFF)
    for along, across in zip(pooled, turned, strict=True):
        along += cv2.transpose(across)
    places, alike, _ = sweep.peak(pooled, scores)
    found = (cv2.medianBlur(places, 3) * np.float32(lifts[1] - lifts[0]) + np.float32(lifts[0])) * stack.zoom
    return cv2.resize(found, None, fx=stack.zoom, fy=stack.zoom), alike


def _smooth(image: Image, sigma: float) -> Image:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _scatter(heights: Image, where: np.ndarray) -> float:
    """The standard deviation about the local trend, by the median, so that hollows do not count."""
    known = reduced(where.astype(np.float32), 4)
    trend = _smooth(reduced(heights * where, 4), TREND / 4) / (_smooth(known, TREND / 4) + 1e-6)
    off = (heights[2::4, 2::4] - trend)[where[2::4, 2::4]]
    return 1.4826 * float(np.median(np.abs(off))) if len(off) else 0.0


def _calmed(heights: Image, scatter: float) -> Image:
    return cv2.bilateralFilter(heights, 7, CALM * scatter + 0.05, 2)


def _whole(mask: np.ndarray) -> np.ndarray:
    """Without specks and islands."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (SPECK, SPECK))
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc)
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(opened, connectivity=4)
    return (opened > 0) & (sizes[:, cv2.CC_STAT_AREA] >= ISLAND)[labels]


def find_heights(sights: Sequence[Sight], near: np.ndarray) -> Relief:
    """``near`` is where a view is fine enough to measure. Each search draws the views on the last surface."""
    stack = Stack.on(np.zeros(near.shape, np.float32), sights, 4, PAD)
    step, above = stack.step(), float(stack.eyes[:, 2].mean())
    lifts = np.arange(-np.ceil(DOWN * above / step) - 1, np.ceil(UP * above / step) + 2) * step
    heights, rough = _search(stack, lifts, 1.5)
    heights, ground = (
        _smooth(heights, 2),
        _whole(near & (cv2.resize(_smooth(rough, 3), near.shape) > ROUGHLY_ALIKE)),
    )

    heights += _search(Stack.on(heights, sights, 2), np.arange(-7, 8) * step, 0.9)[0]
    scatter = _scatter(heights, ground)
    window = float(np.clip(WINDOWS[0] * scatter / CLEAN, *WINDOWS))
    heights = _smooth(_calmed(heights, scatter), 1)
    heights += _search(Stack.on(heights, sights, 1), np.arange(-3, 4) * step, window)[0]
    heights = _smooth(_calmed(heights, scatter), 0.8)

    stack = Stack.on(heights, sights, 1)
    trust = stack.trust()
    stack.weights[:] *= trust
    scores = stack.scores(np.arange(-2, 3) * step, window)
    places, alike, bends = sweep.peak(scores, scores)
    heights = _calmed(cv2.medianBlur(heights + (places - 2) * step, 3), scatter)
    errors = step * np.sqrt(np.maximum(1 - alike, 0.02) / (SAMPLES * window**2 * _smooth(bends, 1.5)))
    ground = near & (cv2.morphologyEx(ground.view(np.uint8), cv2.MORPH_CLOSE, np.ones((ENCLOSED,) * 2)) > 0)
    sure = _whole(ground & (_smooth(alike, 2) > LEAST_ALIKE) & (errors < MOST_ERROR))
    return Relief(heights, sure, ground, trust, _scatter(heights, sure))
