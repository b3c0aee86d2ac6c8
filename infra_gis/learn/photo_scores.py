"""Scoring masks of photos, pooled over pixels and averaged over images."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.inference.photos import PhotoModel
from infra_gis.model.labelled import LabelledPhoto, Mask

METRICS = ("iou", "f1", "precision", "recall")

Counts = NDArray[np.int64]
"""Pixels found, of those right, true, and of those found, along the last axis."""

SHIFTS = np.arange(-6, 7) / 4
"""Shifts of a logit that calibration tries. A few photos do not justify a threshold beyond 0.18 to 0.82."""

SHIFT_GAIN = 0.005
"""IoU that a shift of one must gain, so that a flat optimum leaves the threshold alone."""


def count_pixels(found: Mask, true: Mask, known: Mask, tolerance: int = 0) -> Counts:
    """A pixel is right, or found, when the other mask comes within ``tolerance`` pixels of it."""
    found, true = found & known, true & known
    x, y = np.ogrid[-tolerance : tolerance + 1, -tolerance : tolerance + 1]
    disc = (np.hypot(x, y) <= tolerance).astype(np.uint8)
    near_true, near_found = (cv2.dilate(mask.view(np.uint8), disc) > 0 for mask in (true, found))
    return np.array([np.count_nonzero(mask) for mask in (found, found & near_true, true, true & near_found)])


def metrics(counts: Counts) -> NDArray[np.float64]:
    """``METRICS`` along the last axis. Finding nothing where there is nothing scores 1, as in the paper.

    >>> metrics(np.array([4, 2, 8, 2])).round(2).tolist()
    [0.2, 0.33, 0.5, 0.25]
    """
    found, right, true, recalled = np.moveaxis(counts, -1, 0)
    empty = found + true == 0
    precision, recall = right / np.maximum(found, 1) + empty, recalled / np.maximum(true, 1) + empty
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return np.stack([f1 / (2 - f1), f1, precision, recall], -1)


def count_photos(model: PhotoModel, photos: Iterable[LabelledPhoto], tolerance: int = 0) -> dict[str, Counts]:
    """For each class, one row of counts for every photo that labels it."""
    rows = defaultdict(list)
    for photo in photos:
        for name, found in zip(model.classes, model.predict(photo.image, whole=True) > 0.5, strict=True):
            if (known := photo.known(name)).any():
                rows[name].append(count_pixels(found, photo.masks[name], known, tolerance))
    return {name: np.array(rows[name]) for name in model.classes if name in rows}


def pooled_iou(counts: dict[str, Counts]) -> dict[str, float]:
    """For the classes that occur."""
    return {name: float(metrics(rows.sum(0))[0]) for name, rows in counts.items() if rows[:, 2].any()}


def best_shifts(model: PhotoModel, photos: Iterable[LabelledPhoto]) -> Sequence[float]:
    """What to add to each class's logit so that 0.5 is the threshold with the best pooled IoU."""
    edges = np.r_[-1, 1 / (1 + np.exp(-SHIFTS)), 2]
    levels = np.zeros((len(model.classes), 2, len(edges) - 1))
    for photo in photos:
        for counts, name, found in zip(
            levels, model.classes, model.predict(photo.image, whole=True), strict=True
        ):
            if name in photo.masks:
                known = photo.known(name)
                counts += [
                    np.histogram(found[where], edges)[0] for where in (known, known & photo.masks[name])
                ]
    found, right = np.moveaxis(levels[..., ::-1].cumsum(-1)[..., :-1], 1, 0)
    overlap = right / np.maximum(found + levels[:, 1].sum(-1, keepdims=True) - right, 1)
    return list(SHIFTS[(overlap - SHIFT_GAIN * np.abs(SHIFTS)).argmax(-1)])
