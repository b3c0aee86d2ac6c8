"""Where the camera is at each moment, and where a GPS receiver says that it is."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from infra_gis.synth.dice import Dice
from infra_gis.synth.drives.setting import Setting
from infra_gis.synth.roads.layout import Layout, Values

RUN_UP = 3.0
"""Metres driven before the road's start and after its end, so that all of it is seen from near."""

AXLES = np.linspace(-1.3, 1.3, 27)
"""Metres along the vehicle over which its body follows the road."""

BODY, MOUNT = (1.0, 2.0), (7.0, 13.0)
"""Hertz at which a car's body and a camera's mount swing."""

GPS_MEMORY, GPS_JITTER = 60.0, 0.12
"""Seconds in which a receiver's error changes, and the share of it that is new in each fix."""

LOGGED_BEYOND = 20
"""Seconds that the receiver logs before and after the video."""


@dataclass(frozen=True)
class Swing:
    """A sum of sines."""

    sizes: Values
    rates: Values
    phases: Values

    @classmethod
    def drawn(cls, dice: Dice, *bands: tuple[float, tuple[float, float]]) -> Swing:
        """From standard deviations, each with its band in hertz."""
        waves = [(size * math.sqrt(2 / 3), dice(*band), dice(0, 1)) for size, band in bands for _ in range(3)]
        sizes, hertz, turns = np.array(waves).T
        return cls(sizes, 2 * math.pi * hertz, 2 * math.pi * turns)

    def __call__(self, time: Values | float) -> Values:
        return np.sin(np.multiply.outer(time, self.rates) + self.phases) @ self.sizes


class Journey:
    """Times are seconds from the first frame."""

    def __init__(self, layout: Layout, setting: Setting, dice: Dice):
        self._layout, self._setting, shake = layout, setting, setting.vibration
        self._surge = Swing.drawn(dice, (0.15 * setting.speed, (0.03, 0.1)))
        self._wander = Swing.drawn(dice, (0.012 * min(setting.speed, 8), (0.05, 0.2)))
        self._bounce = Swing.drawn(dice, (0.004 * shake, BODY), (0.001 * shake, MOUNT))
        self._turns = [Swing.drawn(dice, (0.003 * shake, BODY), (0.001 * shake, MOUNT)) for _ in range(3)]
        times = np.arange(0, (layout.length + 2 * RUN_UP) / setting.speed + 2, 1 / setting.fps)
        self.times = times[self.station(times) <= layout.length + RUN_UP]

    def station(self, time: Values | float) -> Values:
        return self._setting.speed * time + self._surge(time) - self._surge(0.0) - RUN_UP

    def offset(self, time: Values | float) -> Values:
        width = self._layout.width
        return self._wander(time) - (width / 4 if width >= 5 else 0)

    def pose(self, time: float) -> tuple[Values, Values]:
        """The camera's station, offset and height, and the turn from its axes to ahead, left and up."""
        station, offset, setting = self.station(time), self.offset(time), self._setting
        right, left = (self._layout.height(station + AXLES, offset + side) for side in (-0.75, 0.75))
        grade, level = np.polyfit(AXLES, (right + left) / 2, 1)
        steer = (self.offset(time + 0.01) - offset) / (self.station(time + 0.01) - station)
        angles = np.array([steer, -grade, np.mean(left - right) / 1.5]) + [turn(time) for turn in self._turns]
        mount = Rotation.from_euler("ZY", [0 if setting.forward else 180, setting.pitch], degrees=True)
        turn = (Rotation.from_euler("ZYX", angles) * mount).as_matrix() @ [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
        beneath = level + np.mean(self._layout.height(station + AXLES, offset) - (right + left) / 2)
        return np.array([station, offset, beneath + setting.camera_height + self._bounce(time)]), turn

    def logged(self, dice: Dice) -> tuple[Values, Values]:
        """The times of a fix each second, and their places in the road's level frame."""
        times = np.arange(-LOGGED_BEYOND, self.times[-1] + LOGGED_BEYOND)
        station, offset = self.station(times), self.offset(times)
        on_road = np.clip(station, -RUN_UP, self._layout.length + RUN_UP)  # Beyond it, the way runs straight.
        heading = self._layout.heading + on_road / self._layout.radius
        xy = np.array(self._layout.to_plan(on_road, offset))
        xy += (station - on_road) * [np.cos(heading), np.sin(heading)]
        kept, (drift, jitter) = math.exp(-1 / GPS_MEMORY), dice.arrays.standard_normal((2, len(times), 3))
        for index in range(1, len(times)):
            drift[index] = kept * drift[index - 1] + math.sqrt(1 - kept**2) * drift[index]
        error = (drift + GPS_JITTER * jitter) * self._setting.gps_error / math.sqrt(2) * (1, 1, 2)
        height = self._layout.height(station, offset) + self._setting.camera_height
        return times, np.column_stack([*xy, height]) + error
