"""What a rolling shutter does: it stretches the road along its length, in proportion to the speed."""

from __future__ import annotations

import numpy as np

from infra_gis.model.frame import Floats
from infra_gis.reconstruct.clocks import Leg
from infra_gis.reconstruct.placement import travelled

SKEW = 0.025
"""Seconds. Times the camera heights driven in a second, it is the stretch from a slow readout of 33 ms."""

MOST = 0.3
"""The greatest share of a length that is put down to the shutter: a readout of 15 ms at 110 km/h."""

NOTED = 0.03
"""The share of a length that is worth a warning."""

OVER = 1.0
"""Seconds before and after a view over which its speed is taken. Photos state whole seconds."""


def speeds(run: Leg) -> Floats:
    """Metres a second at each view."""
    times = np.clip(run.seconds + np.array([[-OVER], [OVER]]), run.seconds[0], run.seconds[-1])
    first, last = np.interp(times, run.seconds, travelled(run.places))
    return np.asarray((last - first) / np.maximum(times[1] - times[0], 1e-3))


def usual_speed(runs: list[Leg]) -> float:
    """The mean over the distance, so that stops count for nothing."""
    steps = np.concatenate([np.abs(np.gradient(run.places)) for run in runs])
    return float(np.average(np.concatenate([speeds(run) for run in runs]), weights=steps + 1e-9))


def most_stretch(runs: list[Leg], camera_height: float) -> float:
    """The share by which it may have made the drive longer or shorter."""
    return min(SKEW * usual_speed(runs) / camera_height, MOST)


def gains(runs: list[Leg], scale: float) -> list[Floats]:
    """At each view, the factor on lengths along the road that makes the drive ``scale`` times as long."""
    usual = max(usual_speed(runs), 1e-3)
    return [1 + np.clip((scale - 1) * speeds(run) / usual, -1.5 * MOST, 1.5 * MOST) for run in runs]


def unchecked(share: float) -> list[str]:
    """A note, if lengths may be out by this share."""
    note = (
        f"At this speed a rolling shutter may change lengths along the road by up to {share:.0%}. "
        "A GPS track of a few hundred metres corrects that."
    )
    return [note] * (share > NOTED)
