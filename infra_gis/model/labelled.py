"""A photo with what is known to be in it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

Photo = NDArray[np.uint8]
"""Red, green and blue, shape (height, width, 3)."""

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo and its masks by class.

    A class that ``masks`` lacks is not labelled, and may be present. So may a class in the pixels that
    ``unknown`` marks for it. Neither counts in training or in a score.
    """

    image: Photo
    masks: Mapping[str, Mask]
    unknown: Mapping[str, Mask] = field(default_factory=dict)

    def known(self, name: str) -> Mask:
        if name in self.masks and name in self.unknown:
            return ~self.unknown[name]
        return np.full(self.image.shape[:2], name in self.masks)

    def moved(self, image: Photo, move: Callable[[NDArray[np.uint8]], NDArray]) -> LabelledPhoto:
        """These labels on a resampled ``image``. ``move`` resamples one grey layer in the same way."""

        def follow(masks: Mapping[str, Mask]) -> dict[str, Mask]:
            return {
                name: move(mask * np.uint8(255)) > 127 if mask.any() else np.zeros(image.shape[:2], bool)
                for name, mask in masks.items()
            }

        return LabelledPhoto(image, follow(self.masks), follow(self.unknown))

    def resized(self, side: int) -> LabelledPhoto:
        """Stretched to a square, as synth-dacl trains and tests."""

        def resize(layer: NDArray) -> NDArray:
            return cv2.resize(layer, (side, side), interpolation=cv2.INTER_AREA)

        return self.moved(resize(self.image), resize)
