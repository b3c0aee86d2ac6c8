"""A tile of the surface: its heights, and its colours from the nearest views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.model.raster import Rgb
from infra_gis.reconstruct.heights import Relief, find_heights
from infra_gis.reconstruct.tiles import MARGIN, SIDE, Key, Sight, Viewer, Visit
from infra_gis.reconstruct.views import Image

CHOOSINESS = 6
"""The power of a view's weight in a cell's detail. It leaves one or two views, with a soft seam."""

TONE = 8
"""Cells. Brightness coarser than about twice this is the mean of all views, which hides changes of exposure."""

SHADE = 0.7
"""The share of the brightest view's light below which a view is taken to show the vehicle's shadow."""

ENCLOSED = 29
"""Cells. The orthophoto is kept across holes in the heights that are narrower."""

SEAM = 25
"""Cells across the gap about an earlier pass, whose heights a later one would meet at a step."""

HALVED = 0.3
"""The share of a tile that both halves of the views must measure, for their difference to stand for it."""

WILD = 5.0
"""Times the median, at which an error is cut, so that a pothole's wall does not set the road's noise."""


@dataclass(frozen=True)
class Tile:
    """Rows run north. Metres, NaN where not measured; colours with an alpha of 0 or 255. See `Relief`.

    ``in_view`` counts the cells that were seen closely enough, measured or not.
    """

    heights: Image
    rgba: Rgb
    halves: Image
    errors: Image
    in_view: int


def _colours(sights: Sequence[Sight], relief: Relief) -> Rgb:
    heights, small = cv2.GaussianBlur(relief.heights, (0, 0), 1.5), (len(relief.heights) // TONE,) * 2

    def tone(image: Image) -> Image:
        return cv2.GaussianBlur(cv2.resize(image, small, interpolation=cv2.INTER_AREA), (0, 0), 1)

    def spread(image: Image) -> Image:
        return cv2.resize(image, heights.shape)

    halved = cv2.resize(heights, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    draped = [sight.drape(halved, 2) for sight in sights]
    images = [
        cv2.remap(sight.rgb, pixels, None, cv2.INTER_CUBIC)
        for sight, (pixels, _) in zip(sights, draped, strict=True)
    ]
    weights = np.array([weight for _, weight in draped])
    shares = np.array([tone((weight > 0).astype(np.float32)) for weight in weights])
    tones = np.array([tone(image.astype(np.float32)) for image in images]) / (shares[..., None] + 1e-4)
    light = tones.mean(-1) * np.array([tone(trust) for trust in relief.trust]).clip(0, 0.6)
    lit = np.clip(light / (SHADE * light.max(0) + 1e-4), 0.1, 1) ** 4
    counts = np.array([tone(weight) for weight in weights]) * lit
    mean = (tones * counts[..., None]).sum(0) / (counts.sum(0)[..., None] + 1e-9)
    weights *= np.array([spread(one) for one in lit])
    weights = (weights / (weights.max(0) + 1e-9)).clip(0.01) ** CHOOSINESS
    weights /= weights.sum(0)
    total = np.zeros((*heights.shape, 3), np.float32)
    for image, own, weight in zip(images, tones, weights, strict=True):
        if weight.max() > 0.02:
            total += image * spread((mean + 4) / (own + 4)) * weight[..., None]
    return cv2.convertScaleAbs(total)


def build_tile(viewer: Viewer, key: Key, visits: Sequence[Visit]) -> Tile:
    """The first pass that measures a place keeps it."""
    size, core = SIDE + 2 * MARGIN, np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    heights, rgba = np.full((size, size), np.nan, np.float32), np.zeros((size, size, 4), np.uint8)
    halves, errors = [np.empty(0, np.float32)], [np.empty(0, np.float32)]
    in_view = 0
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
        shown = cv2.morphologyEx(relief.sure.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((ENCLOSED,) * 2))
        shown = (shown > 0) & near & free
        np.copyto(heights, relief.heights * viewer.cell, where=relief.sure)
        np.copyto(rgba, cv2.cvtColor(_colours(sights, relief), cv2.COLOR_RGB2RGBA), where=shown[..., None])
        halves.append(relief.halves * viewer.cell)
        errors.append(relief.errors * viewer.cell)
    return Tile(heights[core], rgba[core], np.concatenate(halves), np.concatenate(errors), in_view)


class Noise:
    """The standard deviation of a height, gathered tile by tile.

    Heights from the odd views and from the even ones are independent, and half their difference errs as much
    as their mean does. Where too few views overlap for that, the error that the correlation implies stands in.
    """

    def __init__(self) -> None:
        self._squares, self._count = 0.0, 0

    def add(self, tile: Tile) -> None:
        halved = len(tile.halves) > HALVED * len(tile.errors)
        values = np.abs(tile.halves if halved else tile.errors)
        if len(values):
            self._squares += float(np.mean(np.minimum(values, WILD * np.median(values)) ** 2)) * len(
                tile.errors
            )
            self._count += len(tile.errors)

    def metres(self) -> float:
        return round(float(np.sqrt(self._squares / max(self._count, 1))), 5)
