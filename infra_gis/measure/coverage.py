"""Where a set of points lies in plan."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import ndimage

from infra_gis.measure.areas import outline
from infra_gis.model.frame import Floats

MOST_PIXELS = 16e6
"""In the image that the outline is drawn on. A wider site gets coarser pixels."""


def footprint(xyz: Floats, pixel: float, spacing: Floats | float = 0.0) -> shapely.Geometry:
    """The plan of points that each stand for a square of ``spacing``. A wall is a strip one pixel wide.

    >>> footprint(np.argwhere(np.ones((10, 20))) + 0.5, 1.0).bounds
    (0.0, 0.0, 10.0, 20.0)
    """
    low = xyz[:, :2].min(0) - np.max(spacing)
    span = xyz[:, :2].max(0) + np.max(spacing) - low
    pixel = max(pixel, float(np.sqrt(span.prod() / MOST_PIXELS)), float(span.max()) / 50_000)
    low = np.floor(low / pixel) * pixel
    columns, rows = ((xyz[:, :2] - low) / pixel).astype(np.int64).T
    mask = np.zeros((span[::-1] / pixel).astype(int) + 2, bool)
    widths = np.broadcast_to(2 * np.ceil(0.5 * np.asarray(spacing) / pixel - 0.25).clip(0) + 1, len(xyz))
    for width in np.unique(widths):
        marked = np.zeros_like(mask)
        marked[rows[widths == width], columns[widths == width]] = True
        mask |= ndimage.maximum_filter(marked, int(width))
    return shapely.transform(outline(mask).simplify(0.3), lambda pixels: low + (pixels + 0.5) * pixel)
