"""The form in which a network sees a drawing."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.model.sheet import Image

Ink = NDArray[np.float32]

MIN_CONTRAST = 60.0
"""Grey levels. A blank page's grain is not stretched into lines."""


def ink_levels(image: Image) -> Ink:
    """The darkness of each grey level, from 0 for the paper to about 1 for the darkest lines."""
    sample = image[:: 1 + image.shape[0] // 300, :: 1 + image.shape[1] // 300]
    below = np.cumsum(np.bincount(sample.ravel(), minlength=256))
    dark, paper = np.searchsorted(below, below[-1] * np.array([0.004, 0.7]))
    levels = (paper - np.arange(256)) / max(paper - dark, MIN_CONTRAST)
    return levels.clip(0, 1.2).astype(np.float32)


def to_ink(image: Image) -> Ink:
    return np.asarray(cv2.LUT(image, ink_levels(image)), np.float32)
