"""One epoch: a scanner set up at several stations among obstacles, and what it records at each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points
from infra_gis.synth.dice import Dice
from infra_gis.synth.scans import rays
from infra_gis.synth.scans.mechanism import Mechanism
from infra_gis.synth.scans.patches import CRACK_DARKNESS, CRACK_REACH, LINE_BAND, Patch, beam_share
from infra_gis.synth.scans.setting import Setting

STATION_SPACING = 2.5
"""Metres of structure to a station."""
STATION_POINTS = 1_000_000
"""Points from one station at most, which bounds memory."""
LOWEST = math.radians(-60)
"""The elevation below which a scanner sees only its tripod."""
STAND_OFF = 0.3
"""Metres that obstacles keep from the walls and the roof."""
STRAYS = 2e-4
"""The share of returns that come from dust or from a second bounce."""
SPECKLE = 0.03
"""The relative standard deviation of intensity."""
FULL_SCALE = 65535
"""Intensity is a whole number up to this, as LAS stores it."""


@dataclass(frozen=True)
class Sweep:
    """One station's points, with each one's label and true displacement."""

    points: Points
    labels: NDArray[np.uint16]
    displacement: NDArray[np.float32]


@dataclass(frozen=True)
class Calibration:
    """How an instrument turns the light that returns into intensity."""

    incidence: float
    falloff: float
    gain: float
    offset: float
    gamma: float
    drift: float
    phase: float

    @classmethod
    def draw(cls, dice: Dice, later: bool) -> Calibration:
        optics = dice(0.5, 0.9), dice(0.2, 0.5)
        if not later:
            return cls(*optics, gain=1.0, offset=0.0, gamma=1.0, drift=0.0, phase=0.0)
        response = dice.spread(0.6, 1.3), dice(0.0, 0.1), dice.spread(0.7, 1.4)
        return cls(*optics, *response, drift=dice(0.03, 0.08), phase=dice(0, math.tau))

    def intensity(self, reflectance: Floats, cosine: Floats, distance: Floats, time: Floats) -> Floats:
        """``time`` counts stations. The range law levels off close to the scanner, as real optics do."""
        light = 0.4 * reflectance * cosine**self.incidence * (1 + (distance / 2) ** 2) ** (-self.falloff / 2)
        gain = self.gain * (1 + self.drift * np.sin(1.5 * time + self.phase))
        return np.round(FULL_SCALE * np.clip(gain * light**self.gamma + self.offset, 0, 1))


class Epoch:
    """A visit to a structure in one state. ``pose`` takes the structure's frame to the epoch's own."""

    def __init__(
        self,
        dice: Dice,
        setting: Setting,
        state: Mechanism,
        patches: Sequence[Patch],
        pose: Floats,
        later: bool,
    ):
        self._setting, self._state, self._patches, self._pose = setting, state, patches, pose
        self._structure = state.structure
        self._calibration = Calibration.draw(dice, later)
        self._seed = dice.getrandbits(48)
        self._stations = self._set_up(dice)
        self._obstacles = self._clutter(dice) if setting.obstacles else np.empty((0, 4))

    @property
    def stations(self) -> Floats:
        return self._posed(self._stations)

    def sweeps(self) -> Iterator[Sweep]:
        """The same sweeps at every call, one for each station."""
        counts = np.diff(np.linspace(0, self._setting.points, len(self._stations) + 1).round().astype(int))
        for number, count in enumerate(counts):
            yield self._sweep(number, count)

    def _posed(self, xyz: Floats) -> Floats:
        return np.einsum("ij,nj->ni", self._pose[:3, :3], xyz, order="C") + self._pose[:3, 3]

    def _set_up(self, dice: Dice) -> Floats:
        """Stations down the length, on alternate sides."""
        length, outline = self._structure.length, self._structure.outline()
        count = max(
            dice.randint(3, 5), round(length / STATION_SPACING), -(-self._setting.points // STATION_POINTS)
        )
        order, random = np.arange(count), dice.arrays.uniform
        x = dice.sign() * (-1) ** order * random(0.05, 0.45, count) * outline.real.max()
        y = (order + random(0.15, 0.85, count)) / count * length
        return np.column_stack([x, y, random(1.2, 1.7, count).clip(max=outline.imag.max() - 1)])

    def _clutter(self, dice: Dice) -> Floats:
        """Props, people and drums, clear of the stations and the walls: x, y, radius and top."""
        structure, obstacles = self._structure, []
        outline, normals = structure.section(np.linspace(0, structure.girth, 200))
        roof, floor = outline[normals.imag < -0.01], outline[outline.imag < 1].real.max()
        for _ in range(round(dice(2, 4) * max(1, structure.length / 6))):
            prop, person, drum = (0.04, dice(2, 3)), (0.2, dice(1.6, 1.9)), (dice(0.3, 0.45), dice(0.8, 1.3))
            radius, top = dice.choice((prop, person, drum))
            x, y = dice(-1, 1) * (floor - radius - STAND_OFF), dice(0, structure.length)
            headroom = roof[np.abs(roof.real - x) < radius + STAND_OFF].imag.min() - STAND_OFF
            if np.hypot(*(self._stations[:, :2] - (x, y)).T).min() > radius + 0.6:
                obstacles.append((x, y, radius, min(top, headroom)))
        return np.reshape(obstacles, (-1, 4))

    def _patches_near(self, y: float) -> tuple[Floats, NDArray[np.float32]]:
        """The patches within a station's reach, packed as ``rays.cast`` takes them."""
        boxes, cells, start, label = [], [np.empty((0, 4), np.float32)], 0, len(self._state.hinges)
        for patch in self._patches:
            label += patch.defect is not None
            if patch.corner[1] - rays.REACH < y < patch.far_corner[1] + rays.REACH:
                layout = patch.cell, patch.layers.shape[1], start, label if patch.defect else 0
                boxes.append((*patch.corner, *(patch.far_corner - 1e-9), *layout))
                cells.append(patch.layers.reshape(-1, 4))
                start += len(cells[-1])
        return np.reshape(boxes, (-1, 8)), np.concatenate(cells)

    def _returns(self, station: Floats, count: int, random: np.random.Generator) -> Floats:
        """Sweep at the even angular step that gives just over ``count`` returns, and lose the excess."""
        structure, heading = self._structure, self._structure.pieces[:, 4]
        pieces = np.column_stack([structure.pieces, np.cos(heading), np.sin(heading)])
        obstacles = self._obstacles[np.abs(self._obstacles[:, 1] - station[1]) < rays.REACH]
        scene = pieces, structure.length, structure.bond, *self._patches_near(station[1]), obstacles
        step = 0.03
        while True:
            azimuths = np.arange(0, math.tau, step) + random.uniform(0, math.tau)
            elevations = np.arange(LOWEST + random.uniform(0, step), math.pi / 2, step)
            hits = rays.cast(station, azimuths, elevations, *scene)
            excess = hits.shape[1] - count
            if excess >= 0:
                return np.delete(hits, random.choice(hits.shape[1], excess, replace=False), axis=1)
            step *= math.sqrt(hits.shape[1] / count) / 1.01

    def _sweep(self, number: int, count: int) -> Sweep:
        random, station = np.random.default_rng([self._seed, number]), self._stations[number]
        hits = self._returns(station, count, random)
        displacement = _move(hits, self._state)
        ray = hits[:3] - station[:, None]
        distance = np.sqrt(np.einsum("in,in->n", ray, ray))
        stretch = 1 + self._setting.noise * random.standard_normal(count) / distance
        strays = random.choice(count, round(STRAYS * count), replace=False)
        stretch[strays] = random.uniform(0.3, 1.15, len(strays))
        hits[rays.LABEL, strays], displacement[strays] = 0, 0
        misplaced = station + random.normal(0, self._setting.station_error / math.sqrt(3), 3)
        xyz = self._posed((ray * stretch + misplaced[:, None]).T)
        intensity = None
        if self._setting.intensity:
            reflectance = hits[rays.REFLECTANCE] * (1 + SPECKLE * random.standard_normal(count))
            time = np.linspace(number, number + 1, count)
            light = self._calibration.intensity(reflectance, hits[rays.COSINE], distance, time)
            intensity = light.astype(np.float32)
        return Sweep(Points(xyz, intensity), hits[rays.LABEL].astype(np.uint16), displacement)


def _move(hits: Floats, mechanism: Mechanism) -> NDArray[np.float32]:
    """Carry the returns along with their blocks and bulges, open the hinges, and give the displacement."""
    s, y = hits[rays.S], hits[rays.Y]
    points, normals = hits[rays.X] + 1j * hits[rays.Z], hits[rays.NORMAL_X] + 1j * hits[rays.NORMAL_Z]
    shift, block = hits[rays.RISE] * normals, np.zeros(len(s), np.intp)
    for label, hinge in enumerate(mechanism.hinges, 1):
        beyond = hinge.beyond(s, y)
        block += beyond > 0
        near = np.flatnonzero(np.abs(beyond) < max(LINE_BAND, 1.5 * mechanism.opening(hinge)))
        hits[rays.LABEL, near] = label
        # The returns within a width of the break spread over the gap too, a third of them into it.
        width, away = mechanism.opening(hinge) * mechanism.share(y[near]), np.abs(beyond[near])
        inward = np.maximum(width - away, 0) / 2
        share = beam_share(away + width / 2 - inward, width)
        points[near] -= normals[near] * (1j * np.sign(beyond[near]) * inward + share * CRACK_REACH * width)
        hits[rays.REFLECTANCE, near] *= 1 - CRACK_DARKNESS * share
    if mechanism.hinges:
        shift += mechanism.displacement(points, y, block) * ~np.isnan(s)
    hits[rays.X], hits[rays.Z] = points.real + shift.real, points.imag + shift.imag
    displacement = np.zeros((len(s), 3), np.float32)
    displacement[:, 0], displacement[:, 2] = shift.real, shift.imag
    return displacement
