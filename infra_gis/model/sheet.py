"""A page of a drawing."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Word:
    """A run of text on one line.

    Attributes
    ----------
    corners
        Top left, top right, bottom right and bottom left as the text is read, shape (4, 2).
    confidence
        1 for a file's own text, 0 for text whose characters cannot be trusted.
    """

    text: str
    corners: Array
    confidence: float = 1.0

    @cached_property
    def centre(self) -> Array:
        return self.corners.mean(axis=0)

    @cached_property
    def length(self) -> float:
        return float(np.hypot(*(self.corners[1] - self.corners[0])))

    @cached_property
    def height(self) -> float:
        return float(np.hypot(*(self.corners[3] - self.corners[0])))

    @cached_property
    def bounds(self) -> list[float]:
        """Left, top, right and bottom."""
        return [*self.corners.min(axis=0).tolist(), *self.corners.max(axis=0).tolist()]

    @property
    def direction(self) -> Array:
        return (self.corners[1] - self.corners[0]) / max(self.length, 1e-9)


@dataclass(frozen=True)
class Sheet:
    """A page as a viewer shows it.

    Positions are in pixels from the page's top left corner, so the first pixel's centre is (0.5, 0.5).

    Attributes
    ----------
    source, page
        The file's name, and the page counted from 1.
    image
        Grey levels, 255 for white.
    dpi
        Pixels per inch of paper; None where the file does not say.
    segments
        The straight pieces of the page's vector paths, shape (n, 2, 2).
    own_pixels
        Whether the pixels are the file's own, and not those of a rendering.
    words
        The text that the file holds as text.
    """

    source: str
    page: int
    image: Image
    dpi: float | None = None
    segments: Array = field(default_factory=lambda: np.empty((0, 2, 2)))
    own_pixels: bool = True
    words: tuple[Word, ...] = ()
