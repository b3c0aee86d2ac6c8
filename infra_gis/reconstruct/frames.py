"""Whether a frame can show the road's grain."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from infra_gis.model.footage import Shot
from infra_gis.model.raster import Rgb
from infra_gis.reconstruct.views import Grey, Image

DARK = 20
"""Grey levels that a fifth of the picture's lower half must reach. Below, noise drowns the grain."""

BLURRED = 0.5
"""`sharpness` below which a frame is not used. Real roads have 1.2 or more, and this at a blur of 3 px."""

THUMBNAIL = 320
"""Pixels across, at which two frames are compared for any motion at all."""

UNCHANGED = 0.85
"""The correlation of two thumbnails' detail above which the camera stood."""


@dataclass(frozen=True)
class Picture:
    """A frame that has been read."""

    shot: Shot
    rgb: Rgb
    grey: Grey
    sharpness: float
    fault: str | None

    @classmethod
    def of(cls, shot: Shot) -> Picture:
        rgb = shot.read()
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        sharp = sharpness(grey)
        dark = np.quantile(grey[len(grey) // 2 :: 8, ::8], 0.8) < DARK
        return cls(shot, rgb, grey, sharp, "dark" if dark else "blurred" if sharp < BLURRED else None)


def sharpness(grey: Grey) -> float:
    """Detail of about 4 px over detail of about 16 px, in the sharper parts of the lower two thirds.

    The finest detail is left out, since noise and compression put some there in any picture.
    """
    level: Image = cv2.pyrDown(grey[len(grey) // 3 :]).astype(np.float32)
    energies = []
    for _ in range(3):
        detail = np.abs(level - cv2.GaussianBlur(level, (5, 5), 1))
        energies.append(cv2.resize(detail, (8, 4), interpolation=cv2.INTER_AREA))
        level = cv2.pyrDown(level)
    return float(np.quantile(energies[0] / (energies[2] + 0.05), 0.75))


def unchanged(first: Grey, second: Grey) -> bool:
    """Whether the lower two thirds of the picture are the same, but for a shake."""
    zoom = THUMBNAIL / first.shape[1]
    small = [
        cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) for grey in (first, second)
    ]
    a, b = (one - cv2.blur(one, (9, 9)) for one in np.array(small, np.float32)[:, len(small[0]) // 3 :])
    a, b = (one / (cv2.blur(np.abs(one), (9, 9)) + 0.3) for one in (a, b))
    return bool(cv2.matchTemplate(a, b[6:-6, 6:-6], cv2.TM_CCOEFF_NORMED).max() > UNCHANGED)
