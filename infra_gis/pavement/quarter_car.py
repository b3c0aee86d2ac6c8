"""The International Roughness Index of a longitudinal profile, after ASTM E1926."""

from __future__ import annotations

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

Values = NDArray[np.float64]

TYRE, SPRING, DAMPER, AXLE = 653.0, 63.3, 6.0, 0.15
"""The golden car, per unit of sprung mass: 1/s2, 1/s2, 1/s and a ratio."""

SPEED = 80 / 3.6
"""Metres a second."""

FOOTPRINT = 0.25
"""Metres over which the tyre averages the profile."""

LEAD_IN = 11.0
"""Metres whose mean slope the car starts on."""


@njit(cache=True)
def _drive(slopes: Values, carried: Values, driven: Values) -> Values:
    """How far the slopes of the body and the axle differ after each step."""
    travel, state, before = np.empty(len(slopes)), np.zeros(4), np.zeros(4)
    for step in range(len(slopes)):
        state, before = before, state
        for row in range(4):
            state[row] = driven[row] * slopes[step]
            for column in range(4):
                state[row] += carried[row, column] * before[column]
        travel[step] = abs(state[0] - state[2])
    return travel


def suspension_travel(heights: ArrayLike, step: float) -> Values:
    """Metres of travel per km for each step of an evenly sampled profile. Its mean is the IRI.

    The tyre's footprint makes the result shorter than the profile by that many steps.
    """
    from scipy.linalg import expm

    profile = np.asarray(heights, float)
    base = max(round(FOOTPRINT / step), 1)
    slopes = (profile[base:] - profile[:-base]) / (base * step)
    lead = min(round(LEAD_IN / step), len(profile) - 1)
    slopes -= (profile[lead] - profile[0]) / (lead * step)  # the car is linear, so it may start at rest
    motion = np.array(
        [
            [0, 1, 0, 0],
            [-SPRING, -DAMPER, SPRING, DAMPER],
            [0, 0, 0, 1],
            [SPRING / AXLE, DAMPER / AXLE, -(SPRING + TYRE) / AXLE, -DAMPER / AXLE],
        ]
    )
    carried = expm(motion * step / SPEED)
    driven = np.linalg.solve(motion, (carried - np.eye(4)) @ [0, 0, 0, TYRE / AXLE])
    return 1000 * _drive(slopes, np.ascontiguousarray(carried), driven)


def iri(heights: ArrayLike, step: float) -> float:
    """The IRI in m/km of heights in metres that lie ``step`` metres apart.

    >>> round(iri(0.05 * np.arange(400) * 0.25, 0.25), 6)  # an even grade is not rough
    0.0
    """
    return float(suspension_travel(heights, step).mean())
