"""A page of a drawing."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Array = NDArray[np.float64]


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
    """

    source: str
    page: int
    image: Image
    dpi: float | None = None
    segments: Array = field(default_factory=lambda: np.empty((0, 2, 2)))
    own_pixels: bool = True
