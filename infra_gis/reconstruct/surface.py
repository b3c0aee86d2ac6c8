"""A tile of the surface: its heights, and its colours from the nearest views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.model.raster import Rgb
from infra_gis.reconstruct.heights import Relief, find_heights
from infra_gis.reconstruct.stacks import reduced
from infra_gis.reconstruct.tiles import MARGIN, SIDE, Key, Sight, Viewer, Visit
from infra_gis.reconstruct.views import Image

RIVAL = 0.8
"""The share of the best view's weight from which another's detail is blended in, so that seams are soft."""

TRUSTED = 0.5
"""The trust below which a view may show something that is not the road."""

TONE = 8
"""Cells. Brightness coarser than twice this is the mean of all views, which hides changes of exposure."""

SHADE = 0.7
"""The share of the brightest view's light below which a view is taken to show the vehicle's shadow."""

SEAM = 25
"""Cells across the gap about an earlier pass, whose heights a later one would meet at a step."""


@dataclass(frozen=True)
class Tile:
    """Rows run north. Metres, NaN where not measured; colours with an alpha of 0 or 255. See `Relief`.

    ``in_view`` counts the cells that were seen closely enough, measured or not.
    """

    heights: Image
    rgba: Rgb
    noise: float
    in_view: int


def _colours(sights: Sequence[Sight], relief: Relief) -> Rgb:
    shape, halved = (
        relief.heights.shape,
        cv2.pyrUp(cv2.blur(cv2.medianBlur(reduced(relief.heights, 4), 5), (3, 3))),
    )
    images, weights = (
        np.zeros((len(sights), *shape, 3), np.uint8),
        np.zeros((len(sights), *shape), np.float32),
    )
    for image, weight, sight in zip(images, weights, sights, strict=True):
        if draped := sight.drape(halved, 2):
            box = np.s_[draped.box[1] : draped.box[3], draped.box[0] : draped.box[2]]
            seen = cv2.remap(sight.rgb, draped.pixels, None, cv2.INTER_CUBIC)
            image[box], weight[box] = cv2.copyTo(seen, (draped.weights > 0).view(np.uint8)), draped.weights

    def tone(stack: np.ndarray) -> Image:
        return np.array([cv2.GaussianBlur(reduced(one, TONE).astype(np.float32), (0, 0), 1) for one in stack])

    shares = tone((weights > 0) * np.uint8(255))[..., None] / 255
    tones, trust = tone(images) / (shares + 1e-4), tone(relief.trust).clip(0, TRUSTED) / TRUSTED
    light = tones.mean(-1) * trust**0.5
    fit = (np.clip(light / (SHADE * light.max(0) + 1e-4), 0.1, 1) ** 4 * trust)[..., None]
    counts = tone(weights)[..., None] * fit
    gains = ((tones * counts).sum(0) / (counts.sum(0) + 1e-9) + 4) / (tones + 4)
    weights *= np.array([cv2.resize(one, shape) for one in fit])
    weights /= weights.max(0) + np.float32(1e-9)
    np.maximum(weights - np.float32(RIVAL), 0, out=weights)
    weights /= weights.sum(0) + np.float32(1e-9)
    total = np.zeros((*shape, 3), np.float32)
    for image, gain, weight in zip(images, gains, weights, strict=True):
        left, top, width, height = cv2.boundingRect((weight > 0).view(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        total[box] += image[box] * cv2.resize(gain, shape)[box] * weight[box][..., None]
    return np.asarray(cv2.convertScaleAbs(total), np.uint8)


def build_tile(viewer: Viewer, planned: tuple[Key, Sequence[Visit]]) -> Tile:
    """The first pass that measures a place keeps it."""
    key, visits = planned
    size, core = SIDE + 2 * MARGIN, np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    heights, rgba = np.full((size, size), np.nan, np.float32), np.zeros((size, size, 4), np.uint8)
    noise, in_view = 0.0, 0
    for visit in visits:
        free = cv2.dilate(rgba[..., 3], np.ones((SEAM, SEAM), np.uint8)) == 0
        if not free[core].any():
            break
        sights, near = viewer.sights(key, visit)
        if len(sights) < 2 or not (near & free)[core].any():
            continue
        in_view = max(in_view, int(near[core].sum()))
        relief = find_heights(sights, near & free)
        if not relief.sure[core].any():
            continue
        np.copyto(heights, relief.heights * viewer.cell, where=relief.sure)
        np.copyto(
            rgba, cv2.cvtColor(_colours(sights, relief), cv2.COLOR_RGB2RGBA), where=relief.ground[..., None]
        )
        noise = noise or relief.noise * viewer.cell
    return Tile(heights[core], rgba[core], noise, in_view)
