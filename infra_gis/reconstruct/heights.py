"""A tile's heights: where its views agree best, sought from coarse cells to fine ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.reconstruct import sweep
from infra_gis.reconstruct.tiles import MARGIN, PAD, Sight
from infra_gis.reconstruct.views import Image, grain

DOWN, UP = 0.2, 0.1
"""Camera heights below and above the road that are searched."""

PARALLAX = 0.6
"""Cells by which two typical views shift against each other from one lift to the next."""

SLOPE, CLIFF = 0.12, 1.2
"""Correlation that a neighbour must gain to lie one lift off, or any number."""

DETAIL = 7
"""Cells. Shading coarser than this changes with the view, and is taken out."""

WINDOW = 1.8
"""Cells: the Gaussian over which views are correlated. It rounds a pothole's rim by as much."""

LEAST_ALIKE = 0.35
"""Correlation. Views of water, of a moving car or of a place with no grain stay below it."""

MOST_ERROR = 0.8
"""Cells of likely error in height, beyond which a cell is a hole."""

SAMPLES = 12.0
"""Independent samples of grain in a window."""

SPECK, ISLAND = 5, 2500
"""Cells across, and cells in area, below which what is found among holes is chance."""


@dataclass(frozen=True)
class Relief:
    """In cells, over a tile and its margin.

    Attributes
    ----------
    heights
        Everywhere, but only those that are ``sure`` are measured.
    trust
        For each view, how well it agrees with the others there, from 0 to 1.
    halves
        At some sure cells, half the difference between the heights from the odd views and the even ones.
    errors
        At some sure cells, the error that the correlation's height and sharpness imply.
    """

    heights: Image
    sure: np.ndarray
    trust: Image
    halves: Image
    errors: Image


@dataclass(frozen=True)
class _Stack:
    """Views drawn on one surface, in cells that are ``zoom`` times the tile's."""

    images: Image
    weights: Image
    eyes: Image
    zoom: int
    pad: int

    @classmethod
    def on(cls, heights: Image, sights: Sequence[Sight], zoom: int, pad: int = 0) -> _Stack:
        sampling = min(zoom, 2)
        coarse = np.pad(_reduced(heights, 2 * sampling), pad // (2 * sampling))
        images, weights = np.empty((2, len(sights), *(np.add(heights.shape, 2 * pad) // zoom)), np.float32)
        for number, sight in enumerate(sights):
            pixels, weight = sight.drape(coarse, 2 * sampling, pad)
            source = sight.soft if zoom > 1 else sight.grey
            image = cv2.remap(source, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            image, seen = image.astype(np.float32), (weight > 0).astype(np.float32)
            if zoom > sampling:
                image, weight, seen = (_reduced(one, zoom // sampling) for one in (image, weight, seen))
                seen = np.floor(seen)
                weight *= seen
            cv2.GaussianBlur(grain(image, seen, DETAIL), (3, 3), 0.6, dst=images[number])
            weights[number] = weight
        return cls(
            images, weights, np.array([sight.eye_in(zoom, pad) for sight in sights]), zoom, pad // zoom
        )

    def step(self) -> float:
        """The lift at which typical pairs of views shift by `PARALLAX`."""
        flat = self.weights[:, ::8, ::8].reshape(len(self.eyes), -1)
        shared = np.triu(flat @ flat.T, 1) + 1e-9
        apart = ((self.eyes[:, None] - self.eyes) ** 2).sum(-1)
        spread = np.sqrt(np.average(apart, weights=shared)) / self.eyes[:, 2].mean()
        return PARALLAX / max(float(spread), 0.1)

    def scores(self, lifts: np.ndarray, chosen: slice = slice(None)) -> Image:
        """(lifts, rows, columns): the mean correlation of all pairs of the chosen views."""
        views = [np.ascontiguousarray(one[chosen]) for one in (self.images, self.weights, self.eyes)]
        scores = np.empty((len(lifts), *np.subtract(self.images.shape[1:], 2 * self.pad)), np.float32)
        for lift, score in zip(lifts, scores, strict=True):
            sums = sweep.compare(*views, float(lift), self.pad)
            products, energies = (cv2.GaussianBlur(one, (9, 9), WINDOW) for one in sums)
            np.divide(products, energies + np.float32(1e-4), out=score)
        return scores

    def trust(self) -> Image:
        """A view that shows a passing car, or a wall that hides the place, is unlike the rest."""
        weighted = self.images * self.weights
        total, alike = weighted.sum(0), np.empty_like(weighted)
        for image, own, result in zip(self.images, weighted, alike, strict=True):
            rest = total - own
            ab, aa, bb = (cv2.blur(one, (11, 11)) for one in (image * rest, image * image, rest * rest))
            np.divide(ab, np.sqrt(np.abs(aa * bb) + np.float32(1e-6)), out=result)
        return np.clip(alike * (2 / np.maximum(alike.max(0), 0.2)) - 0.4, 0.05, 1)


def _reduced(image: Image, zoom: int) -> Image:
    return cv2.resize(image, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)


def _search(stack: _Stack, lifts: np.ndarray) -> Image:
    """The lift of each of the tile's cells. Neighbours help where the grain is weak."""
    scores = stack.scores(lifts)
    across = sweep.pool(np.ascontiguousarray(scores.transpose(0, 2, 1)), SLOPE, CLIFF).transpose(0, 2, 1)
    places = cv2.medianBlur(sweep.peak(sweep.pool(scores, SLOPE, CLIFF) + across, scores)[0], 3)
    found = (places * np.float32(lifts[1] - lifts[0]) + np.float32(lifts[0])) * stack.zoom
    return cv2.resize(found, None, fx=stack.zoom, fy=stack.zoom)


def _smooth(heights: Image, sigma: float) -> Image:
    return cv2.GaussianBlur(heights, (0, 0), sigma)


def _refine(stack: _Stack, step: float, chosen: slice = slice(None)) -> tuple[Image, Image, Image]:
    """The lift of each cell, its correlation and its likely error."""
    scores = stack.scores(np.arange(-2, 3) * step, chosen)
    places, alike, bends = sweep.peak(scores, scores)
    errors = step * np.sqrt(np.maximum(1 - alike, 0.02) / (SAMPLES * bends))
    return (places - 2) * step, alike, np.where(np.abs(places - 2) < 1.9, errors, 2 * step)


def find_heights(sights: Sequence[Sight], near: np.ndarray) -> Relief:
    """``near`` is where a view is fine enough to measure."""
    heights = np.zeros(near.shape, np.float32)
    stack = _Stack.on(heights, sights, 4, PAD)
    step, above = stack.step(), float(stack.eyes[:, 2].mean())
    lifts = np.arange(-np.ceil(DOWN * above / step) - 1, np.ceil(UP * above / step) + 2) * step
    heights = _smooth(_search(stack, lifts), 3)
    heights = _smooth(heights + _search(_Stack.on(heights, sights, 2), np.arange(-7, 8) * step), 2)
    stack = _Stack.on(heights, sights, 1)
    heights = _smooth(cv2.medianBlur(heights + _refine(stack, step)[0], 5), 1.5)
    stack = _Stack.on(heights, sights, 1)
    trust = stack.trust()
    stack.weights[:] *= trust
    lift, alike, errors = _refine(stack, step)
    sure = _whole(near & (_smooth(alike, 2) > LEAST_ALIKE) & (_smooth(errors, 1.5) < MOST_ERROR))
    some = np.zeros_like(sure)
    some[MARGIN:-MARGIN:8, MARGIN:-MARGIN:8] = True
    some &= sure
    halves = np.empty(0, np.float32)
    if len(sights) >= 4:
        (odd, good, _), (even, fine, _) = (_refine(stack, step, slice(start, None, 2)) for start in (0, 1))
        halves = ((odd - even) / 2)[some & (np.minimum(good, fine) > LEAST_ALIKE)]
    return Relief(cv2.medianBlur(heights + lift, 3), sure, trust, halves, errors[some])


def _whole(sure: np.ndarray) -> np.ndarray:
    """Without specks, and without islands that do not reach the edge of the margin."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (SPECK, SPECK))
    opened = cv2.morphologyEx(sure.astype(np.uint8), cv2.MORPH_OPEN, disc)
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(opened, connectivity=4)
    return (opened > 0) & (sizes[:, cv2.CC_STAT_AREA] >= ISLAND)[labels]
