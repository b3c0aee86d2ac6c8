"""CPMF's image feature: draw the intensity from 27 directions, and average an encoder's maps per point."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from infra_gis.change.paper.histograms import Singles
from infra_gis.change.paper.surface import Surface
from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats

ImageFeatures = Callable[[NDArray[np.uint8]], Sequence[Singles]]
"""From a square grey image to maps of (rows, columns, channels), each of which covers the whole image."""

IMAGE_SIDE = 512
"""Pixels, as in the paper."""

FOCAL_LENGTH = 700.0
"""Pixels. The paper's, for its generated arches."""

ANGLES = (0.0, -15.0, 15.0)
"""Degrees about each axis, as in the authors' code."""

BACKGROUND = 255


def _turned(xyz: Floats) -> Iterator[Floats]:
    centred = xyz - xyz.mean(axis=0)
    for angles in itertools.product(ANGLES, repeat=3):
        yield centred @ Rotation.from_euler("XYZ", angles, degrees=True).as_matrix().T


def camera_distance(xyz: Floats) -> float:
    """How far below the centroid a camera that looks up must be, to have every point in every view."""
    slope = FOCAL_LENGTH / (IMAGE_SIDE / 2 - 1)
    return 1.001 * max(float((np.abs(p[:, :2]).max(axis=1) * slope - p[:, 2]).max()) for p in _turned(xyz))


def render_views(surface: Surface, distance: float) -> Iterator[tuple[NDArray[np.uint8], Integers]]:
    """Each view's image, in which the nearest point colours a pixel, and each point's row and column."""
    grey = np.rint(255 * surface.intensity).astype(np.uint8)
    for xyz in _turned(surface.xyz):
        depth = xyz[:, 2] + distance
        pixels = np.rint(FOCAL_LENGTH * xyz[:, 1::-1] / depth[:, None] + IMAGE_SIDE / 2).astype(np.int64)
        pixels = pixels.clip(0, IMAGE_SIDE - 1)
        flat, nearest = pixels @ (IMAGE_SIDE, 1), np.full(IMAGE_SIDE**2, np.inf)
        np.minimum.at(nearest, flat, depth)
        image, seen = np.full(IMAGE_SIDE**2, BACKGROUND, np.uint8), depth == nearest[flat]
        image[flat[seen]] = grey[seen]
        yield image.reshape(IMAGE_SIDE, IMAGE_SIDE), pixels


def count_channels(image_features: ImageFeatures) -> int:
    return sum(layer.shape[2] for layer in image_features(np.zeros((IMAGE_SIDE, IMAGE_SIDE), np.uint8)))


def view_features(surface: Surface, distance: float, image_features: ImageFeatures, spare: int) -> Singles:
    """The sum of the features at each point's pixel in every view, hidden there or not.

    The first ``spare`` columns are left for the caller, which saves a copy of a very large array.
    """
    out = np.zeros((len(surface.xyz), spare + count_channels(image_features)), np.float32)
    order = np.lexsort(np.floor(surface.xyz[:, :2].T * (32 / distance)))  # neighbours read the same cells
    for image, pixels in render_views(surface, distance):
        channel = spare
        for layer in image_features(image):
            _add_samples(np.ascontiguousarray(layer, np.float32), pixels, order, out, channel)
            channel += layer.shape[2]
    return out


@njit(cache=True, inline="always")
def _between(pixel: int, cells: int) -> tuple[int, int, np.float32]:
    place = max((pixel + 0.5) * cells / IMAGE_SIDE - 0.5, 0.0)
    return int(place), min(int(place) + 1, cells - 1), np.float32(place - int(place))


@njit(cache=True, nogil=True, fastmath=True)
def _add_samples(layer: Singles, pixels: Integers, order: Integers, out: Singles, first: int) -> None:
    """The same as enlarging the map bilinearly to the image's size and reading the pixels."""
    for i in order:
        top, bottom, down = _between(pixels[i, 0], layer.shape[0])
        left, right, across = _between(pixels[i, 1], layer.shape[1])
        a, b, c, d = layer[top, left], layer[top, right], layer[bottom, left], layer[bottom, right]
        row = out[i, first:]
        for k in range(layer.shape[2]):
            upper, lower = a[k] + across * (b[k] - a[k]), c[k] + across * (d[k] - c[k])
            row[k] += upper + down * (lower - upper)
