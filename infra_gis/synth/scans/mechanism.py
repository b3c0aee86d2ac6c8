"""Rigid blocks that turn about hinges when a support moves or a ring squats."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from infra_gis.model.frame import Floats
from infra_gis.synth.dice import Dice
from infra_gis.synth.scans.setting import Defect
from infra_gis.synth.scans.structures import Complexes, Structure

APART = 0.8
"""Metres between hinges at least, so that each is a defect of its own."""
UNEVEN = 4.0
"""The greatest ratio between the angles of one mechanism's hinges, where the arch's shape allows it."""
TRIALS = 20_000
"""Sets of hinges drawn, of which the first that can move is taken. For pure settlement few can."""
PATH_STEP = 0.01
"""Metres between the points of a crack's path."""


@dataclass(frozen=True)
class Hinge:
    """A hinge along the whole structure, at ``s``.

    A positive ``angle``, in radians, opens the intrados about a pivot on the extrados. ``path`` is the s of
    the break in the face at every PATH_STEP of y.
    """

    s: float
    angle: float
    pivot: complex
    path: Floats

    def beyond(self, s: Floats, y: Floats) -> Floats:
        """How far places lie past the break."""
        return s - self.path.take((y / PATH_STEP).astype(np.intp), mode="clip")


@dataclass(frozen=True)
class Mechanism:
    """Hinges in the order of s. The first block stays put, or with ``flipped`` the last.

    The movement is ``1 + taper`` times its mean at one end of the structure and ``1 - taper`` at the other.
    """

    structure: Structure
    hinges: tuple[Hinge, ...] = ()
    flipped: bool = False
    taper: float = 0.0

    def share(self, y: Floats) -> Floats:
        return 1 + self.taper * (2 * y / self.structure.length - 1)

    def displacement(self, points: Complexes, y: Floats, block: NDArray[np.intp]) -> Complexes:
        """How far points move that have ``block`` hinges before them."""
        turns, shifts = _blocks([h.angle for h in self.hinges], [h.pivot for h in self.hinges])
        if self.flipped:
            turns, shifts = turns / turns[-1], (shifts - shifts[-1]) / turns[-1]
        return ((turns - 1)[block] * points + shifts[block]) * self.share(y)

    def opening(self, hinge: Hinge) -> float:
        return max(hinge.angle, 0.0) * self.structure.thickness

    def defects(self) -> list[Defect]:
        return [
            Defect(
                kind="hinge",
                centre=self.structure.place(hinge.path[len(hinge.path) // 2], self.structure.length / 2),
                face="intrados" if hinge.angle > 0 else "extrados",
                length_m=self.structure.length,
                width_m=self.opening(hinge) or None,
                rotation_deg=math.degrees(hinge.angle),
            )
            for hinge in self.hinges
        ]


def make_mechanism(dice: Dice, structure: Structure, movement: str, least_angle: float) -> Mechanism:
    """Hinges that allow the movement, of which the least turned turns by ``least_angle`` radians."""
    if movement == "none":
        return Mechanism(structure)
    if movement == "squat":
        flipped = False
        s, opens, angles = _ring_hinges(dice, structure)
    else:
        flipped = dice.chance(0.5)
        s, opens, angles = _arch_hinges(dice, structure, movement, flipped)
    sizes = angles * opens
    chosen = np.minimum(sizes.min(1) / np.abs(sizes).max(1), 1 / UNEVEN).argmax()
    s, angles = s[chosen], angles[chosen] * least_angle / sizes[chosen].min()
    pivots = _pivots(structure, s, opens)
    if movement == "squat":
        angles = _closed(angles, pivots)
    hinges = tuple(
        Hinge(float(at), float(angle), complex(pivot), at + _wander(dice, structure) * (angle > 0))
        for at, angle, pivot in zip(s, angles, pivots, strict=True)
    )
    return Mechanism(structure, hinges, flipped, dice.sign() * dice(0.25, 0.5) * (movement == "tilt"))


def _blocks(angles: list[float], pivots: list[complex]) -> tuple[Complexes, Complexes]:
    """The turn and shift of each block, with the first held: a point p moves to turn * p + shift."""
    turns, shifts = [1 + 0j], [0j]
    for angle, pivot in zip(angles, pivots, strict=True):
        turn = complex(math.cos(angle), math.sin(angle))
        shifts.append(shifts[-1] + turns[-1] * (1 - turn) * pivot)
        turns.append(turns[-1] * turn)
    return np.array(turns), np.array(shifts)


def _pivots(structure: Structure, s: Floats, opens: Floats) -> Complexes:
    points, normals = structure.section(s)
    return points - normals * structure.thickness * (opens > 0)


def _effects(pivots: Complexes) -> Floats:
    """(..., 3, hinges): the last block's turn and its shift in x and z, per small turn of each hinge."""
    return np.stack([np.ones(pivots.shape), pivots.imag, -pivots.real], axis=-2)


def _arch_hinges(
    dice: Dice, structure: Structure, movement: str, flipped: bool
) -> tuple[Floats, Floats, Floats]:
    """Trials of the three hinges of an arch that follows its support: the middle one opens the intrados."""
    first, arc = structure.pieces[1, :2]
    course = structure.bond.row
    low, high = ((0, 0.4, 0.75), (0.25, 0.6, 1)) if movement == "x" else ((0, 0.1, 0.5), (0.5, 0.9, 1))
    s = first + course + (arc - 2 * course) * dice.arrays.uniform(low, high, (TRIALS, 3))
    s = np.round(s / course) * course
    s = s[np.diff(s).min(1) > APART]
    opens = np.array([-1.0, 1.0, -1.0])
    spread, drop = {"x": (1, 0), "xz": (1, dice(0.5, 1.5))}.get(movement, (0, 1))
    shift = np.array([0, spread, drop if flipped else -drop])
    return s, opens, np.linalg.solve(_effects(_pivots(structure, s, opens)), shift)


def _ring_hinges(dice: Dice, structure: Structure) -> tuple[Floats, Floats, Floats]:
    """Trials of five hinges that let the crown drop and the sides spread over an invert that stays put."""
    s = structure.girth * (
        np.array([0.15, 0.31, 0.5, 0.69, 0.85]) + dice.arrays.uniform(-0.03, 0.03, (200, 5))
    )
    opens = np.array([1.0, -1.0, 1.0, -1.0, 1.0])
    effects = _effects(_pivots(structure, s, opens))
    return s, opens, opens - np.linalg.pinv(effects) @ effects @ opens


def _closed(angles: Floats, pivots: Complexes) -> Floats:
    """Correct a ring's angles, all but the least, so that it closes at their finite size too."""
    free = np.arange(len(angles)) != np.abs(angles).argmin()
    angles = angles.copy()
    for _ in range(8):
        gap = _blocks(list(angles), list(pivots))[1][-1]
        angles[free] -= np.linalg.pinv(_effects(pivots[free])) @ [angles.sum(), gap.real, gap.imag]
    return angles


def _wander(dice: Dice, structure: Structure) -> Floats:
    """How a crack strays from its hinge: from course to course in brick, and freely in concrete."""
    y = np.arange(0, structure.length + PATH_STEP, PATH_STEP)

    def strays(step: float) -> Floats:
        knots = np.arange(0, structure.length + step, step)
        return np.interp(y, knots, dice.arrays.uniform(-1, 1, len(knots)))

    if structure.bond.rings:
        return 0.04 * strays(0.6) + 0.008 * strays(0.07)
    return np.round(strays(0.9)) * structure.bond.row
