"""What printing, copying and scanning do to a drawing. Nothing here moves a line."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.model.sheet import Image
from infra_gis.synth.dice import Dice


def _noise(r: Dice, shape: tuple[int, ...], grain: float) -> NDArray[np.float32]:
    """Noise of about unit size that varies over ``grain`` pixels."""
    coarse = r.arrays.standard_normal([int(side / grain) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1]), np.float32)


def wear(image: Image, r: Dice) -> Image:
    """The image after a random mix of blur, ink spread, fading, thresholding, dirt, noise and JPEG."""
    ink = 1 - image.astype(np.float32) / 255
    height, width = image.shape
    if r.chance(0.3):
        factor = r(0.5, 0.9)
        small = cv2.resize(ink, (int(width * factor), int(height * factor)), interpolation=cv2.INTER_AREA)
        ink = np.asarray(cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC), np.float32)
    elif r.chance(0.7):
        ink = np.asarray(cv2.GaussianBlur(ink, (0, 0), r(0.35, 0.9)), np.float32)
    marks = ink[(ink > 0.1) & (ink < 0.97)]
    darkest = float(np.percentile(marks, 80)) if marks.size else 1.0
    if r.chance(0.35):
        ink = ink * (1 + r(0.05, 0.25) * _noise(r, image.shape, r.spread(3, 60)))
    if r.chance(0.35):
        rough = ink / darkest + r(0.02, 0.08) * _noise(r, image.shape, r(1, 2.5))
        ink = (rough - r(0.3, 0.55)) * r.choice((3, 6, 100)) + 0.5
    ink = ink.clip(0, 1)
    if r.chance(0.25):
        for _ in range(int(ink.size * r.spread(1e-5, 5e-4))):
            cv2.circle(
                ink, (r.randrange(width), r.randrange(height)), r.choice((0, 0, 1, 1, 2)), r(0.4, 1), -1
            )
    if r.chance(0.08):
        cv2.line(ink, (r.randrange(width), 0), (r.randrange(width), height), r(0, 0.5), r.randint(1, 3))
    grey = 255 * (1 - ink * (r(0.55, 1) if r.chance(0.3) else 1))
    if r.chance(0.35):
        grey = grey * (r(0.72, 0.98) + r(0, 0.04) * _noise(r, image.shape, r.spread(40, 300)))
    if r.chance(0.35):
        grey = grey + r(2, 10) * _noise(r, image.shape, r(1, 2))
    worn = grey.clip(0, 255).astype(np.uint8)
    if r.chance(0.4):
        jpeg = cv2.imencode(".jpg", worn, [cv2.IMWRITE_JPEG_QUALITY, r.randint(25, 85)])[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return worn
