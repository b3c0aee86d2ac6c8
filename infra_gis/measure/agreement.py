"""Pairing two lists of distresses, and how well their measurements agree, after Bland and Altman."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from infra_gis.model.frame import Floats

LIMITS = 1.96
"""Standard deviations about the bias within which 95% of the differences lie."""

FEWEST = 3
"""Pairs that give limits of agreement, or that show a common shift."""

MOST_SHIFTS = 400


@dataclass(frozen=True)
class Agreement:
    """Paired measurements. A difference is the survey's less the field's."""

    field: Floats
    survey: Floats

    @property
    def means(self) -> Floats:
        return (self.field + self.survey) / 2

    @property
    def differences(self) -> Floats:
        return self.survey - self.field

    @property
    def percentages(self) -> Floats:
        """Of each pair's mean."""
        return 100 * self.differences / self.means


def limits(differences: Floats) -> tuple[float, float | None, float | None]:
    """The bias, and the lower and the upper limit of agreement.

    >>> limits(np.array([-1.0, 0.0, 1.0]))
    (0.0, -1.96, 1.96)
    """
    bias = float(differences.mean())
    if len(differences) < FEWEST:
        return bias, None, None
    reach = LIMITS * float(differences.std(ddof=1))
    return bias, bias - reach, bias + reach


def pair_up(
    places: Floats, shapes: NDArray[np.object_], allowed: NDArray[np.bool_], tolerance: float, doubt: float
) -> tuple[dict[int, int], Floats]:
    """For each place, the shape that it lies on or near, each used once; and the shift that was applied.

    Parameters
    ----------
    allowed
        (places, shapes): which may be one distress.
    doubt
        How far all the shapes together may lie from their true places.
    """
    tree = shapely.STRtree(shapes)

    def near(shift: Floats, reach: float) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
        points = shapely.points(places + shift)
        rows, columns = tree.query(points, "dwithin", reach)
        rows, columns = rows[kept := allowed[rows, columns]], columns[kept]
        return rows, columns, shapely.distance(points[rows], shapes[columns])

    def closeness(shift: Floats) -> float:
        rows, _, apart = near(shift, tolerance)
        best = np.zeros(len(places))
        np.maximum.at(best, rows, 1 - (apart / tolerance) ** 2 / 2)
        return float(best.sum()) * (np.count_nonzero(best) >= FEWEST)

    shift = np.zeros(2)
    if doubt and len(rows := (close := near(shift, doubt + tolerance))[0]):
        shifts = shapely.get_coordinates(shapely.centroid(shapes[close[1]])) - places[rows]
        shift = max([shift, *shifts[np.hypot(*shifts.T) <= doubt + tolerance][:MOST_SHIFTS]], key=closeness)
    rows, columns, apart = near(shift, tolerance)
    (some, row), (others, column) = (np.unique(one, return_inverse=True) for one in (rows, columns))
    gains = np.zeros((len(some), len(others)))
    gains[row, column] = 2 * tolerance - apart
    chosen = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    return {int(some[one]): int(others[other]) for one, other in chosen if gains[one, other]}, shift
