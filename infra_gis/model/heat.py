"""Change at each place of a scanned surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from infra_gis.model.frame import Floats
from infra_gis.model.table import Table


@dataclass(frozen=True)
class Heat(Table):
    """Places that lie ``sizes`` metres apart.

    Attributes
    ----------
    numbers
        The ``id`` of the place's distress, 0 for none, or -1 where it is not surveyed.
    scores
        From 0 to 1.
    displacements
        Metres toward the air, against the part that stayed put; NaN from a method that measures none.
    """

    xyz: Floats
    normals: NDArray[np.floating]
    sizes: NDArray[np.floating]
    numbers: NDArray[np.int64]
    scores: Floats
    displacements: Floats

    def values(self, places: NDArray[np.integer]) -> dict[str, NDArray[np.generic]]:
        """What ``change.laz`` holds for points at these places."""
        return {
            "score": self.scores.astype(np.float32)[places],
            "displacement": self.displacements.astype(np.float32)[places],
            "defect_id": self.numbers.astype(np.uint32)[places],
        }
