"""What the steps of the stage do to images of a road in plan, whose rows run north."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.model.frame import Floats

Image = NDArray[Any]
"""Of 32-bit floats, as OpenCV takes them."""

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Window:
    """Pixels of ``size`` metres, from this column and row of a grid that has a corner at the origin."""

    size: float
    column: int
    row: int
    shape: tuple[int, int]

    @classmethod
    def about(cls, low: Floats, high: Floats, size: float) -> Window:
        """The least window that holds a box.

        >>> Window.about(np.array([-0.5, 0.0]), np.array([2.0, 1.0]), 1.0)
        Window(size=1.0, column=-1, row=0, shape=(1, 3))
        """
        first, end = np.floor(low / size + 1e-6).astype(int), np.ceil(high / size - 1e-6).astype(int)
        columns, rows = np.maximum(end - first, 1).tolist()
        return cls(size, int(first[0]), int(first[1]), (rows, columns))

    @property
    def low(self) -> Floats:
        return np.array([self.column, self.row]) * self.size

    @property
    def high(self) -> Floats:
        return self.low + np.array(self.shape[::-1]) * self.size

    @property
    def cells(self) -> tuple[int, int, tuple[int, int]]:
        """As ``Heights.window`` takes them."""
        return self.column, self.row, self.shape

    def widened(self, pixels: int) -> Window:
        rows, columns = self.shape
        return Window(
            self.size, self.column - pixels, self.row - pixels, (rows + 2 * pixels, columns + 2 * pixels)
        )

    def place(self, pixels: np.ndarray) -> Floats:
        """From columns and rows, which are whole at the middles of pixels, to metres."""
        return self.low + (pixels + 0.5) * self.size

    def index(self, xy: Floats) -> np.ndarray:
        """The pixel of each place, counted along the rows."""
        columns = ((xy[:, 0] - self.low[0]) / self.size).astype(np.intp).clip(0, self.shape[1] - 1)
        rows = ((xy[:, 1] - self.low[1]) / self.size).astype(np.intp).clip(0, self.shape[0] - 1)
        return rows * self.shape[1] + columns

    def holds(self, xy: Floats) -> Mask:
        return np.asarray(((xy[..., :2] >= self.low) & (xy[..., :2] < self.high)).all(-1))


def blur(image: np.ndarray, sigma: float) -> Image:
    return cv2.GaussianBlur(image.astype(np.float32, copy=False), (0, 0), sigma).astype(
        np.float32, copy=False
    )


def mean_near(values: Image, weights: np.ndarray, sigma: float) -> Image:
    """The weighted mean about each pixel, and NaN where nothing near has weight."""
    total = blur(weights, sigma)
    return blur(np.where(weights > 0, values * weights, 0), sigma) / np.where(total > 1e-4, total, np.nan)


def _spread_out(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if max(sums.shape) <= 2 or weights.min() > 0.1:
        least = max(float(weights.max()) * 1e-3, 1e-20)
        return (sums + least * sums.sum() / max(weights.sum(), 1e-20)) / (weights + least)
    coarse = _spread_out(cv2.pyrDown(sums), cv2.pyrDown(weights))
    lacking = np.maximum(0.1 - weights, 0)
    return (sums + lacking * cv2.pyrUp(coarse, dstsize=sums.shape[::-1])) / (weights + lacking)


def fill(image: Floats, known: Mask | None = None) -> Image:
    """Carry the known values, by default the finite ones, smoothly across the rest.

    >>> fill(np.array([[2.0, np.nan, 2.0]] * 3)).round(3).tolist()[1]
    [2.0, 2.0, 2.0]
    """
    known = np.isfinite(image) if known is None else known
    sums, weights = np.where(known, image, 0).astype(np.float32, copy=False), known.astype(np.float32)
    coarse = _spread_out(cv2.pyrDown(sums), cv2.pyrDown(weights))
    return np.where(known, sums, cv2.pyrUp(coarse, dstsize=sums.shape[::-1]))


def slope(image: Image) -> Image:
    """The rise in one pixel."""
    return np.hypot(*(cv2.Sobel(image, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))))


def disc(radius: float) -> np.ndarray:
    steps = np.arange(-int(radius), int(radius) + 1)
    return (np.hypot(steps, steps[:, None]) <= radius + 0.25).astype(np.uint8)


def distance_to(mask: Mask) -> Image:
    """In pixels."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5).astype(np.float32, copy=False)


def grow(mask: Mask, radius: float) -> Mask:
    return distance_to(mask) <= radius if radius > 5 else cv2.dilate(mask.view(np.uint8), disc(radius)) > 0


def shrink(mask: Mask, radius: float) -> Mask:
    return ~grow(~mask, radius)


def close(mask: Mask, radius: float) -> Mask:
    pad = int(radius) + 1
    return shrink(grow(np.pad(mask, pad), radius), radius)[pad:-pad, pad:-pad] | mask


def pieces(mask: Mask, connectivity: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's piece, 0 for none, and each piece's left, top, width, height and area."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=connectivity)
    return labels, boxes


def touching(mask: Mask, seeds: Mask, connectivity: int = 8) -> Mask:
    """The pieces of a mask that hold a seed."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    chosen = np.zeros(count, bool)
    numbers: Image = labels
    chosen[numbers[seeds & mask]] = True
    return chosen.take(numbers)


def without_holes(mask: Mask, largest: float = np.inf) -> Mask:
    """Fill the holes of up to this many pixels."""
    gaps = cv2.copyMakeBorder((~mask).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
    count, labels = cv2.connectedComponents(gaps, connectivity=4)
    if count <= 2:
        return mask
    numbers: Image = labels
    filled = np.bincount(numbers.ravel()) <= largest
    filled[0], filled[numbers[0, 0]] = True, False
    return filled[numbers[1:-1, 1:-1]]


def block_quantile(image: Floats, side: int, share: float = 0.5) -> Image:
    """For each square of ``side`` pixels, the value that this share of its finite ones lie below."""
    rows, columns = image.shape
    padded = np.pad(image, ((0, -rows % side), (0, -columns % side)), constant_values=np.nan)
    shape = len(padded) // side, padded.shape[1] // side
    values = np.sort(padded.reshape(shape[0], side, shape[1], side).swapaxes(1, 2).reshape(*shape, -1))
    counts = np.isfinite(values).sum(-1, keepdims=True)
    low, high = (np.take_along_axis(values, ((counts - less) * share).astype(int), -1) for less in (1, 1e-3))
    return ((low + high) / 2)[..., 0].astype(np.float32, copy=False)


def enlarge(image: Image, side: int, shape: tuple[int, ...]) -> Image:
    """From squares of ``side`` pixels back to pixels, evenly between their middles."""
    return np.asarray(cv2.resize(image, None, fx=side, fy=side), np.float32)[: shape[0], : shape[1]]


def median_near(image: Floats, side: int, step: int = 1) -> Image:
    """The median of the finite values within five squares of ``side``, from every ``step``-th pixel."""
    blocks = fill(block_quantile(image[::step, ::step], side // step))
    return enlarge(cv2.medianBlur(blocks, 5), side, image.shape)


def relief(z: Image, side: int) -> Image:
    """Heights above the median of those within five squares of ``side``, once the grade is taken out."""
    for axis, along in enumerate(np.indices(z.shape, np.float32)):
        rises = np.diff(z[::2, ::2], axis=axis) / 2
        z = z - along * (np.median(rises[np.isfinite(rises)]) if np.isfinite(rises).any() else 0)
    return z - median_near(z, side, 1 if side % 2 else 2)
