"""A piece of a point cloud laid flat as an image, so that its points can be measured as pixels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from infra_gis.geometry.rigid import tangents
from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats


def blur(image: Floats, sigma: float) -> Floats:
    """A Gaussian mean with nothing outside the image."""
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT) if sigma else image


@dataclass(frozen=True)
class Chart:
    """A view of points along a normal.

    Attributes
    ----------
    corner, axes
        The centre of the first pixel, and unit vectors along rows, down columns and toward the viewer.
    nearest, seen
        Images of each pixel's nearest point, and of whether that point is near enough to speak for it.
    rows, columns, heights
        Of each point.
    """

    corner: Floats
    axes: Floats
    pixel: float
    nearest: Integers
    seen: np.ndarray
    rows: Integers
    columns: Integers
    heights: Floats

    def mean(self, values: Floats, weights: Floats, sigma: float) -> tuple[Floats, Floats]:
        """Images of the weighted mean about each pixel, and of its standard error.

        ``weights`` are the inverse variances of ``values``. A pixel with no point takes its nearest's mean.
        """
        places, shape = self.rows * self.seen.shape[1] + self.columns, self.seen.shape
        total, weight = (
            np.bincount(places, w, self.seen.size).reshape(shape) for w in (values * weights, weights)
        )
        weight = np.maximum(blur(weight, sigma), 1e-30)
        mean, error = blur(total, sigma) / weight, (weight * max(1.0, 4 * np.pi * sigma**2)) ** -0.5
        if sigma >= 1:
            return mean, error
        return self.at_points(mean)[self.nearest], self.at_points(error)[self.nearest]

    def at_points(self, image: np.ndarray) -> np.ndarray:
        return image[self.rows, self.columns]

    @cached_property
    def _relief(self) -> Floats:
        """Heights without their roughness, which would add to every area."""
        return ndimage.gaussian_filter(self.heights[self.nearest], 3, mode="nearest")

    def place(self, pixels: Floats) -> Floats:
        """Where (n, 2) columns and rows lie on the surface."""
        heights = ndimage.map_coordinates(self._relief, pixels.T[::-1], order=1, mode="nearest")
        return self.corner + np.column_stack([pixels * self.pixel, heights]) @ self.axes


def make_chart(xyz: Floats, normal: Floats, pixel: float, spacing: Floats | float) -> Chart:
    """Chart points that are ``spacing`` metres apart and do not hide one another along ``normal``."""
    axes = np.array([*tangents(normal), normal])
    local = xyz @ axes.T
    corner = np.append(local[:, :2].min(0) - pixel, 0)
    columns, rows = np.rint((local - corner)[:, :2] / pixel).astype(np.int64).T
    owner = np.full((rows.max() + 2, columns.max() + 2), -1)
    owner[rows, columns] = np.arange(len(xyz))
    distance, (row, column) = ndimage.distance_transform_edt(owner < 0, return_indices=True)
    nearest = owner[row, column]
    seen = distance * pixel <= 1.05 * np.broadcast_to(spacing, len(xyz))[nearest]
    return Chart(corner @ axes, axes, pixel, nearest, seen, rows, columns, local[:, 2])
