"""The structures: a cross-section drawn out along y, and the bond of its face.

A place on the face is (s, y): s runs along the section, up the wall at -x and over the crown. Points of the
section are complex numbers, x + iz, so that a turn is a product.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infra_gis.model.frame import Floats
from infra_gis.synth.dice import Dice
from infra_gis.synth.scans.setting import Setting

Complexes = NDArray[np.complex128]

DENSITY = 25_000
"""Points per square metre that set a structure's length: 1.5 million on 60 m2."""
SHORTEST = 2.4
"""Metres. Fewer points thin the scan, since a shorter structure has no room for defects."""
RING_WIDTH, RING_THICKNESS, SEGMENTS = 1.2, 0.35, 6
"""The lining that Jing et al. tested, in metres."""


class Bond(NamedTuple):
    """Units laid in rows: bricks in courses, segments in rings, or the marks of formwork panels.

    Lengths are metres. ``offset``, ``roughness`` and ``waviness`` are the amplitudes of relief from unit to
    unit, within a unit and over metres. ``variety`` is that of reflectance from unit to unit, and ``mortar``
    the reflectance of a joint, both relative to the units' mean.
    """

    salt: int
    rings: bool
    row: float
    unit: float
    joint: float
    recess: float
    offset: float
    roughness: float
    waviness: float
    variety: float
    mortar: float
    pocket: float = 0.0
    pocket_depth: float = 0.0


@dataclass(frozen=True)
class Structure:
    """A structure from y = 0 to ``length``, whose foot is at z = 0.

    Attributes
    ----------
    pieces
        A row for each line or arc of the section: first s, length, first x and z, heading, and curvature,
        which turns clockwise.
    """

    kind: str
    pieces: Floats
    length: float
    thickness: float
    bond: Bond

    @property
    def girth(self) -> float:
        return float(self.pieces[:, 1].sum())

    def section(self, s: ArrayLike) -> tuple[Complexes, Complexes]:
        """The points of the section at ``s``, and its unit normals, which point into the open."""
        along = np.asarray(s, dtype=np.float64)
        rows = self.pieces[np.searchsorted(self.pieces[1:, 0], along, side="right")]
        first, _, x, z, heading, curvature = np.moveaxis(rows, -1, 0)
        run = along - first
        turn = curvature * run
        chord = run * np.sinc(turn / math.tau) * np.exp(1j * (heading - turn / 2))
        return x + 1j * z + chord, -1j * np.exp(1j * (heading - turn))

    def place(self, s: float, y: float) -> tuple[float, float, float]:
        point = complex(self.section(s)[0])
        return point.real, float(y), point.imag

    def outline(self) -> Complexes:
        return self.section(np.linspace(0, self.girth, 200))[0]


def make_structure(dice: Dice, setting: Setting) -> Structure:
    pieces, thickness, bond = {"arch": _arch, "tunnel": _tunnel, "deck": _deck}[setting.structure](dice)
    lengths = np.array(pieces)[:, 0]
    length = setting.length or max(SHORTEST, setting.points / DENSITY / lengths.sum())
    rows = np.column_stack([lengths.cumsum() - lengths, pieces])
    return Structure(setting.structure, rows, float(length), thickness, bond)


_Design = tuple[list[tuple[float, ...]], float, Bond]


def _between_walls(span: float, height: float, half_angle: float) -> list[tuple[float, ...]]:
    curvature = 2 * math.sin(half_angle) / span
    return [
        (height, -span / 2, 0, math.pi / 2, 0),
        (span / np.sinc(half_angle / math.pi), -span / 2, height, half_angle, curvature),
        (height, span / 2, height, -math.pi / 2, 0),
    ]


def _arch(dice: Dice) -> _Design:
    span = dice(4.5, 7.0)
    bond = Bond(
        salt=dice.getrandbits(31),
        rings=False,
        row=dice(0.072, 0.085),
        unit=dice(0.22, 0.25),
        joint=dice(0.009, 0.014),
        recess=dice(0.003, 0.009),
        offset=dice(0.0015, 0.004),
        roughness=dice(0.0006, 0.0015),
        waviness=dice(0.004, 0.012),
        variety=dice(0.12, 0.3),
        mortar=dice.choice((dice(0.6, 0.85), dice(1.15, 1.5))),
    )
    pieces = _between_walls(span, dice(1.0, 1.8), math.radians(dice(55, 90)))
    return pieces, span * dice(0.07, 0.1), bond


def _concrete(dice: Dice, unit: float, joint: float, recess: float, pocket: float, depth: float) -> Bond:
    return Bond(
        salt=dice.getrandbits(31),
        rings=True,
        row=RING_WIDTH,
        unit=unit,
        joint=joint,
        recess=recess,
        offset=dice(0.002, 0.005),
        roughness=dice(0.0002, 0.0005),
        waviness=dice(0.001, 0.004),
        variety=dice(0.04, 0.12),
        mortar=dice(0.5, 0.8),
        pocket=pocket,
        pocket_depth=depth,
    )


def _tunnel(dice: Dice) -> _Design:
    radius = dice(2.5, 3.0)
    girth = math.tau * radius
    bond = _concrete(dice, girth / SEGMENTS, dice(0.012, 0.025), 0.02, dice(0.1, 0.16), dice(0.04, 0.08))
    return [(girth, 0, 0, math.pi, 1 / radius)], RING_THICKNESS, bond


def _deck(dice: Dice) -> _Design:
    bond = _concrete(dice, 2.4, 0.006, 0.002, 0.03, 0.015)
    return _between_walls(dice(5.0, 8.0), dice(2.8, 4.0), 0.0), 0.5, bond
