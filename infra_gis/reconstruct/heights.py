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

FINE = (3, 2)
"""Lifts to each side in the searches in fine cells. One alone leaves a small hollow's walls too far in."""

CRISP = 0.35
"""The scatter above which the finest grain alone is too noisy to confirm a height."""

TREND = 12.0
"""The Gaussian of the surface that scatter is measured about."""

SMOOTHER = 1 / 3
"""The quantile of a tile's scatter that is taken for the road's. Kerbs, verges and hollows have more."""

CALM = 2.5
"""Times the scatter. Smaller differences between neighbours are smoothed, and greater ones are walls."""

ROUGHLY_ALIKE, LEAST_ALIKE = 0.45, 0.35
"""Correlations, in coarse cells and in fine. Water, a moving car and a place with no grain stay below."""

BLURRED = (1.5, 0.5)
"""With more scatter and less correlation, relief is that of blur and noise. Cobbles correlate well."""

MOST_ERROR = 0.8
"""The likely error in height beyond which a cell is a hole."""

SAMPLES = 3.5
"""Independent samples of grain in a window, over the square of its Gaussian."""

ENCLOSED = 61
"""A narrower gap in the ground may be a hollow that is too small for the coarse cells."""

EDGE = 13
"""About a cell, two views must show this much. At their edge, a wrong height may be the only one in view."""

LEAST_SUPPORT = 0.05
"""The weight of views beside the best. Less means that nearer ground hides the cell from them."""

SPIKE, TALL = 13, 6.0
"""What is narrower than this, and stands so many times the scatter above all about it, is no road."""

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
        The sure cells and the small holes among them, where the views show the ground and no passing car.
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
    """The lift of each of the tile's cells, and the correlations. Neighbours help where grain is weak."""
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
    """The standard deviation about the local trend, from the medians of blocks of 32 cells."""
    known = reduced(where.astype(np.float32), 4)
    trend = _smooth(reduced(heights * where, 4), TREND / 4) / (_smooth(known, TREND / 4) + 1e-6)
    off = np.where(where[2::4, 2::4], np.abs(heights[2::4, 2::4] - trend), np.inf)
    blocks = off.reshape(len(off) // 8, 8, -1, 8).swapaxes(1, 2).reshape(-1, 64)
    counts = np.isfinite(blocks).sum(1)
    medians = np.sort(blocks)[np.arange(len(blocks)), counts // 2][counts >= max(counts.max() / 2, 1)]
    return 1.4826 * float(np.quantile(medians, SMOOTHER)) if len(medians) else 0.0


def _calmed(heights: Image, scatter: float) -> Image:
    return cv2.bilateralFilter(heights, 7, CALM * scatter + 0.05, 2)


def _whole(mask: np.ndarray) -> np.ndarray:
    """Without specks and islands."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (SPECK, SPECK))
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc)
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(opened, connectivity=4)
    return (opened > 0) & (sizes[:, cv2.CC_STAT_AREA] >= ISLAND)[np.asarray(labels, np.int32)]


def _closed(mask: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((ENCLOSED, ENCLOSED), np.uint8)) > 0


def _possible(heights: Image, support: Image, lines: np.ndarray, scatter: float) -> np.ndarray:
    """A false match puts ground where no two cameras could see it, on a spike, or off its level by a line."""

    def grown(mask: np.ndarray, size: int) -> np.ndarray:
        return cv2.dilate(mask.view(np.uint8), np.ones((size, size), np.uint8)) > 0

    spikes = cv2.morphologyEx(heights, cv2.MORPH_TOPHAT, np.ones((SPIKE, SPIKE), np.uint8))
    level = cv2.resize(cv2.medianBlur(reduced(heights, 16), 5), heights.shape)
    astray = grown(lines, 3) & (np.abs(heights - level) > CALM * scatter + 0.5)
    doubtful = (support < LEAST_SUPPORT) | (spikes > TALL * scatter + 1) | astray
    return ~(grown(support <= 0, EDGE) | grown(doubtful, 3))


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

    stack = Stack.on(heights, sights, 2)
    heights += _search(stack, np.arange(-7, 8) * step, 0.9)[0]
    lines = cv2.resize(stack.lines().view(np.uint8), near.shape) > 0
    scatter = _scatter(heights, ground)
    window = float(np.clip(WINDOWS[0] * scatter / CLEAN, *WINDOWS))
    heights = _smooth(_calmed(heights, scatter), 1)
    for most in FINE:
        heights += _search(Stack.on(heights, sights, 1), np.arange(-most, most + 1) * step, window)[0]
        heights = _smooth(_calmed(heights, scatter), 0.8)

    stack = Stack.on(heights, sights, 1, crisp=scatter < CRISP)
    trust, support = stack.trust(), stack.support()
    stack.weights[:] *= trust
    scores = stack.scores(np.arange(-2, 3) * step, window)
    places, alike, bends = sweep.peak(scores, scores)
    heights = _calmed(cv2.medianBlur(heights + (places - 2) * step, 3), scatter)
    errors = step * np.sqrt(np.maximum(1 - alike, 0.02) / (SAMPLES * window**2 * _smooth(bends, 1.5)))
    ground = near & _closed(ground)
    sure = _whole(
        ground
        & _possible(heights, support, lines, scatter)
        & (_smooth(alike, 2) > LEAST_ALIKE)
        & (errors < MOST_ERROR)
    )
    noise = _scatter(heights, sure)
    if noise > BLURRED[0] and np.median(alike[ground]) < BLURRED[1]:
        sure[:] = False
    return Relief(heights, sure, ground & _closed(sure), trust, noise)
