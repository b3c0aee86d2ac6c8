"""The sound road: its plan, its longitudinal profile and its cross-section.

A place on it is a station along the centre line and an offset that is positive to the left.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.pavement.quarter_car import iri
from infra_gis.pavement.strips import wheel_paths
from infra_gis.synth.dice import Dice
from infra_gis.synth.roads.setting import SIDES, Setting

Values = NDArray[np.float64]

STRAIGHT = 1e7
"""Metres of radius that stand for a straight road: 5 micrometres off in 20 m."""

SIDE = 0.8
"""Metres of gutter, footway or verge that are scanned on each side."""

PROFILE_STEP = 0.025
WAVES = (0.7, 60.0)
"""Metres: the shortest and the longest wave of the profile, which span what the IRI responds to."""

BEYOND = 30.0
"""Metres before the start and after the end for which there is a profile, as a camera sees that far."""

ROUNDING = 0.3
"""Metres on each side of the crown over which its ridge is rounded."""


@dataclass(frozen=True)
class Layout:
    """
    Attributes
    ----------
    profile
        Heights of the centre line, ``PROFILE_STEP`` apart from ``BEYOND`` before the start.
    crowned
        Whether the road falls to both sides, or only to the right.
    sides
        What bounds the right and the left edge.
    """

    length: float
    width: float
    heading: float
    radius: float
    profile: Values
    iri: float
    crossfall: float
    crowned: bool
    sides: tuple[str, str]
    kerb: float

    def to_plan(self, station: Values, offset: Values) -> tuple[Values, Values]:
        turn = station / self.radius
        ahead = (self.radius - offset) * np.sin(turn)
        left = offset * np.cos(turn) + 2 * self.radius * np.sin(turn / 2) ** 2
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return ahead * cos - left * sin, ahead * sin + left * cos

    def to_road(self, x: Values, y: Values) -> tuple[Values, Values]:
        cos, sin, hand = math.cos(self.heading), math.sin(self.heading), math.copysign(1, self.radius)
        ahead, inward = x * cos + y * sin, (self.radius - (y * cos - x * sin)) * hand
        return np.arctan2(ahead, inward) * abs(self.radius), self.radius - hand * np.hypot(ahead, inward)

    def placed(self, shape: shapely.Geometry) -> shapely.Geometry:
        """A shape in stations and offsets, in plan."""
        return shapely.transform(shapely.segmentize(shape, 0.25), self.to_plan, interleaved=False)

    def height(self, station: Values, offset: Values) -> Values:
        """Of the carriageway, which keeps the height of its edge beyond that."""
        along = np.interp(station, np.arange(len(self.profile)) * PROFILE_STEP - BEYOND, self.profile)
        across = np.clip(offset, -self.width / 2, self.width / 2)
        if self.crowned:
            near = np.minimum(np.abs(across), ROUNDING)
            across = near - np.abs(across) - near**2 / (2 * ROUNDING)
        return along + self.crossfall * across

    @property
    def scanned(self) -> tuple[float, float]:
        """The least and the greatest offset of the scan."""
        right, left = (self.width / 2 + (0 if side == "none" else SIDE) for side in self.sides)
        return -right, left

    @property
    def wheel_paths(self) -> list[float]:
        return wheel_paths(-self.width / 2, self.width / 2)


def make_layout(dice: Dice, setting: Setting) -> Layout:
    def given(value: float | None, drawn: float) -> float:
        return drawn if value is None else value

    bend = dice.sign() * max(dice.spread(60, 600), setting.least_radius)
    radius = float(
        np.clip(given(setting.radius, bend if dice.chance(0.7) else STRAIGHT), -STRAIGHT, STRAIGHT)
    )
    grade, roughness = given(setting.grade, dice(-0.06, 0.06)), given(setting.iri, dice.spread(1.2, 5))
    right, left = (setting.sides or dice.choice(SIDES[:3]) for _ in range(2))
    return Layout(
        length=setting.length,
        width=setting.width,
        heading=dice(0, 2 * math.pi),
        radius=radius,
        profile=_profile(dice, setting.length, grade, roughness),
        iri=roughness,
        crossfall=given(setting.crossfall, dice(0.015, 0.035)),
        crowned=setting.width >= 5 and dice.chance(0.75),
        sides=(right, left),
        kerb=dice(0.08, 0.15),
    )


def _profile(dice: Dice, length: float, grade: float, roughness: float) -> Values:
    """Waves whose slope is white noise, as in ISO 8608, scaled to the IRI that is asked for."""
    stations = np.arange(-BEYOND, length + BEYOND, PROFILE_STEP)
    count = max(len(stations), round(4 * WAVES[1] / PROFILE_STEP))
    cycles = np.fft.rfftfreq(count, PROFILE_STEP)
    band = (cycles >= 1 / WAVES[1]) & (cycles <= 1 / WAVES[0])
    phases = np.exp(2j * np.pi * dice.arrays.random(len(cycles)))
    waves = np.fft.irfft(band * phases / np.maximum(cycles, 1e-9), count)[: len(stations)]
    start = round(BEYOND / PROFILE_STEP)
    on_road = waves[start : start + round(length / PROFILE_STEP) + 1]
    return grade * stations + (waves - on_road[0]) * roughness / iri(on_road, PROFILE_STEP)
