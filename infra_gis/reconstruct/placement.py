"""Laying an unbroken stretch of cameras onto their fixes, with its shape and its sizes kept."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infra_gis.model.frame import Floats
from infra_gis.reconstruct.clocks import Places

RIGID = 150.0
"""Metres of road that move as one piece. Over less, a receiver drifts more than a reconstruction."""

STIFFNESS = 300.0
"""Metres of misfit at one fix that weigh as much as a radian of bending between two knots."""

MOST_STRETCH = 0.01
"""The share by which a long drive may be stretched to fit its track: 15 mm in a camera height of 1.5 m."""

FIXES_PER_KNOT = 12

STRAY = 4.0
"""Metres from the fit at which a fix counts half, such as one that a building reflected."""


def as_complex(xy: Floats) -> Places:
    return xy[..., 0] + 1j * xy[..., 1]


def travelled(places: Places) -> Floats:
    return np.append(0.0, np.abs(np.diff(places)).cumsum())


@dataclass(frozen=True)
class Placement:
    """Each camera's place before and after, and the turn and stretch of the way about it. Heights stay.

    ``gain`` stretches the ground itself, along the way only.
    """

    before: Places
    after: Places
    factors: Places
    gain: float

    def motions(self) -> Floats:
        """(n, 4, 4): for the ground near each camera."""
        ahead, turns = np.exp(1j * np.angle(np.gradient(self.before))), np.exp(1j * np.angle(self.factors))

        def carried(offsets: Places | complex) -> Places:
            return turns * (offsets + (self.gain - 1) * (offsets * ahead.conj()).real * ahead)

        columns = np.column_stack([carried(1), carried(1j), self.after - carried(self.before)])
        matrices = np.tile(np.eye(4), (len(ahead), 1, 1))
        matrices[:, :2, [0, 1, 3]] = np.stack([columns.real, columns.imag], 1)
        return matrices


def fit_placement(cameras: Places, fixes: Places, gain: float) -> Placement:
    """``fixes`` has one for each camera, NaN where there is none.

    The turn and the stretch change evenly between knots, so the way is linear in them and has no seams.
    """
    along, known = travelled(cameras), np.flatnonzero(np.isfinite(fixes))
    count = 1 if along[-1] <= RIGID else int(along[-1] // RIGID) + 2
    knots = np.linspace(0, along[-1], count)
    used = known[np.unique(np.linspace(0, len(known) - 1, max(FIXES_PER_KNOT * count, 200)).astype(int))]
    ways = [_way(cameras, gain * np.interp(along, knots, one))[used] for one in np.eye(count)]
    terms = np.column_stack([*ways, np.ones(len(used))])
    bending = STIFFNESS * np.diff(np.eye(count, count + 1), axis=0)
    weights = np.ones(len(used))
    for _ in range(3):
        wanted = np.append(fixes[used] * weights, np.zeros(count - 1))
        solved = np.linalg.lstsq(np.vstack([terms * weights[:, None], bending]), wanted)[0]
        weights = 1 / np.hypot(1, np.abs(terms @ solved - fixes[used]) / STRAY)
    free, most = np.interp(along, knots, solved[:-1]), MOST_STRETCH * (count > 1)
    factors = np.exp(1j * np.angle(free)) * np.clip(np.abs(free), 1 - most, 1 + most)
    way = _way(cameras, gain * factors)
    return Placement(cameras, way + np.average(fixes[used] - way[used], weights=weights**2), factors, gain)


def _way(cameras: Places, factors: Places | Floats) -> Places:
    return np.append(0, (np.diff(cameras) * (factors[1:] + factors[:-1]) / 2).cumsum())
