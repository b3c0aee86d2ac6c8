"""Resizing a drawing."""

from __future__ import annotations

import cv2
from numpy.typing import NDArray


def zoomed(image: NDArray, zoom: float) -> NDArray:
    """A grey image at another size. Shrinking averages, so that thin lines fade rather than break up."""
    size = [max(1, round(side * zoom)) for side in image.shape[::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
