"""Finding the moment of a track at which the footage starts, from how the speed and the heading change.

Places in plan are complex numbers here, so that a turn with a change of scale is one factor.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from infra_gis.model.frame import Floats
from infra_gis.model.track import Clock

Places = NDArray[np.complexfloating]

LONGEST_GAP = 15.0
"""Seconds between fixes over which a vehicle's way may be taken as straight. Loggers skip up to 10."""

WANDER = 0.5
"""Metres by which a receiver's error changes in a second, on each axis."""

SCALE_DOUBT = 0.05
"""The share by which a reconstruction's scale is usually wrong."""

UNCOVERED = 2.5
"""What a step without fixes costs, in negative log-likelihood. One that fits costs about 1."""

CONVINCING = 8.0
"""The same, by which another start must fit better than the camera's own to replace it."""

MOST_STEPS, MOST_LEGS = 24, 12
"""Of a leg and of a drive, that are compared. More would not change the answer."""

SURE = 0.95


class Leg(NamedTuple):
    """Cameras over which a reconstruction's heading does not drift, and their seconds from the start."""

    places: Places
    seconds: Floats


@dataclass(frozen=True)
class Fixes:
    places: Places
    times: Floats

    def at(self, times: Floats) -> Places:
        """NaN before the first, after the last, and where the receiver lost the sky."""
        after = np.clip(np.searchsorted(self.times, times), 1, len(self.times) - 1)
        gap = self.times[after] - self.times[after - 1]
        share = (times - self.times[after - 1]) / gap
        places = self.places[after - 1] + share * (self.places[after] - self.places[after - 1])
        return np.where((np.abs(share - 0.5) <= 0.5 + 1e-6) & (gap <= LONGEST_GAP), places, np.nan)

    @cached_property
    def jitter(self) -> float:
        """Metres of error on each axis that are new in each fix, or in each second's if they come faster."""
        if len(self.times) < 5:
            return WANDER
        if np.median(np.diff(self.times)) >= 1:
            places = self.places
        else:
            places = np.interp(
                np.arange(self.times[0], self.times[-1] + 4)[: len(self.times)], self.times, self.places
            )
        return float(np.median(np.abs(np.diff(places, 3))) / math.sqrt(20 * 2 * math.log(2)))


class Start(NamedTuple):
    """The time, and how far off it and the cameras' places may be because of the clock."""

    time: float
    doubt_s: float
    doubt_m: float


def find_start(legs: Sequence[Leg], fixes: Fixes, clock: Clock, step: float = 0.1) -> Start | None:
    """None if the track covers less than half of the footage at every start that the clock allows."""
    chosen = [legs[index] for index in _spread(len(legs), MOST_LEGS)]
    if clock.starts:
        off = np.arange(-round(clock.reach / step), round(clock.reach / step) + 1) * step
        starts, off = np.add.outer(clock.starts, off).ravel(), np.tile(off, len(clock.starts))
        cost = 1.5 * np.log1p((off / clock.doubt) ** 2 / 2)
    else:
        first, last = fixes.times[[0, -1]] - (legs[0].seconds[0] + legs[-1].seconds[-1]) / 2
        starts = np.linspace(first, last, min(int((last - first) / step) + 2, 50_000))
        cost, off = np.zeros(len(starts)), np.ones(len(starts))
    misfits, covered = np.sum([_misfit(leg, fixes, starts) for leg in chosen], axis=0)
    cost = np.where(covered >= len(chosen) / 2, cost + misfits, np.inf)
    if not np.isfinite(cost.min()):
        return None
    best = int(np.argmin(cost - CONVINCING * (off == 0)))
    weights = np.exp(cost.min() - cost)
    apart = np.abs(starts - starts[best])
    middles = [leg.seconds.mean() for leg in chosen]
    places = np.interp(np.add.outer(starts, middles), fixes.times, fixes.places)
    doubts = (apart, np.abs(places - places[best]).max(axis=1))
    doubt_s, doubt_m = (np.quantile(one, SURE, weights=weights, method="inverted_cdf") for one in doubts)
    return Start(float(starts[best]), float(doubt_s), float(doubt_m))


def _spread(count: int, most: int) -> NDArray[np.intp]:
    return np.unique(np.linspace(0, count - 1, most).round().astype(np.intp))


def _misfit(leg: Leg, fixes: Fixes, starts: Floats) -> tuple[Floats, Floats]:
    """For each start, the cost of the track's steps against the cameras', and the share with fixes."""
    length = leg.seconds[-1] - leg.seconds[0]
    times = np.linspace(leg.seconds[0], leg.seconds[-1], int(np.clip(length, 1, MOST_STEPS)) + 1)
    logged = np.diff(fixes.at(starts[:, None] + times))
    known = np.isfinite(logged)
    logged, filmed = np.nan_to_num(logged), np.diff(np.interp(times, leg.seconds, leg.places)) * known
    size = (np.abs(filmed) ** 2).sum(1) + 1e-9
    factor, variance = (logged * filmed.conj()).sum(1) / size, WANDER**2 * max(times[1] - times[0], 1)
    variance += 2 * fixes.jitter**2
    costs = 3 * np.log1p(np.abs(logged - factor[:, None] * filmed) ** 2 / (4 * variance))
    scale = np.log(np.abs(factor) + 1e-9) ** 2 / (SCALE_DOUBT**2 + variance / size)
    return np.where(known, costs, UNCOVERED).sum(1) + np.log1p(scale), known.mean(1)
