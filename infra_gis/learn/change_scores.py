"""How well flagged points match the labelled defects of a scan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from infra_gis.model.frame import Floats


@dataclass(frozen=True)
class ChangeScore:
    """Shares from 0 to 1. With nothing flagged precision is 1, and with no defect recall is 1.

    Attributes
    ----------
    precision
        The share of flagged points that lie near a point of any defect.
    recalls
        By label, the share of a defect's points that lie near a flagged point.
    """

    precision: float
    recalls: Mapping[int, float]

    @property
    def recall(self) -> float:
        """The mean over the defects, so that a thin crack counts as much as a wide damp patch."""
        return fmean(self.recalls.values()) if self.recalls else 1.0

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


def score_change(
    xyz: ArrayLike, labels: ArrayLike, flagged_xyz: ArrayLike, tolerance: float = 0.25
) -> ChangeScore:
    """Score flagged points against a scan's labels, 0 for no defect. Both sets must be in one frame.

    Examples
    --------
    >>> score = score_change([[0, 0, 0], [5, 0, 0], [9, 0, 0]], [1, 2, 0], [[0.2, 0, 0]])
    >>> score.precision, score.recalls, round(score.f1, 2)
    (1.0, {1: 1.0, 2: 0.0}, 0.67)
    """
    numbers = np.asarray(labels)
    damaged = np.asarray(xyz, dtype=np.float64)[numbers > 0]
    flagged = np.asarray(flagged_xyz, dtype=np.float64).reshape(-1, 3)
    present, which = np.unique(numbers[numbers > 0], return_inverse=True)
    recalls = np.bincount(which, _near(damaged, flagged, tolerance)) / np.bincount(which)
    precision = float(_near(flagged, damaged, tolerance).mean()) if len(flagged) else 1.0
    return ChangeScore(precision, dict(zip(present.tolist(), recalls.tolist(), strict=True)))


def _near(points: Floats, others: Floats, tolerance: float) -> NDArray[np.bool_]:
    # Cells split at their middle stay stout around thin surfaces, so that a search from afar ends early.
    tree = KDTree(others, leafsize=64, compact_nodes=False, balanced_tree=False)
    return np.isfinite(tree.query(points, distance_upper_bound=np.nextafter(tolerance, np.inf))[0])
