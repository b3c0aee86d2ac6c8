"""Which pixels of a tile show the surface, and what a network sees in place of the rest."""

from __future__ import annotations

import cv2
import numpy as np

from infra_gis.model.raster import Mask, Rgb

SPECK = 64
"""Pixels. Less nodata than this is a black or white spot on the surface that happens to have that value."""

GAP, GAP_RIM = 25, 0.4
"""Pixels, and share of the surface's brightness. Black nodata that is narrower, with a rim this dark, is the
depth of a crack: the image fades into it, whereas it breaks off at a hole in a mosaic."""

FRINGE = 3
"""Pixels beside nodata that are not trusted, since resampling and JPEG smear its colour into them."""

BLANK = 2
"""Levels from black or white within which a whole tile shows nothing, as with the lens covered."""


def _grown(mask: Mask, side: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)) > 0


def _is_gap(grey: np.ndarray, hole: Mask, valid: Mask) -> bool:
    rim, about = grey[_grown(hole, 3) & valid], grey[_grown(hole, GAP) & valid]
    if not rim.size or grey[hole].any() or not _grown(~hole, GAP).all():
        return False
    return bool(np.median(rim) < GAP_RIM * np.median(about))


def _is_blank(rgb: Rgb) -> bool:
    return bool(rgb.max() <= BLANK or rgb.min() >= 255 - BLANK)


def trusted(rgb: Rgb, valid: Mask) -> Mask:
    if _is_blank(rgb[0]) and _is_blank(rgb):  # One row settles it for most tiles.
        return np.zeros_like(valid)
    if valid.all() or not valid.any():
        return valid
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((~valid).view(np.uint8))
    missing, grey = boxes[:, cv2.CC_STAT_AREA] >= SPECK, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    missing[0] = False
    for label in np.flatnonzero(missing):
        left, top, width, height, _ = boxes[label]
        box = slice(max(top - GAP, 0), top + height + GAP), slice(max(left - GAP, 0), left + width + GAP)
        missing[label] = not _is_gap(grey[box], labels[box] == label, valid[box])
    return ~_grown(missing.take(np.asarray(labels, np.int32)), 2 * FRINGE + 1)


def filled_in(rgb: Rgb, valid: Mask) -> Rgb:
    """Nodata as a mirror image of the surface beside it. A network takes a plain fill for a pothole."""
    if valid.all():
        return rgb
    missing = ~valid
    labels = cv2.distanceTransformWithLabels(
        missing.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    nearest = np.flatnonzero(valid)[np.asarray(labels, int)[missing] - 1]
    rows, columns = (
        (2 * edge - own).clip(0, side - 1)
        for edge, own, side in zip(
            np.unravel_index(nearest, valid.shape), missing.nonzero(), valid.shape, strict=True
        )
    )
    filled = rgb.copy()
    filled[missing] = np.where(valid[rows, columns, None], rgb[rows, columns], rgb.reshape(-1, 3)[nearest])
    return filled
