"""The paper's refinement of coarse crack polygons into fine masks."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
from skimage.filters import apply_hysteresis_threshold, threshold_multiotsu

from infra_gis.model.labelled import LabelledPhoto, Mask, Photo

WIDEST = 41
"""Pixels. Anything darker than its surroundings and broader than this is shade, not a crack."""

LEAST_CONTRAST = 0.1
"""The share by which a crack is darker than its surroundings; less is the texture of sound concrete."""

EDGE = 0.45
"""A crack ends where its contrast has fallen to about half, so that blur does not widen it."""

LEAST_LENGTH = 16
"""Pixels across a piece's box. Shorter pieces are pores."""


def refine_cracks(image: Photo, coarse: Mask) -> Mask:
    """The cracks within coarse polygons: Multi-Otsu on the enhanced grey levels of each polygon.

    Contrast is taken against the surroundings, so that a shadow across a polygon is not the darkest class.
    """
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 0.8)
    around = cv2.morphologyEx(cv2.GaussianBlur(grey, (0, 0), 2), cv2.MORPH_CLOSE, np.ones((WIDEST, WIDEST)))
    contrast, fine = 1 - grey / np.maximum(around, 1), np.zeros_like(coarse)
    count, polygons, boxes, _ = cv2.connectedComponentsWithStats(coarse.view(np.uint8))
    for index in range(1, count):
        x, y, width, height, _ = boxes[index]
        box = np.s_[y : y + height, x : x + width]
        inside = polygons[box] == index
        if np.count_nonzero(np.histogram(contrast[box][inside], 64)[0]) >= 3:
            low, high = np.maximum(threshold_multiotsu(contrast[box][inside], nbins=64), LEAST_CONTRAST)
            fine[box] |= apply_hysteresis_threshold(contrast[box] * inside, (low + high) / 2, high)
    fine &= contrast >= EDGE * cv2.dilate(contrast, np.ones((5, 5)))
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(fine.view(np.uint8))
    return fine & (np.hypot(boxes[:, 2], boxes[:, 3]) >= LEAST_LENGTH)[np.asarray(pieces)]


def with_fine_cracks(photo: LabelledPhoto) -> LabelledPhoto:
    """The photo with Crack and ACrack fused into one fine Crack mask. ACrack keeps its area."""
    if "Crack" not in photo.masks:
        return photo
    coarse = photo.masks["Crack"] | photo.masks.get("ACrack", False)
    return replace(photo, masks={**photo.masks, "Crack": refine_cracks(photo.image, coarse)})
